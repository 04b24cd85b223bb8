import csv
import subprocess
import sys
from pathlib import Path

import pytest

import kgzl

EXAMPLE = Path(__file__).parent.parent / "examples" / "review_graph.py"


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file)
        return {(row["head"], row["relation"], row["tail"]): row.get("label") for row in rows}


@pytest.mark.parametrize("name", ["sample", "umls"])
def test_only_known_verdicts_reach_the_model(name, request, monkeypatch, tmp_path):
    if name == "umls":
        request.getfixturevalue("benchmark_data")
    else:
        monkeypatch.delenv("KGZL_DATA", raising=False)
    command = [sys.executable, EXAMPLE, "--out", out := tmp_path / "review"]
    printed = subprocess.check_output(command, text=True)
    assert "This program planted 50" in printed

    data, model = kgzl.load_dataset(name), kgzl.load(out / "model")
    train, valid = (set(data.split(split).to_labels()) for split in ("train", "valid"))
    accepted = read(out / "missing.csv").keys() & valid
    planted = read(out / "suspects.csv").keys() - train
    assert planted
    assert accepted or name == "sample"  # whose valid split has only new relations
    for stem, judged, verdict in (("missing", accepted, "true"), ("suspects", planted, "false")):
        labels = {fact: verdict * (fact in judged) for fact in read(out / f"{stem}.csv")}
        assert read(out / f"{stem}-labelled.csv") == labels

    facts = set(model.graph.to_labels())
    assert facts >= train | accepted
    assert set(model.counter_examples.to_labels()) == planted
    assert len(facts - train - accepted) == 50 - len(planted)
    assert f"left in the graph: {50 - len(planted)} of 50" in printed
