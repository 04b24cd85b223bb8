import numpy as np
import pytest
import torch

import kgzl
from kgzl.graph import NeighbourSampler
from kgzl.ops import Adjacency, induced_subgraphs, rank_bins, relation_similarity
from kgzl.sazrl import Sazrl, Trainer
from tests import reference
from tests.conftest import TINY
from tests.ops.test_relation_similarity import SHAPES, assert_identical, draw

pytestmark = pytest.mark.cuda

# As one graph, the first has a cell for each pair of relations, and the second has too many pairs.
LARGE_SHAPES = [(1_000_000, 200_000, 3000), (30_000, 20_000, 6000)]


def assert_parity(triples, measure="cooccurrence", **options):
    triples = torch.as_tensor(triples)
    on_gpu = relation_similarity(triples.cuda(), measure=measure, **options)
    on_cpu = relation_similarity(triples, measure=measure, **options)
    assert on_gpu.weight.is_cuda
    assert on_gpu.num_relations == on_cpu.num_relations
    if measure != "ppmi":
        assert_identical(on_gpu, on_cpu)
        return
    # The two devices' logarithms may differ in the last place.
    assert torch.equal(on_gpu.edge_index.cpu(), on_cpu.edge_index)
    torch.testing.assert_close(on_gpu.weight.cpu(), on_cpu.weight, rtol=1e-6, atol=0)


@pytest.mark.parametrize("measure", ["cooccurrence", "jaccard", "ppmi"])
@pytest.mark.parametrize("shape", [(0, 1, 1), *SHAPES, *LARGE_SHAPES], ids=str)
@pytest.mark.parametrize("num_graphs", [1, 3000])
def test_similarity_matches_the_cpu(measure, shape, num_graphs):
    cuts = np.sort(np.random.default_rng(0).integers(shape[0] + 1, size=num_graphs - 1))
    ptr = [0, *cuts, shape[0]]
    assert_parity(draw(0, *shape), measure, ptr=ptr, num_bins=5, normalize=num_graphs > 1)


def test_huge_ids_and_a_hub():
    triples = draw(0, 1_000_000, 100, 50).clip(min=0) * 2**55
    triples[10:, 0] = 0
    assert_parity(triples, num_bins=5)


def test_runs_on_the_current_stream():
    triples, stream = torch.tensor(draw(0, 100_000, 5000, 60)), torch.cuda.Stream()
    late = torch.zeros_like(triples, device="cuda")
    source = triples.cuda()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(200_000_000)  # a kernel on another stream would read the zeros
        graph = relation_similarity(late.copy_(source), num_bins=5)
    stream.synchronize()
    assert_identical(graph, relation_similarity(triples, num_bins=5))


def test_bad_input_leaves_the_device_usable():
    triples = torch.tensor(draw(0, 100, 10, 5), device="cuda")
    for arguments, named in [({"ptr": [0, 900, 100]}, "ptr"), ({"num_relations": 2}, "triples")]:
        with pytest.raises(ValueError, match=named):
            relation_similarity(triples, **arguments)
    assert_parity(triples.cpu(), num_bins=3)


def test_rank_bins_match_the_cpu():
    weights, ptr = torch.randn(300_000).round(decimals=2), [0, 0, 7, 5000, 300_000]
    assert torch.equal(rank_bins(weights.cuda(), 9, ptr=ptr).cpu(), rank_bins(weights, 9, ptr=ptr))


def test_subgraphs_match_the_cpu():
    rng = np.random.default_rng(0)
    facts = torch.tensor(np.unique(reference.random_triples(rng, 60_000, 20_000, 20), axis=0))
    queries = reference.random_triples(rng, 600, 20_000, 21, open_ends=0.4)
    results = []
    for own in (facts, facts.cuda()):
        graph = Adjacency(own, 20_000), NeighbourSampler(own, 20_000, 10).draw(0)
        triples, ptr = induced_subgraphs(*graph, queries, ptr=range(0, 601, 3), fanout=10)
        results.append([sorted(part.tolist()) for part in triples.split(ptr.diff().tolist())])
    assert results[0] == results[1]


