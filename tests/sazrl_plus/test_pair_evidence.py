"""The native evidence for single pairs, against its plain definition and hand-worked values."""

import functools

import numpy as np
import pytest

from kgzl.ops.graph_index import NONE, GraphIndex
from kgzl.sazrl_plus import features
from kgzl.sazrl_plus.confidence.judge import gather_pairs
from kgzl.sazrl_plus.confidence.samples import STRANGER_WEIGHT, Population, draw_sample
from kgzl.sazrl_plus.config import SazrlPlusConfig
from tests.sazrl_plus.pair_reference import PairReference
from tests.sazrl_plus.reference import Reference
from tests.sazrl_plus.test_features import (
    CASES,
    CUTOFF,
    ENTITIES,
    RELATIONS,
    in_order,
    rows,
    small_graph,
)

STRONGER, TIED = (features.column(features.JUDGED, name) for name in ("stronger", "tied"))


def named(table, row):
    return dict(zip(table, row.tolist(), strict=True))


@functools.cache
def compare(seed, asked):
    """By table, the native rows and the reference's, for every pair that is not a fact."""
    facts = small_graph(seed)
    profile = GraphIndex(facts, ENTITIES, RELATIONS).profile(asked, 1000)
    found = {"JUDGED": ([], []), "RULE": ([], [])}
    whole = Reference(facts.tolist(), asked)
    for anchor in sorted(whole.entities):
        plain = PairReference(whole, anchor)
        answers = sorted(plain.entities - plain.known)
        evidence = profile.gather_pairs(np.full(len(answers), anchor), np.array(answers), CUTOFF)
        found["JUDGED"][0].extend(evidence.features)
        found["JUDGED"][1].extend(rows(features.JUDGED, list(map(plain.pair_features, answers))))
        for pair, answer in enumerate(answers):
            hits = [(rule, ends[answer]) for rule, ends, _ in plain.fired if answer in ends]
            native = np.hstack([evidence.rules, evidence.hits**2])[evidence.pair == pair]
            assert len(native) == len(hits)
            if hits:
                shares = [
                    (p / (1 if "constant_cases" in x else x["mass"]), q) for x, (p, q) in hits
                ]
                expected = np.hstack([rows(features.RULE, [rule for rule, _ in hits]), shares])
                found["RULE"][0].extend(in_order(native.astype(float) + 1e-4))
                found["RULE"][1].extend(in_order(expected + 1e-4))
    return {name: tuple(map(np.array, sides)) for name, sides in found.items()}


@pytest.mark.parametrize("table", ["JUDGED", "RULE"])
@pytest.mark.parametrize(("seed", "asked"), CASES)
def test_features_are_as_defined_with_the_anchor_held_out(seed, asked, table):
    native, expected = compare(seed, asked)[table]
    names = [*getattr(features, table), "hit", "hit backwards"]
    for name, found, wanted in zip(names, native.T, expected.T, strict=False):
        if name not in ("stronger", "tied"):
            np.testing.assert_allclose(found, wanted, atol=1e-5, rtol=1e-4, err_msg=name)


@pytest.mark.parametrize(("seed", "asked"), CASES)
def test_the_stronger_and_the_tied_are_counted(seed, asked):
    native, expected = (side[:, [STRONGER, TIED]] for side in compare(seed, asked)["JUDGED"])
    assert (native[:, 0] >= expected[:, 0]).all()
    assert (native.sum(axis=1) <= expected.sum(axis=1)).all()
    assert (native == expected).all(axis=1).mean() > 0.9


def test_the_cases_give_every_contest_feature_several_values():
    values = np.concatenate([compare(*case)["JUDGED"][1] for case in CASES])
    spread = named(features.JUDGED, np.ptp(values, axis=0))
    assert [name for name in features.CONTEST if not spread[name]] == []


def test_a_hand_worked_rule_is_measured_without_the_anchor():
    # Relation 0 and then 1 leads from 0 to 2 and 6, from 3 to 5, and from 7 to 9 and 10.
    paths = [
        [0, 0, 1],
        [1, 1, 2],
        [1, 1, 6],
        [3, 0, 4],
        [4, 1, 5],
        [7, 0, 8],
        [8, 1, 9],
        [8, 1, 10],
    ]
    facts = np.array([*paths, [0, 2, 2], [3, 2, 5], [7, 2, 9]])
    profile = GraphIndex(facts, 11, 3).profile(4, 10)
    evidence = profile.gather_pairs(np.array([0, 0, 3]), np.array([6, 2, 5]), CUTOFF)
    rules = [named(features.RULE, row) for row in evidence.rules]
    measures = {
        int(pair): [rule[name] for name in ("hits", "pairs", "fired", "confidence")]
        for pair, rule in zip(evidence.pair, rules, strict=True)
        if rule["length_2"]
    }
    without_0, without_3 = pytest.approx([2, 3, 2, 2 / 5]), pytest.approx([2, 4, 2, 2 / 6])
    assert measures == {0: without_0, 1: without_0, 2: without_3}
    new, fact, _ = (named(features.JUDGED, row) for row in evidence.features)
    assert (new["anchor_known_answers"], fact["anchor_known_answers"]) == (1, 0)
    assert fact["times_answer"] == fact["walk_1"] == 0
    # Two other anchors have one answer and none has two. Eight entities have none.
    assert (new["like_anchors"], new["further_answers"]) == (2, 0)
    assert (fact["like_anchors"], fact["further_answers"]) == (8, pytest.approx(2 / 9))


