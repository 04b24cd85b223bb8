"""`complete`, `audit` and `rules`, against planted faults and brute force."""

import itertools
import json
from collections import defaultdict

import pytest

import kgzl
from kgzl.cli import main
from tests.sazrl_plus.towns import (
    MISSING,
    PLANTED,
    flawed_facts,
    model_of,
    same,
    triples,
    write_facts,
)


@pytest.fixture(scope="module")
def brute_force(shared_towns):
    """Every triple that the graph lacks, best first."""
    entities, facts = shared_towns.graph.entities, set(flawed_facts())
    every = itertools.product(entities, ["lives in", "knows", "based in"], entities)
    rows = shared_towns.check([fact for fact in every if fact not in facts], progress=False)
    return sorted(rows, key=lambda row: -row.confidence)


def test_complete_finds_the_facts_that_were_removed(towns):
    rows = towns.complete(12)
    assert set(MISSING) <= set(triples(rows))
    assert len(set(triples(rows)) - set(flawed_facts())) == 12
    assert not any(row.known for row in rows)
    assert [row.confidence for row in rows] == sorted((x.confidence for x in rows), reverse=True)


def test_complete_agrees_with_brute_force(towns, brute_force):
    relations = ["lives in", "knows", "based in"]
    best = towns.complete(3, relations)
    assert [row.confidence for row in best] == same(row.confidence for row in brute_force[:3])
    expected = {row[:3] for row in brute_force if row.confidence >= 0.3}
    assert len(expected) >= 3
    assert set(triples(towns.complete(None, relations, 0.3))) == expected
    # Entities that are alike tie up to rounding, so either may come first.
    two = towns.complete(2, relations, 0.3)
    assert [row.confidence for row in two] == same(row.confidence for row in best[:2])


def test_a_long_list_goes_beyond_the_first_answers_of_each_entity():
    """Half of a clique is missing, so each entity lacks more answers than are screened at first."""
    pairs = list(itertools.permutations(range(24), 2))
    facts = [(f"e{a}", "r", f"e{b}") for a, b in pairs if (a * a + 3 * b + a * b) % 7 < 4]
    model = model_of(facts)
    others = set(itertools.product(model.graph.entities, "r", model.graph.entities)) - set(facts)
    expected = model.confidence(sorted(others)).topk(150).values
    found = [row.confidence for row in model.complete(150)]
    assert len(found) == 150
    assert sum(found) >= 0.95 * expected.sum()


def test_audit_finds_the_planted_facts_and_offers_the_true_ones(towns):
    rows = towns.audit(3, ["lives in", "citizen of", "works for"])
    assert {row[:3]: (row.replaces, row.replacement) for row in rows} == {
        fact: ("tail", tail) for fact, tail in PLANTED.items()
    }
    for row in rows:
        without = towns.snapshot()
        without.remove_facts([row])
        expected = without.confidence([(*row[:2], row.replacement)]).item()
        assert row.replacement_confidence == pytest.approx(expected, abs=0.15)
        assert row.replacement_confidence > row.confidence


def test_audit_replaces_the_head_where_each_tail_has_one():
    facts = [(t, "employs", h) if r == "works for" else (h, r, t) for h, r, t in flawed_facts()]
    (row,) = model_of(facts).audit(1, "employs")
    assert row[:3] == ("firm/4", "employs", "person/9")
    assert (row.replaces, row.replacement) == ("head", "firm/9")


def test_audit_without_top_lists_every_fact_least_first(towns):
    rows = towns.audit(None)
    assert sorted(triples(rows)) == sorted(flawed_facts())
    assert [row.confidence for row in rows] == same(towns.confidence(flawed_facts()).sort().values)
    offered = {(*x[:2], x.replacement) for x in rows if x.replaces == "tail"}
    assert offered.isdisjoint(flawed_facts())


def test_a_fact_is_never_on_its_own_path(towns):
    facts = set(flawed_facts())
    for rows in (
        towns.check(flawed_facts()[::19], explain=True),
        towns.audit(8, explain=True),
        towns.complete(5, explain=True),
        towns.predict(head="person/1", relation="knows", known="flag", top=3, explain=True),
        towns.predict(tail="person/1", relation="knows", known="flag", top=3, explain=True),
        towns.predict(head="person/1", tail="town/1", known="flag", top=2, explain=True),
    ):
        assert any(explanation.paths for explanation in rows.explanations)
        for row, explanation in zip(rows, rows.explanations, strict=True):
            assert {x for path in explanation.paths for x in path.facts} <= facts - {row[:3]}


def joined_by(body, facts):
    """Returns the ends of the paths that follow the steps and meet no entity twice."""
    links = defaultdict(list)
    for head, relation, tail in facts:
        links[head, relation, False].append(tail)
        links[tail, relation, True].append(head)
    paths = [(start,) for start in {start for start, _, _ in links}]
    for step in body:
        paths = [(*path, x) for path in paths for x in links[path[-1], *step] if x not in path]
    return {(path[0], path[-1]) for path in paths}


@pytest.mark.parametrize("of_type", [None, "town"])
def test_rules_are_counted_as_brute_force_counts_them(towns, of_type):
    facts, rules = flawed_facts(), towns.rules(top=4, of_type=of_type)
    assert len(rules) >= 8
    for rule in rules:
        pairs = {x for x in joined_by(rule.body, facts) if (of_type or "") in " ".join(x)}
        support = len(pairs & {(h, t) for h, relation, t in facts if relation == rule.relation})
        assert (rule.pairs, rule.support, rule.exact) == (len(pairs), support, True), rule.rule
        assert rule.confidence == pytest.approx(support / len(pairs))


