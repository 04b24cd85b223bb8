"""Answers queries, and says how far the answers can be trusted."""

import functools
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

import torch
from torch import Tensor

from kgzl.data import EntityText
from kgzl.evaluation import End
from kgzl.evaluation.ranking import anchors_at_once
from kgzl.evaluation.scorer import anchor_first
from kgzl.prediction.answers import Answers, DoubtfulQuery, Prediction
from kgzl.prediction.explanations import Explanation
from kgzl.prediction.matching import AmbiguousLabel, Matcher, UnknownEntity
from kgzl.prediction.spelling import relation_speller

if TYPE_CHECKING:
    from kgzl.model import Model

KnownFacts = Literal["hide", "flag"]
Anchor = str | EntityText
Ends = tuple[Anchor | None, str, Anchor | None]  # head, relation, tail
Ranked = list[tuple[int, float, bool]]  # each answer's id and score, and whether it is known

MOST_SEARCHES = 20  # for labels like an unknown one, since each reads them all


class Predictor:
    """Queries with the same relation and direction are scored together."""

    def __init__(
        self,
        model: "Model",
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
        everyone = torch.arange(len(model.graph.entities))
        self._columns = everyone if self._candidates is None else self._candidates
        self._top = min(top, len(self._columns))
        self._notices: dict[str, bool] = {}  # whether each is a doubt

    def answer(self, queries: Sequence[Ends]) -> Answers:
        answers, model = Answers(), self._model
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
            self._note_relation(relation)
            for anchor, ranked in self._rank(list(positions), relation, missing):
                self._note_evidence(anchor, ranked)
                own = self._label(anchor, relation, missing, ranked)
                why = self._explain(anchor, relation, missing, ranked)
                for position in positions[anchor]:
                    rows[position], reasons[position] = own, why

        answers.extend(row for own in rows for row in own)
        if self._explains:
            answers.explanations = [reason for own in reasons for reason in own]
        facts = answers.cited_facts()
        entities = {end for head, _, tail in facts for end in (head, tail)}
        answers.entity_names = {e: name for e in entities if (name := model.entity_name(e)) != e}
        relations = {relation for _, relation, _ in facts}
        relations |= {like.relation for own in answers.explanations or () for like in own.resembles}
        answers.relation_names = {r: n for r in relations if (n := model.relation_name(r)) != r}
        answers.notices = [*self._matcher.notices, *self._notices]
        for notice in filter(self._notices.get, self._notices):
            warnings.warn(notice, DoubtfulQuery, stacklevel=3)
        return answers

    def _rank(
        self, anchors: list[Anchor], relation: str, missing: End
    ) -> Iterator[tuple[Anchor, Ranked]]:
        for text in (anchor for anchor in anchors if isinstance(anchor, EntityText)):
            scores = self._model.score_new(text, relation, missing)[None, self._columns]
            yield text, self._best(scores, torch.zeros_like(scores, dtype=torch.bool))[0]

        facts = anchor_first(self._model.known_pairs(relation), missing)
        if self._candidates is not None:
            facts = facts[torch.isin(facts[:, 1], self._candidates)]
        stored = sorted(self._graph.entity_ids[a] for a in anchors if isinstance(a, str))
        step = anchors_at_once(len(self._columns))
        for start in range(0, len(stored), step):
            ids = torch.tensor(stored[start : start + step])
            scores = self._model.score_ids(ids, relation, self._candidates, missing)
            own = facts[torch.isin(facts[:, 0], ids)].T.contiguous()
            is_known = torch.zeros_like(scores, dtype=torch.bool)
            is_known[tuple(map(torch.searchsorted, (ids, self._columns), own))] = True
            labels = (self._graph.entities[entity] for entity in ids.tolist())
            yield from zip(labels, self._best(scores, is_known), strict=True)

    def _best(self, scores: Tensor, is_known: Tensor) -> list[Ranked]:
        if self._hides_known:
            scores.masked_fill_(is_known, -torch.inf)
        best, places = scores.topk(self._top)
        if best.isnan().any():
            raise ValueError("The model gave a NaN score.")
        parts = self._columns[places.cpu()], best, is_known.gather(1, places)
        return [
            [entry for entry in zip(*row, strict=True) if not (self._hides_known and entry[2])]
            for row in zip(*(part.tolist() for part in parts), strict=True)
        ]

    def _label(
        self, anchor: Anchor, relation: str, missing: End, ranked: Ranked
    ) -> list[Prediction]:
        own, zero_shot = _label_of(anchor), relation not in self._graph.relation_ids
        rows = []
        for rank, (entity, score, known) in enumerate(ranked, 1):
            other = self._graph.entities[entity]
            head, tail = (own, other) if missing == "tail" else (other, own)
            rows.append(Prediction(head, relation, tail, score, missing, rank, known, zero_shot))
        return rows

    def _explain(
        self, anchor: Anchor, relation: str, missing: End, ranked: Ranked
    ) -> list[Explanation]:
        if not (self._explains and ranked):
            return []
        # A new entity has no id, and no model that takes one explains.
        own = self._graph.entity_ids.get(_label_of(anchor), -1)
        return self._model.explain(own, relation, [entity for entity, *_ in ranked], missing)

    def _note_relation(self, relation: str) -> None:
        facts = len(self._graph.pairs(relation))
        examples = len(self._model.known_pairs(relation)) - facts
        follows = f"; its answers {'also ' * bool(facts)}follow {_count(examples, 'example')}"
        if facts:
            notice = f"{relation!r} was in training, with {_count(facts, 'fact')}"
            self._notices[f"{notice}{follows * bool(examples)}."] = False
        elif examples:  # they show that a new relation is meant, however it is spelt
            self._notices[f"{relation!r} was not in training{follows}."] = False
        else:
            nearest = self._model.cached(relation_speller).suggest(relation)
            notice = f"{relation!r} was not in training, so its answers are zero-shot.{nearest}"
            self._notices[notice] = bool(nearest)

    def _note_evidence(self, anchor: Anchor, ranked: Ranked) -> None:
        if not ranked:
            self._notices[f"Every candidate for {_label_of(anchor)!r} is a known fact."] = True
        elif gap := self._model.missing_evidence(anchor, [entity for entity, *_ in ranked]):
            self._notices[f"There is no evidence for {_label_of(anchor)!r}: {gap}."] = True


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
