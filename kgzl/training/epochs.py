"""The loop over epochs, which can stop after any step and go on from there."""

import math
from collections.abc import Callable, Mapping, Sequence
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
    measures: Mapping[str, Callable[[], float]]  # by name; the best epoch has the highest mean
    patience: int


@dataclass
class Place:
    """How far training has come."""

    epoch: int
    first_random: Tensor  # the generator's state as the epoch began
    steps: int = 0
    total_loss: float = 0.0


def run_epochs(count: int, learner: Learner, validation: Validation | None, run: Run) -> None:
    """Leaves the best epoch's weights or, without validation and in a trial, the last one's."""
    keeps_best = validation is not None and not run.in_trial
    patience = validation.patience if validation else count
    stopping = EarlyStopping(learner.weights if keeps_best else {}, patience)
    place = _restore(run, learner, stopping) or Place(1, learner.random.get_state())

    with deferred_interrupt(run.checkpoints.folder is not None) as interrupt:

        def pause() -> None:
            # Clocks and signals differ between processes, and all must stop at the same step.
            is_due = run.checkpoints.is_due(between_epochs=not place.steps)
            if distributed.anyone(interrupt.is_set() or is_due):
                run.save(_snapshot(place, learner, stopping))
                if distributed.anyone(interrupt.is_set()):
                    run.progress.say("Saved a checkpoint; --resume goes on from it")
                    raise KeyboardInterrupt

        while place.epoch <= count and not stopping.should_stop:
            title = f"{'trial ' * run.in_trial}epoch {place.epoch}/{count}"
            for batch in run.progress.track(_remaining_batches(learner, place), title):
                loss = learner.step(batch).item()
                if not math.isfinite(loss):
                    raise FloatingPointError(
                        f"The loss is not finite in {title}; lower the learning rates."
                    )
                place.steps += 1
                place.total_loss += loss
                pause()

            require_finite(learner.weights.values())
            figures = {"loss": place.total_loss / place.steps}
            if validation is not None:
                split = "held-out" if run.in_trial else "valid"
                scores = {f"{split} {name}": own() for name, own in validation.measures.items()}
                stopping.record(fmean(scores.values()))
                figures |= scores
            run.report(title, place.epoch, figures)
            place = Place(place.epoch + 1, learner.random.get_state())
            pause()

    if validation is not None and keeps_best:
        stopping.restore_best()
        metric = "mean of " * (len(validation.measures) > 1) + " and ".join(validation.measures)
        best = f"valid {metric} {stopping.best_score:.4f}"
        run.progress.say(f"Keeping epoch {stopping.best_epoch}, {best}")


def _remaining_batches(learner: Learner[Batch], place: Place) -> Sequence[Batch]:
    """An epoch that has begun is dealt again just as it was, so no checkpoint holds batches."""
    if not place.steps:
        return learner.new_epoch()
    now = learner.random.get_state()
    learner.random.set_state(place.first_random)
    batches = learner.new_epoch()
    learner.random.set_state(now)
    return batches[place.steps :]


def _snapshot(place: Place, learner: Learner, stopping: EarlyStopping) -> State:
    return {
        "place": vars(place),
        "weights": learner.weights,
        "random": learner.random.get_state(),
        "learner": learner.state_dict(),
        "stopping": stopping.state_dict(),
    }


def _restore(run: Run, learner: Learner, stopping: EarlyStopping) -> Place | None:
    if (snapshot := run.take_snapshot()) is None:
        return None
    copy_weights(learner.weights, snapshot["weights"])
    learner.random.set_state(snapshot["random"])
    learner.load_state_dict(snapshot["learner"])
    stopping.load_state_dict(snapshot["stopping"])
    place = Place(**snapshot["place"])
    run.progress.say(f"Resuming at epoch {place.epoch}, step {place.steps + 1}")
    return place
