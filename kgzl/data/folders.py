"""Writes folders so that they are either whole or absent."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

# For each file's stem, its rows, a header included.
Tables = dict[str, Iterable[Sequence[str]]]


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yields a folder to fill, which becomes `folder` in one rename if the block succeeds.

    The rename fails, and replaces nothing, if `folder` already holds anything.
    """
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".partial-") as scratch:
        draft = Path(scratch) / "draft"
        draft.mkdir()  # unlike its parent, with the user's usual permissions
        yield draft
        for path in draft.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        draft.rename(folder)


def write_tables(folder: Path, tables: Tables) -> None:
    with new_folder(folder) as draft:
        for stem, rows in tables.items():
            text = "".join("\t".join(row) + "\n" for row in rows)
            (draft / f"{stem}.tsv").write_text(text, encoding="utf-8")
