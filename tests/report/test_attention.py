import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from kgzl import KnowledgeGraph
from kgzl.report import maps, query_attention, query_map, related_relations
from kgzl.sazrl import Sazrl
from tests import reference
from tests.conftest import TINY


@pytest.fixture
def untrained():
    rows = reference.random_triples(np.random.default_rng(0), 40, 30, 7)
    rows = rows[rows[:, 0].argsort(kind="stable")]  # so that entity 0 heads several relations
    graph = KnowledgeGraph.from_labels((f"e{h}", f"r{r}", f"e{t}") for h, r, t in rows)
    model = Sazrl(graph, dataclasses.replace(TINY, num_layers=2))
    for layer in model.network.encoder.layers:
        torch.nn.init.normal_(layer.bin_bias, generator=torch.Generator().manual_seed(0))
    return model


def literal_graph(model, relation):
    """For entity 0's tail query: the relation's id, similarities, bins and each layer's input."""
    graph, config, encoder = model.graph, model.config, model.network.encoder
    own, size = graph.relation_ids.get(relation, len(graph.relations)), len(graph.relations) + 1
    pairs = graph.pairs(relation).tolist()
    queries = [row for h, t in pairs for row in ((h, own, -1), (-1, own, t))] or [(0, own, -1)]
    seeds = {end for row in queries for end in row[::2]} - {-1}
    facts = reference.subgraph(graph.triples, seeds, own, config.hops)
    similarity = reference.similarity(queries + facts, size).astype(np.float32)
    bins = np.full((size, size), -1)
    bins[similarity > 0] = reference.bins(similarity[similarity > 0], config.num_bins)
    features = encoder.features.clone()
    features[own] = encoder.features[-1]
    states = [features @ encoder.project_in.weight.T]
    for layer in encoder.layers:
        states.append(reference.attention(layer, states[-1], bins))
    return own, similarity, bins, states


def literal_weights(layer, states, bins, own):
    """[heads, R] α, read from the reference's output once each relation's message is one-hot."""
    (size, dim), (num_heads, width) = states.shape, layer.attention.shape
    marked = torch.cat([states, torch.eye(size)], dim=1)
    u_source, u_target = (
        torch.cat([matrix[:dim], torch.zeros(dim, size)], dim=1)
        for matrix in (layer.from_source, layer.from_target)
    )
    columns = []
    for relation in range(size):
        w = torch.zeros(dim, dim + size)
        w[:, dim + relation] = 1
        probe = SimpleNamespace(
            from_source=torch.cat([u_source, w]),
            from_target=torch.cat([u_target, torch.zeros_like(w)]),
            attention=layer.attention,
            bin_bias=layer.bin_bias,
            negative_slope=layer.negative_slope,
        )
        only_own = np.where(np.arange(size)[:, None] == own, bins, -1)
        columns.append(reference.attention(probe, marked, only_own)[own, ::width])
    assert len(columns[0]) == num_heads
    return torch.stack(columns, dim=1)


@pytest.mark.parametrize("relation", ["new", "r3"])
@torch.no_grad()
def test_weights_and_graph_are_the_references(backend, untrained, relation):
    own, similarity, bins, states = literal_graph(untrained, relation)
    found = query_attention(untrained, untrained.graph.entities[0], relation)
    ids = [untrained.graph.relation_ids.get(label, own) for label in found.relations]
    joined = ids[: len(found.mean)]

    assert len(joined) > 2
    assert sorted(joined) == similarity[own].nonzero()[0].tolist()
    assert sorted(ids) == similarity.any(axis=1).nonzero()[0].tolist()
    assert found.relations[found.own] == relation
    assert found.mean == pytest.approx(sorted(found.mean, reverse=True))
    np.testing.assert_allclose(found.similarity.toarray(), similarity[ids][:, ids], rtol=1e-5)
    layers = untrained.network.encoder.layers
    for layer, inputs, weights in zip(layers, states[:-1], found.weights, strict=True):
        torch.testing.assert_close(weights, literal_weights(layer, inputs, bins, own)[:, joined])


@pytest.mark.parametrize("relation", ["new", "r3"])
@torch.no_grad()
def test_the_query_map_has_every_relations_last_state(untrained, relation, monkeypatch):
    monkeypatch.setattr(maps, "project", lambda vectors: vectors)
    own, *_, states = literal_graph(untrained, relation)
    found = query_map(untrained, untrained.graph.entities[0], relation)
    ids = [untrained.graph.relation_ids.get(name, own) for name in found.names]
    assert ids[0] == own
    expected = untrained.network.encoder.project_out(states[-1][ids])
    torch.testing.assert_close(found.points, expected)


def test_recording_leaves_no_hook_even_after_an_error(untrained):
    with pytest.raises(ValueError, match="no entity 'nobody'"):
        query_attention(untrained, "nobody", "new")
    assert not any(module._forward_pre_hooks for module in untrained.network.modules())


def test_related_relations_average_attention_without_the_relation_itself(model):
    heads = ["Ashford", "Oakton"]
    each = (query_attention(model, head, "new") for head in heads)
    first, second = (dict(zip(own.relations, own.mean, strict=False)) for own in each)
    expected = {r: (first.get(r, 0) + second.get(r, 0)) / 2 for r in first | second if r != "new"}
    found = related_relations(model, "new", heads, top=99).weights
    assert dict(found) == pytest.approx(expected)
    assert found[0][0] == max(expected, key=expected.get)


def test_related_relations_of_sazrl_plus_are_those_it_explains_by(plus):
    head = next(label for label in plus.graph.entities if label.startswith("Driver"))
    answers = plus.predict(head=head, relation="works for", top=1, explain=True)
    names, weights = zip(*related_relations(plus, "works for", [head]).weights, strict=True)
    resembles = answers.explanations[0].resembles
    assert [name.removesuffix(", reversed") for name in names] == [r.relation for r in resembles]
    assert weights == pytest.approx([own.weight for own in resembles])
