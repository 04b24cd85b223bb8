"""Progress reports, on standard error."""

import sys
import time
from collections.abc import Iterable, Sequence
from typing import TypeVar

from tqdm import tqdm

from kgzl import distributed

Item = TypeVar("Item")


class Progress:
    def __init__(self, enabled: bool = True) -> None:
        self._enabled, self._start = enabled and distributed.is_leader(), time.monotonic()

    def say(self, message: str) -> None:
        if self._enabled:
            elapsed = tqdm.format_interval(time.monotonic() - self._start)
            print(f"[{elapsed}] {message}", file=sys.stderr, flush=True)

    def track(self, items: Sequence[Item], title: str) -> Iterable[Item]:
        """Shows a bar, if standard error is a terminal."""
        return tqdm(items, title, leave=False, disable=None) if self._enabled else items
