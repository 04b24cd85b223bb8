import itertools

import numpy as np
import pytest
import torch

from kgzl.graph import NeighbourSampler
from kgzl.ops import Adjacency, induced_subgraphs
from tests import reference


def index(triples, num_entities, fanout=1000, seed=0):
    triples = torch.as_tensor(triples)
    sampler = NeighbourSampler(triples, num_entities, fanout)
    return Adjacency(triples, num_entities), sampler.draw(seed)


def as_set(triples):
    return set(map(tuple, triples.tolist()))


@pytest.mark.parametrize("convert", [np.int32, lambda rows: torch.tensor(rows).int(), list])
def test_facts_of_any_integer_type_give_the_same_subgraph(convert, backend):
    # Two of these ids multiplied overflow 32 bits.
    facts, size = [[0, 0, 99_999], [99_999, 1, 70_000], [70_000, 0, 5]], 100_000
    graph = Adjacency(convert(facts), size), NeighbourSampler(convert(facts), size, 5).draw(0)
    triples, _ = induced_subgraphs(*graph, convert([[0, 9, -1]]))
    assert as_set(triples) == {(0, 9, -1), (0, 0, 99_999), (99_999, 1, 70_000)}


def test_by_hand():
    # A path 0 - 1 - 2 - 3 with mixed directions, a second link 1 - 2, and a spur 0 - 4.
    graph = index([[0, 0, 1], [2, 0, 1], [1, 1, 2], [2, 0, 3], [0, 1, 4]], 5)
    triples, ptr = induced_subgraphs(*graph, [[0, 9, -1], [0, 1, -1]], ptr=[0, 1, 2])
    assert ptr.tolist() == [0, 5, 8]
    assert as_set(triples[:5]) == {(0, 9, -1), (0, 0, 1), (2, 0, 1), (1, 1, 2), (0, 1, 4)}
    assert as_set(triples[5:]) == {(0, 1, -1), (0, 0, 1), (2, 0, 1)}


@pytest.mark.parametrize("hops", [0, 1, 2, 3])
def test_matches_a_plain_search(hops):
    rng = np.random.default_rng(hops)
    facts = np.unique(reference.random_triples(rng, 400, 300, 6), axis=0)
    sizes = rng.integers(4, size=40)
    queries = reference.random_triples(rng, sizes.sum(), 300, 7, open_ends=0.4)
    query_ptr = np.cumsum([0, *sizes])
    triples, ptr = induced_subgraphs(
        *index(facts, 300), queries, ptr=query_ptr, hops=hops, fanout=1000
    )
    for g, (begin, end) in enumerate(itertools.pairwise(ptr.tolist())):
        own = queries[query_ptr[g] : query_ptr[g + 1]]
        seeds = set(own[:, ::2].flatten().tolist()) - {-1}
        expected = reference.subgraph(facts, seeds, own[0, 1] if len(own) else None, hops)
        assert triples[begin : begin + len(own)].tolist() == own.tolist()
        assert sorted(map(tuple, triples[begin + len(own) : end].tolist())) == expected


def star_leaves(seed, hidden=9, fanout=10):
    """Entity 0 has 40 leaves; the odd ones point inwards and have a second link."""
    star = [[0, 0, leaf] for leaf in range(2, 41, 2)]
    star += [[leaf, relation, 0] for leaf in range(1, 41, 2) for relation in (1, 2)]
    graph = index(star, 41, fanout, seed)
    triples, _ = induced_subgraphs(*graph, [[0, hidden, -1]], hops=1, fanout=fanout)
    return set(triples[1:, ::2].flatten().tolist()) - {0}


def test_the_cap_is_a_uniform_draw_of_distinct_neighbours(backend):
    draws = [star_leaves(seed) for seed in range(200)]
    assert {len(leaves) for leaves in draws} == {10}
    counts = np.bincount([leaf for leaves in draws for leaf in leaves])[1:]
    assert 25 < counts.min() <= counts.max() < 75  # 50 expected, with a deviation of 6
    assert star_leaves(0) == draws[0]


def test_a_hidden_relation_does_not_use_up_the_cap(backend):
    leaves = star_leaves(0, hidden=0)
    assert len(leaves) == 10
    assert all(leaf % 2 for leaf in leaves)


def test_a_graph_of_loops_has_no_neighbours(backend):
    triples, _ = induced_subgraphs(*index([[0, 0, 0], [1, 0, 1]], 2), [[1, 1, -1]])
    assert triples.tolist() == [[1, 1, -1], [1, 0, 1]]


def test_bad_arguments_are_named():
    facts, neighbours = index([[0, 0, 1]], 2)
    with pytest.raises(ValueError, match="triples"):
        Adjacency([[0, 0, 2]], 2)
    with pytest.raises(ValueError, match="queries"):
        induced_subgraphs(facts, neighbours, [[2, 0, -1]])
    with pytest.raises(ValueError, match="ptr"):
        induced_subgraphs(facts, neighbours, [[0, 0, -1]], ptr=[0, 2])
    with pytest.raises(ValueError, match="neighbours"):
        induced_subgraphs(facts, Adjacency([[0, 0, 2]], 3), [[0, 0, -1]])
