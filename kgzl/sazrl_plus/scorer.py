"""Scores queries on any graph index. It knows no labels and no files."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import leaky_relu_

from kgzl.ops.graph_index import NONE, Evidence, Reached, RelationProfile
from kgzl.sazrl_plus.counter_examples import CounterExamples
from kgzl.sazrl_plus.names import NameEvidence
from kgzl.sazrl_plus.network import REACH_COLUMNS, Network

SHORTLIST = 64  # the likeliest new answers of a query, which get all of its evidence
KNOWN_SLOTS = 32  # after those, for answers that are known already
LEADERS = 32  # so many of a shortlist's best answers outrank every entity that is not on it
MARGIN, SLOPE = 0.1, 1e-3  # of rough scores that would otherwise pass the last leader
HIGHEST_CEILING = 100.0  # where a shortlist has no new answers at all
ANCHORS_AT_ONCE, ENTITIES_AT_ONCE = 128, 2**14
PRIORS_KEPT = 4


class AskedRelation(NamedTuple):
    """One directed relation of one graph, with its examples and counter-examples."""

    profile: RelationProfile
    num_entities: int
    names: NameEvidence | None = None
    refuted: CounterExamples | None = None


class Shortlist(NamedTuple):
    """The likeliest answers of Q queries, with their scores."""

    evidence: Evidence
    scores: Tensor  # [Q, K], and -inf in an empty slot
    reach_weights: Tensor

    @property
    def is_reached(self) -> np.ndarray:
        """[Q, K] whether a rule or a walk leads from the anchor to the candidate."""
        return self.evidence.candidates[..., REACH_COLUMNS].max(axis=2) > 0


class Scorer:
    """A query's shortlist depends on nothing else in the call, and so neither does any score."""

    def __init__(self, network: Network, cutoff: float) -> None:
        self.network, self.cutoff = network, cutoff
        self.forget()

    def forget(self) -> None:
        """Drops what was computed with earlier weights, or on another device."""
        self._all_priors = lru_cache(PRIORS_KEPT)(partial(_priors, self.network))

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.network, self.cutoff)

    def shortlists(
        self, asked: AskedRelation, anchors: np.ndarray, with_known: bool
    ) -> Iterator[Shortlist]:
        """Yields the shortlists of [A] anchors in batches, without a pass over the entities."""
        slots = SHORTLIST, KNOWN_SLOTS * with_known
        for start in range(0, len(anchors), ANCHORS_AT_ONCE):
            batch = anchors[start : start + ANCHORS_AT_ONCE]
            evidence, _ = asked.profile.gather(batch, slots, self.cutoff)
            shortlist = self.score_evidence(asked, evidence)
            _rule_out(shortlist.scores, asked, batch, evidence.shortlist)
            yield shortlist

    @torch.no_grad()
    def score_evidence(self, asked: AskedRelation, evidence: Evidence) -> Shortlist:
        scores, reach_weights = self.network(evidence)
        if asked.names is not None:
            scores += _by_name(self.network, asked.names.describe_shortlist(evidence))
        if asked.refuted is not None:
            scores += torch.from_numpy(asked.refuted.shortlist_penalties(evidence)).to(scores)
        is_empty = torch.from_numpy(evidence.shortlist == NONE).to(scores.device)
        return Shortlist(evidence, scores.masked_fill_(is_empty, -torch.inf), reach_weights)

    @torch.no_grad()
    def score(
        self, asked: AskedRelation, anchors: np.ndarray, candidates: np.ndarray | None
    ) -> Tensor:
        """Returns [A, C] scores of distinct candidates, or of all entities if they are None."""
        if candidates is None:
            priors, columns = self._all_priors(asked), np.arange(asked.num_entities)
        else:
            priors, columns = (
                _priors(self.network, asked, candidates),
                np.full(asked.num_entities, NONE),
            )
            columns[candidates] = np.arange(len(candidates))
        scores = priors.new_empty(len(anchors), len(priors))
        for start in range(0, len(anchors), ANCHORS_AT_ONCE):
            rows = slice(start, start + ANCHORS_AT_ONCE)
            evidence, reached = asked.profile.gather(
                anchors[rows], (SHORTLIST, KNOWN_SLOTS), self.cutoff, keeps_reached=True
            )
            shortlist = self.score_evidence(asked, evidence)
            self._fill(scores[rows], priors, columns, shortlist, reached)
        _rule_out(scores, asked, anchors, columns if candidates is None else candidates)
        return scores

    @torch.no_grad()
    def score_without(
        self, asked: AskedRelation, anchor: int, answers: np.ndarray, hidden: np.ndarray
    ) -> Tensor:
        """Returns [Q] shortlist scores of answers, each without its own [H, 3] hidden facts."""
        scores = []
        for start in range(0, len(answers), ANCHORS_AT_ONCE):
            rows = slice(start, start + ANCHORS_AT_ONCE)
            anchors = np.full_like(answers[rows], anchor)
            evidence, _ = asked.profile.gather(
                anchors, (1, 1), self.cutoff, answers=answers[rows], hidden=hidden[rows]
            )
            scores.append(self.score_evidence(asked, evidence).scores[:, -1])
        return torch.cat(scores)

    def _fill(
        self,
        out: Tensor,
        priors: Tensor,
        columns: np.ndarray,
        shortlist: Shortlist,
        reached: Reached,
    ) -> None:
        """Writes rough scores below the last leader's, and the shortlist's scores over them."""
        device, width = out.device, out.shape[1]
        leaders = shortlist.scores[:, :SHORTLIST].topk(LEADERS).values
        lowest = leaders.nan_to_num_(neginf=HIGHEST_CEILING).amin(dim=1, keepdim=True)
        ceiling = lowest - MARGIN

        # `out` first holds how far each rough score is below the ceiling.
        torch.sub(ceiling, priors, out=out)
        if width < len(columns):
            reached = Reached(*(part[columns[reached.entity] != NONE] for part in reached))
        query, cells = (
            torch.from_numpy(ids).to(device)
            for ids in (reached.query, reached.query * width + columns[reached.entity])
        )
        weights = shortlist.reach_weights.index_select(0, query)
        gains = self.network.scale_reach(reached.features).mul_(weights).sum(dim=1)
        out.view(-1).index_add_(0, cells, gains, alpha=-1)
        torch.sub(ceiling, leaky_relu_(out, SLOPE), out=out)

        entities = shortlist.evidence.shortlist
        rows, slots = np.nonzero((entities != NONE) & (columns[entities] != NONE))
        out[rows, columns[entities[rows, slots]]] = shortlist.scores[rows, slots]


