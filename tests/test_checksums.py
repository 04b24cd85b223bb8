"""A model folder that has changed since it was saved is refused."""

import json
import shutil

import pytest
import safetensors.torch
import torch

import kgzl
from kgzl.storage import SavedModel
from tests.conftest import TINY
from tests.runs import train


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def swap_labels(folder):
    edit(folder / "labels.json", lambda labels: labels["entities"].reverse())


def add_label(folder):
    edit(folder / "labels.json", lambda labels: labels["entities"].append("stray"))


def change_a_triple(folder):
    tensors = safetensors.torch.load((folder / "tensors.safetensors").read_bytes())
    tensors["graph.triples"][0, 2] = 0
    safetensors.torch.save_file(tensors, folder / "tensors.safetensors")


def flip_a_bit(folder):
    content = bytearray((folder / "tensors.safetensors").read_bytes())
    content[-4] ^= 1
    (folder / "tensors.safetensors").write_bytes(content)


def drop_checksums(folder):
    """Makes the manifest what the first release would have written."""
    edit(folder / "model.json", lambda m: [m.pop(key) for key in ("checksums", "columns")])
    edit(folder / "model.json", lambda manifest: manifest.update(format_version=1))


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (swap_labels, "labels.json"),
        (flip_a_bit, "tensors.safetensors"),
        (lambda f: edit(f / "text.json", lambda text: text["entities"].reverse()), "text.json"),
        (lambda f: edit(f / "model.json", lambda m: m.pop("checksums")), "checksums"),
        (lambda f: (f / "text.json").unlink(), "text.json"),
        (lambda f: edit(f / "model.json", lambda m: m["config"].update(fanout=1)), "settings"),
    ],
)
def test_any_change_is_refused_and_named(model_folder, tmp_path, spoil, named):
    spoil(folder := shutil.copytree(model_folder, tmp_path / "model"))
    with pytest.raises(ValueError, match=f"is damaged.*{named}"):
        kgzl.load(folder)


@pytest.mark.parametrize("spoil", [swap_labels, add_label, change_a_triple])
def test_without_checksums_the_graph_is_checked_against_the_run(tmp_path, spoil):
    train([("a", "r", "b"), ("b", "r", "c")], TINY, tmp_path, epochs=1)
    drop_checksums(tmp_path)
    # As the first release recorded this graph.
    summary = "2 triples, 3 entities, 1 relations, checksum 26227081db7caf16"
    (tmp_path / "run.json").write_text(json.dumps({"data": {"train split": summary}}))
    kgzl.load(tmp_path)
    spoil(tmp_path)
    with pytest.raises(ValueError, match=r"is damaged.*run\.json"):
        kgzl.load(tmp_path)


def test_without_checksums_presa_keeps_entities_that_have_no_facts(people, presa_config, tmp_path):
    model = train(people, presa_config, tmp_path, epochs=1)
    assert len(model.graph.entities) > len(people.train.entities)
    drop_checksums(tmp_path)
    assert torch.equal(kgzl.load(tmp_path).entity_vectors(), model.entity_vectors())
    swap_labels(tmp_path)
    with pytest.raises(ValueError, match="is damaged"):
        SavedModel.read(tmp_path)
