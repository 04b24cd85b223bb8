"""A graph as lists of links, which the native ops walk along."""

import torch
from torch import Tensor

from kgzl.ops import native
from kgzl.ops.native import Array


class Adjacency:
    """Rows (entity, relation, other entity), grouped by entity in their given order.

    It is checked once, when made, so that an op costs only what it visits.
    """

    def __init__(self, triples: Array, num_entities: int) -> None:
        rows = native.as_triples("triples", triples)
        self.num_entities = native.as_count("num_entities", num_entities, 0)
        ends = rows[:, ::2]
        if len(rows) and (ends.min() < 0 or ends.max() >= num_entities):
            raise ValueError(f"triples holds an entity id outside 0 .. {num_entities - 1}.")
        entities, order = rows[:, 0].sort(stable=True)
        self._ptr = offsets_of(entities, num_entities)
        self._links = torch.stack([rows[:, 2], rows[:, 1]], dim=1).index_select(0, order)

    @property
    def device(self) -> torch.device:
        return self._ptr.device

    def _addresses(self) -> tuple[int, int]:
        return self._ptr.data_ptr(), self._links.data_ptr()


def offsets_of(owners: Tensor, num_owners: int) -> Tensor:
    """[num_owners + 1] where each owner's run begins among the sorted `owners`."""
    return (owners + 1).bincount(minlength=num_owners + 1).cumsum_(0)


def expand_runs(begins: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """The run and the position of every item in the runs `begins[i] .. ends[i] - 1`."""
    sizes = ends - begins
    runs = torch.repeat_interleave(sizes)
    positions = torch.arange(len(runs), device=runs.device)
    return runs, positions.add_((ends - sizes.cumsum(0)).index_select(0, runs))


def best_of_each(groups: Tensor, values: Tensor, count: int) -> Tensor:
    """The positions of each group's largest values, by group and then the largest first."""
    order = values.neg().argsort(stable=True)  # a rising sort of integers is much the fastest
    groups, by_group = groups.index_select(0, order).sort(stable=True)
    is_kept = torch.ones_like(groups, dtype=torch.bool)
    is_kept[count:] = groups[count:] != groups[: max(0, len(groups) - count)]
    return order.index_select(0, by_group.masked_select(is_kept))
