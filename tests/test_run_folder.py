"""What a run may replace, what it leaves when it fails, and what it logs."""

import resource
import shutil
import sys
from contextlib import contextmanager

import pytest
import torch

import kgzl
from kgzl.storage import SavedModel
from kgzl.training import Checkpoints
from tests.conftest import TINY
from tests.runs import content, crash_in_step, metrics, patch_steps, train

FINISHED = {"model.json", "labels.json", "tensors.safetensors", "run.json", "metrics.jsonl"}


@contextmanager
def full_disk():
    """No file can grow past a few kilobytes, so the real writers meet a real error."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_an_unfinished_run_is_not_taken_for_a_model_or_replaced_unasked(sample, tmp_path):
    crash_in_step(2, sample, TINY, tmp_path)
    with pytest.raises(FileExistsError, match=r"unfinished run.*--resume"):
        train(sample, TINY, tmp_path)
    with pytest.raises(FileNotFoundError, match=r"unfinished run.*--resume"):
        kgzl.load(tmp_path)
    train(sample.train, TINY, tmp_path, overwrite=True, seed=1)
    assert content(tmp_path).keys() == FINISHED


def test_overwriting_keeps_the_old_model_to_the_end_and_other_files_for_good(
    sample, presa_folder, tmp_path
):
    out = shutil.copytree(presa_folder, tmp_path / "out")
    (out / "report.html").write_text("mine")
    (out / "metrics.jsonl").write_text("{}\n")
    before = content(out)
    with pytest.raises(FileExistsError, match="--overwrite"):
        train(sample, TINY, out)
    with pytest.raises(ValueError, match=r"no run\.json"):
        train(sample, TINY, out, resume=True)

    crash_in_step(2, sample.train, TINY, out, overwrite=True)
    assert before.items() < content(out).items()
    assert kgzl.load(out).kind == "presa"
    train(sample.train, TINY, out, resume=True)
    assert kgzl.load(out).kind == "sazrl"
    assert content(out).keys() == FINISHED | {"report.html"}


@pytest.mark.parametrize("name", ["thesis.tex", "model.json", "metrics.jsonl"])
def test_no_option_replaces_what_is_not_kgzls(sample, tmp_path, name):
    (tmp_path / name).write_text('{"format": "another program"}')
    before = content(tmp_path)
    for out in (tmp_path, tmp_path / name):
        with pytest.raises(FileExistsError, match="already exists, and is not"):
            train(sample, TINY, out, overwrite=True, resume=True)
    assert content(tmp_path) == before


def test_a_run_that_fails_on_its_settings_leaves_nothing(sample, presa_config, tmp_path):
    with pytest.raises(ValueError, match="separate layers"):
        train(sample, presa_config, tmp_path / "out", tuned_layers=9)
    assert not content(tmp_path)


@pytest.mark.parametrize("what", ["a checkpoint", "the model"])
def test_a_full_disk_leaves_the_last_checkpoint(sample, tmp_path, monkeypatch, what):
    train(sample, TINY, tmp_path / "unbroken")
    monkeypatch.setattr(Checkpoints, "is_due", lambda *_, **__: True)
    crash_in_step(3, sample, TINY, out := tmp_path / "broken")
    before = content(out / "kgzl-checkpoint")
    monkeypatch.setattr(Checkpoints, "is_due", lambda *_, **__: what == "a checkpoint")
    with pytest.raises(OSError, match=f"Could not write {what} to .*too large"), full_disk():
        train(sample, TINY, out, resume=True)
    assert content(out / "kgzl-checkpoint") == before
    train(sample, TINY, out, resume=True)
    assert content(out) == content(tmp_path / "unbroken")


@pytest.mark.parametrize(("rows", "message"), [(slice(None), "loss is"), (-1, "weights are")])
def test_divergence_stops_at_once_and_is_never_saved(sample, tmp_path, monkeypatch, rows, message):
    def spoil(step):
        if step == 3:
            steps[0].weights["entities"][rows] = torch.nan

    train(sample, TINY, tmp_path / "unbroken")
    monkeypatch.setattr(Checkpoints, "is_due", lambda *_, **__: True)
    with patch_steps(spoil) as steps, pytest.raises(FloatingPointError, match=message):
        train(sample, TINY, tmp_path / "broken")
    assert len(steps) == 3
    train(sample, TINY, tmp_path / "broken", resume=True)
    assert content(tmp_path / "broken") == content(tmp_path / "unbroken")


def test_checkpoints_come_by_time_and_keep_to_a_small_share_of_it(monkeypatch):
    now = [0]
    monkeypatch.setattr("kgzl.training.checkpoints.time.monotonic", lambda: now[0])
    monkeypatch.setattr(Checkpoints, "_write", lambda *_: now.__setitem__(0, now[0] + 10))
    checkpoints = Checkpoints()

    def due_at(time):
        now[0] = time
        return checkpoints.is_due(between_epochs=True), checkpoints.is_due(between_epochs=False)

    assert [due_at(1), due_at(60)] == [(True, False), (True, True)]
    checkpoints.save({})
    assert [due_at(369), due_at(370)] == [(False, False), (True, True)]


def test_metrics_have_a_line_for_each_epoch(sample, tmp_path):
    model = train(sample, TINY, tmp_path)
    rows = metrics(tmp_path)
    assert [list(row) for row in rows] == [["phase", "epoch", "loss", "valid_mrr"]] * 2
    assert [(row["phase"], row["epoch"]) for row in rows] == [("train", 1), ("train", 2)]
    best = kgzl.evaluate(model, sample.without_test(), "valid").mrr
    assert max(row["valid_mrr"] for row in rows) == best


def test_tensorboard_gets_each_figure_once(sample, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    crash_in_step(2 * len(sample.train.relations), sample, TINY, tmp_path, tensorboard=True)
    train(sample, TINY, tmp_path, resume=True, tensorboard=True)
    scalars = events.EventAccumulator(str(tmp_path)).Reload().Scalars("train/valid_mrr")
    assert [scalar.step for scalar in scalars] == [1, 2]
    expected = [row["valid_mrr"] for row in metrics(tmp_path)]
    assert [scalar.value for scalar in scalars] == pytest.approx(expected)


def test_missing_tensorboard_is_said_before_anything_is_read(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.utils.tensorboard", None)
    with pytest.raises(ValueError, match="pip install tensorboard"):
        train(tmp_path / "no such file", TINY, tmp_path / "out", tensorboard=True)


def test_resuming_needs_a_folder():
    with pytest.raises(ValueError, match="need a folder"):
        train("sample", resume=True)


def change_triples(change):
    return lambda saved: object.__setattr__(saved.graph, "triples", change(saved.graph.triples))


def change_weight(name, change):
    return lambda saved: saved.weights.update({name: change(saved.weights[name])})


@pytest.mark.parametrize(
    ("folder", "spoil"),
    [
        ("model_folder", change_triples(lambda triples: triples - 1)),
        ("model_folder", change_triples(lambda triples: triples + torch.tensor([0, 1, 0]))),
        ("model_folder", change_triples(lambda triples: triples + torch.tensor([0, 0, 999]))),
        ("model_folder", change_triples(torch.Tensor.float)),
        ("model_folder", change_triples(torch.flatten)),
        ("model_folder", change_weight("entities", torch.Tensor.half)),
        ("model_folder", change_weight("entities", torch.log)),
        ("model_folder", lambda saved: saved.graph.entities.__setitem__(0, 7)),
        ("model_folder", lambda saved: saved.graph.relations.__setitem__(0, "lives in")),
        ("model_folder", lambda saved: saved.config.update(hops="2")),
        ("presa_folder", change_weight("entities.vectors", lambda vectors: vectors[..., 1:])),
        ("presa_folder", lambda saved: saved.text.clear()),
        ("presa_folder", lambda saved: saved.text["entities"].pop()),
        ("presa_folder", lambda saved: saved.text.update(relations=[])),
        ("presa_folder", lambda saved: saved.text.update(relations={"works for": 1})),
        ("presa_folder", lambda saved: saved.text.update(encoder="bert")),
        ("presa_folder", lambda saved: saved.text["encoder"].update(hidden_size="32")),
        ("presa_folder", lambda saved: saved.text.update(tokenizer={})),
    ],
)
def test_a_folder_with_inconsistent_content_is_called_damaged(folder, spoil, request, tmp_path):
    spoil(saved := SavedModel.read(request.getfixturevalue(folder)))
    saved.write(tmp_path)
    with pytest.raises(ValueError, match="is damaged or not a kgzl model"):
        kgzl.load(tmp_path)
