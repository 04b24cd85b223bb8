"""The sections on what is missing and wrong. No test depends on the weights' exact confidences."""

import pytest

import kgzl
from kgzl.data import Dataset
from kgzl.report import graph_calibration, labelled_calibration, survey
from tests.report.conftest import Page
from tests.report.test_confidence import labelled
from tests.report.test_page import CALIBRATION, MARKUP, PRECISION, write_data

pytestmark = pytest.mark.usefixtures("quick_maps")


def shown(fact):
    return "({}, {}, {})".format(*fact)


def section(page, title, following):
    return page.text.rpartition(title)[2].partition(following)[0]


@pytest.fixture(scope="module")
def splits(sample):
    facts = sample.train.to_labels()
    train = [fact for place, fact in enumerate(facts) if place % 10 > 1]
    return {"train": train, "valid": facts[::10], "test": facts[1::10]}


def test_the_page_has_what_the_model_finds(report, splits, tmp_path):
    page = report(data := write_data(tmp_path / "data", **splits))
    model = kgzl.pretrained(data)
    assert page.plots >= CALIBRATION | PRECISION
    assert f"error from 0.3 up: {graph_calibration(model).error:.3f}" in page.drawn
    assert "The graph is large" not in page.text

    missing, held_out = model.complete(1000), {*splits["valid"], *splits["test"]}
    share = sum(row[:3] in held_out for row in missing) / len(missing)
    assert f"of the first {len(missing):,}: {share:.3f}" in page.drawn
    assert "valid or test split of data. This is a lower bound" in page.text
    text = section(page, "Likeliest missing facts", "Least likely known facts")
    for row in model.complete(10):
        assert f"{row.confidence:.3f} {shown(row)}" in text
        assert (f"{shown(row)} held out" in text) == (row[:3] in held_out)
    paths = [path for why in model.complete(10, explain=True).explanations for path in why.paths]
    assert paths
    for path in paths:
        assert f"+{path.gain:.2f} {' '.join(map(shown, path.facts))}" in text

    for row in model.audit(10):
        instead = f"Likeliest other {row.replaces}: {row.replacement}," if row.replaces else "No"
        assert f"{shown(row)} {instead}" in page.text


def test_asking_for_valid_leaves_test_out(report, splits, tmp_path):
    page = report(write_data(tmp_path / "data", **splits), "--split", "valid")
    assert "share in valid" in page.drawn


def test_rules_keep_their_direction_and_labels_stay_text(report, tmp_path):
    facts = [(f"{MARKUP}{n}", MARKUP, f"b{n}") for n in range(8)]
    facts += [(f"c{n}", "s", f"b{n}") for n in range(8)]
    facts += [(f"{MARKUP}{n}", "t", f"c{n}") for n in range(6)]
    page = report(write_data(tmp_path / "data", train=facts))
    page.assert_inert()
    assert f"(X, t, Y) 6 in the graph 0.750 6 (X, {MARKUP}, A) (Y, s, A)" in page.text
    assert f"({MARKUP}7, t, c7)" in section(page, "Likeliest missing", "Least likely")
    assert "This needs a held-out split" in page.text


def test_new_relations_cannot_be_suggested(report):
    page = report("sample")
    assert not page.plots & PRECISION
    assert "no held-out fact could be suggested" in page.text


def test_a_large_graph_is_searched_in_part(report, plus, monkeypatch):
    monkeypatch.setattr(survey, "MOST_FACTS", 500)
    monkeypatch.setattr(survey, "MOST_JUDGED", 100)
    found = survey.survey(plus, None, None)
    assert found.facts == sum(fact[1] in found.relations for fact in plus.graph.to_labels()) <= 500
    assert {row.relation for row in [*found.missing, *found.suspects]} <= {*found.relations}
    text = report("sample").text
    assert (
        f"{len(found.relations)} of its 10 relations, drawn at random, with {found.facts}" in text
    )
    assert f"A random 100 of the {found.facts} known facts" in text

    monkeypatch.setattr(survey, "MOST_FACTS", 0)
    assert "every relation has more than the 0 facts" in report("sample").text


def test_fitted_confidences_are_plotted_against_labels(report, splits, tmp_path):
    true = {fact for facts in splits.values() for fact in facts}
    parts = {"train": splits["train"]}
    for name in ("valid", "test"):
        swapped = [(tail, relation, head) for head, relation, tail in splits[name]]
        parts[name] = labelled(splits[name], [fact for fact in swapped if fact not in true])
    model = kgzl.pretrained(data := Dataset("labelled", parts))
    model.save(folder := tmp_path / "model")

    page = Page(kgzl.report.write(folder, data))
    assert model.confidence_notices[0] in page.text
    assert "share labelled true in test" in page.drawn
    assert f"error from 0.3 up: {labelled_calibration(model, data).error:.3f}" in page.drawn
    assert "flatters" not in page.text
    assert "flatters" in Page(kgzl.report.write(folder, data, split="valid")).text

    page = report(folder)
    assert not page.plots & CALIBRATION
    assert "can only be checked against a split with rows labelled" in page.text


def test_other_models_have_no_such_sections(report, model_folder):
    assert "Confidence" not in report(model_folder).text
