"""Scorers that learn nothing. They check the evaluator, and show what a model adds."""

import copy
from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from kgzl.data import KnowledgeGraph
from kgzl.evaluation.scorer import End, Scorer, anchor_first


class DegreeBaseline:
    """Scores a candidate by its number of distinct neighbours."""

    name = "neighbour count (no learning)"

    def __init__(self, graph: KnowledgeGraph) -> None:
        self.graph = graph
        heads, _, tails = graph.rows.T
        size = len(graph.entities)
        links = scipy.sparse.csr_array((np.ones(len(graph)), (heads, tails)), shape=(size, size))
        self._links = links + links.T
        self._degrees = torch.from_numpy(np.diff(self._links.indptr)).double()

    def with_examples(self, relation: str, pairs: Tensor) -> Self:
        """Returns the same scorer, since it ignores examples."""
        return self

    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        degrees = self._degrees if candidates is None else self._degrees[candidates]
        return degrees.expand(len(anchors), -1)


class LinkBaseline(DegreeBaseline):
    """Counts the triples that join anchor and candidate either way; degree breaks ties."""

    name = "link count (no learning)"

    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        links = self._links[anchors.numpy()]
        if candidates is not None:
            links = links[:, candidates.numpy()]
        degrees = super().score_ids(anchors, relation, candidates, missing)
        return degrees.add(torch.from_numpy(links.toarray()), alpha=len(self.graph.entities) + 1)


class FrequencyBaseline(DegreeBaseline):
    """Counts how often the candidate is the asked end of the relation; degree breaks ties."""

    name = "answer frequency (no learning)"

    def __init__(self, graph: KnowledgeGraph) -> None:
        super().__init__(graph)
        self._with_examples: dict[str, Tensor] = {}

    def with_examples(self, relation: str, pairs: Tensor) -> Self:
        """Returns a scorer that also counts those of the [K, 2] examples that are new to it."""
        known = torch.cat([self._known_pairs(relation), pairs]).unique(dim=0)
        informed = copy.copy(self)
        informed._with_examples = {**self._with_examples, relation: known}
        return informed

    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        size = len(self.graph.entities)
        counts = anchor_first(self._known_pairs(relation), missing)[:, 1].bincount(minlength=size)
        columns = slice(None) if candidates is None else candidates
        return self._degrees[columns].add(counts[columns], alpha=size + 1).expand(len(anchors), -1)

    def _known_pairs(self, relation: str) -> Tensor:
        return self._with_examples.get(relation, self.graph.pairs(relation))


class Measured(Protocol):
    @property
    def merit(self) -> tuple[float, ...]:
        """The figures by which results are compared, the deciding one first."""
        ...


R = TypeVar("R", bound=Measured)


class Baseline(NamedTuple, Generic[R]):
    """A baseline's name, and its result."""

    name: str
    result: R


def best_baseline(graph: KnowledgeGraph, measure: Callable[[Scorer], R]) -> Baseline[R]:
    """Returns the better of link count and answer frequency, or link count if they tie.

    Link count tends to win on new relations and answer frequency on seen ones, so either alone
    would flatter a model.

    Args:
        graph: the facts that the model answers from.
        measure: gives a scorer's result on the model's queries, as an `Evaluator` does.
    """
    kinds = LinkBaseline, FrequencyBaseline
    baselines = (Baseline(kind.name, measure(kind(graph))) for kind in kinds)
    return max(baselines, key=lambda baseline: baseline.result.merit)
