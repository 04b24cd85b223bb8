"""However a run is cut short, resuming it gives the folder that an unbroken run gives."""

import dataclasses
import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest
import torch

import kgzl
from kgzl.data import Dataset
from kgzl.text import TextEncoder
from kgzl.training import Checkpoints
from kgzl.training.state import read_state, write_state
from tests.conftest import TINY, TINY_PLUS
from tests.runs import Crash, content, crash_in_step, patch_steps, train
from tests.tiny_text import make_encoder

TUNED = {"tuned_layers": 1, "shared_encoder": False, "batch_size": 512}
PAPER_LIKE = {"tuned_layers": "all", "neighbour_names": 1, "guided_weight": 0.1, "max_tokens": 10}


@pytest.fixture(autouse=True)
def checkpoint_every_step(monkeypatch):
    monkeypatch.setattr(Checkpoints, "is_due", lambda *_, **__: True)


@pytest.fixture
def case(request, sample, people, presa_config):
    presa = dataclasses.replace(presa_config, epochs=2, batch_size=512)
    return {
        "sazrl": (sample, dataclasses.replace(TINY, epochs=3, fanout=3)),
        "sazrl, stopping early": (sample, dataclasses.replace(TINY, epochs=200, patience=1)),
        "sazrl, no split": (sample.train, dataclasses.replace(TINY, fanout=3)),
        "sazrl-plus": (sample, TINY_PLUS),
        "sazrl-plus, no split": (sample.train, TINY_PLUS),
        "presa": (people, presa),
        "presa, no split": (people.train, presa),
        "presa, top layer tuned": (people, dataclasses.replace(presa, epochs=1, **TUNED)),
        "presa, all tuned": (people, dataclasses.replace(presa, epochs=1, **PAPER_LIKE)),
    }[request.param]


@pytest.mark.parametrize(
    ("case", "steps_between_crashes"),
    [
        ("sazrl", 1),
        ("sazrl, stopping early", 7),
        ("sazrl, no split", 1),
        ("sazrl-plus", 2),
        ("sazrl-plus, no split", 3),
        ("presa", 3),
        ("presa, no split", 3),
        ("presa, top layer tuned", 3),
        ("presa, all tuned", 3),
    ],
    indirect=["case"],
)
def test_a_run_that_keeps_crashing_ends_as_an_unbroken_one(
    case, steps_between_crashes, tmp_path, set_threads
):
    set_threads(2)  # a sum in no fixed order shows only with several
    with patch_steps(lambda _: None) as steps:
        train(*case, tmp_path / "unbroken")
    crashes = (len(steps) - 1) // steps_between_crashes
    assert crashes
    for _ in range(crashes):
        crash_in_step(steps_between_crashes + 1, *case, tmp_path / "broken", resume=True)
    with patch_steps(lambda _: None) as rest:
        train(*case, tmp_path / "broken", resume=True)
    assert len(rest) == len(steps) - crashes * steps_between_crashes
    assert content(tmp_path / "broken") == content(tmp_path / "unbroken")


def test_epochs_after_the_last_checkpoint_are_not_logged_twice(sample, tmp_path, monkeypatch):
    train(sample, TINY, tmp_path / "unbroken", epochs=4)
    answers = itertools.chain([True], itertools.repeat(False))
    monkeypatch.setattr(Checkpoints, "is_due", lambda *_, **__: next(answers))
    crash_in_step(3 * len(sample.train.relations), sample, TINY, tmp_path / "broken", epochs=4)
    assert (tmp_path / "broken" / "metrics.jsonl").read_text()
    train(sample, TINY, tmp_path / "broken", epochs=4, resume=True)
    assert content(tmp_path / "broken") == content(tmp_path / "unbroken")


def test_a_kill_at_any_change_to_the_disk_leaves_a_model_and_a_way_on(tmp_path, monkeypatch):
    """Copies the folder before each change, since an exception would tidy up behind itself."""
    graph, out = kgzl.KnowledgeGraph.from_labels(["arb", "brc", "csa"]), tmp_path / "out"
    config, copies = dataclasses.replace(TINY, epochs=1), []
    old = train(graph, config, out, seed=1)

    def copying_first(change):
        def changed(*args, **kwargs):
            copies.append(shutil.copytree(out, tmp_path / str(len(copies))))
            return change(*args, **kwargs)

        return changed

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        new = train(graph, config, out, overwrite=True)

    seeds = []
    for copy in copies:
        found = kgzl.load(copy)
        seeds.append(found.config.seed)
        assert torch.equal(found.network.entities, [new, old][seeds[-1]].network.entities)
        train(graph, config, copy, resume=True, overwrite=True)
        assert content(copy) == content(out)
    assert [seed for seed, _ in itertools.groupby(seeds)] == [1, 0]


CHILD = """
import os, sys, kgzl, safetensors.torch
from kgzl import PresaConfig, SazrlConfig
from kgzl.training import Checkpoints
from tests.runs import patch_steps

name, out, config = sys.argv[1], sys.argv[2], eval(sys.argv[3])
save, steps = safetensors.torch.save_file, []

def wait_for_signal():
    print("now", flush=True)
    sys.stdin.read()

def save_half(tensors, path, metadata):
    save(tensors, path, metadata)
    if len(steps) == 5 and name == "SIGKILL":
        os.truncate(path, os.path.getsize(path) // 2)
        wait_for_signal()

safetensors.torch.save_file = save_half
Checkpoints.is_due = lambda *_, **__: name == "SIGKILL"
with patch_steps(lambda step: step == 5 and name == "SIGINT" and wait_for_signal()) as steps:
    kgzl.train("sample", config, out, device="cpu")
"""


