"""Answers queries, and says how far the answers can be trusted."""

import functools
import gc
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, repeat
from typing import Literal

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from kgzl.data import EntityText
from kgzl.evaluation import End
from kgzl.prediction.answers import Answers, Confidences, Prediction
from kgzl.prediction.explanations import Explanation, Fact
from kgzl.prediction.matching import (
    MOST_SEARCHES,
    AmbiguousLabel,
    DoubtfulQuery,
    Matcher,
    UnknownEntity,
)
from kgzl.prediction.ranking import Answerer, Question, Ranking
from kgzl.prediction.review import judge_facts
from kgzl.prediction.rows import counted

KnownFacts = Literal["hide", "flag"]
Anchor = str | EntityText
Ends = tuple[Anchor | None, str | None, Anchor | None]  # head, relation, tail


@contextmanager
def _collection_paused() -> Iterator[None]:
    """Making many rows would set off searches for garbage, each over all of torch's objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Predictor:
    """Queries with the same relation and direction are scored together."""

    def __init__(
        self,
        model: Answerer,
        matcher: Matcher,
        top: int,
        candidates: Tensor | None,
        known: KnownFacts,
        explain: bool,
    ) -> None:
        """`candidates` are the sorted ids that may be answers, or None for all."""
        if top < 1:
            raise ValueError(f"top must be at least 1, not {top}.")
        if known not in ("hide", "flag"):
            raise ValueError(f"known must be hide or flag, not {known!r}.")
        self._model, self._graph, self._hides_known = model, model.graph, known == "hide"
        self._matcher, self._candidates, self._explains = matcher, candidates, explain
        self._top = top
        self._notices: dict[str, bool] = {}  # whether each is a doubt
        judge = functools.partial(_confidences, model)
        self._confidences = Confidences(judge) if model.gives_confidences else None

    def answer(self, queries: Sequence[Ends]) -> Answers:
        with _collection_paused():
            answers = self._answer(queries)
        answers.take_names(self._model.labels)
        answers.notices = [*self._matcher.notices, *self._notices, *self._model.confidence_notices]
        for notice in filter(self._notices.get, self._notices):
            warnings.warn(notice, DoubtfulQuery, stacklevel=3)
        return answers

    def _answer(self, queries: Sequence[Ends]) -> Answers:
        answers = Answers(self._model.gives_confidences)
        rows: list[list[Prediction]] = [[] for _ in queries]
        reasons: list[list[Explanation]] = [[] for _ in queries]
        groups: dict[tuple[str, End], dict[Anchor, list[int]]] = defaultdict(dict)
        find_relation = functools.cache(self._matcher.relation)
        for position, (head, typed, tail) in enumerate(queries):
            suggests = len(answers.unanswered) < MOST_SEARCHES
            try:
                if typed is None:
                    rows[position], reasons[position] = self._rank_relations(head, tail, suggests)
                    continue
                anchor, missing = _open_end(head, tail)
                relation = find_relation(typed)
                if not isinstance(anchor, EntityText):
                    anchor = self._matcher.entity(anchor, suggests)
            except (UnknownEntity, AmbiguousLabel) as error:
                self._notices[f"Query {position + 1}: {error}"] = True
                answers.unanswered.append(position)
            else:
                groups[relation, missing].setdefault(anchor, []).append(position)

        for (relation, missing), positions in groups.items():
            question = Question(relation, missing, self._top, self._candidates, self._hides_known)
            num_facts, num_examples = self._model.count_known(relation)
            self._note_relation(relation, num_facts, num_examples)
            for anchor, ranking in self._rank(list(positions), question):
                self._note_evidence(anchor, ranking)
                facts = self._label(anchor, question, ranking, zero_shot=not num_facts)
                explanations = self._explain(anchor, question, ranking)
                for position in positions[anchor]:
                    rows[position], reasons[position] = facts, explanations

        answers.extend(row for facts in rows for row in facts)
        if self._explains:
            answers.explanations = [reason for by_query in reasons for reason in by_query]
        return answers

    def _rank_relations(
        self, head: Anchor | None, tail: Anchor | None, suggests: bool
    ) -> tuple[list[Prediction], list[Explanation]]:
        """The score of a relation is the log odds of its confidence."""
        if head is None or tail is None:
            raise ValueError("Give a relation, or else both a head and a tail to rank relations.")
        reviewer, graph = self._model.reviewer, self._graph
        head, tail = (self._matcher.entity(_label_of(end), suggests) for end in (head, tail))
        source, target = graph.entity_ids[head], graph.entity_ids[tail]
        judged = reviewer.relations_between(source, target, self._top, self._allowed_relations)
        rows: list[Prediction] = []
        for relation_id, odds in zip(judged.facts[:, 1], judged.log_odds.tolist(), strict=True):
            relation = graph.relations[relation_id]
            is_known = bool((graph.pairs(relation).numpy() == (source, target)).all(axis=1).any())
            if is_known and self._hides_known:
                self._notices[f"The graph has {(head, relation, tail)} already."] = False
            elif odds > -np.inf and len(rows) < self._top:
                place = len(rows) + 1
                rows.append(
                    Prediction(head, relation, tail, odds, "relation", place, is_known, False)
                )
                self._give_confidences(rows[-1:], [head], relation, [tail])
        if not self._explains:
            return rows, []
        return rows, [self._model.explain(source, x.relation, [target], "tail")[0] for x in rows]

    @functools.cached_property
    def _allowed_relations(self) -> np.ndarray:
        """All relations, or those that have one of the candidates as a tail."""
        if self._candidates is None:
            return np.arange(len(self._graph.relations))
        _, relations, tails = self._graph.rows.T
        return np.unique(relations[np.isin(tails, self._candidates.numpy())])

    def _rank(self, anchors: list[Anchor], question: Question) -> Iterator[tuple[Anchor, Ranking]]:
        for text in (anchor for anchor in anchors if isinstance(anchor, EntityText)):
            yield text, self._model.rank_new(text, question)
        if ids := sorted(self._graph.entity_ids[a] for a in anchors if isinstance(a, str)):
            labels = (self._graph.entities[entity] for entity in ids)
            yield from zip(labels, self._model.rank(torch.tensor(ids), question), strict=True)

    def _label(
        self, anchor: Anchor, question: Question, ranking: Ranking, zero_shot: bool
    ) -> list[Prediction]:
        relation, missing, entities = question.relation, question.missing, self._graph.entities
        answers = [entities[x] for x in ranking.entities]
        given = [_label_of(anchor)] * len(answers)
        heads, tails = (given, answers) if missing == "tail" else (answers, given)
        columns = heads, repeat(relation), tails, ranking.scores, repeat(missing), count(1)
        fields = zip(*columns, ranking.known, repeat(zero_shot), strict=False)
        rows = list(map(tuple.__new__, repeat(Prediction), fields))  # twice as fast as `_make`
        self._give_confidences(rows, heads, relation, tails)
        return rows

    def _give_confidences(
        self, rows: list[Prediction], heads: list[str], relation: str, tails: list[str]
    ) -> None:
        if (confidences := self._confidences) is not None:
            confidences.expect(heads, relation, tails)
            for row in rows:
                row.confidences = confidences

    def _explain(self, anchor: Anchor, question: Question, ranking: Ranking) -> list[Explanation]:
        if not (self._explains and ranking.entities):
            return []
        # A new entity has no id, and no model that takes one explains.
        anchor_id = self._graph.entity_ids.get(_label_of(anchor), -1)
        return self._model.explain(anchor_id, question.relation, ranking.entities, question.missing)

    def _note_relation(self, relation: str, facts: int, examples: int) -> None:
        follows = f"; its answers {'also ' * bool(facts)}follow {counted(examples, 'example')}"
        if facts:
            notice = f"{relation!r} was in training, with {counted(facts, 'fact')}"
            self._notices[f"{notice}{follows * bool(examples)}."] = False
        elif examples:  # they show that a new relation is meant, however it is spelt
            self._notices[f"{relation!r} was not in training{follows}."] = False
        else:
            is_emptied = relation in self._graph.relation_ids  # its label outlasts its facts
            nearest = "" if is_emptied else self._model.labels.relation_speller.suggest(relation)
            notice = f"{relation!r} was not in training, so its answers are zero-shot.{nearest}"
            self._notices[notice] = bool(nearest)

    def _note_evidence(self, anchor: Anchor, ranking: Ranking) -> None:
        if not ranking.entities:
            self._notices[f"Every candidate for {_label_of(anchor)!r} is a known fact."] = True
        elif ranking.doubt:
            self._notices[f"There is no evidence for {_label_of(anchor)!r}: {ranking.doubt}."] = (
                True
            )


def _open_end(head: Anchor | None, tail: Anchor | None) -> tuple[Anchor, End]:
    if head is not None and tail is None:
        return head, "tail"
    if head is None and tail is not None:
        return tail, "head"
    raise ValueError(
        "Give either a head or a tail, and the other end is predicted. `check` takes triples."
    )


def _confidences(model: Answerer, facts: list[Fact]) -> list[float]:
    return expit(judge_facts(model, facts)[0]).tolist()


def _label_of(anchor: Anchor) -> str:
    return anchor.name if isinstance(anchor, EntityText) else anchor
