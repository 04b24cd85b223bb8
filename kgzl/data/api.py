"""`kgzl.inspect` and `kgzl.split`. They live here because they need no torch."""

from os import PathLike
from pathlib import Path

from kgzl.data.datasets.catalog import Data, load_dataset
from kgzl.data.folders import require_vacant
from kgzl.data.inspection import Inspection, inspect_dataset
from kgzl.data.readers.layout import Choice
from kgzl.data.split_data import Split
from kgzl.data.splits import By


def inspect(
    data: Data, *, columns: Choice | None = None, encoding: str | None = None
) -> Inspection:
    """Counts, degrees, and the leaks between splits."""
    return inspect_dataset(load_dataset(data, columns, encoding))


def split(
    data: Data,
    by: By,
    out: str | PathLike[str] | None = None,
    *,
    valid: float = 0.1,
    test: float = 0.1,
    seed: int = 0,
    columns: Choice | None = None,
    encoding: str | None = None,
) -> Split:
    """Splits all of the data's facts anew, as `kgzl.data.splits.split_graph` describes.

    The result's `dataset` can be trained on, and `out` is a new data folder that holds the same.
    """
    if out is not None:
        require_vacant(Path(out))  # before the work, not after it
    result = Split.of(load_dataset(data, columns, encoding), by, valid=valid, test=test, seed=seed)
    if out is not None:
        result.save(out)
    return result
