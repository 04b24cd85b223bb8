"""What a report says is missing from a graph or wrong in it, found with a bounded effort."""

from dataclasses import dataclass

from kgzl.data import Dataset
from kgzl.model import Model
from kgzl.prediction.findings import JudgedFacts, Rules, Suspects
from kgzl.report.confidence import (
    HELD_OUT,
    CalibrationCurve,
    Precision,
    graph_calibration,
    labelled_calibration,
    suggestion_precision,
)
from kgzl.report.sampling import commonest_relations, relations_within

MOST_FACTS, MOST_RELATIONS, MOST_JUDGED = 40_000, 250, 8000
SUGGESTIONS, FACTS_SHOWN, RELATIONS_WITH_RULES, RULES_SHOWN = 1000, 10, 6, 3


@dataclass(frozen=True)
class Survey:
    """Attributes:
    relations: those that were searched, which have this many `facts`.
    calibration: None if the confidences are fitted to labelled rows, and the split has none.
    precision: None without a held-out split.
    """

    relations: list[str]
    facts: int
    calibration: CalibrationCurve | None
    precision: Precision | None
    missing: JudgedFacts
    suspects: Suspects


def survey(model: Model, dataset: Dataset | None, split: str | None) -> Survey:
    """Completes and audits the whole graph or, if it is large, some of its relations."""
    graph = model.graph
    relations = relations_within(graph, MOST_FACTS, MOST_RELATIONS)
    suggestions = model.complete(SUGGESTIONS, relations, progress=False)
    precision = None
    if dataset is not None and split is not None:
        # Whoever asks for the valid split may still be choosing a model, and should not see test.
        splits = [split] if split == "valid" else HELD_OUT
        precision = suggestion_precision(suggestions, graph, dataset, splits, relations)
    return Survey(
        relations,
        sum(len(graph.pairs(relation)) for relation in relations),
        _calibration(model, dataset, split, relations),
        precision,
        # Only those that are shown, since paths would take long to find for all.
        model.check(suggestions[:FACTS_SHOWN], explain=True, progress=False),
        model.audit(FACTS_SHOWN, relations, explain=True, progress=False),
    )


def commonest_rules(model: Model) -> dict[str, Rules]:
    """Returns the best rules of each of the relations with the most facts."""
    relations = commonest_relations(model.graph)[:RELATIONS_WITH_RULES]
    return {label: model.rules(label, RULES_SHOWN, progress=False) for label in relations}


def _calibration(
    model: Model, dataset: Dataset | None, split: str | None, relations: list[str]
) -> CalibrationCurve | None:
    if not model.confidence_notices:
        return graph_calibration(model, relations, MOST_JUDGED)
    if dataset is None or split is None or not len(dataset.false_triples(split)):
        return None
    return labelled_calibration(model, dataset, split, MOST_JUDGED)
