"""Each test changes something that the model must not see, and expects the very same result."""

import dataclasses

import numpy as np
import pytest
import torch

import kgzl
from kgzl import KnowledgeGraph
from kgzl.data import Dataset
from kgzl.sazrl import Sazrl, Trainer, query_graphs
from tests import reference
from tests.conftest import TINY


def same_weights(a, b):
    first, second = a.network.state_dict(), b.network.state_dict()
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.fixture
def subgraphs_seen(monkeypatch):
    """The triples of every graph that reaches the similarity op."""
    seen, similarity = [], query_graphs.relation_similarity

    def spy(triples, *args, ptr, **kwargs):
        seen.extend(part.tolist() for part in triples.split(ptr.diff().tolist()))
        return similarity(triples, *args, ptr=ptr, **kwargs)

    monkeypatch.setattr(query_graphs, "relation_similarity", spy)
    return seen


@pytest.mark.parametrize("hidden", range(4))
def test_a_training_step_is_blind_to_the_facts_of_its_relation(backend, hidden, subgraphs_seen):
    """Neither kept, nor walked along, nor counted towards the cap on neighbours."""
    rows = np.unique(reference.random_triples(np.random.default_rng(0), 900, 200, 4), axis=0)
    triples = torch.tensor(rows)
    whole = KnowledgeGraph([f"e{i}" for i in range(200)], list("abcd"), triples)
    without = dataclasses.replace(whole, rows=triples[triples[:, 1] != hidden])
    batch = [(hidden, whole.pairs("abcd"[hidden])[:5])]
    models = [Sazrl(graph, dataclasses.replace(TINY, fanout=3)) for graph in (whole, without)]
    for model in models:
        Trainer(model).step(batch)
    assert len(subgraphs_seen[0]) > 30
    assert sorted(subgraphs_seen[0]) == sorted(subgraphs_seen[1])
    assert same_weights(*models)


def test_each_triple_trains_once_an_epoch_under_its_own_relation(sample):
    batches = Trainer(Sazrl(sample.train, dataclasses.replace(TINY, batch_size=50))).new_epoch()
    dealt = [[h, relation, t] for [(relation, pairs)] in batches for h, t in pairs.tolist()]
    assert sorted(dealt) == sorted(sample.train.triples.tolist())
    assert max(len(pairs) for [(_, pairs)] in batches) <= 50


def test_a_test_query_sees_one_open_pair_and_training_facts(model, sample, subgraphs_seen):
    kgzl.evaluate(model, sample)
    facts = set(map(tuple, model.graph.triples.tolist()))
    assert len(subgraphs_seen) > 100
    for subgraph in subgraphs_seen:
        (extra,) = [row for row in subgraph if tuple(row) not in facts]
        assert extra[1:] == [len(model.graph.relations), -1]


@pytest.mark.parametrize("relation", ["votes in", "works for"])
@pytest.mark.parametrize("method", ["score_tails", "score_heads"])
def test_a_score_ignores_the_other_queries_and_candidates(model, method, relation):
    score, entities = getattr(model, method), list(model.graph.entities)
    together = score(entities, relation, entities)
    for i, j in np.random.default_rng(0).integers(len(entities), size=(15, 2)):
        alone = score([entities[i]], relation, [entities[j]])
        assert alone.item() == pytest.approx(together[i, j].item(), abs=1e-5)


def test_training_never_opens_the_test_split(model, sample, tmp_path):
    pools = [{"relation": r, "entity": e} for r, pool in sample.pools.items() for e in pool]
    parts = {"train": sample.train, "valid": sample.split("valid"), "candidates": pools}
    data = Dataset("no test", {**parts, "test": tmp_path / "missing.tsv"})
    assert same_weights(kgzl.train(data, TINY, progress=False), model)


def test_validation_facts_do_not_enter_the_model(sample):
    with_valid = kgzl.train(sample, TINY, epochs=1, progress=False)
    assert same_weights(with_valid, kgzl.train(sample.train, TINY, epochs=1, progress=False))
    assert with_valid.graph.to_labels() == sample.train.to_labels()


def test_names_and_types_play_no_part(sample):
    graph = sample.train
    labels = [*graph.entities, *graph.relations]
    codes = np.random.default_rng(0).permutation(len(labels))
    code = {label: f"x{number}" for label, number in zip(labels, codes, strict=True)}
    coded = KnowledgeGraph.from_labels([code[x] for x in fact] for fact in graph.to_labels())
    texts = [{"id": e, "types": "|".join(text.types)} for e, text in sample.entity_texts.items()]
    named = kgzl.train(Dataset("named", {"train": graph, "entities": texts}), TINY, progress=False)
    nameless = kgzl.train(coded, TINY, progress=False)
    assert torch.equal(
        named.score_tails(graph.entities, "votes in", graph.entities),
        nameless.score_tails(coded.entities, "y", coded.entities),
    )
