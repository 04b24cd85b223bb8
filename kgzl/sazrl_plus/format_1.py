"""The scorer of sazrl-plus models that were saved in format 1. It answers, and is not trained.

Those weights read other features than today's and belong to one graph, so everything that only
they use is in this file, frozen. A directed relation is called a role here, and a metapath a route.
"""

import copy
import dataclasses
import math
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, linear, normalize, softplus

from kgzl.data import KnowledgeGraph
from kgzl.evaluation import End
from kgzl.evaluation.scorer import anchor_first
from kgzl.ops.adjacency import best_of_each, expand_runs, offsets_of
from kgzl.prediction.explanations import Explanation, Fact, Resemblance, SupportingPath
from kgzl.prediction.judged import Reviewer
from kgzl.sazrl.config import StructuralConfig
from kgzl.sazrl.network import RelationEncoder
from kgzl.sazrl.query_graphs import Background
from kgzl.sazrl.structural import QueryGraphModel, evenly_spaced
from kgzl.sazrl_plus.config import SazrlPlusConfig
from kgzl.sazrl_plus.model import SazrlPlus
from kgzl.sazrl_plus.names import NameReader, add_reader, likeness, take_reader
from kgzl.sazrl_plus.weights import starting_weights
from kgzl.storage import SavedModel

SUMMARY_FEATURES, ROLE_FEATURES, ENTITY_FEATURES, NAME_FEATURES, PAIR_FEATURES = 13, 21, 19, 6, 17
ANY_ROLE, STAY = -1, -2
WHOLE_MASS = 2**60  # probabilities are integers while they move, so sums have no order
FREE_ROUTES = [[ANY_ROLE] * length + [STAY] * (3 - length) for length in range(4)]
STUDIED_EXAMPLES = 48  # the most whose paths are searched; all of them are links in the scene
STUDIED_LINKS = 300_000  # at the ends of those, so that hubs take bounded time and memory
ENCODED_EXAMPLES = 16  # the most that join the query graph
ANCHORS_AT_ONCE, ENTITIES_AT_ONCE, EXPLAINED_AT_ONCE = 32, 8192, 16
PAIRS_AT_ONCE = {"cpu": 4096, "cuda": 2**20}  # a CPU is fastest while they fit in its cache
STATES_KEPT = 2**20  # entities times relations, at about 200 bytes each
RELATIONS_SHOWN = PATHS_SHOWN = 3
PATHS_TRIED = 64  # for each answer
LEAST_GAIN = 0.1  # below this, a path matters no more than the degrees that its facts add

Labels = tuple[Sequence[str], Sequence[str]]  # of entities and of relations


@dataclasses.dataclass(frozen=True, kw_only=True)
class Format1Config(StructuralConfig):
    cutoff: float
    num_rules: int
    use_names: bool
    encoder: str
    scorer_dim: int
    # These only record how the model was trained.
    dropout: float
    episodes_per_step: int
    queries_per_episode: int
    episodes_per_epoch: int
    hard_share: float
    learning_rate: float
    weight_decay: float


class Links(NamedTuple):
    """[L] each. A link's fan is the number of links that its source has in its role."""

    source: Tensor  # a position among the entities that were asked about
    role: Tensor
    target: Tensor
    fan: Tensor
    fan_back: Tensor  # of the same fact, seen from the target

    def select(self, positions: Tensor) -> "Links":
        return Links(*(column.index_select(0, positions) for column in self))


