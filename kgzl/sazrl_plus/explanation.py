"""Why an answer scores as it does, read from the evidence and the weights that scored it."""

from collections.abc import Sequence

import torch
from torch import Tensor

from kgzl.ops.adjacency import best_of_each
from kgzl.ops.random_walks import STAY
from kgzl.prediction.explanations import Explanation, Fact, Resemblance, SupportingPath
from kgzl.sazrl_plus.context import Context
from kgzl.sazrl_plus.evidence import Evidence
from kgzl.sazrl_plus.network import Entities, Network, Queries
from kgzl.sazrl_plus.scene import Paths

RELATIONS_SHOWN = PATHS_SHOWN = 3
PATHS_TRIED = 64  # for each answer
LEAST_GAIN = 0.1  # below this, a path matters no more than the degrees that its facts add

Labels = tuple[Sequence[str], Sequence[str]]  # of entities and of relations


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
