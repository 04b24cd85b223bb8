"""Each test changes something that the model must not see, and expects the very same result."""

import dataclasses

import numpy as np
import pytest
import torch

import kgzl
from kgzl.data import Dataset
from kgzl.sazrl_plus import SazrlPlus
from kgzl.sazrl_plus.episodes import choose_queries
from tests.conftest import TINY_PLUS
from tests.sazrl.test_leaks import same_weights


@pytest.mark.parametrize("shown", [0, 4])
@pytest.mark.parametrize("missing", ["head", "tail"])
def test_an_episode_is_blind_to_the_hidden_facts(plus, missing, shown, monkeypatch):
    graph, hidden = plus.graph, plus.graph.relation_ids["works for"]
    without = dataclasses.replace(graph, rows=graph.triples[graph.triples[:, 1] != hidden])
    anchors, scores = graph.pairs("works for")[:20, int(missing == "head")], []
    for own in (graph, without):
        model = SazrlPlus(own, plus.config)
        model.network = plus.network
        context = model.context_for(hidden, missing, graph.pairs("works for")[:shown])
        monkeypatch.setattr(model, "_context", lambda *_, context=context: context)
        scores.append(model.score_ids(anchors, "works for", None, missing))
    torch.testing.assert_close(*scores, rtol=0, atol=1e-5)


def test_no_query_has_an_end_that_only_the_hidden_facts_mention():
    graph = kgzl.KnowledgeGraph.from_labels(["arb", "bsc", "asc", "bsa"])
    scene = SazrlPlus(graph, TINY_PLUS).context_for(1, "tail", graph.pairs("s")[:0]).scene
    assert choose_queries(scene, graph.pairs("s"), 4)[1].tolist() == [[1, 0]]


@pytest.mark.parametrize("shown", [0, 3])
@pytest.mark.parametrize("relation", ["votes in", "works for"])
@pytest.mark.parametrize("method", ["score_tails", "score_heads"])
def test_a_score_ignores_the_other_queries_and_candidates(plus, sample, method, relation, shown):
    examples = [fact[::2] for fact in sample.split("test").to_labels()[:shown]]
    score, entities = getattr(plus, method), list(plus.graph.entities)
    together = score(entities[:70], relation, entities, examples)
    for i in range(0, 70, 9):
        for j in (int(together[i].argmax()), 5 * i):
            alone = score([entities[i]], relation, [entities[j]] * 2, examples)
            assert alone[0].tolist() == pytest.approx([together[i, j].item()] * 2, abs=1e-4)


def test_examples_leave_no_trace(plus):
    entities = plus.graph.entities
    before = plus.score_tails(entities[:9], "new", entities)
    informed = plus.score_tails(entities[:9], "new", entities, [entities[:2]])
    assert not torch.equal(informed, before)
    assert not torch.equal(
        informed, plus.score_tails(entities[:9], "new", entities, [entities[1:3]])
    )
    assert torch.equal(plus.score_tails(entities[:9], "new", entities), before)


def test_training_reads_neither_the_test_split_nor_the_pools(sample, tmp_path):
    parts = {"train": sample.train, "valid": sample.split("valid"), "test": tmp_path / "none.tsv"}
    models = (
        kgzl.train(data, TINY_PLUS, epochs=1, progress=False)
        for data in (sample, Dataset("bare", parts))
    )
    assert same_weights(*models)


def test_names_and_types_play_no_part(sample):
    graph = sample.train
    labels = [*graph.entities, *graph.relations]
    codes = np.random.default_rng(0).permutation(len(labels))
    code = {label: f"x{number}" for label, number in zip(labels, codes, strict=True)}
    coded = kgzl.KnowledgeGraph.from_labels([code[x] for x in fact] for fact in graph.to_labels())
    named, nameless = (kgzl.train(own, TINY_PLUS, progress=False) for own in (graph, coded))
    assert torch.equal(
        named.score_tails(graph.entities, "votes in", graph.entities),
        nameless.score_tails(coded.entities, "y", coded.entities),
    )