class RoleIndex:
    """Every fact as two links, sorted by entity and role: 2r from head to tail, and 2r + 1 back."""

    def __init__(self, triples: Tensor, num_entities: int, num_roles: int) -> None:
        sources, roles, targets = torch.cat([triples, triples.flip(1)]).T
        roles = 2 * roles + (torch.arange(len(roles), device=roles.device) >= len(triples))
        self._keys, order = (sources * num_roles + roles).sort(stable=True)
        self._num_roles, self._ptr = num_roles, offsets_of(sources, num_entities)
        _, run, sizes = self._keys.unique_consecutive(return_inverse=True, return_counts=True)
        fans = torch.empty_like(order).index_copy_(0, order, sizes[run])
        self.targets = targets[order]
        self._links = torch.stack([roles, targets, fans, fans.roll(len(triples))], dim=1)[order]

    def degrees(self) -> Tensor:
        return self._ptr.diff()

    def around(self, entities: Tensor) -> Links:
        source, places = expand_runs(self._ptr[entities], self._ptr[entities + 1])
        return Links(source, *self._links.index_select(0, places).T)

    def find(self, entities: Tensor, roles: Tensor) -> Tensor:
        """Where each entity's first link with at least its role is."""
        return torch.searchsorted(self._keys, entities * self._num_roles + roles)


