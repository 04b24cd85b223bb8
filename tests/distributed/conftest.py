"""Starting processes is slow, so one pair does all the work that the tests then examine."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from kgzl.training.state import read_state
from tests.tiny_text import make_encoder

TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
WORKER = ["-m", "tests.distributed.worker"]
HANG = 900  # seconds


@contextmanager
def python(*arguments, **variables):
    """Yields a function that waits for the process."""
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    variables |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": loopback}
    variables |= {"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": str(Path(__file__).parents[2])}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *arguments], env=os.environ | variables, **pipes) as own:

        def wait():
            out, err = own.communicate(timeout=HANG)
            return subprocess.CompletedProcess(own.args, own.returncode, out, err)

        try:
            yield wait
        finally:
            own.terminate()  # torchrun passes it on


@pytest.fixture(scope="package")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("distributed")
    for name in ("machine-0", "machine-1", "lists", "labelled"):
        (root / name).mkdir()
    make_encoder(root / "encoder")
    make_encoder(root / "steady", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    train, test = ["aob", "cod", "eof", "goh"], ["arc", "brd", "cre", "drf", "erg", "fsh", "xsa"]
    lists = {
        f"{head}\t{relation}": list("abcdefgh"[n:]) for n, (head, relation, _) in enumerate(test)
    }
    (root / "lists" / "test_candidates.json").write_text(json.dumps(lists))
    labelled = [[*fact, "1" if n % 2 else "-1"] for n, fact in enumerate(test)]
    for folder, splits in [
        ("lists", {"train": train, "valid": ["atb"], "test": test}),
        ("labelled", {"train": train, "valid": labelled[:3], "test": labelled[3:]}),
    ]:
        for split, rows in splits.items():
            (root / folder / f"{split}.tsv").write_text("\n".join(map("\t".join, rows)))
    return root


@pytest.fixture(scope="package")
def death(root):
    """How each process ended. A copy of the run's folder is kept as `left`."""
    with python(*WORKER, "die", root, RANK="0") as a, python(*WORKER, "die", root, RANK="1") as b:
        ended = a(), b()
    shutil.copytree(root / "machine-0" / "killed", root / "left")
    return ended


@pytest.fixture(scope="package")
def ranks(root, death):
    """What each process of `worker.work` found."""
    with python(*TORCHRUN, *WORKER, "work", root) as wait:
        job = wait()
    assert job.returncode == 0, job.stderr
    return [read_state(root / f"found-{rank}") for rank in (0, 1)]
