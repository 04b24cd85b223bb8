"""Rows that a user marks true or false go back into the model."""

import shutil

import numpy as np
import pandas as pd
import pytest

import kgzl
from kgzl.cli import main
from tests.sazrl_plus.towns import (
    MISSING,
    PLANTED,
    flawed_facts,
    town_facts,
    triples,
    write_facts,
)

FALSE, SIMILAR = MISSING[:2]  # the same rules lead to both


def label_file(path, labels):
    """Adds a column as a user would, with a tool that knows nothing of kgzl."""
    if path.suffix == ".parquet":
        pd.read_parquet(path).assign(label=labels).to_parquet(path)
    elif path.suffix == ".jsonl":
        frame = pd.read_json(path, lines=True).assign(label=labels)
        frame.to_json(path, orient="records", lines=True)
    else:
        separator = "," if path.suffix == ".csv" else "\t"
        frame = pd.read_csv(path, sep=separator).assign(label=labels)
        frame.to_csv(path, sep=separator, index=False)


def assert_learnt(model, rows, labels):
    true, false = ({x[:3] for x, y in zip(rows, labels, strict=True) if y == z} for z in (1, 0))
    assert set(model.graph.to_labels()) == set(flawed_facts()) | true
    assert set(model.counter_examples.to_labels()) == false


@pytest.mark.parametrize("labels", [[True, False, True, False], [None, False, True, None]])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl"])
def test_a_labelled_file_from_complete_goes_back_in(
    towns, towns_folder, tmp_path, capsys, suffix, labels
):
    path, rows = tmp_path / f"missing.{suffix}", towns.complete(4, "lives in")
    options = ["--relation", "lives in", "--top", "4", "--explain", "--out", str(path)]
    assert main(["complete", towns_folder, *options]) == 0
    label_file(path, labels)

    queries = [(row.head, "lives in", None) for row in rows]
    answers = towns.predict_many(queries, examples=path, known="flag", top=100)
    known = {row[:3]: row.known for row in answers}
    assert [known.get(row[:3]) for row in rows] == [
        {True: True, None: False, False: None}[label] for label in labels
    ]

    assert main(["update", towns_folder, "--add", str(path)]) == 0
    true, false = labels.count(True), labels.count(False)
    counts = f"added: {true}. Facts removed: 0. Counter-examples now kept: {false}."
    assert counts in capsys.readouterr().out
    assert_learnt(kgzl.load(towns_folder), rows, labels)


@pytest.mark.parametrize(
    "column",
    [
        [True, False, np.nan],
        [1, 0, np.nan],
        pd.array([True, False, None], "boolean"),
        ["Y", "n", ""],
    ],
)
def test_a_partly_labelled_frame_goes_back_in(towns, column):
    rows = towns.complete(3)
    assert towns.add_facts(pd.DataFrame(rows.records()).assign(label=column)) == 1
    assert_learnt(towns, rows, [True, False, None])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([None, None], "holds no labelled"),
        (["yes", "unsure"], "'unsure' is neither true nor false"),
    ],
)
def test_labels_that_say_nothing_are_refused(towns, labels, message):
    frame = pd.DataFrame(towns.complete(2, "lives in")).assign(label=labels)
    with pytest.raises(ValueError, match=message):
        towns.add_facts(frame)
    with pytest.raises(ValueError, match=message):
        towns.predict(head="person/0", relation="lives in", examples=frame)


def test_a_labelled_audit_takes_its_false_facts_out(towns, towns_folder, tmp_path):
    rows = towns.audit(3, ["lives in", "citizen of", "works for"])
    rows.save(path := tmp_path / "suspects.csv")
    label_file(path, ["false", "true", None])
    assert kgzl.update(towns_folder, add=path) == (0, 1)
    model = kgzl.load(towns_folder)
    assert set(flawed_facts()) - set(model.graph.to_labels()) == {rows[0][:3]}
    assert rows[0][:3] not in triples(model.complete(200))


