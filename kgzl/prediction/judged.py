"""Triples of ids with their log odds, and what a search of a whole graph is to find."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
from scipy.special import expit, logit

from kgzl.training import Progress


@dataclass(frozen=True)
class Judged:
    facts: np.ndarray  # [F, 3]
    log_odds: np.ndarray  # [F]

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty((0, 3), np.int64), np.empty(0, np.float32))

    @property
    def confidences(self) -> list[float]:
        return expit(self.log_odds.astype(float)).tolist()

    def __len__(self) -> int:
        return len(self.facts)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.facts[rows], self.log_odds[rows])

    def best_first(self) -> Self:
        """Ids break ties, so that the order is the same in any number of processes."""
        return self[np.lexsort((*self.facts.T, -self.log_odds))]


class Search(NamedTuple):
    relations: np.ndarray  # ids
    entities: np.ndarray | None  # one of which a fact must have, or None for any
    top: int | None
    min_confidence: float = 0.0

    def allows(self, facts: np.ndarray) -> np.ndarray:
        """Returns [F] whether each fact is one of those that were asked for."""
        is_allowed = np.isin(facts[:, 1], self.relations)
        if self.entities is not None:
            is_allowed &= np.isin(facts[:, ::2], self.entities).any(axis=1)
        return is_allowed

    def best(self, *parts: Judged) -> Judged:
        """Returns the facts that make the result, best first."""
        both = Judged(
            *map(np.concatenate, zip(*((p.facts, p.log_odds) for p in parts), strict=True))
        )
        return both[both.log_odds >= self.bar(Judged.empty())].best_first()[: self.top]

    def bar(self, found: Judged) -> float:
        """Returns the log odds that one more fact needs, to join the `best` that were found."""
        least = max(float(logit(self.min_confidence)), float(np.finfo(np.float32).min))
        return float(found.log_odds[-1]) if len(found) == self.top else least


class CountedRule(NamedTuple):
    """`kgzl.prediction.findings.Rule` describes the counts."""

    metapath: tuple[int, ...]  # directed relations, from head to tail
    support: int
    confidence: float
    pairs: int
    counter_examples: int
    is_exact: bool
    example: np.ndarray  # [steps + 1, 3] the facts of one path, and the fact that it leads to


class Reviewer(Protocol):
    """Searches a model's graph. `kgzl.sazrl_plus.confidence.reviewer` describes the methods."""

    def complete(self, search: Search, progress: Progress) -> Judged: ...

    def judge_together(self, facts: np.ndarray, progress: Progress) -> Judged: ...

    def replacements(self, facts: np.ndarray) -> Judged: ...

    def relations_between(self, head: int, tail: int, top: int, allowed: np.ndarray) -> Judged: ...

    def rules(self, relation: int, top: int, entities: np.ndarray | None) -> list[CountedRule]: ...
