"""What is known of the asked relation before any anchor is: features of roles and entities."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgzl.ops.random_walks import ANY_ROLE, STAY
from kgzl.sazrl.structural import evenly_spaced
from kgzl.sazrl_plus.rules import Rules, find_rules
from kgzl.sazrl_plus.scene import Scene

STUDIED_EXAMPLES = 48  # the most whose paths are searched; all of them are links in the scene
STUDIED_LINKS = 300_000  # at the ends of those, so that hubs take bounded time and memory
SUMMARY_FEATURES, ROLE_FEATURES, ENTITY_FEATURES, NAME_FEATURES = 13, 21, 19, 6

FREE_ROUTES = [[ANY_ROLE] * length + [STAY] * (3 - length) for length in range(4)]


def squash(values: Tensor, scale: float) -> Tensor:
    """A logarithm that is zero at zero, and starts to grow from 1 / scale."""
    return (values * scale).add_(1).log_().mul_(0.3)


class Context:
    """No feature is the id of an entity or a relation, so what is learned holds for new ones.

    Attributes:
        examples: at most `STUDIED_EXAMPLES` of the scene's.
        routes: [F, 3] `FREE_ROUTES`, two that end along an example, then the rules.
        summary: [SUMMARY_FEATURES] of the examples as a whole.
        roles: [roles, ROLE_FEATURES].
        names: [roles, NAME_FEATURES] each role's likeness to the asked one by name, if known.
    """

    def __init__(self, scene: Scene, num_rules: int, names: Tensor | None) -> None:
        self.scene, self.names, census = scene, names, scene.census
        spaced = evenly_spaced(scene.examples, STUDIED_EXAMPLES)
        costs = scene.degrees[spaced].sum(dim=1)
        self.examples = spaced[costs.cumsum(0) - costs < STUDIED_LINKS]
        links, self.rules = find_rules(scene, self.examples, num_rules)
        by_example = [[ANY_ROLE, scene.asked, STAY], [ANY_ROLE, ANY_ROLE, scene.asked]]
        fixed = self.examples.new_tensor(FREE_ROUTES + by_example)
        self.routes = torch.cat([fixed, self.rules.routes])

        shares = torch.stack([census.shares(end, scene.relation) for end in self.examples.T], 1)
        self._typical = normalize(shares * census.rarity[:, None], dim=0)
        self.roles = self._describe_roles(links, shares)
        self._nearness = self._spread() if len(self.examples) else None
        self.summary = self._summarise(links, shares)

    def describe(self, entities: Tensor) -> tuple[Tensor, Tensor | None]:
        """[C, ENTITY_FEATURES] and, with names, [C, NAME_FEATURES]."""
        scene, rarity = self.scene, self.scene.census.rarity
        total, ones = scene.census.profiles(entities, scene.relation).total, torch.ones_like(rarity)
        answering = torch.arange(len(rarity), device=rarity.device) % 2 != scene.asked % 2
        typical = self._typical[:, 1]
        count, as_answer, like_answers, untypical = total(ones, answering, typical, typical == 0)
        weighed = total(ones, rarity[:, None] * self._typical, power=1)
        length = total(rarity**2, power=2).sqrt() + 1e-9
        degrees = scene.degrees.index_select(0, entities).float()

        popularity = degrees.log1p() / 3
        features = [popularity, 1 / (1 + degrees)]
        features += [own.log1p() / 2 for own in (count, as_answer, weighed[0])]
        if self._nearness is not None:
            near = self._nearness.index_select(0, entities).permute(1, 2, 0).contiguous()
            features += [*weighed[1:] / length, like_answers, untypical.log1p()]
            features += [(popularity - self._answer_degree).abs() * 2]
            features += [*(near[:, 0] * len(scene.examples)).log1p(), squash(near[1, 0], 30)]
            features += [*squash(near[:, 1:].flatten(0, 1), 1e4)]
            features += [*squash(near[:, 2] / (1 + degrees), 1e5)]
        features += [torch.zeros_like(degrees)] * (ENTITY_FEATURES - len(features))
        if self.names is None:
            return torch.stack(features).T, None
        # An answer plays the reverse of the asked role, and so of those that are named like it.
        named = normalize(self.names[:, :3] ** 3 * rarity[:, None], dim=0)
        named = named.view(-1, 2, 3).flip(1).flatten(0, 1)
        by_rarity, by_weight = total(rarity[:, None] * named, named, power=1).split(3)
        by_name = torch.cat([2 * by_rarity / length, (3 * by_weight).log1p()])
        return torch.stack(features).T, by_name.T

    def _describe_roles(self, links: Rules, shares: Tensor) -> Tensor:
        census, asked = self.scene.census, self.scene.asked
        roles = torch.arange(census.num_roles, device=shares.device)
        joins = torch.zeros_like(shares)
        joins[links.routes[:, 0]] = torch.stack([links.support, links.precision], dim=1)
        seen = torch.cat([joins, shares], dim=1).sqrt()
        is_asked = torch.stack([roles == asked, roles == asked ^ 1], dim=1)
        return torch.cat([seen, seen[roles ^ 1], is_asked, census.describe_roles(asked)], dim=1)

    def _spread(self) -> Tensor:
        """[N, 2, 3] where walks of 0, 1 and 2 steps end, from example anchors and from answers."""
        scene, count = self.scene, len(self.examples)
        size = scene.census.num_entities
        walk, entity, probability = scene.walk(
            self.examples.T.flatten(), self.routes[1:3], scene.cutoff * count
        )
        places = entity * 6 + walk // (2 * count) * 3 + walk % 2 + 1
        near = probability.new_zeros(size * 6).index_add_(0, places, probability / count)
        for end, entities in enumerate(scene.examples.T):
            near[3 * end :: 6] = entities.bincount(minlength=size) / len(entities)
        return near.view(size, 2, 3)

    def _summarise(self, links: Rules, shares: Tensor) -> Tensor:
        scene, count = self.scene, len(self.scene.examples)
        summary = shares.new_zeros(SUMMARY_FEATURES)
        summary[0] = scene.missing == "head"
        if not count:
            return summary
        degrees = scene.degrees[self.examples[:, 1]].log() / 3
        self._answer_degree = degrees.mean()
        distinct = [len(end.unique()) / count for end in scene.examples.T]
        summary[1:6] = shares.new_tensor([1, math.log1p(count) / 3, 1 / count, *distinct])
        most = [links.support, links.precision.sqrt(), self.rules.support, shares[:, 1]]
        summary[6:10] = torch.stack([torch.cat([own, summary[:1] * 0]).max() for own in most])
        spread = 2 * degrees.std(correction=0)
        summary[10:] = torch.stack([degrees.mean(), spread, links.support.sum().clamp(max=2)])
        return summary
