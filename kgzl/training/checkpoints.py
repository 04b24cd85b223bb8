"""A run's files for resuming, and when to write them."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from kgzl import distributed
from kgzl.storage.files import DAMAGE, describe_damage, writing
from kgzl.training.state import State, read_state, write_state

INTERVAL = 60.0  # seconds between checkpoints inside an epoch
WORK_PER_WRITE = 30  # training goes on for this many times as long as the last checkpoint took
LATEST = "latest"

Value = TypeVar("Value")


class Checkpoints:
    """Without a folder, nothing is kept. Only the leader's folder is read and written."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._written_at, self._write_time = time.monotonic(), 0.0

    def is_due(self, between_epochs: bool) -> bool:
        wait = max(WORK_PER_WRITE * self._write_time, 0 if between_epochs else INTERVAL)
        return time.monotonic() - self._written_at >= wait

    def save(self, state: State) -> None:
        """The last checkpoint stays until this one is whole."""
        start = time.monotonic()
        self._write(LATEST, state)
        self._written_at = time.monotonic()
        self._write_time = self._written_at - start

    def load(self) -> State | None:
        return self._read(LATEST)

    def exist(self) -> bool:
        return self.folder is not None and _path(self.folder, LATEST).exists()

    def remember(self, name: str, compute: Callable[[], Value]) -> Value:
        """For what never changes in a run: it is written once, and a resumed run reads it back."""
        if (state := self._read(name)) is None:
            self._write(name, state := {"value": compute()})
        return state["value"]

    @distributed.on_leader
    def _write(self, name: str, state: State) -> None:
        if self.folder is not None:
            with writing("a checkpoint", self.folder):
                write_state(_path(self.folder, name), state)

    @distributed.on_leader
    def _read(self, name: str) -> State | None:
        if self.folder is None or not (path := _path(self.folder, name)).exists():
            return None
        try:
            return read_state(path)
        except DAMAGE as error:
            raise ValueError(
                f"{path} is damaged ({describe_damage(error)}); start again with --overwrite."
            ) from error


def _path(folder: Path, name: str) -> Path:
    return folder / f"{name}.safetensors"
