import copy
import json
import shutil

import pytest
import torch

import kgzl
from kgzl import EntityText
from kgzl.cli import main
from kgzl.data import Dataset
from kgzl.storage import SavedModel
from tests.test_api import edit_json
from tests.tiny_text import make_encoder

NAME = "Trainee at Oakton Bakery"
NOVICE = EntityText(NAME, "a person who knows baking, from Oakton", ("person",))


def close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


@pytest.fixture
def own(presa):
    return copy.copy(presa)


def test_a_new_entity_gets_facts_from_its_text(presa):
    entities = list(presa.graph.entities)
    assert presa.predict(head=NOVICE, relation="lives in")[0][:3] == (NAME, "lives in", "Oakton")
    assert presa.predict(head=NOVICE, relation="skilled in")[0].tail == "baking"
    assert "Bakery" in presa.predict(tail=NOVICE, relation="employs")[0].head
    assert presa.graph.entities == entities


def test_an_added_entity_scores_as_one_from_the_table_and_changes_no_other(presa, own, people):
    label = next(e for e in people.split("test").entities if e not in people.train.entity_ids)
    own.add_entities({"twin": people.entity_texts[label], label: people.entity_texts[label]})
    others = people.train.entities
    for score in (own.score_tails, own.score_heads):
        close(*score(["twin", label], "works with", others))
        close(*score(others, "works with", ["twin", label]).T)
    close(own.score_tails(others, "leads", others), presa.score_tails(others, "leads", others))

    rows = presa.predict(head=people.entity_texts[label], relation="lives in", top=3)
    scores = own.score_tails(["twin"], "lives in", [row.tail for row in rows])
    close(torch.tensor([[row.score for row in rows]]), scores)


def test_added_entities_are_saved(own, tmp_path):
    (tmp_path / "new.csv").write_text(
        f'ID,Name,Description,Types\nq1,{NAME},"{NOVICE.description}",person'
    )
    own.add_entities(tmp_path / "new.csv")
    own.save(tmp_path / "model")
    loaded = kgzl.load(tmp_path / "model")
    assert loaded.texts[-1] == NOVICE
    assert "q1" in [row.head for row in loaded.predict(tail="Oakton", relation="lives in")]


@pytest.mark.parametrize(
    ("entities", "message"),
    [
        ({"Oakton": NOVICE}, "already an entity 'Oakton'"),
        ([NOVICE, EntityText(NAME)], "already an entity 'Trainee"),
        ({NAME: "a person"}, "Expected a label and a kgzl.EntityText"),
    ],
)
def test_a_refused_addition_changes_nothing(presa, own, entities, message):
    with pytest.raises(ValueError, match=message):
        own.add_entities(entities)
    assert own.graph is presa.graph


def test_entity_text_takes_types_as_people_give_them():
    assert EntityText("a", types="x| y") == EntityText("a", types=["x", "y", ""])
    assert EntityText("a", types="xy").types == ("xy",)
    with pytest.raises(ValueError, match="must be text"):
        EntityText("a", float("nan"))


@pytest.mark.parametrize("relation", ["works with", "a new relation"])
def test_a_score_depends_on_nothing_else_in_the_call(presa, relation):
    entities = presa.graph.entities
    for score in (presa.score_tails, presa.score_heads):
        whole = score(entities, relation, entities)
        close(score([entities[7]], relation, entities[::-1]), whole[7:8].flip(1))
        close(score(entities[:9], relation, [entities[7]] * 2), whole[:9, [7, 7]])
        assert score([], relation, entities[:3]).shape == (0, 3)
        assert score(entities[:3], relation, []).shape == (3, 0)
        assert (whole.dtype, whole.requires_grad) == (torch.float32, False)


def test_known_entities_are_never_encoded_again(presa_folder, people, monkeypatch):
    model = kgzl.load(presa_folder)
    monkeypatch.setattr(model.prompts, "entity", None)
    assert kgzl.evaluate(model, people).protocol.direction == "both"


