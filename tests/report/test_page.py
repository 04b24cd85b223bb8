import io
import json
import shutil
import subprocess
import sys

import matplotlib
import pytest

import kgzl
from kgzl import KnowledgeGraph
from kgzl.data import Dataset
from kgzl.evaluation import LinkBaseline
from kgzl.report import compare, plot_learning_curves, plot_per_relation, read_history
from kgzl.report.labels import shorten, width_of
from tests.conftest import TINY, TINY_PLUS
from tests.report.conftest import Page

RESULTS = {"Metrics beside the baseline", "Results by relation"}
COMMON = {"Most related seen relations", "Relations", "Entities"}
STRUCTURAL = COMMON | {"The query's relation graph", "Relations, as the query sees them"}
CALIBRATION, PRECISION = {"Calibration"}, {"Precision of the suggestions"}

MARKUP, MATH = "</text></svg><script>x</script>", r"$\nope{$ & $5"
ODD = [MARKUP, MATH, '"><img src=x onerror=x>', "_属于 والد", "a\x07b\u202ec", "long" * 500]


def write_data(folder, **splits):
    folder.mkdir()
    for name, facts in splits.items():
        rows = (dict(zip(("head", "relation", "tail"), fact, strict=True)) for fact in facts)
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder


def test_with_data_the_page_has_the_evaluators_figures(report, quick_maps, sample, tmp_path):
    model = kgzl.train(sample, TINY, tmp_path / "model", progress=False)
    page = report(tmp_path / "model", "sample", "--head", "Ashford", "--relation", "twinned with")
    page.assert_inert()
    assert page.plots == RESULTS | STRUCTURAL | {"Learning curves"}
    for scorer in (model, LinkBaseline(model.graph)):
        result = kgzl.evaluate(scorer, sample)
        assert {f"{result.mrr:.3f}", f"{result.hits[1]:.3f}"} <= {*page.drawn}
        assert f"{result.per_relation['trusts'].mrr:.3f}" in page.text
    assert str(result.protocol) in page.text
    assert "Not held-out" not in page.text
    assert "(Ashford, twinned with, ?)" in page.drawn

    rows = map(json.loads, (tmp_path / "model" / "metrics.jsonl").read_text().splitlines())
    curves = plot_learning_curves(read_history(tmp_path / "model"))
    drawn = zip(*(axes.lines[0].get_ydata() for axes in curves.axes), strict=True)
    assert list(drawn) == [(row["loss"], row["valid_mrr"]) for row in rows]


def test_a_folder_alone_is_enough_and_nothing_is_evaluated(report, quick_maps, presa_folder):
    page = report(presa_folder)
    page.assert_inert()
    assert page.plots == COMMON | {"Schemas"}
    assert "need held-out data: kgzl report DIR DATA" in page.text
    assert "no metrics.jsonl" in page.text


def test_presa_is_evaluated_both_ways(presa, people):
    assert compare(presa, people).metrics["MRR"].model == kgzl.evaluate(presa, people).mrr


def test_a_split_with_false_triples_is_classified(model, sample):
    true = sample.split("test").to_labels()[:20]
    rows = [(*fact, 1) for fact in true] + [(h, r, "Northland", -1) for h, r, _ in true]
    rows = [dict(zip(("head", "relation", "tail", "label"), row, strict=True)) for row in rows]
    data = Dataset("labelled", {"train": sample.train, "valid": rows, "test": rows})
    found, expected = compare(model, data), kgzl.classify(model, data)
    assert found.metrics["Accuracy"].model == expected.accuracy
    assert found.triples == sum(row.triples for row in found.per_relation) == expected.triples


def test_training_triples_never_pass_as_held_out(report, quick_maps, model_folder, model, tmp_path):
    facts = model.graph.to_labels()
    page = report(model_folder, write_data(tmp_path / "whole", train=facts))
    assert not page.plots & RESULTS
    assert "has no test or valid split" in page.text

    test = [*facts[:3], ("Ashford", "based in", "Oakton"), ("Ashford", "based in", "nobody")]
    page = report(model_folder, write_data(tmp_path / "leaky", train=facts[3:], test=test))
    caveat = "Not held-out results: the model was trained on 3 of these 5 triples."
    assert caveat in page.text
    assert page.drawn.count(caveat) == len(RESULTS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("config", "plots"), [(TINY, STRUCTURAL), (TINY_PLUS, COMMON)])