@pytest.mark.parametrize(("sent", "steps_kept"), [(signal.SIGKILL, 4), (signal.SIGINT, 5)])
@pytest.mark.parametrize("kind", ["sazrl", "presa"])
def test_a_real_signal(kind, sent, steps_kept, presa_config, tmp_path, capsys, pytestconfig):
    presa = dataclasses.replace(presa_config, epochs=1, batch_size=256)
    config, out = presa if kind == "presa" else TINY, tmp_path / "broken"
    with subprocess.Popen(
        [sys.executable, "-c", CHILD, sent.name, out, repr(config)],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # A shell's background jobs ignore SIGINT, and their children inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        assert child.stdout.readline() == b"now\n"
        with pytest.raises(FileExistsError, match="Another run"):
            train("sample", config, out, resume=True)
        child.send_signal(sent)
    assert child.returncode == -sent

    kgzl.train("sample", config, out, resume=True)
    assert f"Resuming at epoch 1, step {steps_kept + 1}" in capsys.readouterr().err
    train("sample", config, tmp_path / "unbroken")
    assert content(out) == content(tmp_path / "unbroken")


def test_a_second_ctrl_c_does_not_wait_for_the_step(sample, tmp_path):
    def press_twice(_):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        raise Crash

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with patch_steps(press_twice), pytest.raises(KeyboardInterrupt):
        train(sample, TINY, tmp_path)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


@pytest.mark.parametrize("finished", [False, True])
def test_resuming_names_what_changed(sample, presa_config, tmp_path, finished):
    graph, valid = sample.train, sample.split("valid")
    data = Dataset("own", {"train": graph, "valid": valid})
    if finished:
        train(data, TINY, tmp_path)
    else:
        crash_in_step(2, data, TINY, tmp_path)
    before = content(tmp_path)
    flipped = dataclasses.replace(graph, rows=graph.triples.flip(1))
    pools = [{"relation": "r", "entity": "e"}]
    for parts, settings, message in [
        ({}, {"seed": 1, "hops": 1}, "hops was 2 and is now 1; seed was 0 and is now 1"),
        ({"train": flipped}, {}, r"train split was \(.* triples.*\) and is now"),
        ({"valid": graph}, {}, "valid split was"),
        ({"candidates": pools}, {}, r"candidates table was \(absent\)"),
    ]:
        changed = Dataset("own", {"train": graph, "valid": valid} | parts)
        with pytest.raises(ValueError, match=message):
            train(changed, TINY, tmp_path, resume=True, **settings)
    with pytest.raises(ValueError, match="model was sazrl and is now presa"):
        train(data, presa_config, tmp_path, resume=True)
    assert content(tmp_path) == before


def test_resuming_presa_notices_other_texts_and_another_encoder(people, presa_config, tmp_path):
    config = dataclasses.replace(presa_config, encoder=make_encoder(tmp_path / "encoder"))
    crash_in_step(2, people.train, config, tmp_path / "out")
    described = Dataset("own", {"train": people.train, "entities": [{"id": "x"}]})
    with pytest.raises(ValueError, match="entities table was"):
        train(described, config, tmp_path / "out", resume=True)
    make_encoder(tmp_path / "encoder", initializer_range=0.5)
    with pytest.raises(ValueError, match=r"the encoder .* has changed"):
        train(people.train, config, tmp_path / "out", resume=True)


def test_a_frozen_encoder_is_neither_run_again_nor_saved(
    people, presa_config, tmp_path, monkeypatch
):
    crash_in_step(2, people, presa_config, tmp_path)
    state = read_state(tmp_path / "kgzl-checkpoint" / "latest.safetensors")
    assert not any("transformer" in name for name in state["snapshot"]["weights"])
    monkeypatch.delattr(TextEncoder, "forward")
    crash_in_step(2, people, presa_config, tmp_path, resume=True)


def test_resuming_a_finished_run_returns_its_model(sample, tmp_path):
    model = train(sample, TINY, tmp_path)
    with patch_steps(lambda _: None) as steps:
        again = train(sample, TINY, tmp_path, resume=True)
    assert not steps
    assert torch.equal(again.network.entities, model.network.entities)


def test_a_damaged_checkpoint_is_named(sample, tmp_path):
    crash_in_step(2, sample, TINY, tmp_path)
    os.truncate(tmp_path / "kgzl-checkpoint" / "latest.safetensors", 1000)
    with pytest.raises(ValueError, match=r"latest\.safetensors is damaged.*--overwrite"):
        train(sample, TINY, tmp_path, resume=True)


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf])
def test_state_that_is_not_finite_replaces_nothing(tmp_path, value):
    write_state(tmp_path / "state", {"deep": [{"weights": torch.ones(99)}]})
    spoilt = torch.ones(99).index_fill(0, torch.tensor(50), value)
    with pytest.raises(FloatingPointError, match="not finite"):
        write_state(tmp_path / "state", {"deep": [{"weights": spoilt}]})
    assert read_state(tmp_path / "state")["deep"][0]["weights"].sum() == 99