@pytest.mark.parametrize(("seed", "asked"), CASES)
def test_ranks_order_the_new_answers_by_chance(seed, asked):
    facts = small_graph(seed)
    profile = GraphIndex(facts, ENTITIES, RELATIONS).profile(asked, 1000)
    chances = PairReference(Reference(facts.tolist(), asked), 0).chances
    ranks = np.arange(ENTITIES + 1)
    answers = profile.gather_pairs(0 * ranks, ranks, CUTOFF, by_rank=True).answers.tolist()
    assert answers[len(chances) :] == [NONE] * (len(ranks) - len(chances))
    assert set(answers[: len(chances)]) == chances.keys()
    found = [chances[answer] for answer in answers[: len(chances)]]
    assert found == pytest.approx(sorted(chances.values(), reverse=True), abs=1e-5)


@pytest.mark.parametrize("asked", [0, 1, 2, 5])
def test_a_fact_of_a_small_relation_has_the_profile_of_a_graph_without_it(asked):
    facts = small_graph(0)
    places = np.flatnonzero(facts[:, 1] == asked // 2)
    profile = GraphIndex(facts, ENTITIES, RELATIONS).profile(asked, 1000)
    found = gather_pairs(profile, facts[places, ::2], CUTOFF)
    # The index's counts of entities and of each relation's holders still include the fact.
    indexed = {"entities", "mean_degree", "answer_likeness", "typicality", "best_fitted_link"}
    indexed |= {"best_fit", "mean_fit", "like_anchors", "further_answers"}
    for row, place in enumerate(places):
        rest = GraphIndex(np.delete(facts, place, axis=0), ENTITIES, RELATIONS).profile(asked, 1000)
        expected = gather_pairs(rest, facts[[place], ::2], CUTOFF)
        for table, part in ((features.RELATION, "relation"), (features.JUDGED, "features")):
            native = named(table, getattr(found, part)[row])
            for name, value in named(table, getattr(expected, part)[0]).items():
                assert name in indexed or native[name] == pytest.approx(value, abs=1e-5), name


@pytest.mark.parametrize("size", [12, 80])
def test_offsets_undo_the_bias_of_the_draws(size):
    """Weighted by their offsets, the triples that are drawn count all that are not facts."""
    random, count, draws = np.random.default_rng(0), 24, 100
    pairs = random.permutation(count**2)[:size]
    facts = np.column_stack([pairs // count, 0 * pairs, pairs % count])
    ring = [(entity, 1, (entity + 1) % count) for entity in range(count)]
    population, config = Population(np.concatenate([facts, ring]), count, 2), SazrlPlusConfig()
    degree, anchor_degree, times_answer = (
        features.column(features.JUDGED, x) for x in ("degree", "anchor_degree", "times_answer")
    )

    def counts(described, weights):
        has_stranger = (described[:, [degree, anchor_degree]] == 0).any(axis=1)
        groups = described[:, STRONGER] < 3, described[:, times_answer] == 0, True
        return np.array(
            [weights[~has_stranger & x].sum() for x in groups] + [weights @ has_stranger]
        )

    totals = 0
    for seed in range(draws):
        sample = draw_sample(population, 0, seed, config)
        # The offsets also hold the share of the facts that a sample has.
        weights = np.exp(sample.offsets) * size / sample.is_fact.sum() * ~sample.is_fact
        totals += counts(sample.from_head.features, weights) / draws

    others = np.divmod(np.setdiff1d(np.arange(count**2), pairs), count)
    every = population.index.profile(0, config.num_rules).gather_pairs(*others, config.cutoff)
    expected = counts(every.features, np.ones(count**2 - size))
    assert expected[2] == count**2 - size
    assert totals[:3] == pytest.approx(expected[:3], rel=0.1, abs=6)
    assert totals[3] == pytest.approx(2 * count * STRANGER_WEIGHT, rel=0.3)