def _rule_out(
    scores: Tensor, asked: AskedRelation, anchors: np.ndarray, answers: np.ndarray
) -> None:
    """Gives counter-examples the score -inf. `answers` are [C], or [A, C] like the scores."""
    if asked.refuted is not None:
        rows = np.flatnonzero(np.isin(anchors, asked.refuted.anchors))
        is_false = asked.refuted.has(
            anchors[rows, None], np.broadcast_to(answers, scores.shape)[rows]
        )
        places, columns = np.nonzero(is_false)
        scores[rows[places], columns] = -torch.inf


def _priors(network: Network, asked: AskedRelation, entities: np.ndarray | None = None) -> Tensor:
    """Returns [C] scores before any anchor is known, by default of all entities."""
    entities = np.arange(asked.num_entities) if entities is None else entities
    parts = []
    for part in np.array_split(entities, 1 + len(entities) // ENTITIES_AT_ONCE):
        described = asked.profile.describe_entities(part[None])
        parts.append(network.priors(asked.profile.features[None], described)[0])
        if asked.names is not None:
            parts[-1] += _by_name(network, asked.names.describe_entities(part))
    return torch.cat(parts)


def _by_name(network: Network, described: np.ndarray) -> Tensor:
    return torch.from_numpy(described).to(network.name_weights.device) @ network.name_weights
