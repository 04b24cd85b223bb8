"""A triple has one confidence, however it is asked for."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch

import kgzl
from kgzl.cli import main
from kgzl.data import Dataset
from tests.sazrl_plus.towns import (
    MISSING,
    PEOPLE,
    PLANTED,
    TOWNS,
    flawed_facts,
    model_of,
    same,
    town_facts,
    triples,
    write_facts,
)

FACT = "person/1", "lives in", "town/1"


@pytest.mark.parametrize("fact", [MISSING[0], FACT, *PLANTED, ("town/0", "in", "land/0")])
def test_every_way_of_asking_gives_the_same_confidence(towns, fact):
    head, relation, tail = fact
    options = {"top": 100, "known": "flag"}
    results = [
        towns.predict(head=head, relation=relation, **options),
        towns.predict(tail=tail, relation=relation, **options),
        towns.predict(head=head, relation=relation, candidates=[tail], known="flag"),
        towns.predict(head=head, tail=tail, **options),
        towns.predict(head=head, relation="?", tail=tail, **options),
        towns.predict_many([(head, "?", tail), ("person/20", relation, None)], **options),
        towns.check([*MISSING, fact, *PLANTED]),
        towns.complete(20) if fact in MISSING else towns.audit(None, relation),
    ]
    found = [{row[:3]: row for row in rows}[fact].confidence for rows in results]
    assert found == same([towns.confidence([fact])] * len(results))


def test_a_confidence_does_not_depend_on_the_rest_of_the_call(towns, monkeypatch):
    facts = [*flawed_facts()[::23], *MISSING, FACT, FACT, ("person/0", "new", "town/0")]
    together = towns.confidence(facts)
    assert (together.shape, together.dtype) == ((len(facts),), torch.float32)
    assert together.tolist() == same(towns.confidence([fact]) for fact in facts)
    monkeypatch.setattr("kgzl.sazrl_plus.confidence.judge.PAIRS_AT_ONCE", 2)
    monkeypatch.setattr("kgzl.sazrl_plus.confidence.judge.STATES_AT_ONCE", 3)
    assert together.tolist() == same(towns.confidence(facts[::-1]).flip(0))


def test_answers_keep_their_confidences_through_a_pickle_and_an_update(towns):
    sent, kept = (towns.predict(head="person/0", relation="lives in", top=3) for _ in range(2))
    before = towns.confidence(kept)
    pickled = pickle.dumps(sent)
    assert b"SazrlPlus" not in pickled
    towns.add_facts([("person/0", "lives in", "town/3")])
    assert towns.confidence(kept).tolist() != same(before)
    for answers in (pickle.loads(pickled), kept):
        assert [row.confidence for row in answers] == same(before)


@pytest.mark.parametrize("relation", ["based in", "lives in", "knows", "plays"])
def test_a_known_fact_is_judged_as_if_it_had_been_removed(towns, relation):
    """The index's statistics keep the fact, and so does the profile of a large relation."""
    for fact in [x for x in flawed_facts() if x[1] == relation][-6:]:
        without = towns.snapshot()
        without.remove_facts([fact])
        (known,), (removed,) = towns.check([fact]), without.check([fact])
        assert (known.known, removed.known) == (True, False)
        assert known.confidence == pytest.approx(removed.confidence, abs=0.05)


def test_an_entity_that_has_its_one_answer_gets_no_second(towns):
    assert towns.confidence(MISSING[:1]) > 0.5
    others = towns.predict(head="person/1", relation="lives in")
    assert max(row.confidence for row in others) < 0.1


def test_strong_rules_do_not_make_a_second_answer_likely(towns):
    """Every rule speaks for these, but each head has an answer and no entity has two."""
    seconds = [(head, relation, tail) for (head, relation, _), tail in PLANTED.items()]
    assert towns.confidence(seconds).max() < 0.5


@pytest.mark.filterwarnings("ignore::kgzl.DoubtfulQuery")
def test_a_relation_of_which_nothing_is_known_gets_low_confidences(towns):
    queries = [(head, "admires", None) for head in ("person/1", "firm/1", "land/0")]
    assert max(row.confidence for row in towns.predict_many(queries)) < 0.2


def test_examples_raise_the_confidences_of_a_new_relation(towns):
    examples = [(f"person/{n}", f"town/{n % TOWNS}") for n in range(20, PEOPLE)]
    (best,) = towns.predict(head="person/1", relation="works in", examples=examples, top=1)
    assert best.tail == "town/1"
    assert best.confidence > 5 * towns.confidence([best])


def test_relations_are_ranked_between_two_entities(towns):
    rows = towns.predict(head="person/0", tail="town/0", top=3, explain=True)
    assert rows[0][:3] == MISSING[0]
    assert [(row.rank, row.predicted) for row in rows] == [(n, "relation") for n in (1, 2, 3)]
    assert rows.explanations[0].paths
    every = towns.confidence([("person/0", x, "town/0") for x in towns.graph.relations])
    assert [row.confidence for row in rows] == same(every.topk(3).values)

    hidden = towns.predict(head=FACT[0], tail=FACT[2])
    assert FACT not in triples(hidden)
    assert hidden.notices == [f"The graph has {FACT} already."]
    (flagged,) = towns.predict(head=FACT[0], tail=FACT[2], known="flag", top=1)
    assert (flagged[:3], flagged.known) == (FACT, True)


@pytest.mark.parametrize("relation", [[], ["--relation", "?"]])
def test_the_command_ranks_relations(towns_folder, capsys, relation):
    assert main(["predict", towns_folder, "--head", "person/0", "--tail", "town/0", *relation]) == 0
    titles, best, *_ = capsys.readouterr().out.splitlines()
    assert "confidence" in titles
    assert "lives in" in best


