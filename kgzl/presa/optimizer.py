"""AdamW, with a rate for each kind of parameter that rises briefly and then falls to zero."""

import torch
from torch import Tensor, nn

from kgzl import distributed
from kgzl.presa.config import PresaConfig
from kgzl.training import State, load_optimizer

WARMUP_STEPS = 30
PAIR_RATE = 15  # times `learning_rate`: each of these few weights must travel several units


class Optimizer:
    def __init__(self, modules: nn.Module, config: PresaConfig, num_steps: int) -> None:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        memories = []
        for name, parameter in modules.named_parameters():
            if ".memory." in name:
                memories.append(parameter)
            elif parameter.requires_grad:
                groups.setdefault(_rate_and_decay(name, parameter, config), []).append(parameter)
        dense = torch.optim.AdamW(
            [{"params": own, "lr": lr, "weight_decay": wd} for (lr, wd), own in groups.items()],
            fused=True,
        )
        optimizers: list[torch.optim.Optimizer] = [dense]
        if memories and config.memory_rate:
            optimizers.append(torch.optim.SparseAdam(memories, config.memory_rate))
        warmup = min(WARMUP_STEPS, 1 + num_steps // 10)
        self._modules, self._memories = modules, memories
        self._dense = [parameter for own in groups.values() for parameter in own]
        self._schedules = [
            torch.optim.lr_scheduler.LambdaLR(
                optimizer, lambda step: min((step + 1) / warmup, max(0, 1 - step / num_steps))
            )
            for optimizer in optimizers
        ]

    def step(self, loss: Tensor) -> None:
        """Descends the sum of all processes' losses."""
        loss.backward()
        if distributed.size() > 1:
            distributed.sum_gradients(self._dense)
            for memory in self._memories:
                memory.grad = _sum_sparse(memory.grad)
        for schedule in self._schedules:
            schedule.optimizer.step()
            schedule.step()
        self._modules.zero_grad()

    def state_dict(self) -> State:
        return {
            "optimizers": [schedule.optimizer.state_dict() for schedule in self._schedules],
            "schedules": [schedule.state_dict() for schedule in self._schedules],
        }

    def load_state_dict(self, state: State) -> None:
        for index, schedule in enumerate(self._schedules):
            load_optimizer(schedule.optimizer, state["optimizers"][index])
            schedule.load_state_dict(state["schedules"][index])


def _sum_sparse(gradient: Tensor | None) -> Tensor:
    assert gradient is not None
    own = gradient.coalesce()
    ids, rows = distributed.sum_rows(own.indices()[0], own.values())
    return torch.sparse_coo_tensor(ids[None], rows, own.shape, check_invariants=False)


def _rate_and_decay(name: str, parameter: Tensor, config: PresaConfig) -> tuple[float, float]:
    if ".pairs." in name:
        return PAIR_RATE * config.learning_rate, 0.0
    rate = config.encoder_rate if ".transformer." in name else config.learning_rate
    return rate, config.weight_decay if parameter.dim() > 1 else 0.0
