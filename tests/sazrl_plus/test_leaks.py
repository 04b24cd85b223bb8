"""Each test changes something that the model must not see, and expects the very same result."""

import numpy as np
import pytest
import torch

import kgzl
from kgzl.data import Dataset
from kgzl.sazrl_plus.episodes import Recipe, Source, draw_episodes
from kgzl.sazrl_plus.negatives import LEFT_OUT, draw_contest
from kgzl.sazrl_plus.scorer import SHORTLIST
from tests.conftest import TINY_PLUS
from tests.sazrl.test_leaks import same_weights


def some_episodes(graph, **recipe):
    recipe = Recipe(hidden_shares=[0.3], episodes_per_copy=10, **recipe)
    episodes = draw_episodes([Source(graph)], recipe, 40, 4, np.random.default_rng(0))
    assert len(episodes) == 40
    return episodes


@pytest.mark.parametrize("new_share", [0, 1])
def test_an_episode_asks_true_facts_that_its_copy_lacks(sample, new_share):
    for copy, relation, anchors, answers, _ in some_episodes(
        sample.train, new_share=new_share, thins=True
    ):
        assert copy.source.index.has_links(anchors, relation, answers).all()
        assert not copy.index.has_links(anchors, relation, answers).any()
        assert np.isin([anchors, answers], copy.entities).all()
        assert copy.index.sizes[relation // 2] <= 10 or not new_share


def test_a_hidden_pair_loses_all_of_its_links(sample):
    def linked(**recipe):
        return sum(
            copy.index.has_links(anchors, relation, answers).sum()
            for copy, _, anchors, answers, _ in some_episodes(sample.train, new_share=0, **recipe)
            for relation in range(2 * len(sample.train.relations))
        )

    assert linked(hides_pairs=True) == 0 < linked()


def test_spared_relations_never_play_new_ones(sample):
    episodes = some_episodes(
        sample.train, new_share=1, spared=range(2, len(sample.train.relations))
    )
    assert {episode.relation // 2 for episode in episodes} == {0, 1}


def test_negatives_are_false_and_stand_for_all_other_entities(sample):
    found = expected = 0
    for episode in some_episodes(sample.train, new_share=0.5):
        copy, relation, anchors, answers, _ = episode
        profile = copy.index.profile(relation, 50)
        evidence, reached = profile.gather(anchors, (SHORTLIST, 0), 0.01, keeps_reached=True)
        contest = draw_contest(episode, profile, evidence, reached)
        entities, rows = np.hstack([evidence.shortlist, contest.others]), np.arange(len(anchors))
        assert (entities[rows, contest.target] == answers).all()
        contest.log_weights[rows, contest.target] = LEFT_OUT
        is_true = copy.source.index.has_links(anchors[:, None], relation, entities)
        assert (contest.log_weights[is_true] == LEFT_OUT).all()
        found += np.exp(contest.log_weights).sum()
        expected += (~copy.source.index.has_links(anchors[:, None], relation, copy.entities)).sum()
    assert found == pytest.approx(expected, rel=0.05)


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
