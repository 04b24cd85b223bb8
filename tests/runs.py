"""Ways to watch and to break a training run."""

import hashlib
import json
from contextlib import contextmanager
from functools import partial

import pytest

import kgzl
from kgzl import presa, sazrl, sazrl_plus

train = partial(kgzl.train, progress=False)


class Crash(Exception):
    pass


@contextmanager
def patch_steps(before):
    """Calls `before` with each step's number, from 1. Yields the trainer of each step so far."""
    trainers = []

    def watched(step):
        def watched_step(trainer, batch):
            trainers.append(trainer)
            before(len(trainers))
            return step(trainer, batch)

        return watched_step

    with pytest.MonkeyPatch.context() as patch:
        for trainer in (sazrl.Trainer, sazrl_plus.Trainer, presa.Trainer):
            patch.setattr(trainer, "step", watched(trainer.step))
        yield trainers


def crash_in_step(number, *args, **kwargs):
    def crash(step):
        if step == number:
            raise Crash

    with patch_steps(crash), pytest.raises(Crash):
        train(*args, **kwargs)


def content(folder):
    """Every name below the folder, with a checksum for each file."""
    return {
        str(path.relative_to(folder)): path.is_file() and hashlib.sha1(path.read_bytes()).digest()
        for path in folder.rglob("*")
    }


def metrics(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
