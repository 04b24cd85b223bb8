import csv
import io

import pytest

import kgzl
from tests.sazrl_plus.families import families

GRAPH, NEW = families()


@pytest.mark.parametrize("shown", [0, 6])
@pytest.mark.parametrize("relation", NEW)
@pytest.mark.parametrize("end", ["head", "tail"])
def test_removing_the_cited_path_lowers_the_score(family_model, end, relation, shown):
    examples, anchor = NEW[relation][:shown], NEW[relation][33][end == "tail"]
    query = {end: anchor, "relation": relation, "examples": examples}
    answers = family_model.predict(**query, top=3, explain=True)
    assert answers.explanations[0].paths
    for row, explanation in zip(answers, answers.explanations, strict=True):
        for path in explanation.paths[:1]:
            if all(fact[1] != relation for fact in path.facts):
                answer = [getattr(row, row.predicted)]
                without = family_model.snapshot()
                assert without.remove_facts(path.facts) == len(path.facts)
                after = without.predict(**query, candidates=answer)
                assert after[0].score < row.score


def test_a_path_leads_from_the_anchor_to_its_answer(plus):
    answers = plus.predict(head="Ashford", relation="new", top=40, explain=True)
    facts = set(plus.graph.to_labels())
    assert sum(len(own.paths) for own in answers.explanations) > 40
    for row, explanation in zip(answers, answers.explanations, strict=True):
        gains = [path.gain for path in explanation.paths]
        assert gains == sorted(gains, reverse=True)
        cited = [fact for path in explanation.paths for fact in path.facts]
        assert len(cited) == len(set(cited))
        for path in explanation.paths:
            here = row.head
            for head, _, tail in path.facts:
                here = {head: tail, tail: head}[here]
            assert here == row.tail
            assert facts.issuperset(path.facts)


def test_examples_name_the_relation_that_they_resemble(family_model):
    query = {"head": "mum 40", "relation": "child", "examples": NEW["child"][:5], "explain": True}
    answers = family_model.predict(**query, top=2)
    assert answers.explanations[0].resembles[0][:2] == ("parent", True)
    assert "Most like: parent, reversed" in answers.to_table()
    best = next(csv.DictReader(io.StringIO(answers.to_csv())))
    assert "from (kid 40, parent, mum 40)" in best["paths"]


def test_an_answer_out_of_reach_has_no_path():
    graph = kgzl.KnowledgeGraph.from_labels(["arb", "crd"])
    with pytest.warns(kgzl.DoubtfulQuery):
        answers = kgzl.pretrained(graph).predict(
            head="a", relation="new", candidates=["d"], explain=True
        )
    assert answers.explanations[0].paths == ()
    assert "no path" in answers.to_table()


def test_other_models_refuse(model):
    with pytest.raises(ValueError, match="cannot explain its answers; train a sazrl-plus model"):
        model.predict(head="Ashford", relation="new", explain=True)
