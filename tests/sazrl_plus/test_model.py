import pytest
import torch

import kgzl
from kgzl.data import Dataset
from kgzl.evaluation import LinkBaseline
from kgzl.sazrl_plus import SazrlPlus, Trainer
from kgzl.sazrl_plus.episodes import draw_episodes
from kgzl.sazrl_plus.names import NameReader, likeness
from kgzl.training import EarlyStopping
from tests.conftest import TINY_PLUS
from tests.sazrl.test_leaks import same_weights


def all_scores(model, relation):
    return model.score_tails(model.graph.entities[:40], relation, model.graph.entities)


def test_it_is_the_default_and_learns(sample):
    model = kgzl.train(sample, epochs=2, progress=False)
    assert model.kind == "sazrl-plus"
    trained, baseline = (
        kgzl.evaluate(own, sample, all_entities=True, examples=3).mrr
        for own in (model, LinkBaseline(sample.train))
    )
    assert trained > baseline + 0.3

    trainers = Trainer(SazrlPlus(sample.train, model.config)), Trainer(model)
    episodes = draw_episodes(model.census, 60, 4, torch.Generator().manual_seed(99))
    before, after = (sum(own.loss(episode).item() for episode in episodes) for own in trainers)
    assert after < 0.8 * before


def test_a_seed_gives_one_model_with_two_threads(sample, set_threads):
    set_threads(2)
    first, again, other = (kgzl.train(sample, TINY_PLUS, seed=n, progress=False) for n in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)


@pytest.mark.parametrize(
    "facts",
    [["arb"], ["ara"], ["arb", "brc", "cra"], ["arb", "csd"], ["arb", "asb", "bta", "ara"]],
    ids=["one fact", "one loop", "one relation", "nothing shared", "all shared"],
)
def test_the_smallest_graphs(backend, facts):
    model = kgzl.train(kgzl.KnowledgeGraph.from_labels(facts), progress=False)
    for relation in ("r", "new"):
        assert all_scores(model, relation).isfinite().all()
        assert model.score_heads(["a"], relation, ["a"], [("a", "a")]).isfinite().all()
    assert model.score_tails([], "r", ["a"]).shape == (0, 1)
    assert model.score_tails(["a"], "r", []).shape == (1, 0)


def test_saving_and_exporting(plus, tmp_path):
    plus.save(tmp_path / "model")
    loaded = kgzl.load(tmp_path / "model")
    for relation in ("works for", "new"):
        assert torch.equal(all_scores(loaded, relation), all_scores(plus, relation))
    assert loaded.entity_vectors().shape == (len(plus.graph.entities), TINY_PLUS.scorer_dim)
    assert len(loaded.relation_vectors().unique(dim=0)) == len(plus.graph.relations)


def test_names_add_to_an_unchanged_structure(sample, tiny_encoder, tmp_path):
    options = {"epochs": 1, "progress": False}
    plain = kgzl.train(sample, TINY_PLUS, **options)
    kgzl.train(sample, TINY_PLUS, tmp_path, use_names=True, encoder=tiny_encoder, **options)
    named = kgzl.load(tmp_path)
    assert not torch.equal(all_scores(named, "votes in"), all_scores(named, "trusts"))
    assert torch.equal(all_scores(plain, "votes in"), all_scores(plain, "trusts"))
    named.network.name_weights.data.zero_()
    assert same_weights(named, plain)


@pytest.mark.parametrize(
    "label",
    ["works for", "works_for", "worksFor", "ex:worksfor", "http://example.org/terms#WorksFor"],
)
def test_labels_are_read_as_words(tiny_encoder, label):
    assert NameReader.open(tiny_encoder).words(label) == ["works", "for"]


def test_likeness_knows_which_half_is_the_answer():
    person, town, whole = torch.eye(3)
    seen = torch.stack([torch.stack([whole, person, town]), -torch.stack([whole, person, town])])
    tails, heads = (likeness(seen[0], seen, 2, missing)[:2, 1] for missing in ("tail", "head"))
    assert tails.tolist() == pytest.approx([2, 0])
    assert heads.tolist() == pytest.approx([0, 2])
    assert not likeness(seen[0], seen, 0, "tail")[:2].any()


def test_an_earlier_best_epoch_answers_as_its_saved_model(sample, tmp_path, monkeypatch):
    """Validation among all entities leaves the last epoch's states in the cache."""
    monkeypatch.setattr(EarlyStopping, "best_epoch", 1)
    data = Dataset("no pools", {split: sample.split(split) for split in ("train", "valid")})
    returned = kgzl.train(data, TINY_PLUS, tmp_path, progress=False)
    ask = torch.arange(20), "new", None, "tail"
    assert torch.equal(returned.score_ids(*ask), kgzl.load(tmp_path).score_ids(*ask))
