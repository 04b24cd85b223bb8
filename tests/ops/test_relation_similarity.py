import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from kgzl.ops import relation_similarity
from tests import reference
from tests.conftest import needs_dgl

each_measure = pytest.mark.parametrize("measure", ["cooccurrence", "jaccard", "ppmi"])
# Entity 0 heads relations 0, 1 and, in a query pair, 2. Entity 1 is a tail of 0 and 1.
SMALL = [[0, 0, 1], [0, 1, 2], [3, 1, 1], [0, 2, -1]]
# (triples, entities, relations): tiny, dense, hub-heavy, many rare relations, and multithreaded.
SHAPES = [(1, 1, 1), (12, 4, 3), (300, 40, 12), (2000, 5, 90), (600, 900, 700), (40_000, 3000, 150)]


def draw(seed, size, num_entities, num_relations):
    rng = np.random.default_rng(seed)
    return reference.random_triples(rng, size, num_entities, num_relations, open_ends=0.05)


def assert_identical(a, b):
    for name in ("ptr", "edge_index", "weight", "bin"):
        assert torch.equal(getattr(a, name).cpu(), getattr(b, name).cpu()), name


def test_cooccurrence_by_hand():
    graph = relation_similarity(SMALL, num_bins=3)
    heads = torch.full((3, 3), 1 / 9) + torch.diag(torch.tensor([0.0, 1, 0]))
    tails = torch.tensor([[1 / 4, 1 / 4, 0], [1 / 4, 1 / 4 + 1, 0], [0, 0, 0]])
    torch.testing.assert_close(graph.to_dense(), (heads + tails)[None])
    assert graph.ptr.tolist() == [0, 9]
    assert graph.edge_index.T.tolist() == [[i, j] for i in range(3) for j in range(3)]
    assert graph.bin.tolist() == [0, 0, 1, 0, 0, 1, 1, 1, 1]  # ranks 2, 2, 5, 2, 1, 5, 5, 5, 5


def test_jaccard_by_hand():
    expected = torch.tensor([[2, 1 / 2 + 1 / 2, 1], [1, 2, 1 / 2], [1, 1 / 2, 1]])
    assert torch.equal(relation_similarity(SMALL, measure="jaccard").to_dense()[0], expected)


def test_ppmi_by_hand():
    # Entity 0 is above chance for relations 0 and 1, and entity 1 for relation 2 alone.
    graph = relation_similarity([[0, 0, -1], [0, 1, -1], [1, 2, -1]], measure="ppmi")
    assert graph.to_dense()[0].tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    assert len(relation_similarity([[0, 0, 1]], measure="ppmi").weight) == 0


@each_measure
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_matches_the_equations(measure, shape):
    for seed in range(3):
        triples = draw(seed, *shape)
        graph = relation_similarity(triples, shape[2], measure=measure, num_bins=7)
        expected = reference.similarity(triples, shape[2], measure)
        assert graph.edge_index.T.tolist() == np.argwhere(expected).tolist()
        np.testing.assert_allclose(graph.weight, expected[expected > 0], rtol=2e-7)
        assert graph.bin.tolist() == reference.bins(graph.weight, 7)


@each_measure
@pytest.mark.parametrize("shape", SHAPES[1:], ids=str)
def test_no_order_numbering_or_thread_count_changes_a_bit(measure, shape, set_threads):
    rng = np.random.default_rng(1)
    triples, (_, num_entities, num_relations) = draw(1, *shape), shape
    options = {"measure": measure, "num_bins": 5, "normalize": True}
    set_threads(1)
    graph = relation_similarity(triples, num_relations, **options)

    new_entity = np.append(rng.choice(2**62, num_entities, replace=False), -1)
    new_relation = rng.permutation(num_relations)
    heads, relations, tails = rng.permutation(triples).T
    moved = np.stack([new_entity[heads], new_relation[relations], new_entity[tails]], axis=1)
    set_threads(3)
    other = relation_similarity(moved, num_relations, **options)

    rows, columns = new_relation[graph.edge_index.numpy()]
    order = np.lexsort((columns, rows))
    assert other.edge_index.tolist() == [rows[order].tolist(), columns[order].tolist()]
    assert torch.equal(other.weight, graph.weight[order])
    assert torch.equal(other.bin, graph.bin[order])


@each_measure
@pytest.mark.parametrize("threads", [1, 4])
def test_a_batch_equals_its_graphs_one_by_one(measure, threads, set_threads):
    set_threads(threads)
    sizes = [0, 5, 0, 700, 30_000, 1, 2000, 0]
    parts = [draw(seed, size, 200, 40) for seed, size in enumerate(sizes)]
    options = {"measure": measure, "num_bins": 4, "normalize": True}
    batch = relation_similarity(np.concatenate(parts), ptr=np.cumsum([0, *sizes]), **options)
    assert batch.num_graphs == len(parts)
    for part, (begin, end) in zip(parts, itertools.pairwise(batch.ptr.tolist()), strict=True):
        alone = relation_similarity(part, **options)
        assert torch.equal(batch.edge_index[:, begin:end], alone.edge_index)
        assert torch.equal(batch.weight[begin:end], alone.weight)
        assert torch.equal(batch.bin[begin:end], alone.bin)


@each_measure
def test_an_entity_of_degree_one_million(measure):
    triples = np.zeros((1_000_000, 3), dtype=np.int64)
    triples[:, 2] = np.arange(len(triples))
    triples[:2, 1] = [1, 2]  # these two meet only at the hub, with a weight of 1e-12
    triples = np.concatenate([triples, [[1, 0, 5], [1, 3, 5]]])
    dense = relation_similarity(triples, measure=measure).to_dense()[0]
    np.testing.assert_allclose(dense, reference.similarity(triples, 4, measure), rtol=2e-7)


