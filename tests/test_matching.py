"""Labels as users type them, and examples that belong to another relation."""

import pytest
import torch

import kgzl
from kgzl.cli import main
from kgzl.prediction.spelling import loose_key
from tests.conftest import TINY


@pytest.fixture(params=["model", "plus", "presa"])
def any_model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def twins():
    facts = [("US", "part of", "Earth"), ("us", "part_of", "Earth"), ("Earth", "near", "Mars")]
    return kgzl.train(facts, TINY, progress=False)


@pytest.mark.parametrize("typed", ["Lives in", "lives_in", "LIVES-IN", "livesIn", "lives.in"])
def test_case_and_separators_change_no_answer(any_model, typed):
    expected = any_model.predict(tail="Ashford", relation="lives in")
    answers = any_model.predict(tail="ASHFORD", relation=typed)
    assert answers == expected
    assert answers.notices == [
        f"The relation {typed!r} was taken to be 'lives in'.",
        "The entity 'ASHFORD' was taken to be 'Ashford'.",
        *expected.notices,
    ]


def test_scores_match_labels_too_and_warn(any_model):
    expected = any_model.score_heads(["Ashford"], "lives in", ["Oakton", "Elmford"])
    with pytest.warns(kgzl.DoubtfulQuery, match="was taken to be") as caught:
        scores = any_model.score_heads(["ashford"], "Lives_In", ["oak ton", "Elmford"])
    assert torch.equal(scores, expected)
    assert [warning.filename for warning in caught] == [__file__] * 3


def test_queries_examples_candidates_and_types_are_matched(plus):
    expected = plus.predict(
        head="Ashford", relation="lives in", examples=[("Oakton", "Elmford")], candidates=["Oakton"]
    )
    queries = [("ashford", "Lives in", None), ("Ashford", "lives_in", None)]
    answers = plus.predict_many(queries, examples=[("OAKTON", "elmford")], candidates=["oakton"])
    assert answers == expected * 2
    people = [plus.predict(head="Ashford", relation="x", of_type=t) for t in ("person", "Per-son")]
    assert people[0] == people[1]


@pytest.mark.filterwarnings("error")
def test_an_exact_match_wins(twins):
    for head, relation in (("US", "part of"), ("us", "part_of")):
        answers = twins.predict(head=head, relation=relation, known="flag")
        assert [row[:3] for row in answers if row.known] == [(head, relation, "Earth")]
        assert len(answers.notices) == 1


def test_a_label_that_matches_several_is_refused(twins):
    with pytest.raises(ValueError, match="'Us' could be 'US' or 'us'"):
        twins.predict(head="Us", relation="near")
    with pytest.raises(ValueError, match="'Part Of' could be 'part of' or 'part_of'"):
        twins.score_tails(["US"], "Part Of", ["Earth"])
    with pytest.warns(kgzl.DoubtfulQuery, match="Query 1: The entity 'Us' could be"):
        answers = twins.predict_many([("Us", "near", None), ("earth", "near", None)], top=1)
    assert (answers.unanswered, answers[0].head) == ([0], "Earth")


@pytest.mark.parametrize(
    "labels", [("-5", "5"), ("1.5", "15"), ("1-23", "12-3"), ("A-", "A"), ("C++", "C")]
)
def test_marks_that_carry_meaning_are_no_separators(labels):
    assert loose_key(labels[0]) != loose_key(labels[1])


@pytest.mark.parametrize("named", ["works for", "Works_For"])
def test_examples_of_another_relation_are_refused(plus, named, tmp_path, capsys):
    (path := tmp_path / "examples.csv").write_text(f"Ashford,{named},Oakton\n")
    plus.save(folder := tmp_path / "model")
    ask = ["predict", str(folder), "--head", "Elmford", "--examples", str(path), "--relation"]
    for relation in ("lives in", "twinned with"):
        assert main([*ask, relation]) == 1
        assert "examples are of the relation 'works for'" in capsys.readouterr().err
    assert main([*ask, "works for"]) == 0


def test_examples_may_have_their_own_word_for_a_new_relation(plus):
    ask = {"head": "Elmford", "relation": "twinned with"}
    as_triples = plus.predict(**ask, examples=[("Ashford", "twin of", "Oakton")])
    assert as_triples == plus.predict(**ask, examples=[("Ashford", "Oakton")])
