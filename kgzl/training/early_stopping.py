"""Keeps the weights of the best epoch, and says when to give up on a better one."""

import math
from collections.abc import Mapping

from torch import Tensor

from kgzl.training.state import State, copy_weights


class EarlyStopping:
    def __init__(
        self, weights: Mapping[str, Tensor], patience: int, score_to_beat: float = -math.inf
    ) -> None:
        """`weights` are the live tensors; give none if only the best epoch's number matters.

        Until an epoch beats `score_to_beat`, the best is epoch 0, with the first weights.
        """
        self._score_to_beat = score_to_beat
        self._weights, self._patience = weights, patience
        self._best_weights = {name: value.clone() for name, value in weights.items()}
        self._scores: list[float] = []

    def record(self, score: float) -> None:
        """Takes the next epoch's validation score, where higher is better."""
        self._scores.append(score)
        if self.best_epoch == len(self._scores):
            copy_weights(self._best_weights, self._weights)

    @property
    def best_score(self) -> float:
        return max([self._score_to_beat, *self._scores])

    @property
    def best_epoch(self) -> int:
        return [self._score_to_beat, *self._scores].index(self.best_score)

    @property
    def should_stop(self) -> bool:
        return len(self._scores) - self.best_epoch >= self._patience

    def restore_best(self) -> None:
        copy_weights(self._weights, self._best_weights)

    def state_dict(self) -> State:
        return {"scores": self._scores, "weights": self._best_weights}

    def load_state_dict(self, state: State) -> None:
        self._scores = state["scores"]
        copy_weights(self._best_weights, state["weights"])
