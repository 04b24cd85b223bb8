import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import kgzl
from kgzl.cli import main

EXAMPLES = Path(__file__).parent.parent / "examples"


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


def test_train_evaluate_predict(tmp_path, capsys):
    out = str(tmp_path / "model")
    settings = ["--seed", "3", "--epochs", "1", "--set", "entity_dim=8", "--set", "measure=jaccard"]
    assert main(["train", "sample", "--model", "sazrl", "--out", out, *settings]) == 0
    printed = capsys.readouterr()
    assert "epoch 1/1" in printed.err
    assert printed.out.startswith("sample (generated), valid split")
    model = kgzl.load(out)
    assert model.config == kgzl.SazrlConfig(seed=3, epochs=1, entity_dim=8, measure="jaccard")

    assert main(["evaluate", out, "sample", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["mrr"] == kgzl.evaluate(model, "sample").mrr
    assert {"hits@1", "hits@3", "hits@5", "hits@10", "mean_rank"} <= result["baseline"].keys()
    assert result["protocol"]["candidates"] == "candidate pools"
    assert set(result["per_relation"]) == {"holds shares in", "votes in", "trusts"}

    assert main(["evaluate", out, "sample", "--all-entities", "--per-relation"]) == 0
    table = capsys.readouterr().out
    assert all(text in table for text in ("among all entities", "no learning", "votes in"))

    assert (
        main(["predict", out, "--tail", "Ashford", "--relation", "x", "--top", "2", "--json"]) == 0
    )
    printed = capsys.readouterr()
    expected = model.predict(tail="Ashford", relation="x", top=2)
    assert json.loads(printed.out) == expected.records()
    assert "zero-shot" in printed.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train no/such.tsv --out new", "no file or folder no/such.tsv"),
        ("train nel-zs --out new", "one of the data sets nell-zs, humanwiki-ind"),
        ("train nell-zs --out new", "could not download"),
        ("train bad.tsv --out new", "bad.tsv, line 2"),
        ("train . --out new", "no train file"),
        ("train sample --out bad.tsv", "already exists"),
        ("train sample --out bad.tsv/model", "bad.tsv"),
        ("train sample --out new --set out=1", "no setting out"),
        ("train sample --out new --device tpu", "device must be"),
        ("evaluate nowhere sample", "not a model folder"),
        ("evaluate MODEL sample --split dev", "no dev split"),
        ("predict MODEL --head nobody --relation r", "no entity 'nobody'"),
    ],
)
def test_a_mistake_gets_one_sentence(command, message, model_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KGZL_DATA", raising=False)
    Path("bad.tsv").write_text("a\tr\tb\na\tr\n")
    assert main([str(model_folder) if word == "MODEL" else word for word in command.split()]) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert not Path("new").exists()


def test_standard_output_is_only_the_result(model_folder, tmp_path):
    env = {**os.environ, "HOME": str(tmp_path)}  # where DGL would write on its first import
    env.pop("DGLBACKEND", None)
    result = python("-m", "kgzl", "evaluate", model_folder, "sample", "--json", env=env)
    assert json.loads(result.stdout)["queries"] > 0
    assert not (tmp_path / ".dgl").exists()


@pytest.mark.parametrize(
    ("module", "absent"), [("kgzl.cli", {"torch"}), ("kgzl.ops", {"dgl", "transformers"})]
)
def test_imports_are_light(module, absent):
    loaded = python("-c", f"import sys, {module}; print(*sys.modules)").stdout.split()
    assert module in loaded
    assert not absent & set(loaded)


@pytest.mark.parametrize(
    ("command", "absent"),
    [
        ("inspect facts.csv", {"torch", "pandas", "scipy"}),
        ("split facts.csv --by triple --valid 0 --out data", {"torch", "pandas", "scipy"}),
        ("predict MODEL --head Ashford --relation new", {"dgl", "transformers"}),
    ],
)
def test_a_command_imports_only_what_it_needs(command, absent, model_folder, tmp_path, monkeypatch):
    monkeypatch.delenv("KGZL_BACKEND", raising=False)
    (tmp_path / "facts.csv").write_text("a,r,b\nb,r,a\n")
    words = [model_folder if word == "MODEL" else word for word in command.split()]
    code = "import sys, kgzl.cli; assert kgzl.cli.main() == 0; print(*sys.modules)"
    loaded = python("-c", code, *words, cwd=tmp_path).stdout.splitlines()[-1].split()
    assert "kgzl.data" in loaded
    assert not absent & set(loaded)


def test_the_example_falls_back_to_sample_and_says_so(tmp_path, monkeypatch):
    monkeypatch.delenv("KGZL_DATA", raising=False)
    (tmp_path / "runs" / "sample").mkdir(parents=True)
    result = python(EXAMPLES / "sazrl_nell.py", "--epochs", "1", cwd=tmp_path)
    assert "$KGZL_DATA" in result.stderr
    assert "sample (generated), test split" in result.stdout
    assert "published" not in result.stdout
    assert kgzl.load(tmp_path / "runs" / "sample-2").config.epochs == 1


def test_the_example_on_nell(benchmark_data, tmp_path):
    printed = python(EXAMPLES / "sazrl_nell.py", "--epochs", "1", cwd=tmp_path).stdout
    mrr = {line[:19].strip(): line[24:].split()[0] for line in printed.splitlines()[3:9]}
    assert float(mrr["sazrl-plus, 5 examp"]) > float(mrr["sazrl-plus"]) > 0.29
    assert float(mrr["sazrl-plus, pre-tra"]) > 0.29
    assert float(mrr["SAZRL, this run"]) > 0.1  # a candidate's degree alone gets 0.082
    assert (mrr["SAZRL, as published"], mrr["link count (no lear"]) == ("0.270", "0.290")
    assert "concept:" in printed


def test_the_presa_example(benchmark_data, tiny_encoder, tmp_path):
    settings = ["--epochs", "1", "--encoder", tiny_encoder]
    small = tmp_path / "data" / "humanwiki-ind"  # trained on its valid split, to be quick
    small.mkdir(parents=True)
    for name, source in {"train": "valid", "test": "test", "relations": "relations"}.items():
        (small / f"{name}.tsv.gz").symlink_to(benchmark_data / small.name / f"{source}.tsv.gz")
    env = {**os.environ, "KGZL_DATA": str(small.parent)}
    printed = python(EXAMPLES / "presa_humanwiki.py", *settings, cwd=tmp_path, env=env).stdout
    assert "humanwiki-ind, test split, head and tail queries among all entities" in printed
    assert "as published" in printed
    assert "(Ingrid Example, occupation, ?)" in printed
    assert kgzl.load(tmp_path / "runs" / "humanwiki-ind").kind == "presa"


def test_the_example_of_another_model_learns():
    lines = python(EXAMPLES / "own_model.py").stdout.splitlines()
    first, *_, last = (float(line.split()[-1]) for line in lines if "loss" in line)
    assert last < first / 2
