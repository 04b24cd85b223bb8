"""What a training run reports and remembers, across its phases and across interruptions."""

from pathlib import Path

from torch import nn

from kgzl import distributed
from kgzl.storage.identity import digest
from kgzl.training.checkpoints import Checkpoints
from kgzl.training.metrics_log import MetricsLog
from kgzl.training.progress import Progress
from kgzl.training.state import State


class Run:
    """Picks up from the last checkpoint, if there is one.

    Attributes:
        in_trial: whether the model in training is the one that lacks the held-out triples.
    """

    def __init__(self, progress: Progress, checkpoint_folder: Path | None = None) -> None:
        self.progress, self.checkpoints = progress, Checkpoints(checkpoint_folder)
        saved = self.checkpoints.load() or {"in_trial": False, "metrics": [], "snapshot": None}
        self.in_trial: bool = saved["in_trial"]
        self.log = MetricsLog(saved["metrics"])
        self._snapshot: State | None = saved["snapshot"]

    @property
    def split(self) -> str:
        """What the data that validates this phase is called."""
        return "held-out" if self.in_trial else "valid"

    def save(self, snapshot: State | None) -> None:
        """Writes a checkpoint: of the loop over epochs, or without one between two phases."""
        self.checkpoints.save(
            {"in_trial": self.in_trial, "metrics": self.log.rows, "snapshot": snapshot}
        )

    def take_snapshot(self) -> State | None:
        """The loop's state in the last checkpoint. It is handed over once, being large."""
        snapshot, self._snapshot = self._snapshot, None
        return snapshot

    def require_same_encoder(self, name: str, tokenizer: str, encoder: nn.Module) -> None:
        """Checkpoints leave out what is frozen, so it must still be what they rest on."""
        checksum = digest(tokenizer, *encoder.state_dict().values())
        distributed.require_same(f"the encoder {name}", checksum)
        if self.checkpoints.remember("encoder", lambda: checksum) != checksum:
            raise ValueError(f"Cannot resume: the encoder {name} has changed.")

    def report(self, title: str, epoch: int, figures: dict[str, float]) -> None:
        with distributed.shared_refusals():
            self.log.add("trial" if self.in_trial else "train", epoch, figures)
        self.progress.say("  ".join([title, *(f"{name} {x:.4f}" for name, x in figures.items())]))
