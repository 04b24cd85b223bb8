"""Writes a report, over nothing but an earlier one."""

from os import PathLike
from pathlib import Path

from kgzl import api
from kgzl.data import Data
from kgzl.data.folders import new_file
from kgzl.data.readers.layout import Choice
from kgzl.evaluation.reading import load_dataset_for
from kgzl.report.page import render
from kgzl.storage.files import writing
from kgzl.storage.saved_model import is_model_folder
from kgzl.training import Device
from kgzl.training.report_file import OPENING, REPORT, is_report


def write(
    folder: str | PathLike[str],
    data: Data | None = None,
    *,
    split: str | None = None,
    head: str | None = None,
    relation: str | None = None,
    out: str | PathLike[str] | None = None,
    columns: Choice | None = None,
    encoding: str | None = None,
    device: Device = None,
) -> Path:
    """Writes one self-contained HTML page about a saved model, and returns its path.

    Args:
        folder: or data alone, for the pre-trained model over it.
        data: to evaluate on. Without it, the page has only what the folder offers.
        split: default: "test", or else "valid". Training triples are scored only on request.
        head, relation: the query to look into. Default: one from the split or the training graph.
        out: a new file or an earlier report. Default: report.html in the model's folder, or
            for data alone in the current one.
        columns, encoding: as in `kgzl.evaluate`.
        device: as in `kgzl.train`.
    """
    if (head is None) != (relation is None):
        raise ValueError("A query needs both a head and a relation.")
    if not (is_saved := is_model_folder(Path(folder))) and data is None:
        data = folder
    if data is None and (split or columns):
        raise ValueError("A split or columns can only be chosen with the data that has them.")
    path = Path(folder if is_saved else "") / REPORT if out is None else Path(out)
    _require_replaceable(path)
    model = api.open_model(folder, device, columns, encoding)
    dataset = None if data is None else load_dataset_for(model, data, columns, encoding)
    if dataset is not None and split is None:
        split = next((name for name in ("test", "valid") if name in dataset.splits), None)
    query = None if head is None or relation is None else (head, relation)
    page = render(model, Path(folder), dataset, split, query)
    with writing("the report", path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    _require_replaceable(path)  # again, since evaluating may have taken minutes
    with writing("the report", path.parent), new_file(path.resolve()) as draft:
        draft.write_bytes(OPENING + page.encode())
    return path


def _require_replaceable(path: Path) -> None:
    if path.exists() and not is_report(path):
        raise FileExistsError(
            f"{path} already exists, and is not a kgzl report; choose another file with --out."
        )
