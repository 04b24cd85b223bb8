"""The native features against their plain definitions."""

import functools

import numpy as np
import pytest

from kgzl.ops.graph_index import NONE, GraphIndex
from kgzl.sazrl_plus import features
from tests.sazrl_plus.reference import Reference

ENTITIES, RELATIONS, SLOTS, CUTOFF = 14, 3, (16, 8), 1e-7
TABLES = {name: getattr(features, name) for name in ("RELATION", "ANCHOR", "CANDIDATE", "RULE")}


def small_graph(seed):
    """Few enough facts that nothing is sampled, with pairs that share relations, and a loop."""
    random = np.random.default_rng(seed)
    facts = random.integers([ENTITIES, RELATIONS, ENTITIES], size=(19, 3)).tolist()
    facts += [[t, (r + n) % RELATIONS, h] for n, (h, r, t) in enumerate(facts[:4])]
    facts += [[0, 0, 1], [0, 0, 2], [1, 1, 3], [2, 1, 3], [4, 1, 3], [0, 2, 1], [5, 0, 5]]
    return np.unique(facts, axis=0)


def rows(table, described):
    assert all(found.keys() <= table.keys() for found in described)
    return np.array([[found.get(name, 0) for name in table] for found in described], float)


def in_order(array):
    return array[np.lexsort(array.round(3).T)]


@functools.cache
def compare(seed, asked):
    """By table, the native rows and the reference's, for every anchor."""
    facts = small_graph(seed)
    plain = Reference(facts.tolist(), asked)
    profile = GraphIndex(facts, ENTITIES, RELATIONS).profile(asked, 1000)
    found = {name: ([], []) for name in TABLES}

    def add(table, native, expected):
        for side, values in zip(found[table], (native, expected), strict=True):
            side.extend(values)

    add("RELATION", [profile.features], rows(features.RELATION, [plain.relation_features()]))
    for anchor in sorted(plain.entities):
        evidence, _ = profile.gather(np.array([anchor]), SLOTS, CUTOFF)
        fired, slots = plain.fired_rules(anchor), np.flatnonzero(evidence.shortlist[0] != NONE)
        entities = evidence.shortlist[0, slots].tolist()
        assert sorted(entities) == sorted(plain.entities)
        assert {*evidence.shortlist[0, SLOTS[0] :]} - {NONE} == plain.targets(anchor, asked)
        add(
            "ANCHOR", evidence.anchor, rows(features.ANCHOR, [plain.anchor_features(anchor, fired)])
        )
        described = [plain.candidate_features(anchor, entity, fired) for entity in entities]
        add("CANDIDATE", evidence.candidates[0, slots], rows(features.CANDIDATE, described))

        # Each rule's row goes on with its hits, and the rules may come in any order.
        hits = np.zeros((len(fired), 2, len(entities)))
        for row, (rule, ends, _) in zip(hits, fired, strict=True):
            row.T[:] = [ends.get(entity, (0, 0)) for entity in entities]
            row[0] /= 1 if "constant_cases" in rule else rule["mass"]
        native = evidence.rules[0], evidence.hits[0][..., slots] ** 2
        expected = rows(features.RULE, [rule for rule, _, _ in fired]), hits
        for side, (described, hit) in zip(found["RULE"], (native, expected), strict=True):
            if fired:
                table = np.hstack([described, hit.reshape(len(hit), -1)])[: len(fired)]
                side.extend(np.pad(in_order(table), [(0, 0), (0, 2 * (ENTITIES - len(entities)))]))
    return {name: tuple(map(np.array, sides)) for name, sides in found.items()}


CASES = [(0, 0), (0, 1), (1, 2), (2, 5), (0, 6), (1, 7)]  # the last two ask a new relation


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(("seed", "asked"), CASES)
def test_features_are_as_defined(seed, asked, table):
    native, expected = compare(seed, asked)[table]
    names = [*TABLES[table], *["hits"] * native.shape[1]]
    for name, found, wanted in zip(names, native.T, expected.T, strict=False):
        np.testing.assert_allclose(found, wanted, atol=1e-5, rtol=1e-4, err_msg=name)


@pytest.mark.parametrize("table", TABLES)
def test_the_cases_give_every_feature_several_values(table):
    values = np.concatenate([compare(*case)[table][1] for case in CASES])
    assert [name for name, x in zip(TABLES[table], values.T, strict=False) if not np.ptp(x)] == []


def test_a_hand_worked_rule():
    # Both facts of relation 2 are joined by 0 and then 1. From entity 0 that also leads to 6.
    facts = np.array([[0, 0, 1], [1, 1, 2], [1, 1, 6], [3, 0, 4], [4, 1, 5], [0, 2, 2], [3, 2, 5]])
    evidence, _ = GraphIndex(facts, 7, 3).profile(4, 10).gather(np.array([0]), SLOTS, CUTOFF)
    rules = (dict(zip(features.RULE, row, strict=True)) for row in evidence.rules[0].tolist())
    (rule,) = (rule for rule in rules if rule["length_2"])
    assert [rule[name] for name in ("hits", "pairs", "fired")] == [2, 3, 2]
    assert rule["confidence"] == pytest.approx(2 / 5)
    assert rule["precision"] == pytest.approx((1 / 2 + 1) / 3)


@pytest.mark.parametrize("seed", range(3))
def test_examples_and_hidden_facts_act_as_an_edited_graph_would(seed):
    facts, anchors = small_graph(seed), np.arange(ENTITIES)
    is_example = (facts[:, 1] == 0) & (facts[:, 0] % 2 == 0)
    whole, rest = (GraphIndex(rows, ENTITIES, RELATIONS) for rows in (facts, facts[~is_example]))
    columns = [features.column(features.CANDIDATE, name) for name in ("degree", "walk_1", "walk_3")]

    def walks(profile, **options):
        evidence, _ = profile.gather(anchors, (1, 1), CUTOFF, answers=anchors * 0 + 1, **options)
        return evidence.candidates[:, -1, columns]

    shown = rest.profile(0, 100, facts[is_example, ::2])
    np.testing.assert_array_equal(walks(shown), walks(whole.profile(0, 100)))
    hidden = np.tile(facts[is_example], (ENTITIES, 1, 1))
    np.testing.assert_array_equal(
        walks(whole.profile(2, 100), hidden=hidden), walks(rest.profile(2, 100))
    )


@pytest.mark.parametrize("fact", [[0, 0, 2], [-1, 0, 1], [0, 1, 1]])
def test_ids_outside_the_graph_are_refused(fact):
    with pytest.raises(ValueError, match="is not in the graph"):
        GraphIndex(np.array([fact]), 2, 1)


def test_a_query_outside_the_graph_is_refused():
    profile = GraphIndex(np.array([[0, 0, 1]]), 2, 1).profile(0, 10)
    with pytest.raises(ValueError, match="is not in the graph"):
        profile.gather(np.array([2]), SLOTS, CUTOFF)
    with pytest.raises(ValueError, match="is not in the graph"):
        profile.describe_entities(np.array([-1]))