@pytest.mark.parametrize("interaction", ["product", "translation", "rotation"])
def test_sazrl_trains_and_predicts_as_on_the_cpu(sample, tmp_path, interaction):
    settings = {"interaction": interaction, "epochs": 8, "entity_dim": 64}
    model = kgzl.train(sample, "sazrl", tmp_path / "model", progress=False, **settings)
    assert model.device.type == "cuda"
    assert kgzl.evaluate(model, sample).mrr > 0.4

    entities, on_cpu = model.graph.entities, kgzl.load(tmp_path / "model", "cpu")
    for relation in ("new", "lives in"):
        for twin in (model, kgzl.load(tmp_path / "model")):
            torch.testing.assert_close(
                twin.score_heads(entities[:50], relation, entities),
                on_cpu.score_heads(entities[:50], relation, entities),
                rtol=1e-3,
                atol=1e-3,
            )
    assert len(model.predict(head=entities[0], relation="lives in", top=3)) == 3


@pytest.mark.parametrize("use_names", [False, True])
def test_sazrl_plus_trains_and_predicts_as_on_the_cpu(sample, tiny_encoder, tmp_path, use_names):
    settings = {"epochs": 1, "use_names": use_names, "encoder": tiny_encoder}
    model = kgzl.train(sample, "sazrl-plus", tmp_path, progress=False, **settings)
    assert model.device.type == "cuda"
    assert kgzl.evaluate(model, sample, examples=3).mrr > 0.8

    entities, on_cpu = model.graph.entities, kgzl.load(tmp_path, "cpu")
    for relation, examples in (("new", None), ("lives in", None), ("new", [entities[:2]])):
        ask = entities[:50], relation, entities, examples
        scores = model.score_heads(*ask), on_cpu.score_heads(*ask)
        torch.testing.assert_close(*scores, rtol=1e-3, atol=1e-3)
    assert model.predict(head=entities[0], relation="new", explain=True).explanations[0].paths


def test_a_step_copies_no_graph_to_the_host(sample):
    trainer = Trainer(Sazrl(sample.train, TINY).to("cuda"))
    batch, copied = trainer.new_epoch()[0], []

    class WatchCopies(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            source = args[0] if args else None
            if isinstance(source, torch.Tensor) and source.is_cuda and source.numel() > 1:
                to_host = isinstance(result, torch.Tensor) and result.is_cpu
                if to_host or function is torch.Tensor.tolist:
                    copied.append(function)
            return result

    with WatchCopies():
        trainer.step(batch)
        assert not copied
        batch[0][1].cpu()
    assert copied


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tuned_layers": 1},
        {
            "tuned_layers": "all",
            "shared_encoder": False,
            "neighbour_names": 2,
            "guided_weight": 0.1,
        },
    ],
)
def test_presa_trains_and_predicts_as_on_the_cpu(people, presa_config, tmp_path, settings):
    out = tmp_path / "model"
    model = kgzl.train(people, presa_config, out, precision="auto", progress=False, **settings)
    assert model.device.type == "cuda"
    assert kgzl.evaluate(model, people).mrr > 0.4

    twins, entities = [model, kgzl.load(out), kgzl.load(out, "cpu")], model.graph.entities
    scores = []
    for twin in twins:
        twin.add_entities([kgzl.EntityText("Ada", "a person from Ashford", "person")])
        scores.append(twin.score_heads(entities[:50], "lives in", ["Ada", *entities[:50]]))
        assert len(twin.predict(head=kgzl.EntityText("Bo"), relation="lives in", top=3)) == 3
    for own in scores[:2]:
        torch.testing.assert_close(own, scores[2], rtol=1e-3, atol=1e-2)