def test_a_relation_may_be_given_by_its_name(presa):
    by_label = presa.predict(head=NOVICE, relation="works for")
    assert presa.predict(head=NOVICE, relation="employer") == by_label


def test_evaluation_reads_entities_that_the_model_lacks(presa, people):
    test = kgzl.KnowledgeGraph.from_labels([(NAME, "lives in", "Oakton")])
    entities = [{"id": NAME, "description": NOVICE.description, "types": "person"}]
    data = Dataset("later", {"train": people.train, "test": test, "entities": entities})
    result = kgzl.evaluate(presa, data, direction="tail")
    assert (result.mrr, result.protocol.unknown_queries) == (1, 0)
    assert NAME not in presa.graph.entity_ids


def test_a_folder_outlives_its_encoder(people, presa_config, tmp_path):
    encoder = make_encoder(tmp_path / "encoder", "mpnet")
    out = tmp_path / "model"
    model = kgzl.train(people, presa_config, out, encoder=encoder, epochs=1, progress=False)
    expected = model.predict(head=NOVICE, relation="lives in")
    shutil.rmtree(encoder)
    assert kgzl.load(out).predict(head=NOVICE, relation="lives in") == expected
    assert {path.suffix for path in out.iterdir()} == {".json", ".jsonl", ".safetensors"}


def test_a_folder_cannot_ask_for_code(presa_folder, tmp_path):
    saved = SavedModel.read(presa_folder)
    asks = dict.fromkeys(["attn_implementation", "_attn_implementation_internal"], "nonesuch")
    saved.text["encoder"] |= asks
    saved.write(folder := tmp_path / "model")
    assert kgzl.load(folder).encoders[0].transformer.config._attn_implementation != "nonesuch"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda folder: (folder / "text.json").unlink(),
        edit_json("text.json", entities=[["one", "", []]]),
        edit_json("text.json", tokenizer="{}"),
        edit_json("text.json", encoder={"model_type": "nonesuch"}),
    ],
)
def test_a_spoilt_folder_is_named(presa_folder, tmp_path, spoil):
    spoil(shutil.copytree(presa_folder, tmp_path / "model"))
    with pytest.raises(ValueError, match="damaged"):
        kgzl.load(tmp_path / "model")


def test_sazrl_refuses_text(model):
    with pytest.raises(ValueError, match="train a presa model"):
        model.predict(head=NOVICE, relation="lives in")
    with pytest.raises(ValueError, match="train a presa model"):
        model.add_entities([NOVICE])


def test_predict_on_the_command_line(presa, presa_folder, tmp_path, capsys):
    predict = ["predict", str(presa_folder), "--top", "1", "--relation"]
    novice = ["--head", NAME, "--description", NOVICE.description, "--types", "person"]
    assert main([*predict, "Employer", *novice, "--json"]) == 0
    (row,) = presa.predict(head=NOVICE, relation="works for", top=1)
    names = {"head_name": NAME, "relation_name": "Employer", "tail_name": row.tail}
    printed = capsys.readouterr()
    assert json.loads(printed.out) == [row._asdict() | names]
    assert printed.err.startswith("'works for' was in training")

    (tmp_path / "new.tsv").write_text(f"id\tname\tdescription\nq1\t{NAME}\t{NOVICE.description}\n")
    assert (
        main([*predict, "lives in", "--head", "q1", "--entities", str(tmp_path / "new.tsv")]) == 0
    )
    assert capsys.readouterr().out.endswith(f"  {NAME} (q1)  lives in  Oakton\n")
    assert main([*predict, "lives in", "--head", NAME]) == 1
    assert main([*predict, "lives in", "--head", NAME, "--new"]) == 0


def test_evaluate_on_the_command_line(presa_folder, capsys):
    assert main(["evaluate", str(presa_folder), "sample", "--breakdown"]) == 0
    protocol, *rows = capsys.readouterr().out.splitlines()
    assert "head and tail queries among all entities" in protocol
    assert {"presa", "tail", "head", "n-1", "new", "seen"} <= {
        row.partition(" ")[0] for row in rows
    }