def test_labels_stay_text(report, config, plots, tmp_path):
    facts = [(ODD[h], ODD[r], ODD[(h + r + 1) % 6]) for h in range(6) for r in range(5)]
    test = [(ODD[h], ODD[-1], ODD[h - 2]) for h in range(6)] + [(MATH, MARKUP, MATH)]
    data = write_data(tmp_path / "<script>", train=facts, test=[*test, (MATH, MATH, MATH)])
    model = kgzl.train(data, config, tmp_path / "<img>", epochs=1, progress=False)
    with matplotlib.rc_context({"text.usetex": True}):
        page = report(tmp_path / "<img>", data)
    page.assert_inert()
    assert page.plots - CALIBRATION - PRECISION == RESULTS | plots | {"Learning curves"}
    if config is TINY:  # the query's relation graph has room for every label
        assert {*ODD[:4], r"a\x07b\u202ec"} <= {*page.drawn}
    assert all(label in page.text for label in ODD[:4])
    assert "long" * 40 not in page.text + "".join(page.drawn)

    figure = plot_per_relation(compare(model, data))
    figure.savefig(io.BytesIO(), format="png")  # outside the report's own settings
    assert f"{MATH}\u200e  (1)" in [tick.get_text() for tick in figure.axes[0].get_yticklabels()]


@pytest.mark.parametrize("label", ["x" * 99, "字" * 99, "http://example.org/" * 9 + "end"])
def test_long_labels_keep_their_ends(label):
    short = shorten(label, 20)
    assert 18 <= width_of(short) <= 20
    assert (short[:3], short[-3:]) == (label[:3], label[-3:])


@pytest.mark.parametrize(("config", "fact"), [(TINY, "arb"), (TINY_PLUS, "arb"), (TINY, "ara")])
def test_one_fact_is_enough(report, config, fact, tmp_path):
    graph = KnowledgeGraph.from_labels([fact])
    model = kgzl.sazrl.Sazrl(graph, config) if config is TINY else kgzl.pretrained(graph)
    model.save(tmp_path / "model")
    plots = report(tmp_path / "model").plots - CALIBRATION  # which depends on the weights
    assert plots == (STRUCTURAL if config is TINY else COMMON)


def test_a_trial_is_called_one(report, quick_maps, sample, tmp_path):
    kgzl.train(sample.train, TINY, tmp_path / "model", epochs=1, progress=False)
    page = report(tmp_path / "model")
    assert "trial's held-out MRR" in page.drawn
    assert "The scores are the trial's" in page.text


def test_only_an_earlier_report_is_replaced(quick_maps, model_folder, tmp_path):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    path = kgzl.report.write(folder)
    assert path == folder / "report.html"
    (folder / "metrics.jsonl").write_text("{")
    kgzl.report.write(folder)
    assert "metrics.jsonl or run.json is damaged" in Page(path).text

    path.write_text("<!DOCTYPE html>mine")
    for out in (None, folder / "model.json", folder):
        with pytest.raises(FileExistsError, match="is not a kgzl report"):
            kgzl.report.write(folder, out=out)
    assert path.read_text() == "<!DOCTYPE html>mine"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--head Ashford", "both a head and a relation"),
        ("--head Ashfort --relation x", "no entity 'Ashfort'"),
        ("--split valid", "with the data"),
        ("sample --split dev", "no dev split"),
    ],
)
def test_mistakes_write_nothing(report, model_folder, tmp_path, words, message):
    with pytest.raises(ValueError, match=message):
        report(model_folder, *words.split())
    assert not (tmp_path / "pages").exists()


def test_other_commands_import_no_plotting():
    code = "import sys, kgzl.cli.commands; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "kgzl.cli.commands" in loaded
    assert not {"matplotlib", "sklearn"} & {*loaded}


def test_a_typed_query_is_matched_but_a_splits_labels_are_exact(report, quick_maps, tmp_path):
    train = [("a", "part of", "b"), ("b", "near", "c")]
    data = write_data(tmp_path / "data", train=train, test=[("a", "Part_Of", "c")])
    kgzl.train(data, TINY, folder := tmp_path / "model", progress=False)
    assert "(a, part of, ?)" in report(folder, "--head", "A", "--relation", "Part_Of").drawn
    assert "(a, Part_Of, ?)" in report(folder, data).drawn


def test_overwriting_a_model_removes_its_report(quick_maps, model_folder, tmp_path):
    page = kgzl.report.write(folder := shutil.copytree(model_folder, tmp_path / "model"))
    kgzl.train([("a", "r", "b")], TINY, folder, overwrite=True, progress=False)
    assert not page.exists()
