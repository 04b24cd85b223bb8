"""Every format that results are written in."""

import csv
import itertools
import json
import subprocess
import sys

import pandas as pd
import pytest

import kgzl
from kgzl.cli import main
from tests.sazrl_plus.towns import MISSING, flawed_facts, model_of, triples, write_facts

AWKWARD = ["=1+1", "007", "SEPT2", "'quoted", 'a "b", c', "tab\there", "two\nlines", "Zoë 東京"]
AWKWARD += ["#N/A", "-1", "1e3", "true", "NaN", "back\\slash", "12", '"', "@home", "head"]
TABLES = ["csv", "tsv", "json", "jsonl", "parquet"]
SEPARATORS = {"csv": ",", "tsv": "\t"}


@pytest.fixture(scope="module")
def awkward():
    return model_of([(x, "=r", y) for x, y in itertools.pairwise(AWKWARD)])


def read_cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=SEPARATORS[path.suffix[1:]]))


@pytest.mark.parametrize("suffix", TABLES)
def test_awkward_labels_read_back_as_they_were(awkward, tmp_path, suffix):
    results = awkward.audit(explain=True), awkward.complete(30), awkward.check(awkward.graph)
    results += (awkward.predict(head="007", relation="=r", top=30, known="flag"),)
    for number, rows in enumerate(results):
        rows.save(path := tmp_path / f"{number}.{suffix}")
        assert kgzl.load_dataset(path).train.to_labels() == triples(rows)


@pytest.mark.parametrize("suffix", SEPARATORS)
def test_text_stays_text_in_a_spreadsheet(awkward, tmp_path, suffix):
    awkward.audit().save(path := tmp_path / f"suspects.{suffix}")
    rows = read_cells(path)
    assert {"'=1+1", "'007", "'SEPT2", "''quoted", "'true", "12"} <= {row["head"] for row in rows}
    assert not any(cell.startswith(("=", "@", "#")) for row in rows for cell in row.values())


def test_parquet_columns_have_types_even_without_rows(towns, tmp_path):
    for name, rows in {"some": towns.audit(2), "none": towns.audit(relations=[])}.items():
        rows.save(tmp_path / f"{name}.parquet")
    some, none = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("some", "none"))
    assert some.to_dict("records") == towns.audit(2).records()
    assert some.dtypes.to_dict() == none.dtypes.to_dict()


@pytest.mark.parametrize("suffix", TABLES)
def test_rules_are_saved(towns, tmp_path, suffix):
    (rules := towns.rules("knows", explain=True)).save(path := tmp_path / f"rules.{suffix}")
    if suffix in SEPARATORS:
        frame = pd.DataFrame(read_cells(path))
    else:
        lines = suffix == "jsonl"
        frame = pd.read_parquet(path) if suffix == "parquet" else pd.read_json(path, lines=lines)
    assert frame.rule.tolist() == [rule.rule for rule in rules]
    assert frame.support.astype(int).tolist() == [rule.support for rule in rules]


def test_a_counter_example_has_no_log_odds_in_text(towns):
    towns.add_facts([(*MISSING[0], -1)])
    rows = towns.check(MISSING[:1])
    assert json.loads(rows.to_json())[0]["log_odds"] is None
    assert next(csv.DictReader(rows.to_csv().splitlines()))["log_odds"] == ""


def test_iris_and_blank_nodes_read_back_from_n_triples(tmp_path):
    facts = [("http://e.org/a", "http://e.org/r#1", "urn:x:é"), ("_:b1", "urn:r", "http://e.org/a")]
    model_of(facts).check(facts).save(path := tmp_path / "facts.nt")
    assert path.read_text().splitlines()[1] == "_:b1 <urn:r> <http://e.org/a> ."
    assert kgzl.load_dataset(path).train.to_labels() == facts


@pytest.mark.parametrize(
    "fact", [("a", "urn:r", "urn:b"), ("urn:a", "_:r", "urn:b"), ("urn:a", "urn:r", "urn:b> .")]
)
def test_n_triples_refuses_other_labels_and_leaves_no_file(tmp_path, fact):
    facts = [("urn:a", "urn:r", "urn:b"), fact]
    with pytest.raises(ValueError, match="N-Triples needs labels that are IRIs"):
        model_of(facts).check(facts).save(tmp_path / "facts.nt")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "name", "message"),
    [
        ("rules", "rules.nt", "N-Triples holds only facts"),
        ("complete", "facts.xlsx", "saved as .csv, .tsv, .json, .jsonl, .parquet or .nt"),
        ("audit", "absent/facts.csv", "There is no folder"),
        ("complete", "towns/model.json", "already exists"),
    ],
)
def test_a_bad_destination_is_refused_before_any_search(
    towns_folder, tmp_path, capsys, command, name, message
):
    assert main([command, towns_folder, "--out", str(tmp_path / name)]) == 1
    (said,) = capsys.readouterr().err.splitlines()
    assert message in said
    assert [path.name for path in tmp_path.iterdir()] == ["towns"]


@pytest.fixture(scope="module")
def named_folder(tmp_path_factory):
    """Only one entity has a name, so some parts of a result have no names."""
    folder = tmp_path_factory.mktemp("named")
    write_facts(folder / "train.tsv", flawed_facts())
    write_facts(folder / "entities.tsv", [("id", "name"), ("person/3", "Ada")])
    kgzl.pretrained(folder, device="cpu").save(folder / "model")
    return str(folder / "model")


@pytest.mark.parametrize("suffix", [*TABLES, "table"])
def test_a_result_in_parts_equals_one_that_is_whole(
    named_folder, tmp_path, monkeypatch, capsys, suffix
):
    def run(rows_in_part):
        monkeypatch.setattr("kgzl.prediction.review.ROWS_IN_PART", rows_in_part)
        path = tmp_path / f"{rows_in_part}.{suffix}"
        out = ["--out", str(path)] * (suffix != "table")
        command = ["complete", named_folder, "--relation", "knows", "--top", "5", "--explain"]
        assert main([*command, *out]) == 0
        if suffix == "table":  # each part has column widths of its own
            return str(capsys.readouterr().out.split())
        return pd.read_parquet(path).to_csv() if suffix == "parquet" else path.read_text()

    whole = run(100)
    assert "Ada" in whole
    assert run(2) == whole


def test_the_methods_join_the_parts(named_folder, monkeypatch):
    model = kgzl.load(named_folder)
    facts = [*MISSING, ("nobody", "knows", "person/3")]
    whole, suspects = model.check(facts, explain=True), model.audit(5)
    monkeypatch.setattr("kgzl.prediction.review.ROWS_IN_PART", 2)
    joined = model.check(facts, explain=True)
    assert (joined, vars(joined)) == (whole, vars(whole))
    assert [row[:7] for row in model.audit(5)] == [row[:7] for row in suspects]


def test_a_reader_that_stops_early_causes_no_error(towns_folder):
    command = [sys.executable, "-m", "kgzl", "audit", towns_folder, "--top", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"pipe" not in process.stderr.read()
    assert process.returncode == 141
