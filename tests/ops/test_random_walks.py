from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import torch

from kgzl.ops.random_walks import ANY_ROLE, STAY, RoleIndex, random_walks
from tests import reference

NO_FACTS = torch.empty(0, 3, dtype=torch.int64)


def plain_walk(facts, start, route, cutoff):
    links = [(h, 2 * r, t) for h, r, t in facts] + [(t, 2 * r + 1, h) for h, r, t in facts]
    here = {start: Fraction(1)}
    for step, role in enumerate(route):
        if role == STAY:
            continue
        after = Counter()
        for entity, mass in here.items():
            ends = [t for h, r, t in links if h == entity and role in (r, ANY_ROLE)]
            for end in ends:
                if end != start and (step == 0 or mass / len(ends) >= cutoff):
                    after[end] += mass / len(ends)
        here = after
    return here


def walk(facts, walks, examples=NO_FACTS, hidden=9, cutoff=0.0, size=30):
    graphs = (RoleIndex(torch.as_tensor(own), size) for own in (facts, examples))
    found = random_walks(*graphs, hidden, torch.as_tensor(walks), cutoff)
    assert found.walk.tolist() == sorted(found.walk.tolist())
    return {(w, e): p for w, e, p in zip(*(own.tolist() for own in found), strict=True)}


def test_hand_worked():
    facts = [[0, 0, 1], [0, 0, 2], [0, 1, 2], [1, 1, 3], [2, 1, 3]]
    walks = [[0, ANY_ROLE, ANY_ROLE, STAY], [0, 0, 2, STAY], [3, 3, 1, STAY], [0, *[STAY] * 3]]
    expected = {(0, 3): 1 / 3 * 1 / 2 + 2 / 3 * 1 / 3, (1, 3): 1, (2, 0): 1, (3, 0): 1}
    assert walk(facts, walks) == pytest.approx(expected)


@pytest.mark.parametrize("cutoff", [0.0, 0.0123])
@pytest.mark.parametrize("hidden", [1, 3])
def test_matches_exact_fractions(hidden, cutoff):
    random = np.random.default_rng(hidden)
    facts = np.unique(reference.random_triples(random, 90, 30, 3), axis=0)
    examples = [[h, hidden, t] for h, t in random.integers(30, size=(12, 2)).tolist()]
    routes = random.choice([STAY, *[ANY_ROLE] * 6, *range(8)], size=(80, 3))
    walks = np.column_stack([random.integers(30, size=80), routes]).tolist()
    visible = [fact for fact in facts.tolist() if fact[1] != hidden] + examples
    expected = {
        (w, entity): float(mass)
        for w, (start, *route) in enumerate(walks)
        for entity, mass in plain_walk(visible, start, route, cutoff).items()
    }
    assert len(expected) > 100
    assert walk(facts, walks, examples, hidden, cutoff) == pytest.approx(expected)


def test_bits_depend_on_neither_order_nor_threads(set_threads):
    facts = np.unique(reference.random_triples(np.random.default_rng(0), 400, 30, 3), axis=0)
    walks = [[start % 30, *[ANY_ROLE] * 3] for start in range(90)]
    set_threads(1)
    first = walk(facts, walks)
    set_threads(2)
    assert walk(facts[::-1].copy(), walks) == first


def test_a_hub_is_entered_and_left_only_within_the_cutoff():
    star = [[0, 0, leaf] for leaf in range(1, 2001)]
    walks = [[1, ANY_ROLE, ANY_ROLE, STAY], [0, ANY_ROLE, STAY, STAY]]
    assert Counter(w for w, _ in walk(star, walks, cutoff=1e-3, size=2001)) == {1: 2000}


def test_links_know_their_fans():
    links = RoleIndex(torch.tensor([[0, 0, 1], [0, 0, 2], [2, 1, 0]]), 3).around(torch.tensor([2]))
    assert torch.stack(links, dim=1).tolist() == [[0, 1, 0, 1, 2], [0, 2, 0, 1, 1]]


@pytest.mark.parametrize(
    ("walks", "cutoff", "message"),
    [([[30, 0, 0, 0]], 0, "not in the graph"), ([[0, 0]], 0, "shape"), ([[0] * 4], 2, "cutoff")],
)
def test_bad_arguments(walks, cutoff, message):
    with pytest.raises(ValueError, match=message):
        walk([[0, 0, 1]], walks, cutoff=cutoff)


def test_int32_facts_do_not_overflow_the_index():
    facts = torch.tensor([[99_999, 30_000, 0], [99_999, 1, 2]], dtype=torch.int32)
    links = RoleIndex(facts, 100_000).around(torch.tensor([99_999]))
    assert (links.role.tolist(), links.target.tolist()) == ([2, 60_000], [2, 0])
