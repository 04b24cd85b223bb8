"""The graph as a query sees it: examples stand in for all facts of the relation that is asked."""

from typing import NamedTuple

import torch
from torch import Tensor

from kgzl.evaluation import End
from kgzl.evaluation.scorer import anchor_first
from kgzl.ops.adjacency import expand_runs
from kgzl.ops.random_walks import ANY_ROLE, STAY, Arrivals, Links, RoleIndex, random_walks
from kgzl.sazrl_plus.census import Census


class Paths(NamedTuple):
    """P paths of up to three links. A shorter one has the role `STAY` for its last steps."""

    pair: Tensor  # [P] which of the pairs it joins
    entities: Tensor  # [P, 3] where each step arrives
    roles: Tensor  # [P, 3]
    fans: Tensor  # [P, 3] the links that each step had to choose from in its role

    def select(self, chosen: Tensor) -> "Paths":
        return Paths(*(column[chosen] for column in self))

    def extend(self, step: int, rows: Tensor, links: Links) -> "Paths":
        longer = Paths(*(column.index_select(0, rows) for column in self))
        longer.entities[:, step:] = links.target[:, None]
        longer.roles[:, step], longer.fans[:, step] = links.role, links.fan
        return longer


class Scene:
    """Attributes:
    asked: the role that leads from an anchor to its answers.
    pairs: [K, 2] the examples as (head, tail).
    examples: [K, 2] the same as (anchor, answer).
    degrees: [N] each entity's links in this scene.
    """

    def __init__(
        self, census: Census, relation: int, missing: End, pairs: Tensor, cutoff: float
    ) -> None:
        self.census, self.relation, self.missing, self.cutoff = census, relation, missing, cutoff
        self.asked = 2 * relation + (missing == "head")
        self.pairs, self.examples = pairs, anchor_first(pairs, missing)
        heads, tails = pairs.T
        triples = torch.stack([heads, torch.full_like(heads, relation), tails], dim=1)
        self._example_links = RoleIndex(triples, census.num_entities)
        self.degrees = census.degrees + self._example_links.degrees()
        if relation < len(census.pairs):
            self.degrees -= census.pairs[relation].flatten().bincount(minlength=len(self.degrees))

    def walk(self, starts: Tensor, routes: Tensor, cutoff: float = 0.0) -> Arrivals:
        """Takes each of [F, 3] routes from each start. Walk `s * F + f` is route f from start s."""
        columns = starts.repeat_interleave(len(routes))[:, None], routes.repeat(len(starts), 1)
        graph = self.census.index, self._example_links, self.relation
        return random_walks(*graph, torch.cat(columns, dim=1), min(1, max(cutoff, self.cutoff)))

    def around(self, entities: Tensor) -> Links:
        facts, examples = self.census.index.around(entities), self._example_links.around(entities)
        facts = facts.select((facts.role >> 1 != self.relation).nonzero().flatten())
        return Links(*map(torch.cat, zip(facts, examples, strict=True)))

    def paths_between(self, pairs: Tensor) -> Paths:
        """The paths from anchor to answer that meet no entity twice, for [P, 2] such pairs.

        A path of three links is found only if a walk could take its second within the cutoff.
        """
        (anchors, answers), size = pairs.T, self.census.num_entities
        stay = torch.full((len(pairs), 3), STAY, device=pairs.device)
        begun = Paths(torch.arange(len(pairs), device=pairs.device), stay, stay, -stay // 2)
        first = self.around(anchors)
        one = begun.extend(0, first.source, first)
        arrived = first.target == answers[first.source]
        found, one = (
            [one.select(arrived)],
            one.select(~arrived & (first.target != anchors[one.pair])),
        )

        middles = one.entities[:, 0]
        within = self.degrees[anchors[one.pair]] * self.degrees[middles] * self.cutoff <= 1
        near = one.select(within)
        second = self.around(near.entities[:, 0])

        last = self.around(answers)
        is_end = (last.target == answers[last.source]) | (last.target == anchors[last.source])
        keys, order = (last.source * size + last.target).masked_fill(is_end, -1).sort(stable=True)
        last = Links(last.source, last.role ^ 1, answers[last.source], last.fan_back, last.fan)

        def joins(pair: Tensor, entity: Tensor) -> tuple[Tensor, Links]:
            wanted = pair * size + entity
            ends = (torch.searchsorted(keys, wanted, right=right) for right in (False, True))
            rows, places = expand_runs(*ends)
            return rows, last.select(order[places])

        found.append(one.extend(1, *joins(one.pair, middles)))
        rows, third = joins(near.pair[second.source], second.target)
        second = second.select(rows)
        three = near.extend(1, second.source, second)
        three = three.extend(2, torch.arange(len(rows), device=rows.device), third)
        found.append(three.select(three.entities[:, 0] != three.entities[:, 1]))
        return Paths(*map(torch.cat, zip(*found, strict=True)))

    def probabilities(self, anchors: Tensor, paths: Paths, routes: Tensor) -> Tensor:
        """[P, F] what each path, which starts at `anchors[p]`, brings to each route's walk."""
        sources = torch.cat([anchors[:, None], paths.entities[:, :-1]], dim=1)
        is_free = (routes == ANY_ROLE) & (paths.roles != STAY)[:, None]
        choices = torch.where(is_free, self.degrees[sources][:, None], paths.fans[:, None])
        return ((is_free | (routes == paths.roles[:, None])) / choices).prod(dim=2)
