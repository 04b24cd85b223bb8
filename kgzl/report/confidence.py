"""Measures how true a model's confidences are, and how many of its suggestions are held out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kgzl.data import Dataset, KnowledgeGraph
from kgzl.model import Model
from kgzl.prediction.explanations import Fact
from kgzl.prediction.review import judge_facts
from kgzl.report.sampling import sample

BINS = 10
LEAST_CONFIDENCE = 0.3  # of the triples that the error is over; nearly all others are near 0
MOST_JUDGED = 20_000
HELD_OUT = ("valid", "test")


class Bin(NamedTuple):
    low: float  # its lower edge
    confidence: float  # the mean
    share: float  # of its triples that are true
    triples: float  # the sum of their weights


@dataclass(frozen=True)
class CalibrationCurve:
    """Attributes:
    bins: those that have any triple, lowest first.
    judged: how many of the `available` known facts or labelled rows were judged.
    split: the one whose labels say what is true, or None if the graph does.
    """

    bins: list[Bin]
    judged: int
    available: int
    split: str | None = None

    @property
    def triples(self) -> int:
        """The number of triples that `error` is over, scaled up from any sample."""
        return round(sum(each.triples for each in self._counted))

    @property
    def error(self) -> float | None:
        """The mean distance between confidence and share from 0.3 up, if any triple is there."""
        if not (bins := self._counted):
            return None
        gaps = [abs(each.confidence - each.share) for each in bins]
        return float(np.average(gaps, weights=[each.triples for each in bins]))

    @property
    def _counted(self) -> list[Bin]:
        return [each for each in self.bins if each.low >= LEAST_CONFIDENCE]


@dataclass(frozen=True)
class Precision:
    """Attributes:
    shares: [K] of the first 1, 2, ..., K suggestions, the share that is held out.
    findable: the held-out facts that could have been suggested.
    splits: those that have any of them.
    """

    shares: np.ndarray
    findable: set[Fact]
    splits: list[str]


def bin_confidences(
    confidences: np.ndarray, is_true: np.ndarray, weights: np.ndarray | None = None
) -> list[Bin]:
    """Puts [T] triples into bins of 0.1. A triple's weight is the number that it stands for."""
    weights = np.ones(len(confidences)) if weights is None else weights
    places = (BINS * confidences).astype(int).clip(max=BINS - 1)
    sums = (np.bincount(places, weights * x).tolist() for x in (confidences, is_true, 1))
    return [
        Bin(place / BINS, confidence / triples, true / triples, triples)
        for place, (confidence, true, triples) in enumerate(zip(*sums, strict=True))
        if triples
    ]


def graph_calibration(
    model: Model, relations: Collection[str] | None = None, most_judged: int = MOST_JUDGED
) -> CalibrationCurve:
    """Compares confidences from 0.3 up with the share of such triples that the graph holds.

    The triples are all that `complete` finds, and a weighted sample of `most_judged` known facts,
    each judged with itself hidden. `relations` are exact labels, and by default all.
    """
    facts = _of_relations(model.graph, relations)
    known = expit(judge_facts(model, judged := sample(facts, most_judged))[0])
    known = known[known >= LEAST_CONFIDENCE]
    parts = model.review().complete(None, relations, LEAST_CONFIDENCE)
    confidences = np.concatenate([known, [row.confidence for part in parts for row in part]])
    is_known = np.arange(len(confidences)) < len(known)
    weights = np.where(is_known, len(facts) / max(len(judged), 1), 1)
    # The search compares log odds in single precision, so it may admit a hair less.
    bins = bin_confidences(confidences.clip(min=LEAST_CONFIDENCE), is_known, weights)
    return CalibrationCurve(bins, len(judged), len(facts))


def labelled_calibration(
    model: Model, dataset: Dataset, split: str = "test", most_judged: int = MOST_JUDGED
) -> CalibrationCurve:
    """Compares confidences with the share of a split's rows that are labelled true.

    Rows with an entity that the model lacks have no confidence, and are left out.
    """
    true, false = dataset.true_and_false(split)
    rows = [(fact, True) for fact in true.to_labels()]
    rows += [(fact, False) for fact in false.to_labels()]
    rows = [row for row in rows if model.graph.has_ends(row[0])]
    judged = sample(rows, most_judged)
    confidences = expit(judge_facts(model, [fact for fact, _ in judged])[0])
    bins = bin_confidences(confidences, np.array([is_true for _, is_true in judged], bool))
    return CalibrationCurve(bins, len(judged), len(rows), split)


def suggestion_precision(
    suggestions: Sequence[tuple],
    graph: KnowledgeGraph,
    dataset: Dataset,
    splits: Sequence[str] = HELD_OUT,
    relations: Collection[str] | None = None,
) -> Precision:
    """Looks the rows of `complete` up in those of the splits that the data has.

    The shares are lower bounds on precision, since a fact that no split holds may still be true.
    `graph` and `relations` are those that were completed.
    """
    searched = set(graph.relations if relations is None else relations)
    known, found = set(_of_relations(graph, relations)), dict[str, set[Fact]]()
    for split in filter(dataset.splits.__contains__, splits):
        facts = _of_relations(dataset.true_and_false(split)[0], searched)
        if missing := set(filter(graph.has_ends, facts)) - known:
            found[split] = missing
    findable = set[Fact]().union(*found.values())
    hits = np.cumsum([row[:3] in findable for row in suggestions])
    return Precision(hits / np.arange(1, len(hits) + 1), findable, list(found))


def _of_relations(graph: KnowledgeGraph, relations: Collection[str] | None) -> list[Fact]:
    if relations is None:
        return graph.to_labels()
    ids = [graph.relation_ids[label] for label in relations if label in graph.relation_ids]
    rows = graph.rows[np.isin(graph.rows[:, 1], ids)]
    return KnowledgeGraph(graph.entities, graph.relations, rows).to_labels()
