"""Scorers that learn nothing. They check the evaluator, and show what a model adds."""

from typing import Self

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from kgzl.data import KnowledgeGraph
from kgzl.evaluation.scorer import End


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
        """It ignores them, and so shows what they are worth to a model on the same queries."""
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
