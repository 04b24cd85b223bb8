"""One of a pair of processes. Each works in a folder of its own, as if on its own machine."""

import io
import os
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
import torch
import torch.distributed as dist

import kgzl
from kgzl import api, presa, sazrl
from kgzl.cli import main
from kgzl.presa.training import untrained
from kgzl.training import Checkpoints
from kgzl.training.state import write_state
from tests.conftest import TINY
from tests.distributed import cases
from tests.distributed.cases import FATAL_STEP, LAST_STEP, TRAIN
from tests.runs import content, patch_steps, train

RANK = int(os.environ["RANK"])


def command(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main(arguments)
    return {"status": status, "out": out.getvalue(), "err": err.getvalue()}


def refusal(function, *args, **kwargs):
    with pytest.raises((ValueError, OSError)) as caught:
        function(*args, **kwargs)
    return f"{caught.type.__name__}: {caught.value}"


def whole_run(name, encoder):
    """Unbroken, and again with a Ctrl-C that only rank 1 gets."""
    case = cases.run_case(name, encoder)
    model = train(*case, name, device="cpu")

    def interrupt(step):
        if RANK == 1 and step == LAST_STEP:
            signal.raise_signal(signal.SIGINT)

    with patch_steps(interrupt) as steps, pytest.raises(KeyboardInterrupt):
        train(*case, f"{name}, resumed", device="cpu")
    with redirect_stderr(io.StringIO()) as progress:
        resumed = kgzl.train(*case, f"{name}, resumed", device="cpu", resume=True)
    finished = train(*case, name, device="cpu", resume=True)
    weights = [own.to_saved().weights for own in (model, resumed, finished)]
    return {"weights": weights, "steps": len(steps), "progress": progress.getvalue()}


def bytes_sent_in_a_step(num_entities):
    """The same facts, among more entities."""
    graph, sent = kgzl.load_dataset("sample").train, []
    graph = kgzl.KnowledgeGraph(list(map(str, range(num_entities))), graph.relations, graph.triples)
    trainer = sazrl.Trainer(sazrl.Sazrl(graph, TINY))

    def counted(collective, place):
        return lambda *args: (sent.append(args[place].nbytes), collective(*args))

    with pytest.MonkeyPatch.context() as patch:
        for name, place in (("all_reduce", 0), ("broadcast", 0), ("all_gather", 1)):
            patch.setattr(dist, name, counted(getattr(dist, name), place))
        trainer.step(trainer.new_epoch()[0])
    return sum(sent)


def dropout_draws(encoder):
    """A draw from the generator of an encoder's dropout, at each of its calls in two steps."""
    data, config = cases.run_case("presa, tuned", encoder)
    model, draws = untrained(data, config, torch.device("cpu")), []
    trainer = presa.Trainer(model)
    model.encoders[0].register_forward_pre_hook(lambda *_: draws.append(torch.rand(()).item()))
    for batch in trainer.new_epoch()[:2]:
        trainer.step(batch)
    return draws


def refusals():
    def fail(*_):
        raise OSError("the disk is full")

    sample = kgzl.load_dataset("sample")
    found = {
        "occupied": refusal(train, sample, TINY, "sazrl"),
        "other settings": refusal(train, sample, TINY, seed=RANK),
        "other data": refusal(train, sample.split("valid") if RANK else sample.train, TINY),
        "missing data": refusal(train, "./absent.csv" if RANK else sample, TINY),
        "missing model": refusal(api.load_on_leader, "absent"),
    }
    found["other search"] = refusal(kgzl.pretrained(sample).complete, 5 + RANK)
    scorer = cases.Table(sample.train)
    found["other queries"] = refusal(kgzl.evaluate, scorer, sample, ("test", "valid")[RANK])
    if RANK:
        scorer.score_ids = fail
    found["failed scoring"] = refusal(kgzl.evaluate, scorer, sample)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kgzl.training.checkpoints.write_state", fail)
        patch.setattr(Checkpoints, "is_due", lambda *_, **__: RANK == 1)
        found["full disk"] = refusal(train, sample, TINY, "full")
    return found


def work(root):
    """Under torchrun. The first command makes the process group."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    found = {
        "train": command(*TRAIN, "--out", "command"),
        "evaluate": command("evaluate", "command", "sample", "--json", "--device", "cpu"),
        "after death": command(*TRAIN, "--out", "killed", "--resume"),
        "runs": {name: whole_run(name, root / "encoder") for name in cases.RUNS},
        "refusals": refusals(),
        "reviews": {name: command(*words, "--json") for name, words in cases.REVIEWS.items()},
        "saved review": command(*cases.REVIEWS["audit"], "--out", "suspects.jsonl"),
        "saved again": command(*cases.REVIEWS["audit"], "--out", "suspects.jsonl"),
        "lone reviews": cases.lone_reviews(),
        "pretrained": cases.pretrained_weights(),
        "evaluations": cases.evaluations(root),
        "presa": {name: cases.presa_step(name, root / "steady") for name in cases.PRESA_STEPS},
        "sazrl": [cases.sazrl_step(range(count))[0] for count in (1, 2, 3)],
        "dropout": dropout_draws(root / "encoder"),
        "sazrl-plus": [],
        "sent": [bytes_sent_in_a_step(count) for count in (1_000, 100_000)],
    }
    for count in (1, 2, 3):
        trainer, network, episodes = cases.plus_trainer()
        found["sazrl-plus"].append(cases.step(trainer, network, episodes[:count]))
    write_state(root / f"found-{RANK}", found | {"files": list(content(Path()))})


def die(root):
    """In a group of its own making, with no torchrun to stop the process that survives."""
    dist.init_process_group("gloo", (root / "store").as_uri(), rank=RANK, world_size=2)
    Checkpoints.is_due = lambda *_, **__: RANK == 1
    with patch_steps(lambda n: RANK and n == FATAL_STEP and signal.raise_signal(signal.SIGKILL)):
        status = main([*TRAIN, "--out", "killed"])
    dist.destroy_process_group()
    sys.exit(status)


if __name__ == "__main__":
    os.chdir(Path(sys.argv[2]) / f"machine-{RANK}")
    {"work": work, "die": die}[sys.argv[1]](Path(sys.argv[2]))
