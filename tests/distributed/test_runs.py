"""Whole runs in two processes that share no folder."""

import json
import re
import shutil
import signal

import pytest
import torch

import kgzl
from kgzl.cli import main
from kgzl.training import choose_device
from tests.distributed import cases
from tests.distributed.conftest import TORCHRUN, python
from tests.runs import content, metrics, train


def test_the_command_under_torchrun_follows_one_process(tmp_path):
    options = ["--epochs", "1", "--set", "episodes_per_epoch=16"]
    with python(*TORCHRUN, "-m", "kgzl", "train", "sample", "--out", tmp_path, *options) as wait:
        job = wait()
    assert job.returncode == 0, job.stderr
    assert job.stdout.count("MRR") == job.stderr.count("Saved the model") == 1
    found = metrics(tmp_path)
    train("sample", out=tmp_path, overwrite=True, epochs=1, episodes_per_epoch=16)
    assert found[0]["loss"] == pytest.approx(metrics(tmp_path)[0]["loss"], rel=1e-3)


def test_only_rank_0_writes_and_prints(ranks):
    leader, other = ranks
    assert "command/model.json" in leader["files"]
    assert not other["files"]
    for command in ("train", "evaluate"):
        assert leader[command]["status"] == 0
        assert "mrr" in leader[command]["out"].lower()
        assert other[command] == {"status": 0, "out": "", "err": ""}


def test_evaluating_a_folder_that_only_rank_0_has(ranks, root, sample):
    found = json.loads(ranks[0]["evaluate"]["out"])
    expected = kgzl.evaluate(kgzl.load(root / "machine-0" / "command"), sample)
    assert found["queries"] == len(sample.split("test"))
    assert found["mrr"] == pytest.approx(expected.mrr, abs=1e-3)


@pytest.mark.parametrize("name", cases.RUNS)
def test_every_rank_gets_the_saved_model(ranks, root, name):
    saved = kgzl.load(root / "machine-0" / name).to_saved().weights
    for own in ranks:  # each has an unbroken run's, a resumed run's and a finished run's
        torch.testing.assert_close(own["runs"][name]["weights"], [saved] * 3, rtol=0, atol=0)


@pytest.mark.parametrize("name", cases.RUNS)
def test_a_ctrl_c_in_one_rank_stops_both_and_resuming_loses_nothing(ranks, root, name):
    assert [own["runs"][name]["steps"] for own in ranks] == [cases.LAST_STEP] * 2
    assert f"step {cases.LAST_STEP + 1}" in ranks[0]["runs"][name]["progress"]
    folder = root / "machine-0"
    assert content(folder / f"{name}, resumed") == content(folder / name)


@pytest.mark.parametrize("name", ["sazrl-plus", "presa"])
def test_a_whole_run_follows_one_process(ranks, root, name, tmp_path):
    train(*cases.run_case(name, root / "encoder"), tmp_path)
    for found, expected in zip(metrics(root / "machine-0" / name), metrics(tmp_path), strict=True):
        assert found["loss"] == pytest.approx(expected["loss"], rel=1e-3)
        assert found["valid_mrr"] == pytest.approx(expected["valid_mrr"], abs=0.02)


def test_a_dead_rank_ends_the_job_and_leaves_its_checkpoint(death, ranks, root):
    survivor, victim = death
    assert (survivor.returncode, victim.returncode) == (1, -signal.SIGKILL)
    assert "kgzl: Rank 0 lost touch with the others" in survivor.stderr
    assert f"Resuming at epoch 1, step {cases.FATAL_STEP}" in ranks[0]["after death"]["err"]
    assert content(root / "machine-0" / "killed") == content(root / "machine-0" / "command")


def test_one_process_can_finish_what_two_began(ranks, root, tmp_path):
    out = shutil.copytree(root / "left", tmp_path / "run")
    assert main([*cases.TRAIN, "--out", str(out), "--resume"]) == 0
    expected = [row["loss"] for row in metrics(root / "machine-0" / "command")]
    assert [row["loss"] for row in metrics(out)] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("occupied", "FileExistsError: .*already exists"),
        ("other settings", "ValueError: Ranks 0 and 1 differ in settings"),
        ("other data", "ValueError: Ranks 0 and 1 differ in data"),
        ("other queries", "ValueError: Ranks 0 and 1 differ in the queries"),
        ("other search", "ValueError: Ranks 0 and 1 differ in the graph or the options"),
        ("missing data", "FileNotFoundError: .*absent.csv"),
        ("missing model", "FileNotFoundError: .*not a model folder"),
        ("failed scoring", "OSError: .*the disk is full"),
        ("full disk", "OSError: .*Could not write a checkpoint"),
    ],
)
def test_what_one_rank_refuses_both_refuse(ranks, name, message):
    for own in ranks:
        assert re.match(message, own["refusals"][name])


@pytest.mark.parametrize(("wanted", "index"), [(None, 3), ("cuda", 3), ("cuda:1", 1)])
def test_each_process_takes_the_gpu_of_its_local_rank(monkeypatch, wanted, index):
    monkeypatch.setenv("LOCAL_RANK", "3")
    monkeypatch.setattr("kgzl.training.devices.sees_gpu", lambda: True)
    monkeypatch.setattr("kgzl.training.devices._require_working", lambda *_: None)
    assert choose_device(wanted) == torch.device("cuda", index)
