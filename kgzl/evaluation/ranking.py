"""Filtered ranks of the answers to one relation's queries, in bounded memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from kgzl.evaluation.scorer import End, Scorer

MAX_SCORES = 2**23  # in memory at once, unless the fewest anchors have more
FEWEST_ANCHORS = 32  # fewer would spend their time reading the candidates' vectors


@dataclass(frozen=True, eq=False)
class Task:
    """The queries of one relation in one direction. Ids past the model's are entities it lacks.

    Attributes:
        queries: [Q, 2] (anchor, answer).
        known: [K, 2] every true (anchor, answer), the queries included.
        pool: [C] sorted candidates, or None for all of the model's entities.
        lists: for each query, the part of the pool among which it is ranked, if not all of it.
    """

    relation: str
    missing: End
    queries: Tensor
    known: Tensor
    pool: Tensor | None
    lists: Sequence[Tensor] | None = None

    def only(self, part: slice) -> Self:
        return replace(self, queries=self.queries[part], lists=self.lists and self.lists[part])


def anchors_at_once(num_candidates: int) -> int:
    return max(FEWEST_ANCHORS, MAX_SCORES // num_candidates)


def rank_answers(scorer: Scorer, task: Task) -> Tensor:
    """[Q] `1 + rivals that score higher + half of those that score the same`.

    A query's rivals are the candidates that are not true answers to it. Its own answer is ranked
    even if the pool lacks it. An entity that the model lacks scores below all others.
    """
    num_entities = len(scorer.graph.entities)
    pool = torch.arange(num_entities) if task.pool is None else task.pool
    in_pool = torch.zeros(int(torch.cat([pool, task.known.flatten()]).max()) + 1, dtype=torch.bool)
    is_column = in_pool.index_fill_(0, pool, True).index_fill(0, task.queries[:, 1], True)
    columns = is_column.nonzero().flatten()
    outside_pool = (is_column ^ in_pool).masked_select(is_column).nonzero().flatten()
    anchors, row_of = task.queries[:, 0].unique(return_inverse=True)
    column_of = torch.searchsorted(columns, task.queries[:, 1].contiguous())
    is_anchor = torch.zeros_like(is_column).index_fill_(0, anchors, True)
    known = task.known[is_anchor[task.known[:, 0]] & is_column[task.known[:, 1]]]
    known_row, known_column = map(torch.searchsorted, (anchors, columns), known.T.contiguous())

    ranks = torch.empty(len(task.queries), dtype=torch.float64)
    step = anchors_at_once(len(columns))
    for start in range(0, len(anchors), step):
        scores = _score(scorer, task, anchors[start : start + step], columns)
        queries = (row_of // step == start // step).nonzero().flatten()
        answer_scores = scores[row_of[queries] - start, column_of[queries]]
        # NaN is neither above nor equal to anything, which takes a candidate out of the race.
        here = known_row // step == start // step
        scores[known_row[here] - start, known_column[here]] = torch.nan
        scores[:, outside_pool] = torch.nan
        for part, answers in zip(queries.split(step), answer_scores.split(step), strict=True):
            rivals = scores.index_select(0, (row_of[part] - start).to(scores.device))
            if task.lists is not None:
                _drop_unlisted(rivals, [task.lists[query] for query in part.tolist()], columns)
            above = (rivals > answers[:, None]).sum(1, dtype=torch.int32)
            level = (rivals == answers[:, None]).sum(1, dtype=torch.int32)
            ranks[part] = (1 + above + level.double() / 2).cpu()
    return ranks


def _drop_unlisted(rivals: Tensor, lists: list[Tensor], columns: Tensor) -> None:
    is_unlisted = torch.ones(rivals.shape, dtype=torch.bool)
    for row, listed in zip(is_unlisted, lists, strict=True):
        row[torch.searchsorted(columns, listed)] = False
    rivals.masked_fill_(is_unlisted.to(rivals.device), torch.nan)


def _score(scorer: Scorer, task: Task, anchors: Tensor, columns: Tensor) -> Tensor:
    """[len(anchors), len(columns)]. Both are sorted, so entities that the model lacks come last."""
    num_entities = len(scorer.graph.entities)
    scorable_anchors, candidates = anchors[anchors < num_entities], columns[columns < num_entities]
    everything = len(candidates) == num_entities
    scores = scorer.score_ids(
        scorable_anchors, task.relation, None if everything else candidates, task.missing
    )
    if scores.numel() and scores.max().isnan():
        raise ValueError(f"The model gave a NaN score for the relation {task.relation!r}.")
    padding = (0, len(columns) - len(candidates), 0, len(anchors) - len(scorable_anchors))
    return torch.nn.functional.pad(scores, padding, value=-torch.inf)
