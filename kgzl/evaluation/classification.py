"""Triple classification: telling true triples from false ones by a threshold on their scores."""

from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any, cast

import torch
from torch import Tensor

from kgzl import distributed
from kgzl.data import Dataset, KnowledgeGraph
from kgzl.data.merging import count_shared
from kgzl.evaluation.baselines import Baseline, best_baseline
from kgzl.evaluation.metrics import describe_leak
from kgzl.evaluation.scorer import JudgingScorer, Scorer

TRIPLES_AT_ONCE = 256
RELATIONS_NAMED = 3  # in a notice
Labelled = tuple[Tensor, Tensor]  # [T] scores, and [T] whether each triple is true


@dataclass(frozen=True)
class Classification:
    """A triple is called true if it scores above its relation's threshold.

    Attributes:
        per_relation: each relation's accuracy.
        auc: the mean of `auc_per_relation`, weighted by triples, or None if that is empty.
            Relations are not pooled, because each may score on a scale of its own.
        auc_triples: how many triples those relations have.
        auc_per_relation: the AUC of each relation that has both true and false triples.
        accepts_all: the relations in which every triple that could be scored is called true.
        rejects_all: the relations in which every triple is called false.
        baseline: the better baseline on the same triples. Its own result has none.
    """

    accuracy: float
    triples: int
    protocol: str
    per_relation: dict[str, float]
    thresholds: dict[str, float]
    auc: float | None
    auc_triples: int
    auc_per_relation: dict[str, float]
    accepts_all: tuple[str, ...]
    rejects_all: tuple[str, ...]
    baseline: "Baseline[Classification] | None" = None

    @property
    def merit(self) -> tuple[float, ...]:
        """Classifications are compared by their accuracy, and then by their AUC."""
        return self.accuracy, self.auc or 0

    @property
    def notices(self) -> list[str]:
        """Sentences on the relations for which the figures say less than they seem to."""
        notices = [
            f"The threshold {verb} every triple of {_name_relations(relations)}, "
            "so the accuracy there does not show that true triples are told from false ones."
            for verb, relations in (("accepts", self.accepts_all), ("rejects", self.rejects_all))
            if relations
        ]
        if left_out := self.triples - self.auc_triples:
            notices.append(
                f"AUC leaves out {left_out:,} of the {self.triples:,} triples, "
                "whose relations have only true triples or only false ones."
            )
        return notices

    def overall(self) -> dict[str, float | None]:
        return {"accuracy": self.accuracy, "auc": self.auc}

    def to_dict(self) -> dict[str, Any]:
        """Without the thresholds, which JSON cannot hold where they are infinite."""
        fields = {name: value for name, value in vars(self).items() if name != "thresholds"}
        if self.baseline:
            fields["baseline"] = {"name": self.baseline.name, **self.baseline.result.overall()}
        return fields | {"notices": self.notices}


def classify(scorer: Scorer, dataset: Dataset, split: str) -> Classification:
    """Returns the scorer's result on a split, with that of the better baseline."""
    measure = partial(classify_alone, dataset=dataset, split=split)
    return replace(measure(scorer), baseline=best_baseline(scorer.graph, measure))


def classify_alone(scorer: Scorer, dataset: Dataset, split: str) -> Classification:
    """Chooses thresholds on `valid`; a relation that it lacks gets the best one for all of it."""
    for name in dict.fromkeys(["valid", split]):
        if not len(dataset.false_triples(name)):
            raise ValueError(f"The {name} split of {dataset.name} has no triples labelled false.")
    valid = _score_split(scorer, dataset, "valid")
    tested = valid if split == "valid" else _score_split(scorer, dataset, split)
    scores, truths = map(torch.cat, zip(*valid.values(), strict=True))
    thresholds = {name: best_threshold(*valid.get(name, (scores, truths))) for name in tested}
    right, aucs, accepts_all, rejects_all = {}, {}, [], []
    for name, (scores, truths) in tested.items():
        is_accepted = scores > thresholds[name]
        right[name] = is_accepted == truths
        if truths.any() and not truths.all():
            aucs[name] = area_under_roc(scores, truths)
        if not is_accepted.any():
            rejects_all.append(name)
        elif (is_accepted | scores.isneginf()).all():
            accepts_all.append(name)
    overall = torch.cat(list(right.values())).double()
    weights = [len(right[name]) for name in aucs]
    leak = describe_leak(count_shared(dataset.split(split), scorer.graph))
    return Classification(
        accuracy=overall.mean().item(),
        triples=len(overall),
        protocol=f"{dataset.name}, {split} split, triple classification, with a threshold for "
        f"each relation from the valid split, and AUC within each relation{leak}",
        per_relation={name: part.double().mean().item() for name, part in right.items()},
        thresholds=thresholds,
        auc=fmean(aucs.values(), weights) if aucs else None,
        auc_triples=sum(weights),
        auc_per_relation=aucs,
        accepts_all=tuple(accepts_all),
        rejects_all=tuple(rejects_all),
    )


