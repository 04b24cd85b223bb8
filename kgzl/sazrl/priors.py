"""What counting the training graph adds to Eq. 8."""

import math

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from kgzl.data import KnowledgeGraph
from kgzl.evaluation import End

ROLE_WEIGHT = 0.5  # chosen on validation triples of NELL, HumanWiki and FB15k-237
LEAST_COUNT = 1e-4


class LoopPrior:
    """An entity's vector agrees best with itself, so Eq. 8 tends to rank it as its own answer."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        heads, relations, tails = graph.triples.T
        size = len(graph.relations)
        loops = relations[heads == tails].bincount(minlength=size)
        queries = ((heads * size + relations).unique() % size).bincount(minlength=size)
        self._counts = torch.stack([loops, queries], dim=1)

    def __call__(self, relation: int | None) -> float:
        """The log-odds that a head is among its own tails: for this relation, or for all if new."""
        loops, queries = (
            self._counts.sum(0) if relation is None else self._counts[relation]
        ).tolist()
        return math.log((loops + 1) / (queries - loops + 1))


class RolePrior:
    """z says little of what a seen relation's answers are like, but its own triples do.

    A role is one end of one relation.
    """

    def __init__(self, graph: KnowledgeGraph) -> None:
        heads, relations, tails = graph.rows.T
        places = np.concatenate([2 * relations, 2 * relations + 1]), np.concatenate([heads, tails])
        shape = 2 * len(graph.relations), len(graph.entities)
        self._counts = csr_array((np.ones(2 * len(graph), np.float32), places), shape=shape)
        self._plays = self._counts.sign()
        self._players, self._roles = (self._plays.sum(axis).clip(min=1) for axis in (1, 0))

    def __call__(self, relation: int, missing: End) -> Tensor:
        """[N] log(n + p) / 2, where n counts the entity's triples in the role that is asked for.

        p is the mean, over the entity's roles, of the share of their players that play that one.
        """
        counts = self._counts[[2 * relation + (missing == "tail")]].toarray()[0]
        shares = self._plays @ np.sign(counts) / self._players
        chances = self._plays.T @ shares / self._roles
        return torch.from_numpy(ROLE_WEIGHT * np.log(counts + chances + LEAST_COUNT)).float()
