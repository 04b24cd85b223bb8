"""What answering needs from a model, and the best answers of any model that scores every entity."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from kgzl.data import EntityText
from kgzl.evaluation import End, Scorer
from kgzl.evaluation.ranking import anchors_at_once
from kgzl.evaluation.scorer import anchor_first
from kgzl.prediction.explanations import Explanation
from kgzl.prediction.judged import Reviewer
from kgzl.prediction.labels import Labels


class Question(NamedTuple):
    """All of a query but its anchor, so that many anchors can share it."""

    relation: str
    missing: End
    top: int
    candidates: Tensor | None  # the sorted ids that may be answers, or None for all
    hides_known: bool


class Ranking(NamedTuple):
    """One query's best answers, best first."""

    entities: list[int]
    scores: list[float]
    known: list[bool]
    doubt: str | None = None  # why they rest on nothing that is known of the anchor


class Answerer(Scorer, Protocol):
    """`kgzl.Model` describes these methods."""

    gives_confidences: bool

    @property
    def labels(self) -> Labels: ...

    @property
    def reviewer(self) -> Reviewer: ...

    @property
    def confidence_notices(self) -> list[str]: ...

    def judge_pairs(self, relation: str, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def rank(self, anchors: Tensor, question: Question) -> Iterator[Ranking]: ...

    def rank_new(self, anchor: EntityText, question: Question) -> Ranking: ...

    def known_pairs(self, relation: str) -> Tensor: ...

    def count_known(self, relation: str) -> tuple[int, int]: ...

    def explain(
        self, anchor: int, relation: str, answers: list[int], missing: End
    ) -> list[Explanation]: ...


def rank_candidates(model: Answerer, anchors: Tensor, question: Question) -> Iterator[Ranking]:
    """Scores every candidate for each of the sorted `anchors`, in bounded memory."""
    relation, missing, _, candidates, _ = question
    columns = torch.arange(len(model.graph.entities)) if candidates is None else candidates
    facts = anchor_first(model.known_pairs(relation), missing)
    if candidates is not None:
        facts = facts[torch.isin(facts[:, 1], candidates)]
    for rows in anchors.split(anchors_at_once(len(columns))):
        scores = model.score_ids(rows, relation, candidates, missing)
        known = facts[torch.isin(facts[:, 0], rows)].T.contiguous()
        is_known = torch.zeros_like(scores, dtype=torch.bool)
        is_known[tuple(map(torch.searchsorted, (rows, columns), known))] = True
        yield from best_of(columns.expand_as(scores), scores, is_known, question)


def best_of(
    entities: Tensor, scores: Tensor, is_known: Tensor, question: Question
) -> list[Ranking]:
    """Takes [A, C] entities, their scores and whether they are known, and ranks each row.

    An entity with the score -inf is never an answer.
    """
    if question.hides_known:
        scores = scores.masked_fill_(is_known, -torch.inf)
    best, places = scores.topk(min(question.top, scores.shape[1]))
    if best.isnan().any():
        raise ValueError("The model gave a NaN score.")
    known = is_known.gather(1, places)
    counts = (best > -torch.inf).sum(dim=1).tolist()
    columns = entities.gather(1, places.to(entities.device)).tolist(), best.tolist(), known.tolist()
    return [
        Ranking(ids[:count], values[:count], flags[:count])
        for ids, values, flags, count in zip(*columns, counts, strict=True)
    ]
