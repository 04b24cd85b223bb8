"""The methods by which a model says what is missing or wrong, and how sure it is."""

from abc import ABC, abstractmethod
from typing import Self, cast

import numpy as np
import torch
from torch import Tensor

from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Choice
from kgzl.prediction.findings import JudgedFacts, Rules, Suspects
from kgzl.prediction.judged import Reviewer
from kgzl.prediction.ranking import Answerer
from kgzl.prediction.review import Relations, Review, joined
from kgzl.training import Progress


class Reviewing(ABC):
    """The part of `kgzl.Model` that needs confidences, which only sazrl-plus gives.

    The methods that return rows share three options. `of_type` keeps the facts whose head or tail
    has that type. `explain` adds each row's supporting paths. `progress` reports on standard error.
    """

    gives_confidences = False

    @abstractmethod
    def snapshot(self) -> Self: ...

    @abstractmethod
    def _cannot(self, action: str) -> ValueError: ...

    @property
    def confidence_notices(self) -> list[str]:
        """What a reader must know of the confidences' meaning."""
        return []

    @property
    def reviewer(self) -> Reviewer:
        raise self._cannot("give confidences")

    def judge_pairs(self, relation: str, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Takes [P, 2] head and tail ids. Returns their log odds, and whether each is known."""
        raise self._cannot("give confidences")

    def confidence(
        self, facts: Source, *, columns: Choice | None = None, encoding: str | None = None
    ) -> Tensor:
        """Returns [F] of all triples with evidence like each one's, the share that the graph holds.

        A known fact is judged with itself hidden. An unknown entity is a ValueError.

        Args:
            facts: (head, relation, tail) rows, a data frame or a file. Relations may be new.
            columns, encoding: as in `kgzl.train`.
        """
        confidences = (review := self.review()).confidence(facts, columns, encoding)
        review.matcher.warn(stacklevel=2)
        return torch.from_numpy(confidences).float()

    def check(
        self,
        facts: Source,
        *,
        of_type: str | None = None,
        explain: bool = False,
        progress: bool = True,
        columns: Choice | None = None,
        encoding: str | None = None,
    ) -> JudgedFacts:
        """As `confidence`, but it returns rows, and an unknown entity stops no other triple."""
        return joined(self.review(of_type, explain, progress).check(facts, columns, encoding))

    def complete(
        self,
        top: int | None = 100,
        relations: Relations = None,
        min_confidence: float = 0.0,
        *,
        of_type: str | None = None,
        explain: bool = False,
        progress: bool = True,
    ) -> JudgedFacts:
        """Returns the likeliest missing facts of the graph or of some relations, best first.

        With `top=None` it returns all that reach `min_confidence`. Under torchrun all processes
        make this call. They share the work, and get the same result.
        """
        review = self.review(of_type, explain, progress)
        return joined(review.complete(top, relations, min_confidence))

    def audit(
        self,
        top: int | None = 100,
        relations: Relations = None,
        *,
        of_type: str | None = None,
        explain: bool = False,
        progress: bool = True,
    ) -> Suspects:
        """Returns the least likely known facts, least first, each with its likeliest replacement.

        `top=None` and torchrun work as in `complete`.
        """
        return joined(self.review(of_type, explain, progress).audit(top, relations))

    def rules(
        self,
        relation: Relations = None,
        top: int = 10,
        *,
        of_type: str | None = None,
        explain: bool = False,
        progress: bool = True,
    ) -> Rules:
        """Returns the best rules of a relation, or of each of several or all.

        `explain` adds an example to each.
        """
        return joined(self.review(of_type, explain, progress).rules(relation, top))

    def review(
        self, of_type: str | None = None, explain: bool = False, progress: bool = False
    ) -> Review:
        """Returns what the methods above call. It gives their rows in parts, for streaming."""
        return Review(cast(Answerer, self.snapshot()), of_type, explain, Progress(progress))
