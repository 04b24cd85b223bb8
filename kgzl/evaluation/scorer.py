"""What the evaluator needs from a model."""

from typing import Literal, Protocol

import numpy as np
from torch import Tensor

from kgzl.data import KnowledgeGraph

End = Literal["head", "tail"]


def anchor_first(pairs: Tensor, missing: End) -> Tensor:
    """[P, 2] (head, tail) pairs as (anchor, answer)."""
    return pairs if missing == "tail" else pairs.flip(1)


class Scorer(Protocol):
    graph: KnowledgeGraph  # the training facts; its entity ids are the ones in use below

    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        """[A, C] scores of each candidate as the `missing` end of a triple with each anchor.

        Args:
            anchors: [A] the known entity of each query.
            relation: a label, which need not be in the graph.
            candidates: [C] entities, or None for all of them in order.
            missing: the end that is asked for.
        """
        ...


class FewShotScorer(Scorer, Protocol):
    def with_examples(self, relation: str, pairs: Tensor) -> Scorer:
        """The scorer as it answers once it is shown these [K, 2] (head, tail) ids."""
        ...


class JudgingScorer(Scorer, Protocol):
    def judge_pairs(self, relation: str, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Takes [P, 2] head and tail ids. Returns their log odds, and whether each is known."""
        ...
