"""The loop over epochs, which can stop after any step and go on from there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor

from kgzl import distributed
from kgzl.training.early_stopping import EarlyStopping
from kgzl.training.interrupts import deferred_interrupt
from kgzl.training.run import Run
from kgzl.training.state import State, copy_weights, require_finite

Batch = TypeVar("Batch")


class Learner(Protocol[Batch]):
    """All processes deal the same batches, and have the same state after every step.

    Attributes:
        weights: the live tensors that steps change.
        random: the only source of chance in `new_epoch`. Steps may draw from it too.
    """

    weights: dict[str, Tensor]
    random: torch.Generator

    def new_epoch(self) -> Sequence[Batch]: ...

    def step(self, batch: Batch) -> Tensor:
        """Learns from the batch, and returns its loss."""

    def state_dict(self) -> State:
        """Whatever else steps change, such as the optimiser."""

    def load_state_dict(self, state: State) -> None: ...


class Validation(NamedTuple):
    """The best epoch is the one whose figures have the highest `score`."""

    measure: Callable[[], dict[str, float]]  # figures by name
    patience: int
    score: Callable[[dict[str, float]], float] = lambda figures: fmean(figures.values())
    score_to_beat: float = -math.inf  # or else the first weights are kept


@dataclass
class Position:
    """How far training has come."""

    epoch: int
    first_random: Tensor  # the generator's state as the epoch began
    steps: int = 0
    total_loss: float = 0.0


def run_epochs(count: int, learner: Learner, validation: Validation | None, run: Run) -> int:
    """Leaves the best epoch's weights or, without validation and in a trial, the last one's.

    Returns the number of that epoch, which is 0 for the weights that the learner began with.
    """
    keeps_best = validation is not None and not run.in_trial
    patience, to_beat = (
        (validation.patience, validation.score_to_beat) if validation else (count, -math.inf)
    )
    stopping = EarlyStopping(learner.weights if keeps_best else {}, patience, to_beat)
    position = _restore(run, learner, stopping) or Position(1, learner.random.get_state())

    with deferred_interrupt(run.checkpoints.folder is not None) as interrupt:

        def pause() -> None:
            # Clocks and signals differ between processes, and all must stop at the same step.
            is_due = run.checkpoints.is_due(between_epochs=not position.steps)
            if distributed.anyone(interrupt.is_set() or is_due):
                run.save(_snapshot(position, learner, stopping))
                if distributed.anyone(interrupt.is_set()):
                    run.progress.say("Saved a checkpoint; --resume goes on from it")
                    raise KeyboardInterrupt

        while position.epoch <= count and not stopping.should_stop:
            title = f"{'trial ' * run.in_trial}epoch {position.epoch}/{count}"
            for batch in run.progress.track(_remaining_batches(learner, position), title):
                loss = learner.step(batch).item()
                if not math.isfinite(loss):
                    raise FloatingPointError(
                        f"The loss is not finite in {title}; lower the learning rates."
                    )
                position.steps += 1
                position.total_loss += loss
                pause()

            require_finite(learner.weights.values())
            figures = {"loss": position.total_loss / position.steps}
            if validation is not None:
                scores = validation.measure()
                stopping.record(validation.score(scores))
                figures |= scores
            run.report(title, position.epoch, figures)
            position = Position(position.epoch + 1, learner.random.get_state())
            pause()

    if not keeps_best:
        return position.epoch - 1
    stopping.restore_best()
    if not (epoch := stopping.best_epoch):
        run.progress.say("No epoch did better, so keeping the weights that training began with")
    else:
        run.progress.say(f"Keeping epoch {epoch}, which scored {stopping.best_score:.4f}")
    return epoch


def _remaining_batches(learner: Learner[Batch], position: Position) -> Sequence[Batch]:
    """An epoch that has begun is dealt again just as it was, so no checkpoint holds batches."""
    if not position.steps:
        return learner.new_epoch()
    now = learner.random.get_state()
    learner.random.set_state(position.first_random)
    batches = learner.new_epoch()
    learner.random.set_state(now)
    return batches[position.steps :]


def _snapshot(position: Position, learner: Learner, stopping: EarlyStopping) -> State:
    return {
        "position": vars(position),
        "weights": learner.weights,
        "random": learner.random.get_state(),
        "learner": learner.state_dict(),
        "stopping": stopping.state_dict(),
    }


def _restore(run: Run, learner: Learner, stopping: EarlyStopping) -> Position | None:
    if (snapshot := run.take_snapshot()) is None:
        return None
    copy_weights(learner.weights, snapshot["weights"])
    learner.random.set_state(snapshot["random"])
    learner.load_state_dict(snapshot["learner"])
    stopping.load_state_dict(snapshot["stopping"])
    position = Position(**snapshot["position"])
    run.progress.say(f"Resuming at epoch {position.epoch}, step {position.steps + 1}")
    return position
