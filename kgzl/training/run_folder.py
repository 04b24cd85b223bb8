"""The folder of a training run: who may use it, and how the model takes its place there.

Everything happens inside the folder, which may be a mount point or hold the user's own files.
Of several processes only the leader touches it, so the others' machines need not have it.
"""

import fcntl
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Self

from kgzl import distributed
from kgzl.data.folders import DRAFT_PREFIX, descriptor_of, new_file, new_folder, sync
from kgzl.storage.files import DAMAGE, describe_damage, writing
from kgzl.storage.identity import IDENTITY, Identity, differences
from kgzl.storage.saved_model import (
    ARRIVING,
    MANIFEST,
    TENSORS,
    TEXT,
    WORK,
    SavedModel,
    holds_model,
)
from kgzl.training.metrics_log import MetricsLog, remove_logs
from kgzl.training.progress import Progress
from kgzl.training.report_file import REPORT, is_report
from kgzl.training.run import Run


class RunFolder:
    def __init__(self, path: Path, identity: Identity) -> None:
        self._path, self._work, self._identity = path, path / WORK, identity

    @classmethod
    @contextmanager
    def locked(cls, path: Path, identity: Identity) -> Iterator[Self]:
        with ExitStack() as held:
            distributed.on_leader(held.enter_context)(_lock(path))
            yield cls(path, identity)

    @distributed.on_leader
    def prepare(self, resume: bool, overwrite: bool) -> bool:
        """Readies the folder for the run, or refuses. Returns whether there is training to do."""
        self._tidy()
        path, is_finished = self._path, not self._work.exists()
        if is_finished and any(path.iterdir()):
            if not holds_model(path):
                raise FileExistsError(
                    f"{path} already exists, and is not a kgzl model; choose another folder."
                )
            if resume and not (changes := self._changes_from(path)):
                return False
            if resume and not overwrite:
                raise self._cannot_resume(changes)
            if not overwrite:
                raise FileExistsError(
                    f"{path} already exists; replace its model with --overwrite, or choose "
                    "another folder."
                )
        elif not is_finished:
            if resume and (changes := self._changes_from(self._work)):
                raise self._cannot_resume(changes)
            if resume:
                return True
            if not overwrite:
                raise FileExistsError(
                    f"{path} holds an unfinished run; go on with --resume, or start again with "
                    "--overwrite."
                )
            self._discard_run()
        with writing("the run's settings", path):
            self._work.mkdir()
            self._write_identity(self._work)
        return True

    @contextmanager
    def running(self, progress: Progress, tensorboard: bool) -> Iterator[Run]:
        """The run, as its last checkpoint left it."""
        run = Run(progress, self._work)
        try:
            with closing(run.log):
                distributed.on_leader(run.log.copy_to)(self._log_folder, tensorboard)
                yield run
        except (ValueError, FloatingPointError):
            # Other settings are needed, and nothing is lost.
            if distributed.is_leader() and not run.checkpoints.exist():
                self._discard_run()
            raise

    @distributed.on_leader
    def finish(self, model: SavedModel, log: MetricsLog, tensorboard: bool) -> None:
        """Nothing is replaced or removed until the model is whole on the disk."""
        arriving = self._path / ARRIVING
        with writing("the model", self._path), new_folder(arriving) as draft, closing(log):
            model.write_files(draft)
            self._write_identity(draft)
            log.copy_to(draft, tensorboard)
        self._tidy()

    def update(self, change: Callable[[], SavedModel]) -> None:
        """Replaces the model with the one that `change` returns, and keeps its training record."""
        self._tidy()
        if self._work.exists():
            raise FileExistsError(f"{self._path} holds an unfinished run; finish it with --resume.")
        model = change()
        with writing("the model", self._path), new_folder(self._path / ARRIVING) as draft:
            model.write_files(draft)
        self._tidy()

    @property
    def _log_folder(self) -> Path:
        """A model that is being replaced keeps its own metrics to the end."""
        return self._work if holds_model(self._path) else self._path

    def _tidy(self) -> None:
        """Completes whatever a run has left half done. It may itself be cut short at any point."""
        if (arriving := self._path / ARRIVING).is_dir():
            (self._work / IDENTITY).unlink(missing_ok=True)
            if (arriving / TENSORS).exists():  # it moves first, so all files above are old
                for name in (MANIFEST, TEXT):
                    (self._path / name).unlink(missing_ok=True)
                if (arriving / IDENTITY).exists():  # a run brings it, and an update does not
                    remove_logs(self._path)
                if is_report(report := self._path / REPORT):
                    report.unlink()
            for file in sorted(arriving.iterdir(), key=_order_of_arrival):
                file.replace(self._path / file.name)
            sync(self._path)
        if (self._work / IDENTITY).exists():
            for draft in self._work.glob(f"{DRAFT_PREFIX}*"):
                shutil.rmtree(draft)
        elif self._work.exists():
            shutil.rmtree(self._work)

    def _discard_run(self) -> None:
        remove_logs(self._log_folder)
        (self._work / IDENTITY).unlink()
        self._tidy()

    def _write_identity(self, folder: Path) -> None:
        with new_file(folder / IDENTITY) as draft:
            draft.write_text(json.dumps(self._identity, indent=2) + "\n")

    def _changes_from(self, folder: Path) -> list[str]:
        try:
            before = json.loads((folder / IDENTITY).read_bytes())
            return differences(before, self._identity, finished=folder != self._work)
        except FileNotFoundError:
            return [f"its model has no {IDENTITY} to say what it was trained on"]
        except DAMAGE as error:
            return [f"its {IDENTITY} is damaged ({describe_damage(error)})"]

    def _cannot_resume(self, changes: list[str]) -> ValueError:
        return ValueError(f"Cannot resume {self._path}: {'; '.join(changes)}.")


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    """Keeps other runs out. The lock goes with the process, however that ends."""
    if path.exists() and not path.is_dir():
        raise FileExistsError(f"{path} already exists, and is not a folder.")
    is_new = not path.exists()
    path.resolve().mkdir(parents=True, exist_ok=True)
    with descriptor_of(path) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FileExistsError(f"Another run is training in {path}, or updating it.") from None
        except OSError:
            pass  # the file system has no locks, which is no reason not to train on it
        try:
            yield
        finally:
            if is_new and not any(path.iterdir()):
                path.resolve().rmdir()


def _order_of_arrival(file: Path) -> int:
    return {TENSORS: 0, MANIFEST: 2}.get(file.name, 1)
