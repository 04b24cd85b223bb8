"""`columns` and `encoding` reach every file, and a model remembers its columns."""

import json
import os
import subprocess
import sys

import pytest

import kgzl
from kgzl.cli import main
from tests.conftest import TINY, TINY_PLUS
from tests.runs import train

SPLITS = {
    "train": [("Zoë", "knows", "Léa"), ("Léa", "knows", "Max"), ("Max", "aidé", "Ida")],
    "test": [("Zoë", "knows", "Max")],
}


def write_folder(folder, row, header="", encoding="utf-8"):
    folder.mkdir()
    for split, facts in SPLITS.items():
        lines = "".join(row.format(*fact) + "\n" for fact in facts)
        (folder / f"{split}.csv").write_text(header + lines, encoding)
    return folder


@pytest.mark.parametrize(
    ("row", "header", "columns"),
    [("{2},{1},{0}", "", "3,2,1"), ("x,{2},{0},{1}", "note,whom,who,how\n", "who,how,whom")],
)
def test_evaluation_reuses_the_columns_only_where_they_fit(tmp_path, capsys, row, header, columns):
    odd = write_folder(tmp_path / "odd", row, header)
    plain = write_folder(tmp_path / "plain", "{},{},{}", "head,relation,tail\n")
    folder = tmp_path / "model"
    options = ["--model", "sazrl", "--epochs", "1", "--columns", columns]
    assert main(["train", str(odd), "--out", str(folder), *options]) == 0
    expected = kgzl.evaluate(model := kgzl.load(folder), kgzl.load_dataset(plain)).overall()
    for data in (odd, plain):
        assert kgzl.evaluate(model, data).overall() == expected
        assert kgzl.evaluate(model, data, "train").protocol.trained_on == 3
        assert main(["evaluate", str(folder), str(data), "--split", "train"]) == 0
        assert "trained on 3" in capsys.readouterr().out


def test_new_facts_in_the_same_layout_get_the_same_columns(tmp_path):
    train(write_folder(tmp_path / "odd", "{2},{1},{0}"), TINY, tmp_path / "a", columns=[3, 2, 1])
    kgzl.load(tmp_path / "a").save(tmp_path / "b")
    dataset = kgzl.api.load_dataset_for(kgzl.load(tmp_path / "b"), [("Ida", "knows", "Zoë")])
    assert dataset.train.to_labels() == [("Zoë", "knows", "Ida")]


def test_the_encoding_reaches_every_file(tmp_path, capsys, presa_folder):
    data = write_folder(tmp_path / "data", "{},{},{}", encoding="cp1252")
    folder = tmp_path / "model"
    files = {
        "queries": "Zoë,aidé,?\n",
        "examples": "Léa,Ida\n",
        "candidates": "Léa\n",
        "entities": "id,description\nZoë,a person\n",
    }
    given = {name: [f"--{name}", tmp_path / f"{name}.csv"] for name in files}
    for name, text in files.items():
        given[name][1].write_text(text, "cp1252")
    for command in (
        ["train", data, "--out", folder, "--epochs", "1"],
        ["evaluate", folder, data],
        ["report", folder, data],
        ["predict", presa_folder, "--head", "Zoë", "--relation", "x", *given["entities"]],
        ["predict", folder, *given["queries"], *given["examples"], *given["candidates"], "--json"],
    ):
        assert main(list(map(str, command))) == 1
        assert "--encoding" in capsys.readouterr().err
        assert main([*map(str, command), "--encoding", "cp1252"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert (row["head"], row["relation"], row["tail"]) == ("Zoë", "aidé", "Léa")
    model = train(data, TINY, encoding="cp1252")
    assert kgzl.evaluate(model, data, encoding="cp1252").protocol.unknown_queries == 0


def test_an_ascii_locale_reads_and_prints_any_label(tmp_path):
    train(SPLITS["train"], TINY_PLUS, tmp_path, epochs=1)
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    query = ["--head", "Zoë".encode(), "--relation", "aidé".encode(), "--csv"]
    command = [sys.executable, "-m", "kgzl", "predict", tmp_path, *query]
    done = subprocess.run(command, env=os.environ | locale, capture_output=True, check=True)
    assert '"Zoë","aidé","Léa"' in done.stdout.decode()
    assert "'aidé' was in training" in done.stderr.decode()
