"""A model that has answered queries can be sent to another process."""

import multiprocessing
import pickle

import pytest
import torch

import kgzl


def ask(model):
    return model.predict(head="Ashford", relation="twinned [SEP] with", top=3)


@pytest.mark.parametrize("kind", ["model", "plus", "presa"])
def test_queries_change_neither_a_pickles_size_nor_its_answers(kind, request, tmp_path):
    request.getfixturevalue(kind).save(tmp_path)
    model = kgzl.load(tmp_path)
    size = len(pickle.dumps(model))
    expected = ask(model)
    assert ask(pickle.loads(content := pickle.dumps(model))) == expected
    assert len(content) < size + 1000


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_answer_as_the_model_does(model, plus, presa, method, set_threads):
    set_threads(2)
    torch.ones(10**6).exp()  # starts the threads, which a forked worker lacks
    expected = list(map(ask, models := [model, plus, presa]))
    with multiprocessing.get_context(method).Pool(1) as pool:
        found = pool.map_async(ask, models).get(timeout=60)
    for answers, wanted in zip(found, expected, strict=True):
        assert [row.score for row in answers] == pytest.approx([row.score for row in wanted], 1e-4)
        assert answers.notices == wanted.notices
