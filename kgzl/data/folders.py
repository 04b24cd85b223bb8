"""Writes files and folders so that they are either whole or absent."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

DRAFT_PREFIX = ".partial-"  # of what a killed process leaves behind
LINES_AT_ONCE = 2**16

# For each file's stem, its rows, a header included.
Tables = dict[str, Iterable[Sequence[str]]]


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yields a path to write, which replaces `path` in one rename if the block succeeds."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=DRAFT_PREFIX) as scratch:
        draft = Path(scratch) / "draft"
        yield draft
        sync(draft)
        draft.rename(path)
    sync(path.parent)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yields a folder to fill, which becomes `folder` in one rename if the block succeeds.

    The rename fails, and replaces nothing, if `folder` already holds anything.
    """
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with new_file(folder) as draft:
        draft.mkdir()  # unlike its parent, with the user's usual permissions
        yield draft
        for path in draft.iterdir():
            sync(path)


def require_vacant(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} already exists; remove it or choose another folder.")


def sync(path: Path) -> None:
    """Waits until a file's content, or a folder's list of names, is on the disk."""
    try:
        with descriptor_of(path) as descriptor:
            os.fsync(descriptor)
    except OSError:
        if not path.is_dir():  # some file systems cannot do it for a folder
            raise


@contextmanager
def descriptor_of(path: Path) -> Iterator[int]:
    """Unlike `open`, this also takes a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def write_tables(folder: Path, tables: Tables) -> None:
    with new_folder(folder) as draft:
        for stem, rows in tables.items():
            write_tsv(draft / f"{stem}.tsv", rows)


def write_tsv(path: Path, rows: Iterable[Sequence[str]]) -> None:
    lines = map("\t".join, rows)
    with path.open("w", encoding="utf-8") as file:
        while part := list(islice(lines, LINES_AT_ONCE)):
            file.write("\n".join(part) + "\n")
