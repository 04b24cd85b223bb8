"""Writes a model's vectors, each beside its label and its name."""

import codecs
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from torch import Tensor

from kgzl.data.folders import new_folder, require_vacant
from kgzl.prediction.labels import Labels
from kgzl.prediction.spreadsheet import keep_as_text

VectorFormat = Literal["parquet", "csv"]


class Embedder(Protocol):
    @property
    def labels(self) -> Labels: ...

    def entity_vectors(self) -> Tensor: ...

    def relation_vectors(self) -> Tensor: ...


def export_vectors(model: Embedder, folder: Path, format: VectorFormat) -> None:
    if format not in WRITERS:
        raise ValueError(f"format must be {' or '.join(WRITERS)}, not {format!r}.")
    require_vacant(folder)
    named = model.labels
    tables = {
        "entities": (named.graph.entities, named.entity_name, model.entity_vectors()),
        "relations": (named.graph.relations, named.relation_name, model.relation_vectors()),
    }
    with new_folder(folder) as draft:
        for stem, (labels, name_of, vectors) in tables.items():
            texts = {"id": labels, "name": list(map(name_of, labels))}
            WRITERS[format](draft / f"{stem}.{format}", texts, vectors.numpy())


def _write_parquet(path: Path, texts: dict[str, Sequence[str]], vectors: np.ndarray) -> None:
    import pyarrow.parquet

    column = pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    table = pyarrow.table({**texts, "vector": column})
    # Learnt floats neither repeat nor shrink, so trying would only take time.
    pyarrow.parquet.write_table(table, path, use_dictionary=False, compression="none")


def _write_csv(path: Path, texts: dict[str, Sequence[str]], vectors: np.ndarray) -> None:
    import pyarrow.csv

    columns = {title: list(map(keep_as_text, own)) for title, own in texts.items()}
    columns |= {f"x{index}": own for index, own in enumerate(vectors.T)}
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)
        pyarrow.csv.write_csv(pyarrow.table(columns), file)


WRITERS = {"parquet": _write_parquet, "csv": _write_csv}