@pytest.mark.parametrize("container", [list, tuple, iter, pd.DataFrame])
def test_rows_go_back_in_as_they_came_out(towns, container):
    rows = towns.complete(3)
    assert towns.confidence(container(rows)).tolist() == same(row.confidence for row in rows)
    assert towns.add_facts(container(rows)) == 3


def test_rows_serve_as_examples(towns):
    rows = towns.complete(2, "lives in")
    answers = towns.predict(head=rows[0].head, relation="lives in", examples=rows, known="flag")
    assert (answers[0][:3], answers[0].known) == (rows[0][:3], True)


def test_every_row_is_checked_whatever_its_label(towns):
    rows = towns.complete(4)
    frame = pd.DataFrame(rows).assign(label=["true", None, "unsure", "false"])
    assert triples(towns.check(frame)) == triples(rows)


def test_an_unknown_entity_stops_only_its_own_check(towns, towns_folder, tmp_path, capsys):
    facts = [FACT, ("persn/1", "knows", "person/2"), MISSING[0]]
    rows = towns.check(facts)
    assert (triples(rows), rows.unanswered) == (facts[::2], [1])
    assert rows.notices[0].startswith("Triple 2: The model has no entity 'persn/1'")
    with pytest.raises(ValueError, match="no entity 'persn/1'"):
        towns.confidence(facts)
    assert main(["check", towns_folder, write_facts(tmp_path / "facts.tsv", facts)]) == 1
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == 3
    assert "1 of the triples could not be checked" in printed.err


@pytest.mark.parametrize(
    "ask",
    [
        lambda model: model.confidence([("a", "r", "b")]),
        lambda model: model.check([("a", "r", "b")]),
        lambda model: model.complete(),
        lambda model: model.audit(),
        lambda model: model.rules(),
        lambda model: model.predict(head=model.graph.entities[0], tail=model.graph.entities[1]),
    ],
)
@pytest.mark.parametrize("fixture", ["model", "presa"])
def test_other_models_refuse_to_give_confidences(request, fixture, ask):
    with pytest.raises(ValueError, match="cannot give confidences; train a sazrl-plus model"):
        ask(request.getfixturevalue(fixture))


@pytest.mark.parametrize("fixture", ["model", "presa"])
def test_other_models_keep_their_output(request, fixture):
    model = request.getfixturevalue(fixture)
    head, relation, _ = model.graph.to_labels()[0]
    answers = model.predict(head=head, relation=relation)
    assert answers[0].confidence is None
    assert "confidence" not in answers.to_table() + answers.to_csv() + answers.to_json()


def labelled_rows(count):
    """Returns true and false rows, of which only the true ones follow the graph's rules."""
    facts = town_facts()
    true = [facts[n] for n in np.random.default_rng(0).permutation(len(facts))[:count]]
    tails = {relation: sorted({t for _, r, t in facts if r == relation}) for _, relation, _ in true}
    false = [next((h, r, t) for t in tails[r] if (h, r, t) not in facts) for h, r, _ in true]
    return true, list(dict.fromkeys(false))


def labelled_folder(folder, split, count):
    true, false = labelled_rows(count)
    rows = {"train": [(*fact, 1) for fact in town_facts() if fact not in true], "valid": []}
    rows[split] += [(*fact, 1) for fact in true] + [(*fact, -1) for fact in false]
    for name in ("train", split):
        write_facts(folder / f"{name}.tsv", rows[name])
    return true, false


@pytest.mark.parametrize("split", ["valid", "train"])
def test_confidences_are_fitted_to_labelled_rows_and_saved(tmp_path, capsys, split):
    true, false = labelled_folder(tmp_path, split, 70)
    model, rows = kgzl.pretrained(tmp_path), true + false
    count = len(false) + len(true if split == "valid" else model.graph)
    notice = f"fitted to {count} rows labelled true and false in the {split} split"
    if split == "train":
        assert sorted(model.counter_examples.to_labels()) == sorted(false)
        assert not model.confidence(false).any()
    else:
        # A logistic regression with an intercept gets the mean right.
        fitted = model.confidence(rows)
        assert fitted.mean() == pytest.approx(len(true) / len(rows), abs=0.01)
        plain = kgzl.pretrained(Dataset("plain", {"train": model.graph})).confidence(rows)
        truths = (torch.arange(len(rows)) < len(true)).float()
        assert (fitted - truths).square().mean() < (plain - truths).square().mean()

    model.save(tmp_path / "model")
    kgzl.update(tmp_path / "model", add=[("person/0", "plays", "chess")])
    model.add_facts([("person/0", "plays", "chess")])
    loaded = kgzl.load(tmp_path / "model")
    assert loaded.confidence(rows).tolist() == same(model.confidence(rows))
    assert any(notice in x for x in loaded.predict(head="person/1", relation="knows").notices)
    assert main(["complete", str(tmp_path / "model"), "--top", "1"]) == 0
    assert capsys.readouterr().err.count(notice) == 1


def test_training_says_that_it_fitted_labelled_rows(tmp_path, capsys):
    labelled_folder(tmp_path, "valid", 70)
    model = kgzl.train(tmp_path, epochs=1, episodes_per_epoch=8)
    assert model.confidence_notices[0] in capsys.readouterr().err


def test_too_few_labelled_rows_change_nothing(tmp_path):
    true, _ = labelled_folder(tmp_path, "valid", 20)
    model = kgzl.pretrained(tmp_path)
    assert model.check(true).notices == []
    assert model.confidence(true).tolist() == same(
        model_of(model.graph.to_labels()).confidence(true)
    )
