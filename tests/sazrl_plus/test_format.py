"""Folders of every released format must go on giving the scores that they gave when released."""

import json
import math

import pytest
import safetensors.torch
import torch

import kgzl

CONFIG_1 = """{
    "hops": 2, "fanout": 2, "measure": "cooccurrence", "num_bins": 3, "feature_dim": 3,
    "hidden_dim": 4, "num_layers": 1, "num_heads": 2, "negative_slope": 0.2, "epochs": 6,
    "patience": 6, "seed": 0, "cutoff": 3e-05, "num_rules": 16, "use_names": false,
    "encoder": "sentence-transformers/all-MiniLM-L6-v2", "scorer_dim": 2, "dropout": 0.4,
    "episodes_per_step": 8, "queries_per_episode": 4, "episodes_per_epoch": 1600,
    "hard_share": 0.6, "learning_rate": 0.005, "weight_decay": 0.3
}"""
SHAPES_1 = {
    "entity_weights": (19,),
    "role_weights": (21,),
    "pair_weights": (17,),
    "name_weights": (18,),
    "encoder.features": (4, 3),
    "encoder.project_in.weight": (4, 3),
    "encoder.layers.0.from_source": (8, 4),
    "encoder.layers.0.from_target": (8, 4),
    "encoder.layers.0.attention": (2, 2),
    "encoder.layers.0.bin_bias": (3, 2),
    "encoder.project_out.weight": (2, 4),
    "entity.0.weight": (2, 32),
    "entity.0.bias": (2,),
    "entity.2.weight": (2, 2),
    "entity.2.bias": (2,),
    "role.weight": (2, 21),
    "role.bias": (2,),
    "query.0.weight": (4, 17),
    "query.0.bias": (4,),
    "query.2.weight": (8, 4),
    "query.2.bias": (8,),
    "pair.weight": (2, 17),
    "joined.weight": (1, 2),
    "joined.bias": (1,),
}


@pytest.fixture
def folder_1(tmp_path):
    tensors = {
        name: torch.arange(1, math.prod(shape) + 1).square().sin().view(shape)
        for name, shape in SHAPES_1.items()
    }
    triples = [[0, 0, 1], [0, 1, 2], [0, 2, 3], [0, 0, 4], [1, 1, 2], [3, 2, 4], [3, 0, 2]]
    safetensors.torch.save_file(
        {**tensors, "graph.triples": torch.tensor(triples)}, tmp_path / "tensors.safetensors"
    )
    manifest = {"format_version": 1, "model": "sazrl-plus", "config": json.loads(CONFIG_1)}
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    labels = {"entities": [*"abcde"], "relations": [*"pqr"]}
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    return tmp_path


@pytest.mark.parametrize("saved_again", [False, True])
def test_format_1(backend, folder_1, saved_again):
    model = kgzl.load(folder_1)
    if saved_again:
        model.save(folder_1 / "again")
        model = kgzl.load(folder_1 / "again")
    scores = [
        model.score_tails(["b"], "new", [*"bcd"]),
        model.score_tails(["d"], "q", [*"bcd"]),
        model.score_heads(["c"], "new", [*"abd"], examples=[("a", "e"), ("b", "d")]),
    ]
    as_released = [0.9214, -0.795, -0.4183, -2.6579, -5.5151, -4.6612, -5.6762, -5.9543, -3.0508]
    assert torch.cat(scores).flatten().tolist() == pytest.approx(as_released, abs=1e-3)


def test_format_1_takes_new_facts(folder_1):
    before = kgzl.load(folder_1).score_tails(["b"], "new", [*"bcd"])
    assert kgzl.update(folder_1, add=[("b", "s", "d"), ("f", "p", "a")]) == (2, 0)
    model = kgzl.load(folder_1)
    assert not torch.equal(model.score_tails(["b"], "new", [*"bcd"]), before)
    assert len(model.predict(head="f", relation="s", top=3, explain=True)) == 3


def test_format_1_lends_no_weights(folder_1):
    with pytest.raises(ValueError, match="no weights that serve another graph"):
        kgzl.pretrained("sample", weights=folder_1)


def test_format_1_gets_its_confidences_from_the_shipped_weights(folder_1):
    model = kgzl.load(folder_1)
    shipped, answers = kgzl.pretrained(model.graph), model.predict(head="b", relation="p")
    assert [row.confidence for row in answers] == pytest.approx(
        shipped.confidence(answers).tolist()
    )
    assert model.complete(3, explain=True) == shipped.complete(3)
    assert model.audit(3, explain=True) == shipped.audit(3)
    options = {"head": "b", "relation": "p", "examples": [("b", "e")], "candidates": ["c"]}
    assert model.predict(**options)[0].confidence == shipped.predict(**options)[0].confidence


def test_format_1_takes_false_rows(folder_1):
    def tails(model, **options):
        return {row.tail for row in model.predict(head="b", relation="p", **options)}

    model = kgzl.load(folder_1)
    assert tails(model) - tails(model, examples=[("b", "p", "c", -1)]) == {"c"}
    assert kgzl.update(folder_1, add=[("b", "p", "c", -1)]) == (0, 0)
    updated = kgzl.load(folder_1)
    assert tails(model) - tails(updated) == {"c"}
    assert "b" not in {row.head for row in updated.predict(tail="c", relation="p")}
    assert updated.confidence([("b", "p", "c")]).item() == 0
