import math

import numpy as np
import pytest
import torch

from kgzl.graph import Edges
from kgzl.nn import Product, RelationAttention, Rotation, Translation, self_adversarial_loss
from kgzl.ops import relation_similarity
from tests import reference
from tests.conftest import needs_dgl


@pytest.fixture(params=[torch.float32, torch.float64])  # only the first has fused logits
def layer(request):
    torch.manual_seed(0)
    layer = RelationAttention(12, num_heads=3, num_bins=4).to(request.param)
    torch.nn.init.normal_(layer.bin_bias)
    return layer


def assert_same_with_gradients(actual, expected, inputs):
    torch.testing.assert_close(actual, expected)
    direction = torch.randn_like(actual)
    torch.testing.assert_close(
        torch.autograd.grad(actual, inputs, direction),
        torch.autograd.grad(expected, inputs, direction),
    )


@pytest.mark.parametrize("targets", [None, [4, 1], [0, 1, 1, 2, 5, 5, 5, 3]])
def test_attention_matches_the_equations(backend, layer, targets):
    features = torch.randn(6, 12, dtype=layer.attention.dtype, requires_grad=True)
    bin_matrix = torch.randint(-3, 4, (6, 6)).clamp(min=-1)  # directed, so a swap would show
    bin_matrix[2] = -1  # a node that nothing points to
    wanted = torch.arange(6) if targets is None else torch.tensor(targets)
    target, source = (bin_matrix[wanted] >= 0).nonzero().T.contiguous()
    edges = Edges.between(source, target, 6, len(wanted))
    bins = bin_matrix[wanted][target, source]
    actual = layer(edges, features, bins, None if targets is None else wanted)
    expected = reference.attention(layer, features, bin_matrix)[wanted]
    assert_same_with_gradients(actual, expected, [features, *layer.parameters()])


@needs_dgl
def test_attention_on_a_batched_dgl_graph(layer):
    triples = reference.random_triples(np.random.default_rng(0), 20, 12, 5)
    graph = relation_similarity(triples, 5, ptr=[0, 8, 20], num_bins=4)
    bin_matrices = torch.full((2, 5, 5), -1)
    bin_matrices[graph.edge_graph, *graph.edge_index] = graph.bin
    features = torch.randn(10, 12, dtype=layer.attention.dtype, requires_grad=True)
    batch = graph.to_dgl()
    expected = torch.cat(
        [
            reference.attention(layer, *pair)
            for pair in zip(features.split(5), bin_matrices, strict=True)
        ]
    )
    actual = layer(batch, features, batch.edata["bin"])
    assert_same_with_gradients(actual, expected, [features, *layer.parameters()])


@pytest.mark.parametrize(
    ("interaction", "head", "relation", "tail", "score"),
    [
        (Product(), [1, 2], [3, 4], [5, 6], 1 * 3 * 5 + 2 * 4 * 6),
        (Translation(6), [1, 2], [3, 4], [1, 2], 6 - 5),
        (Rotation(6), [1, 0], [math.pi / 2, 9], [0, 1], 6),  # 1 turns into i
        (Rotation(6), [1, 0], [math.pi / 2, 9], [0, -1], 6 - 2),
    ],
)
def test_interactions_by_hand(interaction, head, relation, tail, score):
    h, z, t = (torch.tensor([x], dtype=torch.float64) for x in (head, relation, tail))
    for probe, answer in ((interaction.tail_probe(h, z), t), (interaction.head_probe(t, z), h)):
        assert interaction.score_each(probe, answer).item() == pytest.approx(score)
        assert interaction.score_all(probe, answer).item() == pytest.approx(score)


def test_loss_matches_the_equations():
    torch.manual_seed(0)
    positive, negative = torch.randn(4), (3 * torch.randn(4, 7)).requires_grad_()
    loss = self_adversarial_loss(positive, negative, 0.5)
    rows = zip(positive.tolist(), negative.tolist(), strict=True)
    assert loss.item() == pytest.approx(
        np.mean([reference.adversarial_loss(*r, 0.5) for r in rows])
    )
    # With constant weights p, each negative's gradient is p σ(f) / B.
    expected = (0.5 * negative).softmax(1) * negative.sigmoid() / 4
    torch.testing.assert_close(torch.autograd.grad(loss, negative)[0], expected)
