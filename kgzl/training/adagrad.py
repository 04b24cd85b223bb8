"""Adagrad for a network with a large embedding table, of which each step uses a few rows."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from kgzl import distributed
from kgzl.training.state import State, load_optimizer

EPSILON = 1e-10


class RowSparseAdagrad:
    """Takes the very steps of dense Adagrad, at a cost that follows the rows in use."""

    def __init__(
        self,
        table: Tensor,
        table_rate: float,
        parameter_rates: Mapping[nn.Parameter, float],
        max_gradient_norm: float | None = None,
    ) -> None:
        self._table, self._squares, self._table_rate = table, torch.zeros_like(table), table_rate
        self._parameters = list(parameter_rates)
        self._max_gradient_norm = max_gradient_norm
        groups = [
            {"params": [p for p, own in parameter_rates.items() if own == rate], "lr": rate}
            for rate in set(parameter_rates.values())
        ]
        self._dense = torch.optim.Adagrad(groups, eps=EPSILON, fused=table.is_cpu)

    def look_up(self, ids: Tensor) -> Tensor:
        """[len(ids), D] rows of the table, whose gradients the next `step` applies."""
        self._ids, places = ids.unique(return_inverse=True)
        self._rows = self._table.index_select(0, self._ids).requires_grad_()
        return self._rows.index_select(0, places)

    def step(self, loss: Tensor) -> None:
        """Descends the sum of all processes' losses. Only the rows in use travel between them."""
        self._dense.zero_grad()
        loss.backward()
        ids, rows, gradient = self._ids, self._rows.detach(), self._rows.grad
        assert gradient is not None
        if distributed.size() > 1:
            distributed.sum_gradients(self._parameters)
            ids, gradient = distributed.sum_rows(ids, gradient)
            rows = self._table.index_select(0, ids)
        if self._max_gradient_norm is not None:
            rows.grad = gradient
            nn.utils.clip_grad_norm_([rows, *self._parameters], self._max_gradient_norm)
        self._dense.step()

        squares = self._squares.index_select(0, ids).addcmul_(gradient, gradient)
        self._squares.index_copy_(0, ids, squares)
        rows.addcdiv_(gradient, squares.sqrt_().add_(EPSILON), value=-self._table_rate)
        self._table.index_copy_(0, ids, rows)

    def state_dict(self) -> State:
        return {"squares": self._squares, "dense": self._dense.state_dict()}

    def load_state_dict(self, state: State) -> None:
        self._squares.copy_(state["squares"])
        load_optimizer(self._dense, state["dense"])