def test_a_false_pair_is_never_offered(towns, towns_folder, tmp_path):
    wrong, better = next(iter(PLANTED.items()))
    false = [FALSE, (*wrong[:2], better)]
    only_false = write_facts(tmp_path / "false.tsv", [(*fact, -1) for fact in false])
    assert towns.add_facts(only_false) == 0
    assert kgzl.update(towns_folder, add=only_false) == (0, 0)
    head, relation, tail = FALSE
    for model in (towns, kgzl.load(towns_folder)):
        for rows in (
            model.predict(head=head, relation=relation),
            model.predict(head=head, relation=relation, top=100, known="flag"),
            model.predict(head=head, relation=relation, candidates=[tail, "town/1"]),
            model.predict(tail=tail, relation=relation),
            model.predict(head=head, tail=tail, known="flag"),
            model.complete(300, relation),
        ):
            assert rows
            assert FALSE not in triples(rows)
        assert {x[:3]: x.replacement for x in model.audit(None, relation)}[wrong] != better
        assert model.confidence(false).tolist() == [0, 0]
        assert model.check(false, explain=True)[0].confidence == 0


def test_other_answers_of_the_same_rules_lose_score_and_confidence(towns):
    def ask(model, fact, **options):
        options |= {"head": fact[0], "relation": fact[1], "candidates": [fact[2]]}
        (row,) = model.predict(**options)
        return row.score, row.confidence

    before, unrelated = ask(towns, SIMILAR), ask(towns, MISSING[3])
    for_one_call = ask(towns, SIMILAR, examples=[(*FALSE, -1)])
    assert ask(towns, SIMILAR) == before
    towns.add_facts([(*FALSE, -1)])
    assert ask(towns, SIMILAR) == for_one_call
    assert all(after < earlier for after, earlier in zip(for_one_call, before, strict=True))
    assert ask(towns, MISSING[3]) == unrelated
    assert towns.remove_facts([FALSE]) == 0
    assert ask(towns, SIMILAR) == before


def test_a_later_true_row_overrules_a_false_one(towns):
    towns.add_facts([(*FALSE, -1)])
    query = {"head": FALSE[0], "relation": FALSE[1], "known": "flag", "top": 1}
    (shown,) = towns.predict(**query, examples=[FALSE])
    assert (shown[:3], shown.known) == (FALSE, True)
    assert shown.confidence > 0.1
    assert triples(towns.predict(**query)) != [FALSE]
    assert towns.add_facts([FALSE]) == 1
    assert triples(towns.predict(**query)) == [FALSE]
    assert not len(towns.counter_examples)


def test_a_false_row_waits_for_an_entity_that_comes_later(towns):
    false = "newcomer", "lives in", "town/0"
    towns.add_facts([(*false, -1)])
    assert towns.graph.entity_ids.keys().isdisjoint(["newcomer"])
    assert FALSE in triples(towns.complete(3, "lives in"))
    towns.add_facts([("newcomer", "works for", "firm/0")])
    assert false not in triples(towns.predict(head="newcomer", relation="lives in"))


def test_rows_that_contradict_each_other_change_nothing(towns):
    rows, graph = [(*SIMILAR, 1), (*FALSE, 1), (*FALSE, -1)], towns.graph
    with pytest.raises(ValueError, match="marked both true and false"):
        towns.add_facts(rows)
    with pytest.raises(ValueError, match="marked both true and false"):
        towns.predict(head="person/0", relation="lives in", examples=rows)
    assert towns.graph is graph


def test_false_rows_cannot_be_removed(towns_folder, tmp_path, capsys):
    rows = write_facts(tmp_path / "rows.tsv", [(*flawed_facts()[0], 1), (*flawed_facts()[1], -1)])
    assert main(["update", towns_folder, "--remove", rows]) == 1
    assert "Add them instead" in capsys.readouterr().err
    assert len(kgzl.load(towns_folder).graph) == len(flawed_facts())


def test_a_model_with_counter_examples_is_evaluated(tmp_path):
    true = [fact for fact in town_facts() if fact[1] == "lives in"][:8]
    false = [(head, relation, "land/0") for head, relation, _ in true]
    labelled = [(*fact, 1) for fact in true] + [(*fact, -1) for fact in false]
    write_facts(tmp_path / "train.tsv", [fact for fact in town_facts() if fact not in true])
    shutil.copy(write_facts(tmp_path / "valid.tsv", labelled), tmp_path / "test.tsv")
    model = kgzl.pretrained(tmp_path)
    model.add_facts(labelled[8:])
    result = kgzl.classify(model, tmp_path)
    assert (result.accuracy, result.auc) == (1, 1)
    before = kgzl.evaluate(model, tmp_path).mrr
    model.add_facts([(*true[0], -1)])
    assert 0 < kgzl.evaluate(model, tmp_path).mrr < before
