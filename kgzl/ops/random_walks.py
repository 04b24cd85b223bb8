"""Where random walks of up to three steps end, and with what probability."""

from typing import NamedTuple

import torch
from torch import Tensor

from kgzl.ops import native
from kgzl.ops.adjacency import Adjacency, expand_runs
from kgzl.ops.native import Array

ROUTE_LENGTH = 3
ANY_ROLE, STAY = -1, -2


class Links(NamedTuple):
    """[L] each. A link's fan is the number of links that its source has in its role."""

    source: Tensor  # a position among the entities that were asked about
    role: Tensor
    target: Tensor
    fan: Tensor
    fan_back: Tensor  # of the same fact, seen from the target

    def select(self, positions: Tensor) -> "Links":
        return Links(*(column.index_select(0, positions) for column in self))


class RoleIndex(Adjacency):
    """Every fact as two links, sorted by entity and role: 2r from head to tail, and 2r + 1 back."""

    def __init__(self, triples: Array, num_entities: int) -> None:
        triples = native.as_triples("triples", triples)
        rows = torch.cat([triples, triples.flip(1)])
        rows[:, 1] *= 2
        rows[len(triples) :, 1] += 1
        num_roles = int(rows[:, 1].max()) + 1 if len(rows) else 1
        keys, order = (rows[:, 0] * num_roles + rows[:, 1]).sort(stable=True)
        super().__init__(rows.index_select(0, order), num_entities)
        _, run, sizes = keys.unique_consecutive(return_inverse=True, return_counts=True)
        fans = torch.empty_like(order).index_copy_(0, order, sizes.index_select(0, run))
        self._fans = torch.stack([fans, fans.roll(len(triples))], dim=1).index_select(0, order)

    def degrees(self) -> Tensor:
        return self._ptr.diff()

    def around(self, entities: Tensor) -> Links:
        source, places = expand_runs(self._ptr[entities], self._ptr[entities + 1])
        target, role = self._links.index_select(0, places).T
        return Links(source, role, target, *self._fans.index_select(0, places).T)


class Arrivals(NamedTuple):
    """[E] each, sorted by walk. Within a walk, the order depends on the device."""

    walk: Tensor
    entity: Tensor
    probability: Tensor


def random_walks(
    facts: RoleIndex, examples: RoleIndex, hidden: int, walks: Tensor, cutoff: float
) -> Arrivals:
    """At each step, a walk splits evenly among the links that its route allows.

    What returns to the start is lost. Probabilities are bit-identical on every device.

    Args:
        facts: the graph.
        examples: facts of the relation `hidden`, which replace those in the graph.
        hidden: a relation id, which the graph need not have.
        walks: [W, 4] a start, then three steps. Each is a role, `ANY_ROLE` or `STAY`.
        cutoff: after the first step, a walk stops where each link would get less probability than
            this. So those steps take at most 1 / cutoff links each, on a graph of any size.
    """
    if (examples.num_entities, examples.device) != (facts.num_entities, facts.device):
        raise ValueError("examples must have the same entities and device as facts.")
    rows = native.as_ids("walks", walks).to(facts.device)
    if rows.shape[1:] != (1 + ROUTE_LENGTH,):
        raise ValueError(f"walks must have shape [W, 4], not {list(rows.shape)}.")
    if not 0 <= cutoff <= 1:
        raise ValueError(f"cutoff must be from 0 to 1, not {cutoff}.")
    call = native.Call(facts.device)
    call.run(
        native.extension.random_walks,
        rows.data_ptr(),
        len(rows),
        facts.num_entities,
        facts._addresses(),
        examples._addresses(),
        native.as_count("hidden", hidden, 0, 2**61),
        cutoff,
    )
    walk, entity = call.result("arrivals").view(-1, 2).T
    return Arrivals(walk, entity, call.result("probability", torch.float32))
