"""Counts over the training graph, from which any one relation can be left out.

A role is a relation in one direction: 2r leads from head to tail, and 2r + 1 back. An entity plays
a role if a link of that role starts there. The last two roles are those of a new relation.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

from kgzl.data import KnowledgeGraph
from kgzl.ops.adjacency import expand_runs, offsets_of
from kgzl.ops.random_walks import RoleIndex


class Profiles(NamedTuple):
    """The K roles that C entities play, one entity after another."""

    starts: Tensor  # [C]
    roles: Tensor  # [K]
    weights: Tensor  # [K] log(1 + the entity's links in that role)
    is_shown: Tensor  # [roles]

    def total(self, *terms: Tensor, power: int = 0) -> Tensor:
        """[F, C] each entity's sum of term × weight^power. Terms are [roles] or [roles, some]."""
        table = torch.column_stack(terms).float() * self.is_shown[:, None]
        weights = self.weights**power if power else None
        options: dict[str, Any] = {"mode": "sum", "per_sample_weights": weights}
        return embedding_bag(self.roles, table, self.starts, **options).T


class Census:
    """Attributes:
    pairs: for each relation, [P, 2] its heads and tails.
    sizes, players: [roles] how many links each role has, and how many entities play it; plus one.
    rarity: [roles] log(entities / players).
    """

    def __init__(self, graph: KnowledgeGraph, device: torch.device) -> None:
        self.num_entities, self.num_roles = len(graph.entities), 2 * len(graph.relations) + 2
        self.index = RoleIndex(graph.triples.to(device), self.num_entities)
        self.degrees = self.index.degrees()
        self.pairs = [graph.pairs(relation).to(device) for relation in graph.relations]

        links = self.index.around(torch.arange(self.num_entities, device=device))
        keys, counts = (links.source * self.num_roles + links.role).unique_consecutive(
            return_counts=True
        )
        self._ptr = offsets_of(keys // self.num_roles, self.num_entities)
        self._roles, self._weights = keys % self.num_roles, counts.log1p()
        self.sizes = links.role.bincount(minlength=self.num_roles) + 1.0
        self.players = self._roles.bincount(minlength=self.num_roles) + 1.0
        self.rarity = ((self.num_entities + 2) / self.players).log()

        pairs = (links.source * self.num_entities + links.target).unique(return_inverse=True)[1]
        places = pairs.cpu().numpy(), links.role.cpu().numpy()
        joins = csr_array((np.ones(len(pairs), np.float32), places), (len(pairs), self.num_roles))
        shared = (joins.T @ joins).tocoo()
        self._overlaps = [
            torch.from_numpy(ids).long().to(device) for ids in (shared.row, shared.col)
        ]
        self._shared_pairs = torch.from_numpy(shared.data).to(device)

    def profiles(self, entities: Tensor, hidden: int) -> Profiles:
        """The roles of the relation `hidden` count for nothing."""
        begins, ends = (self._ptr.index_select(0, entities + side) for side in (0, 1))
        _, places = expand_runs(begins, ends)
        starts = (ends - begins).cumsum(0) - (ends - begins)
        roles, weights = (own.index_select(0, places) for own in (self._roles, self._weights))
        is_shown = torch.arange(self.num_roles, device=roles.device) >> 1 != hidden
        return Profiles(starts, roles, weights, is_shown)

    def shares(self, entities: Tensor, hidden: int) -> Tensor:
        """[roles] the share of `entities` that plays each role."""
        _, roles, _, is_shown = self.profiles(entities, hidden)
        return roles.bincount(minlength=self.num_roles) * is_shown / max(1, len(entities))

    def describe_roles(self, asked: int) -> Tensor:
        """[roles, 11] each role's size and shape, and how often other relations join its pairs.

        A relation whose pairs other relations share tends to share some with a new one too.
        The relation of the role `asked` is left out.
        """
        roles = torch.arange(self.num_roles, device=self.sizes.device)
        own, other = self._overlaps
        shared = self._shared_pairs / self.sizes[own]
        counted = shared * ((other >> 1 != asked >> 1) & (other >> 1 != own >> 1))
        of_other = counted / self.sizes[other]
        along = other % 2 == asked % 2
        terms = [10 * counted * along, 10 * counted * ~along]
        terms += [1e4 * of_other * along, 1e4 * of_other * ~along, 3 * of_other * self.sizes[own]]
        terms.append(shared * (other == own ^ 1))  # symmetry
        sums = shared.new_zeros(len(roles), len(terms)).index_add_(0, own, torch.stack(terms, 1))
        largest = torch.zeros_like(self.sizes).scatter_reduce_(0, own, counted, "amax")
        fans = (self.sizes / self.players).log()
        shape = torch.stack([self.sizes.log() / 5, fans, fans[roles ^ 1], largest], dim=1)
        counts = torch.cat([shape, sums.log1p() * 0.7], dim=1) * (roles >> 1 != asked >> 1)[:, None]
        return torch.cat([counts, (roles % 2 == asked % 2)[:, None]], dim=1)
