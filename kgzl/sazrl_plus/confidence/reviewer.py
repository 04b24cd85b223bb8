"""Searches a whole graph for its likeliest missing facts, and for what should replace a fact.

Under torchrun, each process takes its share of every step, and all get the same result.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from kgzl import distributed
from kgzl.ops.graph_index import NONE, PROFILES_KEPT, GraphIndex
from kgzl.prediction.judged import CountedRule, Judged, Search
from kgzl.sazrl_plus.confidence.judge import ANCHORS, Judge
from kgzl.sazrl_plus.rule_counts import best_rules
from kgzl.training import Progress

FIRST_RANKS, GROWTH = 4, 4  # of an anchor's answers; more are screened while they look good
# How far below the bar rough log odds may be, and still be worth the other end. They err most among
# the very best facts, which is where `top` puts the bar.
TOP_MARGIN, THRESHOLD_MARGIN = 2.0, 1.0
FEWEST_SOUGHT = 256  # however few are wanted, for the same reason
FEWEST_OTHER_ANCHORS = 64
REPLACEMENTS_TRIED = 12
ROWS_AT_ONCE = 8192
CENSUS_CONFIDENCE = 0.15  # of a likely triple
CENSUS_FACTS, FEWEST_LIKELY, SPARSE_FACTOR = 5000, 1000, 4
FEWEST_RELATIONS_TRIED = 48  # between two entities, and three for each that is wanted


class GraphReviewer:
    """Judges triples of ids of one graph. `judge_of` takes a relation's id."""

    def __init__(self, index: GraphIndex, judge_of: Callable[[int], Judge]) -> None:
        self._index, self._judge_of = index, judge_of

    def log_odds(self, facts: np.ndarray, progress: Progress | None = None) -> np.ndarray:
        """Takes [F, 3] ids."""
        odds = np.empty(len(facts), np.float32)
        self._mine(np.unique(facts[:, 1]).tolist())
        for relation, rows in _by_relation(facts[:, 1], progress, "judging"):
            odds[rows] = self._judge_of(relation).log_odds(facts[rows, ::2])
        return odds

    def complete(self, search: Search, progress: Progress, share: float = 1.0) -> Judged:
        """Screens candidates from one end, and judges from both those that may pass the bar.

        The bar is the log odds that a fact needs to be in the result, and rises as facts are found.
        The search starts from a random `share` of its anchors.
        """
        relations = search.relations[self._index.sizes[search.relations] > 0].tolist()
        if not relations:
            return Judged.empty()
        self._mine(relations)
        wanted, margin = search.top, THRESHOLD_MARGIN
        if wanted is not None:
            search, margin = search._replace(top=max(wanted, FEWEST_SOUGHT)), TOP_MARGIN
        others = max(FEWEST_OTHER_ANCHORS, (search.top or 0) // len(relations))
        queries = np.concatenate([self._queries(relation, others) for relation in relations])
        queries = _sample(queries, share)
        found, ranks = Judged.empty(), range(FIRST_RANKS)
        while len(queries):
            answers, rough = self._screen(queries, ranks, progress)
            facts = self._facts(queries, answers)
            waiting = Judged(facts, rough.ravel())[(answers != NONE).ravel()]
            waiting = waiting[search.allows(waiting.facts)].best_first()
            size = search.top or len(waiting)
            while len(waiting := waiting[waiting.log_odds >= search.bar(found) - margin]):
                batch, waiting, size = waiting.facts[:size], waiting[size:], 2 * size
                found = search.best(found, self.judge_together(batch, progress))
            goes_on = rough[:, len(ranks) // 2 :].max(axis=1) >= search.bar(found) - margin
            queries = queries[goes_on & (answers[:, -1] != NONE)]
            ranks = range(ranks.stop, GROWTH * ranks.stop)
        return found[:wanted]

    def census(self, facts: np.ndarray) -> tuple[Judged, Judged]:
        """Returns a sample of the likely facts, and the same share of the likely missing ones."""
        share, progress = min(1, CENSUS_FACTS / len(facts)), Progress(False)
        search = Search(np.arange(self._index.num_relations), None, None, CENSUS_CONFIDENCE)
        known = search.best(self.judge_together(_sample(facts, share), progress))
        # A sparse graph has few likely facts, and is quick to judge.
        if len(known) < FEWEST_LIKELY and share < 1:
            share = min(1, SPARSE_FACTOR * share)
            known = search.best(self.judge_together(_sample(facts, share), progress))
        return known, self.complete(search, progress, share)

    def judge_together(self, facts: np.ndarray, progress: Progress) -> Judged:
        """Takes the same [F, 3] ids in every process."""
        facts = facts[facts[:, 1].argsort(kind="stable")]
        odds = self.log_odds(facts[distributed.share(len(facts))], progress)
        return Judged(facts, _gathered(odds))

    def relations_between(self, head: int, tail: int, top: int, allowed: np.ndarray) -> Judged:
        """Judges those of the allowed relations that suit both entities best."""
        index = self._index
        fits = index.likely_relations(head)[::2] * index.likely_relations(tail)[1::2]
        fits[index.has_links(head, 2 * np.arange(len(fits)), tail)] = np.inf
        allowed = allowed[index.sizes[allowed] > 0]
        tried = allowed[
            np.argsort(-fits[allowed], kind="stable")[: max(FEWEST_RELATIONS_TRIED, 3 * top)]
        ]
        facts = np.column_stack([np.full_like(tried, head), tried, np.full_like(tried, tail)])
        return Judged(facts, self.log_odds(facts)).best_first()

    def rules(self, relation: int, top: int, entities: np.ndarray | None) -> list[CountedRule]:
        judge = self._judge_of(relation)
        return best_rules(judge.for_tails, judge.for_heads, top, entities)

    def replacements(self, facts: np.ndarray) -> Judged:
        """Returns for each of [F, 3] facts the likeliest one with another answer, were it gone.

        A fact without any has a row of NONE.
        """
        best = Judged(np.full_like(facts, NONE), np.full(len(facts), -np.inf, np.float32))
        for relation, rows in _by_relation(facts[:, 1], None):
            judge, hidden = self._judge_of(relation), facts[rows, None]
            anchors, old = judge.narrower.profile.anchor_first(facts[rows, ::2]).T
            answers, _ = judge.screen(anchors, range(REPLACEMENTS_TRIED), hidden)
            tried = self._facts(np.column_stack([facts[rows, 1], anchors]), answers)
            is_new = ((answers != NONE) & (answers != old[:, None])).ravel()
            odds = np.full(len(tried), -np.inf, np.float32)
            hidden = hidden.repeat(REPLACEMENTS_TRIED, axis=0)[is_new]
            odds[is_new] = judge.log_odds(tried[is_new, ::2], hidden)
            places = odds.reshape(answers.shape).argmax(1) + np.arange(
                0, len(odds), answers.shape[1]
            )
            best.facts[rows], best.log_odds[rows] = tried[places], odds[places]
        best.facts[best.log_odds == -np.inf] = NONE
        return best

    def _mine(self, relations: list[int]) -> None:
        """Has the index mine and keep the first relations' rules, in several threads."""
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            list(pool.map(self._judge_of, relations[: PROFILES_KEPT // 2]))

    def _queries(self, relation: int, others: int) -> np.ndarray:
        """Returns [A, 2] the relation and each entity that may lack one of its facts."""
        profile = self._judge_of(relation).narrower.profile
        anchors = profile.likely_anchors(others + int(profile.features[ANCHORS]))
        return np.column_stack([np.full_like(anchors, relation), anchors])

    def _screen(
        self, queries: np.ndarray, ranks: range, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        queries = queries[distributed.share(len(queries))]
        answers = np.empty((len(queries), len(ranks)), np.int64)
        rough = np.empty(answers.shape, np.float32)
        for relation, rows in _by_relation(queries[:, 0], progress, "searching"):
            answers[rows], rough[rows] = self._judge_of(relation).screen(queries[rows, 1], ranks)
        return _gathered(answers), _gathered(rough)

    def _facts(self, queries: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Takes [A, 2] relations and anchors with [A, K] answers, and returns [A × K, 3] facts."""
        relations, anchors = queries.repeat(answers.shape[1], axis=0).T
        facts = np.column_stack([anchors, relations, answers.ravel()])
        for relation, rows in _by_relation(relations, None):
            facts[rows, ::2] = self._judge_of(relation).narrower.profile.anchor_first(
                facts[rows, ::2]
            )
        return facts


def _by_relation(
    relations: np.ndarray, progress: Progress | None, title: str = ""
) -> Iterator[tuple[int, np.ndarray]]:
    """Yields a relation and some of its rows, until all rows have come."""
    order = relations.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(relations[order], prepend=NONE))
    parts = np.split(order, np.union1d(starts, np.arange(0, len(order), ROWS_AT_ONCE)))[1:]
    for rows in progress.track(parts, title) if progress else parts:
        yield int(relations[rows[0]]), rows


def _sample(rows: np.ndarray, share: float) -> np.ndarray:
    return rows[np.random.default_rng(0).random(len(rows)) < share]


def _gathered(rows: np.ndarray) -> np.ndarray:
    return distributed.gather(torch.from_numpy(rows)).detach().numpy()
