import dataclasses
import math

import numpy as np
import pytest
import torch

import kgzl
from kgzl import KnowledgeGraph
from kgzl.evaluation import DegreeBaseline
from kgzl.sazrl import PRESETS, Sazrl
from tests import reference
from tests.conftest import TINY, needs_dgl
from tests.sazrl.test_leaks import same_weights


def literal_relation_vector(model, queries, relation):
    """Algorithm 2 on the whole query graph, with nothing trimmed or batched."""
    config, encoder, size = model.config, model.network.encoder, len(model.graph.relations) + 1
    seeds = {end for row in queries for end in row[::2]} - {-1}
    facts = reference.subgraph(model.graph.triples, seeds, relation, config.hops)
    weights = reference.similarity(queries + facts, size, config.measure).astype(np.float32)
    bin_matrix = np.full((size, size), -1)
    bin_matrix[weights > 0] = reference.bins(weights[weights > 0], config.num_bins)
    features = encoder.features.clone()
    features[relation] = encoder.features[-1]
    hidden = features @ encoder.project_in.weight.T
    for layer in encoder.layers:
        hidden = reference.attention(layer, hidden, bin_matrix)
    return encoder.project_out.weight @ hidden[relation] + model.network.offset


@pytest.mark.parametrize(
    ("num_layers", "measure"),
    [(1, "cooccurrence"), (3, "cooccurrence"), (2, "jaccard"), (2, "ppmi")],
)
def test_scores_follow_the_paper_end_to_end(backend, num_layers, measure):
    rows = reference.random_triples(np.random.default_rng(0), 50, 40, 7)
    graph = KnowledgeGraph.from_labels((f"e{h}", f"r{r}", f"e{t}") for h, r, t in rows)
    settings = {"num_layers": num_layers, "measure": measure, "entity_init": 1}
    settings |= {"loop_prior": False, "role_prior": False}
    model = Sazrl(graph, dataclasses.replace(TINY, **settings))
    for layer in model.network.encoder.layers:
        torch.nn.init.normal_(layer.bin_bias, generator=torch.Generator().manual_seed(0))
    v, new, labels = model.network.entities, len(graph.relations), graph.entities

    tails = model.score_tails(labels[:6], "new", labels)
    heads = model.score_heads(labels[:6], "new", labels)
    for e in range(6):
        for scores, query in ((tails, (e, new, -1)), (heads, (-1, new, e))):
            z = literal_relation_vector(model, [query], new)
            torch.testing.assert_close(scores[e], v @ (z * v[e]), atol=1e-4, rtol=1e-4)

    pairs = graph.pairs(graph.relations[1]).tolist()
    z = literal_relation_vector(model, [q for h, t in pairs for q in ((h, 1, -1), (-1, 1, t))], 1)
    seen = model.score_tails(labels, graph.relations[1], labels)
    torch.testing.assert_close(seen, (v * z) @ v.T, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("interaction", ["product", "translation", "rotation"])
def test_learns_relations_it_never_saw(sample, interaction):
    model = kgzl.train(
        sample, "sazrl", interaction=interaction, epochs=8, entity_dim=64, progress=False
    )
    assert kgzl.evaluate(DegreeBaseline(sample.train), sample).mrr < 0.15
    assert kgzl.evaluate(model, sample).mrr > 0.5


def test_the_paper_preset_trains(sample):
    untrained = Sazrl(sample.train, PRESETS["paper"])
    trained = kgzl.train(sample, "sazrl", preset="paper", epochs=2, progress=False)
    assert kgzl.evaluate(trained, sample).mrr > 2 * kgzl.evaluate(untrained, sample).mrr


def test_the_seed_decides_the_model(backend, sample):
    def train(seed):
        torch.rand(1)  # the global generator plays no part
        return kgzl.train(sample, TINY, seed=seed, progress=False)

    assert same_weights(train(1), train(1))
    assert not same_weights(train(1), train(2))


def test_training_leaves_the_global_generator_alone(sample):
    before = torch.get_rng_state()
    kgzl.train(sample, TINY, epochs=1, progress=False)
    assert torch.equal(torch.get_rng_state(), before)


@needs_dgl
def test_backends_agree(monkeypatch, sample, tmp_path):
    kgzl.train(sample, TINY, tmp_path / "model", fanout=3, progress=False)
    entities, scores = sample.train.entities, []
    for name in ("dgl", "torch"):
        monkeypatch.setenv("KGZL_BACKEND", name)
        scores.append(kgzl.load(tmp_path / "model").score_tails(entities, "new", entities))
    torch.testing.assert_close(*scores)


def test_the_best_epoch_is_kept_and_training_stops(sample, capsys):
    model = kgzl.train(sample, TINY, epochs=200, patience=2)
    lines = [line for line in capsys.readouterr().err.splitlines() if " loss " in line]
    history = [float(line.split()[-1]) for line in lines]
    assert len(history) == np.argmax(history) + 1 + 2
    assert kgzl.evaluate(model, sample, "valid").mrr == pytest.approx(max(history), abs=1e-4)


def test_a_diverging_run_is_an_error(sample):
    with pytest.raises(FloatingPointError, match="not finite"):
        kgzl.train(sample, TINY, entity_rate=1e30, progress=False)


def test_loops_score_their_log_odds():
    graph = KnowledgeGraph.from_labels(["ara", "arb", "brb", "crb", "asb", "csa"])
    model = Sazrl(graph, dataclasses.replace(TINY, role_prior=False))
    for relation, odds in (("r", 3 / 2), ("s", 1 / 3), ("new", 3 / 4)):
        assert model.score_tails(["c"], relation, ["c"]).item() == pytest.approx(math.log(odds))


def test_seen_relations_answer_differently_and_new_ones_alike(model):
    entities = model.graph.entities
    first, second, new, other_new = (
        model.score_tails(entities[:5], relation, entities)
        for relation in ("works for", "lives in", "x", "y")
    )
    assert not torch.allclose(first, second)
    assert torch.equal(new, other_new)
