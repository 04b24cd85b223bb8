"""The measurements, on confidences that the tests choose."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import logit

from kgzl import KnowledgeGraph
from kgzl.data import Dataset
from kgzl.report import (
    CalibrationCurve,
    graph_calibration,
    labelled_calibration,
    plot_calibration,
    plot_precision,
    suggestion_precision,
)
from kgzl.report.confidence import bin_confidences
from kgzl.report.sampling import relations_within


class Given:
    """A model that looks its confidences up. A fact is three letters."""

    def __init__(self, known, others):
        self.graph, self.others = KnowledgeGraph.from_labels(known), others
        self.confidences = known | others

    def judge_pairs(self, relation, pairs):
        names = self.graph.entities
        found = [self.confidences[names[head] + relation + names[tail]] for head, tail in pairs]
        return logit(found), np.zeros(len(pairs), bool)

    def review(self):
        return self

    def complete(self, top, relations, least):
        for fact, confidence in self.others.items():
            if confidence >= least and (relations is None or fact[1] in relations):
                yield [SimpleNamespace(confidence=confidence)]


def labelled(true, false):
    rows = [(*fact, 1) for fact in true] + [(*fact, -1) for fact in false]
    return [dict(zip(("head", "relation", "tail", "label"), row, strict=True)) for row in rows]


def test_bins_are_weighted_and_the_error_starts_at_three_tenths():
    confidences, is_true = np.array([0.05, 0.3, 0.38, 0.9, 1]), np.array([1, 1, 0, 0, 1])
    bins = bin_confidences(confidences, is_true, np.array([9, 3, 1, 1, 1]))
    assert np.allclose(bins, [(0, 0.05, 1, 9), (0.3, 0.32, 0.75, 4), (0.9, 0.95, 0.5, 2)])
    curve = CalibrationCurve(bins, 5, 5, "test")
    assert (curve.error, curve.triples) == (pytest.approx((4 * 0.43 + 2 * 0.45) / 6), 6)
    assert CalibrationCurve(bins[:1], 1, 1).error is None

    drawn = plot_calibration(curve).axes[0].lines[-1].get_xydata()
    assert np.allclose(drawn, [(0.05, 1), (0.32, 0.75), (0.95, 0.5)])


def test_known_facts_and_missing_candidates_are_counted_together():
    known = {"arb": 0.85, "brc": 0.85, "cra": 0.1, "asb": 0.45}
    model = Given(known, {"arc": 0.82, "bra": 0.2, "bsc": 0.41})
    curve = graph_calibration(model)
    assert np.allclose(curve.bins, [(0.4, 0.43, 1 / 2, 2), (0.8, 0.84, 2 / 3, 3)])
    assert curve.error == pytest.approx((2 * 0.07 + 3 * (0.84 - 2 / 3)) / 5)
    assert np.allclose(graph_calibration(model, ["s"]).bins, [(0.4, 0.43, 1 / 2, 2)])


def test_a_sample_of_known_facts_stands_for_all():
    model = Given(dict.fromkeys(["arb", "brc", "crd", "dra"], 0.75), {"arc": 0.75})
    curve = graph_calibration(model, most_judged=2)
    assert (curve.judged, curve.available) == (2, 4)
    assert np.allclose(curve.bins, [(0.7, 0.75, 4 / 5, 5)])


def test_labelled_rows_are_their_own_truth():
    model = Given({"arb": 0.5, "brc": 0.5}, {"arc": 0.65, "cra": 0.65, "bra": 0.65, "crb": 0.15})
    data = Dataset("data", {"test": labelled(["arc", "arz"], ["cra", "bra", "crb"])})
    curve = labelled_calibration(model, data)
    assert np.allclose(curve.bins, [(0.1, 0.15, 0, 1), (0.6, 0.65, 1 / 3, 3)])
    assert (curve.split, curve.available) == ("test", 4)  # the model lacks z


def test_precision_counts_only_true_rows_that_could_be_suggested():
    graph = KnowledgeGraph.from_labels(["arb", "brc", "asb"])
    test = labelled(["cra", "arb", "arz", "aqb", "csa"], ["bra"])
    data = Dataset("data", {"train": graph, "valid": labelled(["arc"], []), "test": test})
    suggestions = [(*fact, 0.5) for fact in ["arc", "bra", "cra", "crb"]]

    found = suggestion_precision(suggestions, graph, data)
    assert found.shares.tolist() == [1, 1 / 2, 2 / 3, 2 / 4]
    assert {*map("".join, found.findable)} == {"arc", "cra", "csa"}
    assert found.splits == ["valid", "test"]
    ceiling, drawn = (line.get_ydata().tolist() for line in plot_precision(found).axes[0].lines)
    assert (ceiling, drawn) == ([1, 1, 1, 3 / 4], found.shares.tolist())

    assert suggestion_precision(suggestions, graph, data, ["test"]).shares[-1] == 1 / 4
    assert suggestion_precision([], graph, data, relations=["s"]).splits == ["test"]


@pytest.mark.parametrize(("room", "chosen"), [(6, "rst"), (2, "t|s"), (0, "")])
def test_only_relations_that_fit_are_searched(room, chosen):
    graph = KnowledgeGraph.from_labels(["atb", "arb", "brc", "cra", "asb", "bsc"])
    assert "".join(relations_within(graph, room, 9)) in chosen.split("|")
    assert len(relations_within(graph, room, 1)) == bool(room)
