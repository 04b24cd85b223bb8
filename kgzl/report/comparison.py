"""A model's results on a split, beside the baseline's on the same queries."""

from dataclasses import dataclass
from typing import NamedTuple

from kgzl.data import Data
from kgzl.data.merging import count_shared
from kgzl.evaluation import best_baseline, classify
from kgzl.evaluation.reading import load_dataset_for
from kgzl.model import Model


class Pair(NamedTuple):
    model: float
    baseline: float


class RelationResult(NamedTuple):
    label: str
    name: str
    is_new: bool
    triples: int
    scores: Pair


@dataclass(frozen=True)
class Comparison:
    """Attributes:
    metrics: shares from 0 to 1, by title. The first is the one that `per_relation` has.
    per_relation: the relation with the most triples first.
    trained_on: how many of the split's `triples` are among the model's training facts.
    baseline: the name of the better baseline, whose figures these are.
    notices: sentences on what the figures leave unsaid.
    """

    kind: str
    split: str
    protocol: str
    metrics: dict[str, Pair]
    per_relation: list[RelationResult]
    triples: int
    trained_on: int
    baseline: str
    notices: list[str]

    @property
    def main_metric(self) -> str:
        return next(iter(self.metrics))

    @property
    def caveat(self) -> str | None:
        if not self.trained_on:
            return None
        return (
            f"Not held-out results: the model was trained on {self.trained_on:,} of these "
            f"{self.triples:,} triples."
        )


def compare(model: Model, data: Data, split: str = "test") -> Comparison:
    """Ranks as `kgzl evaluate` does or, if the split has false triples, classifies."""
    dataset = load_dataset_for(model, data)
    facts, false = dataset.split(split), dataset.false_triples(split)
    model = model.covering(dataset, split)
    notices = []
    if len(false):
        result = classify(model, dataset, split)
        assert result.baseline is not None
        baseline, beside = result.baseline
        classified, notices = [result, beside], result.notices
        protocol, by_relation = classified[0].protocol, [own.per_relation for own in classified]
        metrics = {"Accuracy": Pair(*(own.accuracy for own in classified))}
        if result.auc is not None and beside.auc is not None:
            metrics["AUC"] = Pair(result.auc, beside.auc)
    else:
        _, evaluate = model.prepare(dataset, split)
        baseline, ranking = best_baseline(model.graph, evaluate)
        ranked = [evaluate(model), ranking]
        protocol = str(evaluate.protocol)
        by_relation = [{r: part.mrr for r, part in own.per_relation.items()} for own in ranked]
        metrics = {"MRR": Pair(*(own.mrr for own in ranked))}
        metrics |= {f"Hits@{k}": Pair(*(own.hits[k] for own in ranked)) for k in ranked[0].hits}

    rows = [
        RelationResult(
            label,
            model.relation_name(label),
            label not in model.graph.relation_ids,
            len(facts.pairs(label)) + len(false.pairs(label)),
            Pair(*(own[label] for own in by_relation)),
        )
        for label in by_relation[0]
    ]
    rows.sort(key=lambda row: -row.triples)
    total, shared = len(facts) + len(false), count_shared(facts, model.graph)
    return Comparison(model.kind, split, protocol, metrics, rows, total, shared, baseline, notices)