class Arrivals(NamedTuple):
    walk: Tensor
    entity: Tensor
    probability: Tensor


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
        self.index = RoleIndex(graph.triples.to(device), self.num_entities, self.num_roles)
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
        self._example_links = RoleIndex(triples, census.num_entities, census.num_roles)
        self.degrees = census.degrees + self._example_links.degrees()
        if relation < len(census.pairs):
            self.degrees -= census.pairs[relation].flatten().bincount(minlength=len(self.degrees))

    def walk(self, starts: Tensor, routes: Tensor, cutoff: float = 0.0) -> Arrivals:
        """Takes each of [F, 3] routes from each start. Walk `s * F + f` is route f from start s."""
        least = max(1, int(min(1, max(cutoff, self.cutoff)) * WHOLE_MASS))
        size, walk = (
            len(self.degrees),
            torch.arange(len(starts) * len(routes), device=starts.device),
        )
        entity, mass = starts[walk // len(routes)], torch.full_like(walk, WHOLE_MASS)
        for step in range(3):
            role = routes[walk % len(routes), step]
            moving, staying = (role != STAY).nonzero().flatten(), role == STAY
            row, target, share = self._step(
                entity[moving], role[moving], mass[moving], least if step else 1
            )
            keys, places = (walk[moving][row] * size + target).unique(return_inverse=True)
            arrived = torch.zeros_like(keys).index_add_(0, places, share)
            is_away = keys % size != starts[keys // size // len(routes)]
            walk = torch.cat([walk[staying], keys[is_away] // size])
            entity = torch.cat([entity[staying], keys[is_away] % size])
            mass = torch.cat([mass[staying], arrived[is_away]])
        return Arrivals(walk, entity, mass.float() / WHOLE_MASS)

    def _step(self, entities: Tensor, roles: Tensor, mass: Tensor, least: int) -> list[Tensor]:
        """Splits each mass among the links that its role allows, if each gets `least` or more."""
        first, end = roles.clamp(min=0), (roles + 1).where(roles != ANY_ROLE, self.census.num_roles)
        facts, examples, hidden = self.census.index, self._example_links, 2 * self.relation
        runs = [
            (facts, first.clamp(max=hidden), end.clamp(max=hidden)),
            (facts, first.clamp(min=hidden + 2), end.clamp(min=hidden + 2)),
            (examples, first, end),
        ]
        bounds = [
            (index.find(entities, low), index.find(entities, high)) for index, low, high in runs
        ]
        share = mass // torch.stack([stop - start for start, stop in bounds]).sum(0).clamp(min=1)
        taken = []
        for (index, _, _), (start, stop) in zip(runs, bounds, strict=True):
            row, places = expand_runs(start, stop.where(share >= least, start))
            taken.append((row, index.targets[places], share[row]))
        return list(map(torch.cat, zip(*taken, strict=True)))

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


class Rules(NamedTuple):
    routes: Tensor  # [F, 3] roles
    support: Tensor  # [F] the share of the examples that such a path joins
    precision: Tensor  # [F] the mean probability that the route takes an anchor to its answer
    reliability: Tensor  # [F] near 1 only if it joins nearly all of many examples

    @property
    def lengths(self) -> Tensor:
        return (self.routes != STAY).sum(dim=1)

    def select(self, chosen: Tensor) -> "Rules":
        return Rules(*(column[chosen] for column in self))


def find_rules(scene: Scene, examples: Tensor, most: int) -> tuple[Rules, Rules]:
    """Every rule of one link, and the `most` best of two links and of three."""
    if not len(examples):
        none = Rules(examples.new_empty(0, 3), *torch.empty(3, 0, device=examples.device))
        return none, none
    paths, count = scene.paths_between(examples), len(examples)
    is_own_fact = (paths.roles[:, 0] == scene.asked) & (paths.roles[:, 1] == STAY)
    paths = paths.select(~is_own_fact)
    base = scene.census.num_roles - STAY
    places = paths.roles.new_tensor([base**2, base, 1])
    keys, rule_of = ((paths.roles - STAY) * places).sum(dim=1).unique(return_inverse=True)
    joined = (rule_of * count + paths.pair).unique() // count
    support = joined.bincount(minlength=len(keys)) / count
    precision = torch.zeros_like(support).index_add_(0, rule_of, 1 / paths.fans.prod(1) / count)
    # Any one pair has many paths by chance, so the first example counts half.
    trust = (support * count - 0.5) / (count + 0.5)
    rules = Rules(keys[:, None] // places % base + STAY, support, precision, trust**4)

    quality = trust * precision ** (1 / 3)
    rules = rules.select(quality.argsort(descending=True, stable=True))
    best = [(rules.lengths == length).nonzero().flatten()[:most] for length in (2, 3)]
    return rules.select(rules.lengths == 1), rules.select(torch.cat(best))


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


class Evidence(NamedTuple):
    """For the E pairs that some walk joins, and the L single links among them.

    Each path adds its own part to `walks`, so an explanation can take that part away.
    """

    anchor: Tensor  # [E] a position among the anchors
    candidate: Tensor  # [E] a position among the candidates
    walks: Tensor  # [E, F] the probability that each route leads from one to the other
    link_pair: Tensor  # [L] a position among the pairs
    link_role: Tensor  # [L]


def gather(context: Context, anchors: Tensor, arrivals: Arrivals, candidates: Tensor) -> Evidence:
    """Sorts the anchors' walks along `context.routes` by pair. Candidates are distinct."""
    scene, num_routes, width = context.scene, len(context.routes), len(candidates) + 1
    # Entities that are no candidates share one more column, which stays empty.
    column = torch.full_like(scene.degrees, width - 1)
    column[candidates] = torch.arange(width - 1, device=column.device)
    walk, entity, probability = arrivals
    columns = column.index_select(0, entity)
    if len(candidates) < len(column):
        kept = (columns < width - 1).nonzero().flatten()
        walk, columns, probability = (x.index_select(0, kept) for x in (walk, columns, probability))
    anchor = walk // num_routes
    cells = anchor * width + columns

    is_joined = cells.new_zeros(len(anchors) * width, dtype=torch.bool).index_fill_(0, cells, True)
    joined = is_joined.nonzero().flatten()
    pair_of = cells.new_empty(len(is_joined))
    pair_of.index_copy_(0, joined, torch.arange(len(joined), device=cells.device))
    places = (pair_of.index_select(0, cells) - anchor) * num_routes + walk
    walks = probability.new_zeros(len(joined) * num_routes).index_copy_(0, places, probability)

    links = scene.around(anchors)
    link_cells = links.source * width + column[links.target]
    wanted = is_joined[link_cells]
    by_link = pair_of[link_cells[wanted]], links.role[wanted]
    return Evidence(joined // width, joined % width, walks.view(-1, num_routes), *by_link)


def describe_pairs(
    context: Context, walks: Tensor, linked: Tensor, anchor_degrees: Tensor, degrees: Tensor
) -> Tensor:
    """[PAIR_FEATURES, E]; none falls when a path is added. `linked` sums the links' strengths."""
    is_anchor, one, free, by_example, by_rule = walks.T.split([1, 1, 2, 2, walks.shape[1] - 6])
    rules = context.rules
    by_length = torch.stack([rules.lengths == 2, rules.lengths == 3])
    precision, support = by_length * rules.precision, by_length * rules.support**2

    features = walks.new_empty(PAIR_FEATURES, len(walks))
    features[0] = one
    features[1] = features[0] * (1 + anchor_degrees) * 3e-3  # counts the links
    features[2:4] = free
    features[4:6] = features[2:4] * ((1 + anchor_degrees) / (1 + degrees))  # the walks backwards
    features[2:4] *= 10
    features[6] = 10 * (by_example[0] + by_example[1])
    features[7:11] = torch.cat([10 * precision, support]) @ by_rule
    features[11:13] = 0.03 * support @ by_rule.sign()
    features[13] = 0.1 * rules.reliability @ by_rule
    features[:14] = squash(features[:14], 1e3)
    features[14], features[15], features[16] = is_anchor, one.sign(), linked.log1p()
    return features


class Entities(NamedTuple):
    ids: Tensor  # [C]
    degrees: Tensor  # [C]
    states: Tensor  # [C, D]
    priors: Tensor  # [C] the score without an anchor
    by_name: Tensor  # [C] what the relation's name adds to it


class Queries(NamedTuple):
    ids: Tensor  # [A] the anchors
    degrees: Tensor  # [A]
    probe: Tensor  # [A, D] meets every candidate's state
    scale: Tensor  # [A, D] and `shift` bring the query into the layer for joined pairs
    shift: Tensor
    strengths: Tensor  # [A, roles] how much a link of each role says for the asked relation
    by_name: Tensor  # [roles] what the relation's name adds for each such link


class Scores(NamedTuple):
    structure: Tensor
    by_name: Tensor


class Network(nn.Module):
    """score(a, c) = prior(c) + probe(a) . state(c), plus joined(a, c) if a walk joins them."""

    def __init__(self, num_relations: int, config: Format1Config) -> None:
        super().__init__()
        dim = config.scorer_dim
        self.encoder = RelationEncoder(num_relations, config, dim)
        self.entity = _two_layers(ENTITY_FEATURES + SUMMARY_FEATURES, dim, dim)
        self.role = nn.Linear(ROLE_FEATURES, dim)
        self.query = _two_layers(2 * dim + SUMMARY_FEATURES, 2 * dim, 4 * dim)
        self.pair = nn.Linear(PAIR_FEATURES, dim, bias=False)
        self.joined = nn.Linear(dim, 1)

        self.entity_weights = nn.Parameter(torch.zeros(ENTITY_FEATURES))
        self.role_weights = nn.Parameter(torch.zeros(ROLE_FEATURES))
        self.pair_weights = nn.Parameter(torch.zeros(PAIR_FEATURES))
        self.name_weights = nn.Parameter(torch.zeros(3 * NAME_FEATURES))

    def infer_relation(self, context: Context, background: Background, anchors: Tensor) -> Tensor:
        """[A, D] z: from the examples' query graph or, without any, from each anchor's own."""
        scene = context.scene
        if not len(scene.pairs):
            return self.encoder(background.for_anchors(anchors, scene.relation, scene.missing))
        return self.encode_pairs(background, scene.relation, scene.pairs).expand(len(anchors), -1)

    def encode_pairs(self, background: Background, relation: int, pairs: Tensor) -> Tensor:
        return self.encoder(background.for_pairs(evenly_spaced(pairs, ENCODED_EXAMPLES), relation))

    def read_entities(self, context: Context, ids: Tensor) -> Entities:
        features, named = context.describe(ids)
        first, second = cast(tuple[nn.Linear, nn.Linear], (self.entity[0], self.entity[2]))
        # All entities have the same summary, so its part of the first layer is only a bias.
        own, shared = first.weight.split([ENTITY_FEATURES, SUMMARY_FEATURES], dim=1)
        states = second(linear(features, own, first.bias + shared @ context.summary).relu_())
        priors, weights = features @ self.entity_weights, self._name_weights(context)
        by_name = torch.zeros_like(priors) if named is None else named @ weights[0]
        return Entities(ids, context.scene.degrees[ids].float(), states, priors, by_name)

    def read_queries(self, context: Context, anchors: Entities, z: Tensor) -> Queries:
        inputs = torch.cat([anchors.states, z, context.summary.expand(len(z), -1)], dim=1)
        probe, scale, shift, taste = self.query(inputs).chunk(4, dim=1)
        roles, names = context.roles, context.names
        # Bounded, so that nothing learned outweighs a link that joins the examples.
        learned = 2 * torch.tanh(taste @ self.role(roles).relu().T / 2)
        strengths = softplus(learned + roles @ self.role_weights)
        by_name = roles.new_zeros(len(roles))
        if names is not None:
            along, against = self._name_weights(context)[1:] @ names.square().T
            by_name = along + against.view(-1, 2).flip(1).flatten()
        return Queries(
            anchors.ids, anchors.degrees, 0.3 * probe, 1 + scale, shift, strengths, by_name
        )

    def score_joined(
        self,
        context: Context,
        queries: Queries,
        candidates: Entities,
        evidence: Evidence,
    ) -> Scores:
        """[E] joined(a, c)."""
        anchor, candidate, walks, link_pair, link_role = evidence
        zeros = walks.new_zeros(len(walks))
        places = anchor[link_pair] * len(context.roles) + link_role
        linked = zeros.index_add(0, link_pair, queries.strengths.flatten().index_select(0, places))
        by_name = zeros.index_add(0, link_pair, queries.by_name.index_select(0, link_role))
        anchor_degrees, degrees = queries.degrees, candidates.degrees

        def score(anchor: Tensor, candidate: Tensor, walks: Tensor, linked: Tensor) -> Tensor:
            ends = anchor_degrees.index_select(0, anchor), degrees.index_select(0, candidate)
            features = describe_pairs(context, walks, linked, *ends)
            scale, shift = (own.index_select(0, anchor) for own in (queries.scale, queries.shift))
            hidden = shift.addcmul_(candidates.states.index_select(0, candidate), scale)
            hidden = hidden.addmm_(features.T, self.pair.weight.T).relu_()
            return self.joined(hidden).flatten() + self.pair_weights @ features

        size = PAIRS_AT_ONCE[walks.device.type]
        blocks = (own.split(size) for own in (anchor, candidate, walks, linked))
        return Scores(torch.cat(list(map(score, *blocks))), by_name)

    def forward(
        self,
        context: Context,
        queries: Queries,
        candidates: Entities,
        evidence: Evidence,
    ) -> Scores:
        """[A, C] each."""
        joined = self.score_joined(context, queries, candidates, evidence)
        cells = evidence.anchor * len(candidates.ids) + evidence.candidate
        structure = torch.addmm(candidates.priors, queries.probe, candidates.states.T)
        by_name = candidates.by_name.expand_as(structure)
        structure.view(-1).index_add_(0, cells, joined.structure)
        if context.names is not None:
            by_name = by_name.flatten().index_add(0, cells, joined.by_name).view_as(structure)
        return Scores(structure, by_name)

    def _name_weights(self, context: Context) -> Tensor:
        """[3, NAME_FEATURES] for an answer's roles, and for links either way.

        Examples say more than a name, so its weight falls as they come.
        """
        return self.name_weights.view(3, -1) * 5 / (1 + len(context.scene.pairs))


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def explain(
    network: Network,
    context: Context,
    query: Queries,
    answers: Entities,
    evidence: Evidence,
    labels: Labels,
) -> list[Explanation]:
    """One for each of a single query's answers."""
    scene, anchor = context.scene, int(query.ids)
    pairs = torch.stack([query.ids.expand_as(answers.ids), answers.ids], dim=1)
    paths = scene.paths_between(pairs)
    paths = paths.select(torch.isin(paths.pair, evidence.candidate))
    parts = scene.probabilities(query.ids.expand_as(paths.pair), paths, context.routes)
    weights = parts.sum(dim=1) + (paths.roles[:, 1] == STAY)
    tried = best_of_each(paths.pair, weights, PATHS_TRIED)
    paths = paths.select(tried)

    def score(own: Evidence) -> Tensor:
        return torch.add(*network.score_joined(context, query, answers, own))

    rows = torch.searchsorted(evidence.candidate, paths.pair)
    without = _without(evidence, rows, paths, parts[tried])
    # A pair that no walk joins has no such score at all.
    gains = score(evidence)[rows] - score(without) * without.walks.any(dim=1)
    shown = best_of_each(paths.pair, gains, PATHS_SHOWN)
    shown = shown[gains[shown] >= LEAST_GAIN]

    support: list[list[SupportingPath]] = [[] for _ in pairs]
    columns = (own[shown].tolist() for own in (paths.pair, paths.entities, paths.roles, gains))
    for pair, entities, roles, gain in zip(*columns, strict=True):
        support[pair].append(SupportingPath(_facts([anchor, *entities], roles, labels), gain))
    resembles = resemble(context, query, 0, labels[1])
    return [Explanation(resembles, tuple(own)) for own in support]


def _without(evidence: Evidence, rows: Tensor, paths: Paths, parts: Tensor) -> Evidence:
    """For each path, its pair's evidence less what the path brought."""
    walks = evidence.walks[rows]
    rest = walks - parts
    rest.masked_fill_(rest < 1e-5 * walks, 0)  # only rounding is left
    is_link = (paths.roles[:, 1:2] == STAY) & (paths.roles[:, :1] == evidence.link_role)
    pair, link = ((rows[:, None] == evidence.link_pair) & ~is_link).nonzero().T
    ends = evidence.anchor[rows], evidence.candidate[rows]
    return Evidence(*ends, rest, pair, evidence.link_role[link])


def _facts(entities: list[int], roles: list[int], labels: Labels) -> tuple[Fact, ...]:
    facts = []
    for source, role, target in zip(entities, roles, entities[1:], strict=False):
        if role != STAY:
            head, tail = (target, source) if role % 2 else (source, target)
            facts.append((labels[0][head], labels[1][role // 2], labels[0][tail]))
    return tuple(facts)


def resemble(
    context: Context, queries: Queries, row: int, relations: Sequence[str]
) -> tuple[Resemblance, ...]:
    """The seen relations whose links count most, among those that one of the queries has met."""
    scene = context.scene
    weights = queries.strengths[row].log1p() + queries.by_name
    anchors = torch.cat([queries.ids[row : row + 1], context.examples[:, 0]])
    met = scene.census.shares(anchors, scene.relation) > 0
    best, roles = weights.where(met, -torch.inf).view(-1, 2).max(dim=1)
    order = best.argsort(descending=True, stable=True)[:RELATIONS_SHOWN].tolist()
    return tuple(
        Resemblance(relations[own], int(roles[own]) != scene.asked % 2, float(best[own]))
        for own in order
        if best[own] > 0
    )


class Format1Model(QueryGraphModel):
    """Scores a pair by the paths between its ends, weighed for the relation that is asked."""

    kind = "sazrl-plus"
    takes_examples = gives_confidences = True
    config: Format1Config
    network: Network

    def __init__(
        self, graph: KnowledgeGraph, config: Format1Config, names: NameReader | None = None
    ) -> None:
        self.graph, self.config, self.names, self.relation_names = graph, config, names, {}
        self._examples: Mapping[str, Tensor] = {}
        with torch.random.fork_rng(devices=[]):
            self.network = Network(len(graph.relations), config)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        config = Format1Config(**saved.config)
        weights, names = take_reader(saved, config.use_names)
        model = cls(saved.graph, config, names)
        model.network.load_state_dict(weights, assign=True)
        model._take_saved_names(saved)
        return model

    def to_saved(self) -> SavedModel:
        return dataclasses.replace(add_reader(super().to_saved(), self.names), version=1)

    def over(self, graph: KnowledgeGraph) -> Self:
        """A relation that the model was not trained on starts from the query relation's vector."""
        model, seen = self._with_graph(graph), self.graph.relation_ids
        model.network = copy.deepcopy(self.network)
        rows = [seen.get(label, len(seen)) for label in graph.relations]
        model.network.encoder.features = self.network.encoder.features[[*rows, len(seen)]]
        return model

    def to(self, device: torch.device | str) -> Self:
        if self.names is not None:
            self.names.encoder.to(device)
        return super().to(device)

    @property
    def census(self) -> Census:
        return self.cached(_census)

    def with_examples(self, relation: str, pairs: Tensor) -> Self:
        self.cached(_recent)  # made now, so that the copy shares it
        informed = copy.copy(self)
        # Sorted, so that neither the examples' order nor their repeats change a score.
        known = torch.cat([self.known_pairs(relation), pairs.cpu()]).unique(dim=0)
        if len(known) > len(self.known_pairs(relation)):
            informed._examples = {**self._examples, relation: known}
        return informed

    @property
    def reviewer(self) -> Reviewer:
        return self._shipped().reviewer

    def judge_pairs(self, relation: str, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model = self._shipped()
        if relation in self._examples:
            model = model.with_examples(relation, self._examples[relation])
        return model.judge_pairs(relation, pairs)

    def _shipped(self) -> SazrlPlus:
        """These weights give no confidences, so the shipped ones judge the same graph."""
        model = self.cached(_shipped).snapshot()
        model.counter_examples, model._verdicts = self.counter_examples, self._verdicts
        return model

    def known_pairs(self, relation: str) -> Tensor:
        return self._examples.get(relation, self.graph.pairs(relation))

    @torch.no_grad()
    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        context, columns = self._context(relation, missing), None
        if candidates is None:
            entities = self._everyone(context)
        else:
            distinct, columns = candidates.to(self.device).unique(return_inverse=True)
            entities = self.network.read_entities(context, distinct)
        scores = entities.priors.new_empty(len(anchors), len(entities.ids))
        for start in range(0, len(anchors), ANCHORS_AT_ONCE):
            part = anchors[start : start + ANCHORS_AT_ONCE].to(self.device)
            queries, evidence = self._ask(context, part, entities)
            parts = self.network(context, queries, entities, evidence)
            torch.add(*parts, out=scores[start : start + ANCHORS_AT_ONCE])
        refuted = anchor_first(torch.from_numpy(self.refuted_pairs(relation)), missing)
        for anchor, answer in refuted[torch.isin(refuted[:, 0], anchors.cpu())]:
            is_pair = (anchors.cpu() == anchor)[:, None] & (entities.ids.cpu() == answer)
            scores[is_pair] = -torch.inf
        return scores if columns is None else scores[:, columns]

    @torch.no_grad()
    def explain(
        self, anchor: int, relation: str, answers: list[int], missing: End
    ) -> list[Explanation]:
        context = self._context(relation, missing)
        labels, found = (self.graph.entities, [*self.graph.relations, relation]), []
        for part in torch.tensor(answers, device=self.device).split(EXPLAINED_AT_ONCE):
            entities = self.network.read_entities(context, part)
            queries, evidence = self._ask(context, part.new_tensor([anchor]), entities)
            found += explain(self.network, context, queries, entities, evidence, labels)
        return found

    @torch.no_grad()
    def resemblances(self, anchors: Tensor, relation: str) -> list[tuple[Resemblance, ...]]:
        """What `explain` says of each anchor's tail query, without any search for paths."""
        context = self._context(relation, "tail")
        queries = self._queries(context, anchors.to(self.device))
        labels = self.graph.relations
        return [resemble(context, queries, row, labels) for row in range(len(anchors))]

    @torch.no_grad()
    def entity_vectors(self) -> Tensor:
        """Each entity's state as a tail of a relation of which nothing is known."""
        context = self.context_for(len(self.graph.relations), "tail", self.graph.triples[:0, :2])
        return self._everyone(context).states.cpu().clone()

    @torch.no_grad()
    def encode_relations(self, relations: Sequence[str]) -> Tensor:
        """z, from each relation's own triples."""
        encode, ids = partial(self.network.encode_pairs, self.background), self.graph.relation_ids
        return torch.cat([encode(ids[r], self.graph.pairs(r).to(self.device)) for r in relations])

    def context_for(
        self, relation: int, missing: End, pairs: Tensor, name: Tensor | None = None
    ) -> Context:
        """`pairs` replace the relation's facts. `name` is its vectors, if the model reads names."""
        scene = Scene(self.census, relation, missing, pairs.to(self.device), self.config.cutoff)
        names = None if name is None else likeness(name, self.seen_names, relation, missing)
        return Context(scene, self.config.num_rules, names)

    @property
    def seen_names(self) -> Tensor:
        return self.cached(_seen_names)

    def _context(self, label: str, missing: End) -> Context:
        relation = self.graph.relation_ids.get(label, len(self.graph.relations))
        pairs, recent = self.known_pairs(label), self.cached(_recent)
        given = pairs.numpy().tobytes() if label in self._examples else None
        key = relation, missing, given, self.names and label
        if (context := recent.pop(key, None)) is None:
            if self.names is not None and label not in self.graph.relation_ids:
                self.names.require_readable([self.relation_name(label)])
            name = None if self.names is None else self.names([self.relation_name(label)])[0]
            context = self.context_for(relation, missing, pairs, name)
        recent[key] = context
        if len(recent) > min(64, max(2, STATES_KEPT // len(self.graph.entities))):
            recent.popitem(last=False)
        return context

    def _everyone(self, context: Context) -> Entities:
        if context not in (states := self.cached(_states)):
            ids = torch.arange(len(self.graph.entities), device=self.device)
            parts = (self.network.read_entities(context, x) for x in ids.split(ENTITIES_AT_ONCE))
            states[context] = Entities(*map(torch.cat, zip(*parts, strict=True)))
        return states[context]

    def _ask(
        self, context: Context, anchors: Tensor, candidates: Entities
    ) -> tuple[Queries, Evidence]:
        arrivals = context.scene.walk(anchors, context.routes)
        return self._queries(context, anchors), gather(context, anchors, arrivals, candidates.ids)

    def _queries(self, context: Context, anchors: Tensor) -> Queries:
        network = self.network
        z = network.infer_relation(context, self.background, anchors)
        return network.read_queries(context, network.read_entities(context, anchors), z)


def _shipped(model: Format1Model) -> SazrlPlus:
    return SazrlPlus(model.graph, SazrlPlusConfig(), starting_weights(SazrlPlusConfig())[0])


def _census(model: Format1Model) -> Census:
    return Census(model.graph, model.device)


def _seen_names(model: Format1Model) -> Tensor:
    assert model.names is not None
    return model.names(list(map(model.relation_name, model.graph.relations)))


def _recent(model: Format1Model) -> OrderedDict[object, Context]:
    return OrderedDict()


def _states(model: Format1Model) -> WeakKeyDictionary[Context, Entities]:
    return WeakKeyDictionary()
