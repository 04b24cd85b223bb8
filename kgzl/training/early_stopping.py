"""Keeps the weights of the best epoch, and says when to give up on a better one."""

import math

from torch import nn


class EarlyStopping:
    def __init__(self, network: nn.Module, patience: int) -> None:
        self._network, self._patience = network, patience
        self._best_weights = {name: value.clone() for name, value in network.state_dict().items()}
        self.best_epoch, self.best_score = 0, -math.inf

    def should_stop(self, epoch: int, score: float) -> bool:
        """Records an epoch's validation score, where higher is better."""
        if score > self.best_score:
            self.best_epoch, self.best_score = epoch, score
            for name, value in self._network.state_dict().items():
                self._best_weights[name].copy_(value)
        return epoch - self.best_epoch >= self._patience

    def restore_best(self) -> None:
        self._network.load_state_dict(self._best_weights)
