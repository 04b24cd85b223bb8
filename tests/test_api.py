import json
import shutil

import pytest
import torch

import kgzl
from tests.conftest import TINY


def test_scores_are_plain_cpu_tensors(model):
    entities = model.graph.entities
    scores = model.score_tails(entities[:2], "new", [*entities[:3], entities[0]])
    assert (scores.shape, scores.dtype, scores.device.type) == ((2, 4), torch.float32, "cpu")
    assert not scores.requires_grad
    assert torch.equal(scores[:, 0], scores[:, 3])
    assert model.score_heads([], "new", entities[:3]).shape == (0, 3)
    assert model.score_heads(entities[:3], "works for", []).shape == (3, 0)


def test_predict_ranks_by_score_and_leaves_out_known_facts(model):
    entities = model.graph.entities
    head, relation, tail = next(f for f in model.graph.to_labels() if f[1] == "works for")
    rows = model.predict(head=head, relation=relation, top=10_000)
    scores = dict(
        zip(entities, model.score_tails([head], relation, entities)[0].tolist(), strict=True)
    )
    assert [row.score for row in rows] == sorted((row.score for row in rows), reverse=True)
    assert {row.tail: row.score for row in rows} == pytest.approx(
        {entity: score for entity, score in scores.items() if entity != tail}
    )

    best = model.predict(tail=tail, relation="new", top=1)[0]
    scores = model.score_heads([tail], "new", entities)[0]
    assert best[:3] == (entities[scores.argmax()], "new", tail)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, e: m.score_tails(["nobody"], "r", [e]), "no entity 'nobody'"),
        (lambda m, e: m.score_heads([e], "r", ["nobody"]), "no entity 'nobody'"),
        (lambda m, e: m.score_tails(e, "r", [e]), "list of entity labels"),
        (lambda m, e: m.score_tails([e], 3, [e]), "relation must be a label"),
        (lambda m, e: m.score_tails([e], "r", [e], examples=[(e, e)]), "cannot use examples"),
        (lambda m, e: m.predict(relation="r"), "either a head or a tail"),
        (lambda m, e: m.predict(head=e, relation="r", tail=e), "either a head or a tail"),
        (lambda m, e: m.predict(head=e, relation="r", top=0), "top must be"),
    ],
)
def test_bad_queries(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model, model.graph.entities[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "transe"}, "model must be"),
        ({"preset": "huge"}, "preset must be one of default, paper"),
        ({"model": TINY, "preset": "paper"}, "either a config or a preset"),
        ({"epoch": 3}, "no setting epoch"),
        ({"epochs": 0}, "epochs must be an integer of at least 1"),
        ({"learning_rate": float("nan")}, "learning_rate must be a number"),
        ({"interaction": "sum"}, "interaction must be one of"),
        ({"model": "sazrl-plus", "cutoff": 0}, "cutoff must be from"),
        ({"num_heads": 7}, "multiple of num_heads"),
    ],
)
def test_bad_settings(arguments, message):
    with pytest.raises(ValueError, match=message):
        kgzl.train("sample", **{"model": "sazrl", **arguments})


@pytest.mark.parametrize("text", ["a,r,b\n", "a,r,a\n", "Zoë,née à,Besançon\nZoë,aime,Léa\n"])
def test_a_model_of_a_tiny_file_outlives_the_file(tmp_path, text):
    path = tmp_path / "facts.csv"
    path.write_text(text, encoding="utf-8")
    model = kgzl.train(path, TINY, tmp_path / "model", progress=False)
    path.unlink()
    head = model.graph.entities[0]
    loaded = kgzl.load(tmp_path / "model")
    assert loaded.predict(head=head, relation="new") == model.predict(head=head, relation="new")


def test_an_empty_graph_is_refused():
    with pytest.raises(ValueError, match="no triples"):
        kgzl.train(kgzl.KnowledgeGraph.from_labels([]))


def test_a_loaded_model_scores_exactly_as_before(sample, tmp_path):
    model = kgzl.train(sample, TINY, tmp_path / "model", fanout=2, progress=False)
    loaded, entities = kgzl.load(tmp_path / "model"), model.graph.entities
    assert loaded.config == model.config
    for relation in ("new", "lives in"):
        expected = model.score_tails(entities, relation, entities)
        assert torch.equal(loaded.score_tails(entities, relation, entities), expected)
    suffixes = {path.suffix for path in (tmp_path / "model").iterdir()}
    assert suffixes == {".json", ".jsonl", ".safetensors"}


def test_a_folder_in_use_is_refused_before_training(model_folder, capsys):
    with pytest.raises(FileExistsError, match="already exists"):
        kgzl.train("sample", TINY, model_folder)
    assert "epoch" not in capsys.readouterr().err


def test_a_failed_save_leaves_nothing(model, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("safetensors.torch.save_file", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(tmp_path / "model")
    assert list(tmp_path.iterdir()) == []


def edit_json(name, **changes):
    def edit(folder):
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | changes))

    return edit


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (edit_json("model.json", format_version=99), "format 99"),
        (edit_json("model.json", model="other"), "kind .other."),
        (edit_json("model.json", config={"colour": 1}), "damaged"),
        (edit_json("labels.json", entities=["one"]), "damaged"),
        (lambda folder: (folder / "model.json").write_text("[]"), "damaged"),
        (lambda folder: (folder / "tensors.safetensors").write_bytes(b"12345"), "damaged"),
    ],
)
def test_a_spoilt_folder_is_named(model_folder, tmp_path, spoil, message):
    spoil(shutil.copytree(model_folder, tmp_path / "model"))
    with pytest.raises(ValueError, match=message):
        kgzl.load(tmp_path / "model")
