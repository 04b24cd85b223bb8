"""Each epoch's figures, as JSON Lines and optionally for TensorBoard."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgzl.storage.files import writing

if TYPE_CHECKING:
    from torch.utils.tensorboard import SummaryWriter

METRICS, EVENTS = "metrics.jsonl", "events.out.tfevents.*"

Row = dict[str, Any]


class MetricsLog:
    """The rows are part of each checkpoint, and the files are only a copy of them."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        self._folder: Path | None = None
        self._board: SummaryWriter | None = None

    def add(self, phase: str, epoch: int, figures: dict[str, float]) -> None:
        named = {key_of(name): value for name, value in figures.items()}
        self.rows.append({"phase": phase, "epoch": epoch, **named})
        self._write(self.rows[-1:])

    def copy_to(self, folder: Path, tensorboard: bool) -> None:
        """Writes the files anew, which drops any epoch that a resumed run must do again."""
        remove_logs(folder)
        self._folder = folder
        self._board = require_tensorboard()(str(folder)) if tensorboard else None
        self._write(self.rows)

    def close(self) -> None:
        if self._board is not None:
            self._board.close()
        self._folder = self._board = None

    def _write(self, rows: list[Row]) -> None:
        if self._folder is None:
            return
        with writing("the metrics", self._folder):
            with (self._folder / METRICS).open("a") as file:
                file.writelines(json.dumps(row) + "\n" for row in rows)
            if self._board is not None:
                for row in rows:
                    for name in row.keys() - {"phase", "epoch"}:
                        self._board.add_scalar(f"{row['phase']}/{name}", row[name], row["epoch"])
                self._board.flush()


def key_of(figure: str) -> str:
    """Returns the key under which a figure is logged, such as valid_mrr for "valid MRR"."""
    return re.sub(r"\W", "_", figure.lower())


def remove_logs(folder: Path) -> None:
    for path in (folder / METRICS, *folder.glob(EVENTS)):
        path.unlink(missing_ok=True)


def require_tensorboard() -> "type[SummaryWriter]":
    try:
        from torch.utils.tensorboard import SummaryWriter
    except ImportError as error:
        raise ValueError(
            "TensorBoard is not installed; get it with: pip install tensorboard"
        ) from error
    return SummaryWriter