def test_weights_that_are_equal_on_paper_are_equal():
    # Relation 0 gets 1 from one entity. Relation 1 gets nine times 1/9.
    rows = [[0, 0, -1]] + [
        [entity, relation, -1] for entity in range(1, 10) for relation in (1, 2, 3)
    ]
    graph = relation_similarity(rows, num_bins=10)
    assert graph.weight.tolist() == [1.0] * 10
    assert graph.bin.tolist() == [0] * 10


def test_normalize_scales_each_graph_and_keeps_the_bins():
    triples, ptr = draw(0, 500, 50, 10), [0, 100, 500]
    raw = relation_similarity(triples, ptr=ptr, num_bins=6)
    scaled = relation_similarity(triples, ptr=ptr, num_bins=6, normalize=True)
    dense = raw.to_dense()
    torch.testing.assert_close(scaled.to_dense(), dense / dense.sum((1, 2), keepdim=True))
    assert torch.equal(scaled.bin, raw.bin)


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(np.int32),
        lambda a: a.astype(">i8"),
        lambda a: a[::-1],
        lambda a: np.broadcast_to(a, a.shape),  # read-only
        lambda a: torch.tensor(a, dtype=torch.int32),
        lambda a: torch.tensor(a).T.contiguous().T,
        lambda a: torch.tensor(a).repeat_interleave(2, dim=0)[::2],
        lambda a: a.tolist(),
    ],
)
def test_any_integer_array_will_do(convert):
    triples = draw(0, 50, 10, 5)
    expected = relation_similarity(torch.tensor(triples), num_bins=3)
    assert_identical(relation_similarity(convert(triples), num_bins=3), expected)


def test_empty_inputs():
    graph = relation_similarity(torch.empty(0, 3, dtype=torch.int64), num_bins=2)
    assert (graph.ptr.tolist(), graph.edge_index.shape, graph.bin.shape) == ([0, 0], (2, 0), (0,))
    assert relation_similarity([], 4, ptr=[0]).to_dense().shape == (0, 4, 4)
    assert relation_similarity([[-1, 2, -1]]).to_dense().tolist() == [[[0] * 3] * 3]
    assert relation_similarity(SMALL).bin is None


def test_memory_does_not_follow_the_ids():
    graph = relation_similarity([[2**62, 2**61, 7], [2**62, 3, 2**62 - 1]])
    assert graph.edge_index.tolist() == [[3, 3, 2**61, 2**61], [3, 2**61, 3, 2**61]]
    assert graph.num_relations == 2**61 + 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"triples": [[0, 0]]}, "triples"),
        ({"triples": [0, 0, 0]}, "triples"),
        ({"triples": [[0.0, 0, 0]]}, "triples"),
        ({"triples": [["a", "r", "b"]]}, "triples"),
        ({"triples": [[-2, 0, 0]]}, "triples"),
        ({"triples": [[0, 0, -2]]}, "triples"),
        ({"triples": [[0, -1, 0]]}, "triples"),
        ({"triples": np.array([[2**64 - 1, 0, 0]], dtype=np.uint64)}, "triples"),
        ({"num_relations": 2}, "num_relations"),
        ({"num_relations": -1}, "num_relations"),
        ({"ptr": []}, "ptr"),
        ({"ptr": [0]}, "ptr"),
        ({"ptr": [1, 4]}, "ptr"),
        ({"ptr": [0, 3]}, "ptr"),
        ({"ptr": [0, 3, 2, 4]}, "ptr"),
        ({"ptr": [0, 2**40, 4]}, "ptr"),
        ({"ptr": [[0, 4]]}, "ptr"),
        ({"ptr": [0.0, 4.0]}, "ptr"),
        ({"num_bins": 0}, "num_bins"),
        ({"num_bins": 2.5}, "num_bins"),
        ({"num_bins": 2**40}, "num_bins"),
        ({"measure": "cosine"}, "measure"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(ValueError, match=named):
        relation_similarity(**{"triples": SMALL, **arguments})


def test_too_large_a_result_is_refused():
    one_hub = [[0, relation, 0] for relation in range(20_000)]
    with pytest.raises(ValueError, match="limit of 268,435,456"):
        relation_similarity(one_hub)


def test_python_threads_do_not_disturb_each_other():
    inputs = [draw(seed, 20_000, 500, 30) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda triples: relation_similarity(triples, num_bins=5), inputs))
    for triples, result in zip(inputs, results, strict=True):
        assert_identical(result, relation_similarity(triples, num_bins=5))


def test_to_scipy_is_block_diagonal():
    graph = relation_similarity(draw(0, 60, 10, 5), 5, ptr=[0, 20, 60])
    np.testing.assert_array_equal(graph.to_scipy().toarray(), torch.block_diag(*graph.to_dense()))


@needs_dgl
def test_to_dgl_is_a_batch():
    import dgl

    graph = relation_similarity(draw(0, 60, 10, 5), 5, ptr=[0, 20, 20, 60], num_bins=3)
    parts = dgl.unbatch(graph.to_dgl())
    for part, dense in zip(parts, graph.to_dense(), strict=True):
        sources, targets = part.edges()
        assert (part.num_nodes(), part.num_edges()) == (5, dense.count_nonzero())
        assert torch.equal(part.edata["weight"], dense[targets, sources])
    assert torch.equal(torch.cat([part.edata["bin"] for part in parts]), graph.bin)
