"""Work that the tests do twice: in a pair of processes, and in their own."""

import dataclasses
from contextlib import contextmanager
from unittest import mock

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

import kgzl
from kgzl import presa, sazrl, sazrl_plus
from kgzl.data import Dataset
from kgzl.evaluation import evaluator
from kgzl.presa.training import untrained
from kgzl.sazrl_plus.episodes import Source
from kgzl.sazrl_plus.pretraining import RECIPE
from kgzl.training import Progress, Run
from tests.conftest import TINY, TINY_PLUS
from tests.tiny_text import TINY_PRESA, new_people

PAPER_LIKE = {
    "tuned_layers": "all",
    "shared_encoder": False,
    "neighbour_names": 1,
    "max_tokens": 10,
    "entity_dim": 0,
    "graph_context": False,
    "extra_negatives": 0,
    "guided_weight": 0.1,
    "margin": 0.02,
}
PRESA_STEPS = {
    "default": {},
    "paper": PAPER_LIKE,
    "top layer": {"tuned_layers": 1},
    "one entity": PAPER_LIKE | {"guided_weight": 1.0},  # rank 0 has nothing to encode
}
RUNS = ("sazrl", "sazrl, no split", "sazrl-plus", "presa", "presa, tuned")
TRAIN = ["train", "sample", "--model", "sazrl", "--epochs", "2", "--device", "cpu"]
REVIEWS = {
    "complete": ["complete", "sample", "--top", "30"],
    "complete, by confidence": ["complete", "sample", "--min-confidence", "0.5"],
    "audit": ["audit", "sample", "--top", "5", "--relation", "needs", "--relation", "lives in"],
}
FATAL_STEP, LAST_STEP = 4, 2  # in which rank 1 is killed, and in which it gets a Ctrl-C


def presa_config(encoder, **settings):
    return kgzl.PresaConfig(encoder=str(encoder), precision="float32", **TINY_PRESA | settings)


def run_case(name, encoder):
    """The data and config of a whole run."""
    if name.startswith("presa"):
        tuned = {"tuned_layers": 1, "max_tokens": 10} if "tuned" in name else {}
        return new_people(), presa_config(encoder, epochs=1, batch_size=512, **tuned)
    sample = kgzl.load_dataset("sample")
    if name == "sazrl-plus":
        return sample, dataclasses.replace(TINY_PLUS, episodes_per_epoch=12)
    return sample.train if "no split" in name else sample, TINY


@contextmanager
def recorded_gradients():
    """Yields what the optimisers are about to apply, by parameter. Clipping would hide a scale."""
    found = {}

    def record(optimizer, *_):
        learnt = (own for group in optimizer.param_groups for own in group["params"])
        found.update({own: own.grad.to_dense().clone() for own in learnt if own.grad is not None})

    with pytest.MonkeyPatch.context() as patch, register_optimizer_step_pre_hook(record):
        patch.setattr(torch.nn.utils, "clip_grad_norm_", lambda *_: None)
        yield found


def step(trainer, module, batch):
    with recorded_gradients() as found:
        loss = trainer.step(batch)
    return {"loss": loss} | {n: found[own] for n, own in module.named_parameters() if own in found}


def sazrl_step(places, random_state=None):
    """The gradients of an untrained model on these episodes of an epoch, and the random state."""
    model = sazrl.Sazrl(kgzl.load_dataset("sample").train, TINY)
    trainer, before = sazrl.Trainer(model, episodes_per_step=1), model.network.entities.clone()
    episodes = trainer.new_epoch()
    if random_state is not None:
        trainer.random.set_state(random_state)
    found = step(trainer, model.network, [episodes[place][0] for place in places])
    # Adagrad's first step goes against the gradient, and stores its square.
    table = (before - model.network.entities).sign() * trainer.state_dict()["squares"].sqrt()
    return found | {"entities": table}, trainer.random.get_state()


def plus_trainer():
    data = kgzl.load_dataset("sample")
    model, _ = sazrl_plus.start_model(data, TINY_PLUS, torch.device("cpu"))
    trainer = sazrl_plus.Trainer(model, [Source(data.train)], RECIPE, TINY_PLUS.episodes_per_epoch)
    return trainer, model.network, trainer.new_epoch()[0]


def pretrained_weights():
    config = dataclasses.replace(sazrl_plus.PRETRAINING, epochs=1, episodes_per_epoch=48)
    data, run = [kgzl.load_dataset("sample")], Run(Progress(False))
    return sazrl_plus.pretrain(data, config, torch.device("cpu"), run).to_saved().weights


def lone_reviews():
    """One process has nothing to do, since there is one fact to judge."""
    model = kgzl.pretrained([("a", "r", "b"), ("b", "s", "c")], device="cpu")
    rows = model.audit(1, "r", progress=False) + model.complete(2, "r", progress=False)
    return [" ".join(row[:3]) for row in rows]


def presa_step(name, encoder):
    data = new_people()
    if name == "one entity":
        data = Dataset("own", {"train": kgzl.KnowledgeGraph.from_labels(["ara", "asa", "ata"])})
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        config = presa_config(encoder, **PRESA_STEPS[name])
        trainer = presa.Trainer(untrained(data, config, torch.device("cpu")))
        return step(trainer, trainer.learnt, trainer.new_epoch()[0])


class Table:
    """Scores that depend on no batch, with ties."""

    def __init__(self, graph):
        self.graph = graph
        shape = len(graph.entities), len(graph.entities)
        self._scores = torch.randint(50, shape, generator=torch.Generator().manual_seed(0)).float()

    def score_ids(self, anchors, relation, candidates, missing):
        return self._scores[anchors] if candidates is None else self._scores[anchors][:, candidates]


def evaluations(folder):
    """By name, a result and the queries that this process scored for it."""
    found = {}
    for name, function, data, options in [
        ("pools", kgzl.evaluate, "sample", {}),
        ("both ends", kgzl.evaluate, "sample", {"direction": "both", "split": "valid"}),
        ("lists", kgzl.evaluate, folder / "lists", {}),
        ("one query", kgzl.evaluate, folder / "lists", {"split": "valid"}),
        ("classification", kgzl.classify, folder / "labelled", {}),
    ]:
        scorer = Table(kgzl.load_dataset(data).train)
        with (
            mock.patch.object(evaluator, "rank_answers", wraps=evaluator.rank_answers) as ranking,
            mock.patch("kgzl.evaluation.classification.TRIPLES_AT_ONCE", 1),  # a call is a triple
            mock.patch.object(scorer, "score_ids", wraps=scorer.score_ids) as scoring,
        ):
            result = function(scorer, data, **options)
        if function is kgzl.classify:
            calls = (call.args for call in scoring.call_args_list)
            groups = [(relation, torch.stack([h, t], 1)) for h, relation, t, _ in calls]
        else:
            tasks = (call.args[1] for call in ranking.call_args_list)
            groups = [(f"{task.relation} {task.missing}", task.queries) for task in tasks]
        asked = [f"{group} {pair}" for group, pairs in groups for pair in pairs.tolist()]
        found[name] = {"result": repr(result), "asked": asked}
    return found