def area_under_roc(scores: Tensor, truths: Tensor) -> float:
    """Returns the chance that a true triple scores above a false one, where a tie counts half."""
    true, false = scores[truths], scores[~truths].sort().values
    below, not_above = (torch.searchsorted(false, true, right=right) for right in (False, True))
    return int((below + not_above).sum()) / (2 * len(true) * len(false))


def best_threshold(scores: Tensor, truths: Tensor) -> float:
    """The most accurate threshold, midway between two scores; the lowest one if several tie."""
    levels, level_of = scores.double().unique(return_inverse=True)
    gains = torch.zeros_like(levels).index_add_(0, level_of, 1 - 2 * truths.double())
    below = int(torch.cat([gains.new_zeros(1), gains.cumsum(0)]).argmax())
    if below in (0, len(levels)):
        return torch.inf if below else -torch.inf
    return levels[below - 1 : below + 1].mean().item()


def _name_relations(relations: tuple[str, ...]) -> str:
    named = ", ".join(f"{label!r:.100}" for label in relations[:RELATIONS_NAMED])
    if len(relations) == 1:
        return f"the relation {named}"
    rest = relations[RELATIONS_NAMED:]
    return f"{len(relations):,} relations ({named}{f' and {len(rest):,} more' if rest else ''})"


def _score_split(scorer: Scorer, dataset: Dataset, split: str) -> dict[str, Labelled]:
    graphs = dataset.split(split), dataset.false_triples(split)
    trues, falses = (_score_graph(scorer, graph) for graph in graphs)
    result = {}
    for relation in trues | falses:
        true, false = (part.get(relation, torch.empty(0)) for part in (trues, falses))
        scores = torch.cat([true, false])
        result[relation] = scores, torch.arange(len(scores)) < len(true)
    return result


def _score_graph(scorer: Scorer, graph: KnowledgeGraph) -> dict[str, Tensor]:
    """Returns each relation's scores, in the order of its triples.

    A triple with an entity that the model lacks scores below all others.
    """
    ids = torch.tensor([scorer.graph.entity_ids.get(label, -1) for label in graph.entities])
    distributed.require_same("the triples to classify", [len(graph), list(graph.relations)])
    result = {}
    for relation in graph.relations:
        pairs = ids[graph.pairs(relation)]
        pairs = pairs[distributed.share(len(pairs))]
        # A baseline's scores are whole numbers that float32 would round into ties.
        scores = torch.full((len(pairs),), -torch.inf, dtype=torch.float64)
        scorable = (pairs >= 0).all(1).nonzero().flatten()
        scores[scorable] = _score_pairs(scorer, relation, pairs[scorable])
        result[relation] = distributed.gather(scores).detach()
        if result[relation].isnan().any():
            raise ValueError(f"The model gave a NaN score for the relation {relation!r}.")
    return result


def _score_pairs(scorer: Scorer, relation: str, pairs: Tensor) -> Tensor:
    """Returns [P] log odds if the scorer has them, since its scores compare only within a query."""
    if getattr(scorer, "gives_confidences", False):
        odds, _ = cast(JudgingScorer, scorer).judge_pairs(relation, pairs.numpy())
        return torch.from_numpy(odds).double()
    scores = torch.empty(len(pairs), dtype=torch.float64)
    # A scorer gives every head with every tail, so triples that share a head go together.
    for part in pairs[:, 0].argsort(stable=True).split(TRIPLES_AT_ONCE) if len(pairs) else ():
        (heads, rows), (tails, columns) = (e.unique(return_inverse=True) for e in pairs[part].T)
        scores[part] = (
            scorer.score_ids(heads, relation, tails, "tail")[rows, columns].cpu().double()
        )
    return scores