def test_a_hand_worked_rule_is_readable():
    facts = [(f"p{n}", "works for", f"f{n}") for n in range(4)]
    facts += [(f"t{n}", "hosts", f"f{n}") for n in range(4)]
    facts += [(f"p{n}", "lives in", f"t{n}") for n in range(3)]
    model = model_of(facts)
    (rule,) = model.rules("lives in", explain=True)
    assert rule.rule == "works for(X, A), hosts(Y, A) => lives in(X, Y)"
    assert (rule.support, rule.pairs, rule.confidence) == (3, 4, 0.75)
    example = "(p{0}, works for, f{0}) (t{0}, hosts, f{0}) => (p{0}, lives in, t{0})"
    assert rule.example in map(example.format, range(3))
    model.add_facts([("p3", "lives in", "t3", -1)])
    (rule,) = model.rules("lives in")
    assert (rule.support, rule.counter_examples, rule.confidence) == (3, 1, 3 / (4 + 2))


def test_relations_and_types_narrow_the_result(towns):
    for search in (towns.complete, towns.audit):
        assert {row.relation for row in search(5, "lives in")} == {"lives in"}
        rows = search(5, of_type="firm")
        assert len(rows) == 5
        assert all("firm/" in row.head + row.tail for row in rows)
    assert MISSING[4] in triples(towns.complete(2, of_type="firm"))
    assert triples(towns.check(MISSING, of_type="town")) == MISSING[:2]
    assert {rule.relation for rule in towns.rules(["in", "knows"])} == {"in", "knows"}


def test_an_empty_result_keeps_its_header(towns):
    for rows in (towns.complete(None, None, 1), towns.audit(relations=[]), towns.check([])):
        assert rows == json.loads(rows.to_json()) == []
        assert rows.to_csv().startswith('"head","relation","tail","confidence"')
    assert towns.confidence([]).shape == (0,)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("complete", {"top": 0}, "top must be at least 1, not 0"),
        ("complete", {"top": None}, "Without top, min_confidence must be at least 0.01"),
        ("complete", {"min_confidence": 80}, "from 0 to 1, not 80"),
        ("complete", {"min_confidence": float("nan")}, "from 0 to 1, not nan"),
        ("complete", {"relations": "livs in"}, "no fact of the relation 'livs in'.*'lives in'"),
        ("audit", {"top": -1}, "top must be at least 1"),
        ("audit", {"of_type": "planet"}, "planet"),
        ("rules", {"relation": "admires"}, "no fact of the relation 'admires'"),
        ("rules", {"top": None}, "give top a number"),
        ("predict", {"head": "person/1"}, "Give a relation, or else both a head and a tail"),
        ("predict", {"head": "a", "tail": "b", "examples": ["ab"]}, "every query must name it"),
    ],
)
def test_refusals_say_what_to_change(towns, method, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(towns, method)(**options)


@pytest.mark.parametrize("facts", [["arb"], ["ara"], ["ara", "brb"], ["arb", "brc", "crd", "ara"]])
def test_tiny_graphs_are_reviewed_and_may_be_emptied(facts):
    model, facts = model_of(facts), list(map(tuple, facts))
    missing, suspects = model.complete(explain=True), model.audit(explain=True)
    assert set(triples(missing)).isdisjoint(facts)
    assert sorted(triples(suspects)) == sorted(facts)
    assert all(0 <= row.confidence <= 1 for row in [*missing, *suspects])
    assert model.rules().notices == ["No rule was found."]
    model.remove_facts(facts)
    assert model.complete() == model.audit() == model.rules() == []
    assert model.confidence(facts).max() < 0.02


@pytest.mark.parametrize(
    ("command", "options", "said"),
    [
        ("complete", {"top": 3}, ["Searching 7 relations", "Found 3 missing facts"]),
        ("complete", {"min_confidence": 0.3, "of_type": "town"}, ["Searching", "Found"]),
        ("audit", {"top": 2, "relation": "in"}, ["Judging 6 facts", "the 2 least likely"]),
        ("rules", {"top": 2, "relation": "in"}, []),
    ],
)
def test_the_commands_give_what_the_methods_do(tmp_path, capsys, command, options, said):
    data = write_facts(tmp_path / "facts.tsv", flawed_facts())
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert main([command, data, *flags, "--explain", "--json"]) == 0
    printed = capsys.readouterr()
    options = {"top": None, **options, "explain": True, "progress": False}
    if "relation" in options and command == "audit":
        options["relations"] = options.pop("relation")
    expected = getattr(model_of(flawed_facts()), command)(**options)
    assert [x["confidence"] for x in json.loads(printed.out)] == same(
        x.confidence for x in expected
    )
    assert all(text in line for text, line in zip(said, printed.err.splitlines(), strict=True))
    assert expected
    assert capsys.readouterr().err == ""


def test_a_short_list_is_the_start_of_a_long_one():
    model = kgzl.pretrained("sample")
    long = [row.confidence for row in model.complete(1000)]
    assert [row.confidence for row in model.complete(10)] == same(long[:10])
