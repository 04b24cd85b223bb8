import numpy as np
import pytest
import torch

import kgzl
from kgzl.ops.random_walks import ANY_ROLE, STAY
from kgzl.sazrl_plus import context
from kgzl.sazrl_plus.census import Census
from kgzl.sazrl_plus.rules import find_rules
from kgzl.sazrl_plus.scene import Scene
from tests import reference


def scene_of(triples, size, relation, examples, missing="tail"):
    graph = kgzl.KnowledgeGraph(list(map(str, range(size))), list("abc"), torch.tensor(triples))
    census = Census(graph, torch.device("cpu"))
    return Scene(census, relation, missing, torch.tensor(examples), 1e-7)


def plain_paths(facts, anchor, answer):
    links = [(h, 2 * r, t) for h, r, t in facts] + [(t, 2 * r + 1, h) for h, r, t in facts]
    found, open_paths = [], [([anchor], [])]
    for _ in range(3):
        longer = [
            ([*met, t], [*roles, r])
            for met, roles in open_paths
            for h, r, t in links
            if h == met[-1]
        ]
        found += [(met[1:], roles) for met, roles in longer if met[-1] == answer]
        open_paths = [own for own in longer if own[0][-1] not in (answer, *own[0][:-1])]
    return sorted(found)


@pytest.mark.parametrize("hidden", [0, 3])
def test_paths_are_those_of_a_plain_search(hidden):
    random = np.random.default_rng(0)
    triples = np.unique(reference.random_triples(random, 70, 14, 3), axis=0).tolist()
    examples = [[0, 1], [2, 1], [5, 6]]
    visible = [fact for fact in triples if fact[1] != hidden] + [
        [h, hidden, t] for h, t in examples
    ]
    pairs = [[0, 1], [1, 0], [3, 7], [2, 6], [0, 1]]
    paths = scene_of(triples, 14, hidden, examples).paths_between(torch.tensor(pairs))
    assert len(paths.pair) > 50
    for index, pair in enumerate(pairs):
        own = paths.select(paths.pair == index)
        lengths = (own.roles != STAY).sum(dim=1).tolist()
        rows = zip(own.entities.tolist(), own.roles.tolist(), lengths, strict=True)
        assert sorted((met[:n], roles[:n]) for met, roles, n in rows) == plain_paths(visible, *pair)


def test_the_paths_of_a_pair_add_up_to_its_walks():
    triples = np.unique(reference.random_triples(np.random.default_rng(1), 90, 12, 3), axis=0)
    scene = scene_of(triples[triples[:, 0] != triples[:, 2]], 12, 1, [[0, 1], [3, 2]])
    routes = torch.tensor([[ANY_ROLE, STAY, STAY], [ANY_ROLE, ANY_ROLE, STAY], [0, 5, STAY]])
    walk, entity, probability = scene.walk(torch.tensor([0]), routes)
    walks = torch.zeros(12, 3).index_put_((entity, walk), probability)
    paths = scene.paths_between(torch.tensor([[0, answer] for answer in range(1, 12)]))
    parts = scene.probabilities(paths.pair * 0, paths, routes)
    assert walks.any(dim=0).all()
    torch.testing.assert_close(torch.zeros(12, 3).index_add_(0, paths.pair + 1, parts), walks)


def test_hand_worked_rules():
    # Both examples are joined by a then b; the first has two choices there, and a link c as well.
    triples = [[0, 0, 1], [1, 1, 2], [1, 1, 6], [0, 2, 2], [3, 0, 4], [4, 1, 5]]
    scene = scene_of(triples, 7, 3, [[0, 2], [3, 5]])
    links, longer = find_rules(scene, scene.examples, 4)
    assert [own.tolist() for own in links[:3]] == [[[4, STAY, STAY]], [0.5], [0.5]]
    assert [own.tolist() for own in longer[:3]] == [[[0, 2, STAY]], [1.0], [0.75]]

    backwards = scene_of(triples, 7, 3, [[0, 2], [3, 5]], "head")
    assert find_rules(backwards, backwards.examples, 4)[1].routes.tolist() == [[3, 1, STAY]]


def test_examples_at_a_hub_are_studied_within_a_budget(monkeypatch):
    monkeypatch.setattr(context, "STUDIED_LINKS", 250)
    scene = scene_of([[n, 0, 0] for n in range(1, 100)], 100, 3, [[n, 0] for n in range(1, 21)])
    assert len(context.Context(scene, 4, None).examples) == 3
