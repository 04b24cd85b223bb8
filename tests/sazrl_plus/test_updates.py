"""Facts that are added and removed without training."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import kgzl
from kgzl.cli import main
from kgzl.storage import saved_model
from tests.conftest import TINY_PLUS
from tests.runs import content, metrics, train

NEW = [
    ("Zoë", "works for", "Ashford Bakery"),
    ("Zoë", "admires", "Ashford"),
    ("Zoë", "lives in", "Oakton"),
]


def scores(model, entities):
    return torch.cat([model.score_tails(entities[:30], r, entities) for r in ("lives in", "other")])


@pytest.fixture
def fresh(sample):
    return kgzl.pretrained(sample)


def test_an_update_gives_the_scores_of_a_fresh_model(fresh, sample):
    old = sample.train.to_labels()
    before = scores(fresh, sample.train.entities)
    assert fresh.add_facts([*NEW, *NEW, old[0]]) == 3
    assert fresh.remove_facts([*old[:40], ("nobody", "knows", "this")]) == 40
    assert fresh.graph.to_labels() == [*old[40:], *NEW]
    entities = fresh.graph.entities[::-1]
    assert torch.equal(scores(fresh, entities), scores(kgzl.pretrained(fresh.graph), entities))
    assert not torch.equal(scores(fresh, sample.train.entities), before)
    assert sample.train.to_labels() == old


def test_new_entities_and_relations_are_answered(fresh):
    fresh.add_facts(NEW[:2])
    (best,) = fresh.predict(head="Zoë", relation="lives in", top=1)
    assert best.tail == "Ashford"
    assert not fresh.predict(head="Oakton", relation="admires")[0].zero_shot


def test_removing_what_was_added_restores_the_scores(fresh, sample):
    before = scores(fresh, sample.train.entities)
    fresh.add_facts(NEW)
    fresh.remove_facts(NEW)
    torch.testing.assert_close(scores(fresh, sample.train.entities), before)
    assert fresh.predict(head="Oakton", relation="admires")[0].zero_shot


def test_nothing_to_change_changes_nothing(fresh):
    graph = fresh.graph
    assert fresh.add_facts([]) == fresh.remove_facts(NEW) == 0
    assert fresh.graph is graph


def test_queries_beside_updates_see_one_graph_or_the_other(fresh):
    def ask():
        answers = fresh.predict(
            tail="Ashford Bakery", relation="works for", known="flag", top=40, explain=False
        )
        return tuple((row.head, round(row.score, 3)) for row in answers)

    fresh.add_facts(NEW)
    with_facts = ask()
    fresh.remove_facts(NEW)
    without, is_done = ask(), threading.Event()

    def keep_asking():
        seen = set()
        while not is_done.is_set():
            seen.add(ask())
        return seen

    with ThreadPoolExecutor(2) as pool:
        askers = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for _ in range(30):
                fresh.add_facts(NEW)
                fresh.remove_facts(NEW)
        finally:
            is_done.set()
    assert with_facts != without
    assert set.union(*(asker.result() for asker in askers)) <= {with_facts, without}


def test_updates_at_once_lose_nothing(fresh, sample):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fresh.add_facts, ([(f"new {n}", "r", "Ashford")] for n in range(24))))
    assert len(fresh.graph) == len(sample.train) + 24


def test_other_models_refuse(model):
    with pytest.raises(ValueError, match="cannot change its facts; train a sazrl-plus model"):
        model.add_facts(NEW)


def test_the_command_replaces_the_model_and_keeps_the_rest(sample, tmp_path, capsys):
    folder, gone = tmp_path / "model", sample.train.to_labels()[0]
    train(sample, TINY_PLUS, folder)
    history = metrics(folder)
    (folder / "notes.txt").write_text("mine")
    for name, facts in (("add", NEW), ("remove", [gone])):
        rows = [("head", "relation", "tail"), *facts]
        (tmp_path / f"{name}.csv").write_text("\n".join(map(",".join, rows)), "utf-8")
    command = ["update", str(folder), "--add", str(tmp_path / "add.csv"), "--remove"]

    before = content(folder)
    assert main([*command, str(tmp_path / "missing.csv")]) == 1
    assert content(folder) == before
    assert main([*command, str(tmp_path / "remove.csv")]) == 0
    assert "Facts added: 3. Facts removed: 1." in capsys.readouterr().out
    assert kgzl.load(folder).graph.to_labels() == [*sample.train.to_labels()[1:], *NEW]
    assert content(folder).keys() == before.keys()
    assert metrics(folder) == history


def test_presa_takes_new_entities_from_the_command(presa, tmp_path):
    presa.save(folder := tmp_path / "model")
    (tmp_path / "entities.csv").write_text("id,name,description\nz,Zoe,a baker\n")
    assert main(["update", str(folder), "--entities", str(tmp_path / "entities.csv")]) == 0
    assert kgzl.load(folder).entity_name("z") == "Zoe"


def test_a_folder_that_is_replaced_while_it_is_read_is_read_again(fresh, tmp_path, monkeypatch):
    fresh.save(tmp_path)
    read_tensors = saved_model.read_tensors

    def read_and_then_update(path):
        monkeypatch.setattr(saved_model, "read_tensors", read_tensors)
        tensors = read_tensors(path)
        kgzl.update(tmp_path, add=NEW)
        return tensors

    monkeypatch.setattr(saved_model, "read_tensors", read_and_then_update)
    assert kgzl.load(tmp_path).graph.to_labels()[-3:] == NEW
