import pytest
import torch

from kgzl.ops import native, rank_bins, relation_similarity
from tests.ops.test_relation_similarity import assert_identical, draw


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def triples(request):
    return torch.tensor(draw(0, 200, 30, 8), device=request.param)


@pytest.mark.parametrize("options", [(None, "cooccurrence", 4, False), (9, "ppmi", 0, True)])
def test_opcheck(triples, options):
    ptr = triples.new_tensor([0, 50, 200])
    torch.library.opcheck(torch.ops.kgzl.relation_similarity, (triples, ptr, *options))
    torch.library.opcheck(torch.ops.kgzl.rank_bins, (triples[:, 0].float(), ptr, 3))


def test_compiles_to_one_graph(triples, monkeypatch):
    # Newer versions of torch take this from `fullgraph`.
    monkeypatch.setattr("torch._dynamo.config.capture_dynamic_output_shape_ops", True)

    def work(triples, ptr):
        graph = relation_similarity(triples.flip(1), ptr=ptr, num_bins=4)
        whole = relation_similarity(triples, 8)
        return graph.weight * 2, graph.edge_index, graph.bin + 1, rank_bins(-whole.weight, 3)

    compiled = torch.compile(work, fullgraph=True)
    for size in (200, 120):
        arguments = triples[:size], triples.new_tensor([0, 50, size])
        torch.testing.assert_close(compiled(*arguments), work(*arguments), rtol=0, atol=0)


def test_the_registered_ops_check_their_own_arguments():
    ptr = torch.tensor([0, 4])
    with pytest.raises(ValueError, match="triples"):
        torch.ops.kgzl.relation_similarity(torch.zeros(4, 2).long(), ptr, None, "ppmi", 0, False)
    with pytest.raises(ValueError, match="num_bins"):
        torch.ops.kgzl.rank_bins(torch.zeros(4), ptr, 0)


def binned_graph(triples):
    return relation_similarity(triples, num_bins=5)


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_works_in_forked_data_loader_workers(set_threads):
    set_threads(2)
    inputs = [torch.tensor(draw(seed, 40_000, 500, 30)) for seed in range(4)]
    expected = [binned_graph(triples) for triples in inputs]  # starts the parent's thread pool
    loader = torch.utils.data.DataLoader(
        inputs, batch_size=None, collate_fn=binned_graph, num_workers=2, timeout=60
    )
    for actual, wanted in zip(loader, expected, strict=True):
        assert_identical(actual, wanted)


def test_a_build_without_cuda_says_how_to_rebuild(monkeypatch):
    monkeypatch.setattr(native.extension, "has_cuda", False)
    with pytest.raises(ValueError, match="KGZL_CUDA=1 pip install"):
        native.Call(torch.device("cuda"))
