import json

import pytest
import torch

from kgzl.cli import main
from kgzl.evaluation import Evaluator, LinkBaseline
from tests.sazrl_plus.families import families

GRAPH, NEW = families()


def share_right(model, relation, shown, missing="tail"):
    examples, asked = NEW[relation][:shown], NEW[relation][20:]
    queries = [(h, "x", None) if missing == "tail" else (None, "x", t) for h, t in asked]
    answers = model.predict_many(queries, top=1, examples=examples)
    return sum(row[:3:2] in asked for row in answers) / len(asked)


@pytest.mark.parametrize("missing", ["head", "tail"])
@pytest.mark.parametrize("relation", NEW)
def test_examples_tell_one_model_which_relation_is_meant(family_model, relation, missing):
    assert share_right(family_model, relation, 8, missing) >= 0.9


def test_more_examples_help(family_model):
    none, one, many = (sum(share_right(family_model, r, k) for r in NEW) for k in (0, 1, 8))
    assert none < one <= many


def test_their_order_and_repeats_do_not_matter(family_model):
    pairs, ask = NEW["child"][:19], (["mum 30"], "child", GRAPH.entities)
    scores = family_model.score_tails(*ask, pairs)
    assert torch.equal(family_model.score_tails(*ask, [*pairs[::-1], pairs[3]]), scores)


def test_a_seen_relation_is_answered_as_a_new_one_with_all_its_facts_as_examples(family_model):
    facts = [fact[::2] for fact in GRAPH.to_labels() if fact[1] == "knows"]
    ask = ["pal 3"], "knows", GRAPH.entities
    assert torch.equal(family_model.score_tails(*ask, facts[:5]), family_model.score_tails(*ask))
    more = family_model.score_tails(*ask, [("pal 3", "kid 9")])
    assert not torch.equal(more, family_model.score_tails(*ask))


def test_examples_count_as_known_facts(family_model):
    query = {"head": "kid 0", "relation": "grandparent", "examples": NEW["grandparent"][:5]}
    flagged = family_model.predict(**query, known="flag")
    assert [row.tail for row in flagged if row.known] == ["gran 0"]
    assert flagged.notices == ["'grandparent' was not in training; its answers follow 5 examples."]
    assert "gran 0" not in [row.tail for row in family_model.predict(**query)]


def test_bad_examples_are_named(family_model):
    with pytest.raises(ValueError, match="no entity 'kidd 1'"):
        family_model.predict(head="kid 0", relation="x", examples=[("kidd 1", "gran 1")])
    with pytest.raises(ValueError, match="of one relation, but the queries ask 'x' and 'y'"):
        family_model.predict_many([("kid 0", r, None) for r in "xy"], examples=NEW["child"])


def test_command_line(family_model, tmp_path, capsys):
    family_model.save(tmp_path / "model")
    rows = "".join(f"{head},{tail}\n" for head, tail in NEW["works in"][:6])
    (tmp_path / "pairs.csv").write_text(f"head,tail\n{rows}")
    query = [
        "--head",
        "mum 40",
        "--relation",
        "works in",
        "--examples",
        str(tmp_path / "pairs.csv"),
    ]
    assert main(["predict", str(tmp_path / "model"), *query, "--json", "--explain"]) == 0
    best = json.loads(capsys.readouterr().out)[0]
    assert best["tail"] == "town 40"
    path = [["mum 40", "works for", "firm 40"], ["firm 40", "based in", "town 40"]]
    assert best["paths"][0]["facts"] == path


def test_evaluation_shows_its_examples_and_never_asks_them(sample):
    graph, shown, asked = sample.train, {}, {}

    class Spy(LinkBaseline):
        def with_examples(self, relation, pairs):
            shown[relation] = {tuple(graph.entities[e] for e in pair) for pair in pairs.tolist()}
            return self

    evaluate = Evaluator(graph, sample, examples=4, seed=1)
    result = evaluate(Spy(graph))
    for task in evaluate._tasks:
        asked[task.relation] = {tuple(graph.entities[e] for e in q) for q in task.queries.tolist()}
    for relation in sample.split("test").relations:
        facts = {fact[::2] for fact in sample.split("test").to_labels() if fact[1] == relation}
        assert len(shown[relation]) == 4
        assert asked[relation] == facts - shown[relation]
    assert "4 of each relation's triples shown as examples" in str(result.protocol)
    with pytest.raises(ValueError, match="more triples than its 9999 examples"):
        Evaluator(graph, sample, examples=9999)
