"""Adapting and pre-training."""

import pytest
import torch

import kgzl
from kgzl.cli import main
from kgzl.data import Dataset
from kgzl.sazrl_plus import Trainer, adapting
from kgzl.sazrl_plus.episodes import Source
from kgzl.sazrl_plus.pretraining import RECIPE
from kgzl.training import EarlyStopping
from tests.conftest import TINY_PLUS
from tests.runs import Crash, content, metrics, patch_steps, train
from tests.sazrl.test_leaks import same_weights
from tests.sazrl_plus.families import families

SHORT = {"episodes_per_epoch": 32, "epochs": 2}


def test_random_weights_learn(sample):
    def loss(rate):
        model = train(sample, weights="random", learning_rate=rate, episodes_per_step=4, epochs=1)
        trainer = Trainer(model, [Source(sample.train)], RECIPE, 100)
        return trainer.losses([x for step in trainer.new_epoch() for x in step]).mean().item()

    assert loss(0.01) < 0.8 * loss(0)


def test_a_seed_gives_one_model_with_two_threads(sample, set_threads):
    set_threads(2)
    first, again, other = (train(sample, TINY_PLUS, seed=n) for n in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)


def test_weights_that_get_worse_are_not_kept(sample, plus, capsys):
    def spoil(step):
        """More evidence then means a lower score."""
        trainers[-1].weights["pooled_weights.weight"].fill_(-100)

    with patch_steps(spoil) as trainers:
        model = kgzl.train(sample, learning_rate=0, **SHORT)
    assert same_weights(model, plus)
    assert "No epoch did better" in capsys.readouterr().err


def test_an_earlier_best_epoch_answers_as_its_saved_model(sample, plus, tmp_path, monkeypatch):
    """Validation among all entities leaves the last epoch's priors in the cache."""
    monkeypatch.setattr(EarlyStopping, "best_epoch", 1)
    data = Dataset("no pools", {split: sample.split(split) for split in ("train", "valid")})
    returned = train(data, out=tmp_path, **SHORT)
    assert not same_weights(returned, plus)
    ask = torch.arange(20), data.split("valid").relations[-1], None, "tail"
    assert torch.equal(returned.score_ids(*ask), kgzl.load(tmp_path).score_ids(*ask))


def test_seen_and_new_relations_are_reported_apart(sample, tmp_path, capsys):
    model = kgzl.train(sample, out=tmp_path, **SHORT)
    figures = {
        "valid_mrr",
        "valid_new_mrr",
        "valid_few_shot_mrr",
        "held_out_mrr",
        "held_out_seen_mrr",
        "held_out_new_mrr",
        "held_out_few_shot_mrr",
    }
    assert metrics(tmp_path)[0].keys() == figures | {"phase", "epoch", "loss"}
    said = capsys.readouterr().err
    assert "Seen relations: held-out MRR" in said
    assert "New relations: valid MRR" in said
    assert model.graph is sample.train


def test_held_out_facts_are_not_learned_from(sample, monkeypatch):
    graph, held_out = sample.train, {}
    hold_out = adapting._hold_out
    monkeypatch.setattr(
        adapting, "_hold_out", lambda data, by: held_out.setdefault(by, hold_out(data, by))
    )
    with patch_steps(lambda _: None) as trainers:
        train(graph, **SHORT)
    (source,), recipe = trainers[0]._sources, trainers[0]._recipe
    facts, relations = (held_out[by].split("valid").rows for by in ("triple", "relation"))
    assert not any(source.index.has_links(h, 2 * r, t) for h, r, t in facts.tolist())
    assert set(recipe.spared) == set(relations[:, 1])


def test_a_graph_too_small_to_check_keeps_the_shipped_weights(plus, capsys, monkeypatch):
    monkeypatch.setattr(Trainer, "step", None)
    assert same_weights(kgzl.train(families(3)[0]), plus)
    assert "keeping the pre-trained weights" in capsys.readouterr().err


@pytest.mark.parametrize(("valid", "expected"), [(["arc"], True), (["bta"], False)])
def test_pairs_are_hidden_whole_if_valid_facts_join_only_unlinked_pairs(valid, expected):
    graphs = map(kgzl.KnowledgeGraph.from_labels, (["arb", "bsa", "brc", "dtc"], valid))
    assert adapting._avoids_linked_pairs(*graphs) is expected


def test_pre_training_resumes_to_the_same_bytes_and_lends_its_weights(plus, tmp_path):
    (facts := tmp_path / "facts.tsv").write_text(
        "\n".join(map("\t".join, families()[0].to_labels()))
    )
    command = ["pretrain", "sample", str(facts), "--epochs", "2", "--set", "episodes_per_epoch=48"]
    assert main([*command, "--out", str(tmp_path / "whole")]) == 0

    def crash(step):
        if step == 3:
            raise Crash

    with patch_steps(crash), pytest.raises(Crash):
        main([*command, "--out", str(tmp_path / "broken")])
    assert main([*command, "--out", str(tmp_path / "broken"), "--resume"]) == 0
    assert content(tmp_path / "broken") == content(tmp_path / "whole")

    model = kgzl.pretrained("sample", weights=tmp_path / "whole")
    assert same_weights(model, kgzl.load(tmp_path / "whole"))
    assert not same_weights(model, plus)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"scorer_dim": 8}, "No trained weights"), ({"weights": "random"}, "No trained weights")],
)
def test_untrained_weights_are_never_passed_off_as_pre_trained(settings, message):
    with pytest.raises(ValueError, match=message):
        kgzl.pretrained("sample", **settings)


def test_a_graph_too_small_to_pre_train_on_is_refused(tmp_path):
    with pytest.raises(ValueError, match="too small to learn from"):
        kgzl.pretrain([[("a", "r", "b")]], tmp_path / "weights", progress=False)
