"""Answers queries, and says how far the answers can be trusted."""

import functools
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, repeat
from typing import Literal

import torch
from torch import Tensor

from kgzl.data import EntityText
from kgzl.evaluation import End
from kgzl.prediction.answers import Answers, DoubtfulQuery, Prediction
from kgzl.prediction.explanations import Explanation
from kgzl.prediction.matching import AmbiguousLabel, Matcher, UnknownEntity
from kgzl.prediction.ranking import Answerer, Question, Ranking

KnownFacts = Literal["hide", "flag"]
Anchor = str | EntityText
Ends = tuple[Anchor | None, str, Anchor | None]  # head, relation, tail

MOST_SEARCHES = 20  # for labels like an unknown one, since each reads them all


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

    def answer(self, queries: Sequence[Ends]) -> Answers:
        answers, labels = Answers(), self._model.labels
        groups: dict[tuple[str, End], dict[Anchor, list[int]]] = defaultdict(dict)
        find_relation = functools.cache(self._matcher.relation)
        for position, (head, typed, tail) in enumerate(queries):
            anchor, missing = _open_end(head, tail)
            try:
                relation = find_relation(typed)
                if not isinstance(anchor, EntityText):
                    anchor = self._matcher.entity(anchor, len(answers.unanswered) < MOST_SEARCHES)
            except (UnknownEntity, AmbiguousLabel) as error:
                self._notices[f"Query {position + 1}: {error}"] = True
                answers.unanswered.append(position)
            else:
                groups[relation, missing].setdefault(anchor, []).append(position)

        rows: list[list[Prediction]] = [[] for _ in queries]
        reasons: list[list[Explanation]] = [[] for _ in queries]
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
        if labels.texts or labels.relation_names:
            self._add_names(answers)
        answers.notices = [*self._matcher.notices, *self._notices]
        for notice in filter(self._notices.get, self._notices):
            warnings.warn(notice, DoubtfulQuery, stacklevel=3)
        return answers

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
        given, answers = repeat(_label_of(anchor)), [entities[x] for x in ranking.entities]
        heads, tails = (given, answers) if missing == "tail" else (answers, given)
        columns = heads, repeat(relation), tails, ranking.scores, repeat(missing), count(1)
        return list(
            map(Prediction._make, zip(*columns, ranking.known, repeat(zero_shot), strict=False))
        )

    def _explain(self, anchor: Anchor, question: Question, ranking: Ranking) -> list[Explanation]:
        if not (self._explains and ranking.entities):
            return []
        # A new entity has no id, and no model that takes one explains.
        anchor_id = self._graph.entity_ids.get(_label_of(anchor), -1)
        return self._model.explain(anchor_id, question.relation, ranking.entities, question.missing)

    def _add_names(self, answers: Answers) -> None:
        facts, labels = answers.cited_facts(), self._model.labels
        entities = {end for head, _, tail in facts for end in (head, tail)}
        answers.entity_names = {e: name for e in entities if (name := labels.entity_name(e)) != e}
        relations = {relation for _, relation, _ in facts}
        relations |= {like.relation for why in answers.explanations or () for like in why.resembles}
        answers.relation_names = {r: n for r in relations if (n := labels.relation_name(r)) != r}

    def _note_relation(self, relation: str, facts: int, examples: int) -> None:
        follows = f"; its answers {'also ' * bool(facts)}follow {_count(examples, 'example')}"
        if facts:
            notice = f"{relation!r} was in training, with {_count(facts, 'fact')}"
            self._notices[f"{notice}{follows * bool(examples)}."] = False
        elif examples:  # they show that a new relation is meant, however it is spelt
            self._notices[f"{relation!r} was not in training{follows}."] = False
        else:
            nearest = self._model.labels.relation_speller.suggest(relation)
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
    raise ValueError("Give either a head or a tail, and the other end is predicted.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number > 1)}"


def _label_of(anchor: Anchor) -> str:
    return anchor.name if isinstance(anchor, EntityText) else anchor
