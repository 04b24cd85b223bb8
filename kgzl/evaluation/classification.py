"""Triple classification: telling true triples from false ones by a threshold on their scores."""

from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor

from kgzl import distributed
from kgzl.data import Dataset, KnowledgeGraph
from kgzl.data.merging import count_shared
from kgzl.evaluation.metrics import describe_leak
from kgzl.evaluation.scorer import Scorer

TRIPLES_AT_ONCE = 256
Labelled = tuple[Tensor, Tensor]  # [T] scores, and [T] whether each triple is true


@dataclass(frozen=True)
class Classification:
    """A triple is called true if it scores above its relation's threshold."""

    accuracy: float
    triples: int
    protocol: str
    per_relation: dict[str, float]
    thresholds: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        """Without the thresholds, which JSON cannot hold where they are infinite."""
        return {name: value for name, value in asdict(self).items() if name != "thresholds"}


def classify(scorer: Scorer, dataset: Dataset, split: str) -> Classification:
    """Chooses thresholds on `valid`; a relation that it lacks gets the best one for all of it."""
    for name in dict.fromkeys(["valid", split]):
        if not len(dataset.false_triples(name)):
            raise ValueError(f"The {name} split of {dataset.name} has no triples labelled false.")
    valid = _score_split(scorer, dataset, "valid")
    tested = valid if split == "valid" else _score_split(scorer, dataset, split)
    scores, truths = map(torch.cat, zip(*valid.values(), strict=True))
    thresholds = {name: best_threshold(*valid.get(name, (scores, truths))) for name in tested}
    right = {name: (own > thresholds[name]) == truth for name, (own, truth) in tested.items()}
    overall = torch.cat(list(right.values())).double()
    leak = describe_leak(count_shared(dataset.split(split), scorer.graph))
    return Classification(
        accuracy=overall.mean().item(),
        triples=len(overall),
        protocol=f"{dataset.name}, {split} split, triple classification, "
        f"with a threshold for each relation from the valid split{leak}",
        per_relation={name: own.double().mean().item() for name, own in right.items()},
        thresholds=thresholds,
    )


def best_threshold(scores: Tensor, truths: Tensor) -> float:
    """The most accurate threshold, midway between two scores; the lowest one if several tie."""
    levels, level_of = scores.double().unique(return_inverse=True)
    gains = torch.zeros_like(levels).index_add_(0, level_of, 1 - 2 * truths.double())
    below = int(torch.cat([gains.new_zeros(1), gains.cumsum(0)]).argmax())
    if below in (0, len(levels)):
        return torch.inf if below else -torch.inf
    return levels[below - 1 : below + 1].mean().item()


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
    """A triple with an entity that the model lacks scores below all others."""
    ids = torch.tensor([scorer.graph.entity_ids.get(label, -1) for label in graph.entities])
    distributed.require_same("the triples to classify", [len(graph), list(graph.relations)])
    result = {}
    for relation in graph.relations:
        pairs = ids[graph.pairs(relation)]
        pairs = pairs[distributed.share(len(pairs))]
        scores = torch.full((len(pairs),), -torch.inf)
        for part in (pairs >= 0).all(1).nonzero().flatten().split(TRIPLES_AT_ONCE):
            heads, tails = pairs[part].T.contiguous()
            scores[part] = scorer.score_ids(heads, relation, tails, "tail").diag().float().cpu()
        result[relation] = distributed.gather(scores).detach()
        if result[relation].isnan().any():
            raise ValueError(f"The model gave a NaN score for the relation {relation!r}.")
    return result
