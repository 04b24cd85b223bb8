"""Turns whatever a user calls their data into a Dataset."""

import os
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path

import platformdirs

from kgzl.data.dataset import Dataset
from kgzl.data.datasets import fb15k_237, humanwiki, nell_zs, regenerated, sample, wn11_fb13, wn18rr
from kgzl.data.datasets.download import DownloadError
from kgzl.data.datasets.structural_pins import GRAPHS
from kgzl.data.folders import Tables, write_tables
from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Choice

Data = Source | KnowledgeGraph | Dataset  # or a DGL heterograph

DOWNLOADS: dict[str, Callable[[], Tables]] = {
    "nell-zs": nell_zs.download_tables,
    "humanwiki-ind": humanwiki.download_inductive_tables,
    "wn18rr": wn18rr.download_tables,
    "wn18rr-ind": wn18rr.download_inductive_tables,
    "fb15k-237": fb15k_237.download_tables,
    "fb15k-237-ind": fb15k_237.download_inductive_tables,
    "wn11": partial(wn11_fb13.download_tables, wn11_fb13.WN11),
    "fb13": partial(wn11_fb13.download_tables, wn11_fb13.FB13),
    **{name: graph.download_tables for name, graph in GRAPHS.items()},
}
REGENERATED = {
    "fb15k-zs": (regenerated.fb15k_zs, "fb15k-237"),
    "humanwiki-trans": (regenerated.humanwiki_trans, "humanwiki-ind"),
}


def load_dataset(data: Data, columns: Choice | None = None, encoding: str | None = None) -> Dataset:
    """Opens a graph, a table of triples, a data folder, or a data set by name.

    A name is looked up under `$KGZL_DATA`, then in the cache, and then downloaded.

    Args:
        data: a graph may be DGL's or networkx's, and a table a file, a frame or a list of rows.
        columns: the head's, relation's and tail's header titles, or positions from 1.
        encoding: that of text files that are not UTF-8 and have no byte-order mark.
    """
    if hasattr(data, "canonical_etypes"):
        data = KnowledgeGraph.from_heterograph(data)
    if isinstance(data, Dataset | KnowledgeGraph):
        _refuse_columns(columns)
        return data if isinstance(data, Dataset) else Dataset("graph", {"train": data})
    if not isinstance(data, str | PathLike):
        return Dataset("table", {"train": data}, columns)
    path = Path(data)
    if path.is_dir():
        return Dataset.from_folder(path, columns=columns, encoding=encoding)
    if path.exists():
        return Dataset(path.name, {"train": path}, columns, encoding)
    if not isinstance(data, str) or path.name != data:
        raise FileNotFoundError(f"There is no file or folder {path}.")
    return _load_named(data, columns, encoding)


def _refuse_columns(columns: Choice | None) -> None:
    if columns is not None:
        raise ValueError("columns chooses among a table's columns, but this data is a graph.")


def cache_folder() -> Path:
    return Path(os.environ.get("KGZL_CACHE") or platformdirs.user_cache_dir("kgzl"))


def _load_named(name: str, columns: Choice | None, encoding: str | None) -> Dataset:
    if name == "sample":
        _refuse_columns(columns)
        return sample.dataset()
    if (root := os.environ.get("KGZL_DATA")) and (Path(root) / name).is_dir():
        return Dataset.from_folder(Path(root) / name, name, columns, encoding)
    if name in REGENERATED:
        regenerate, source = REGENERATED[name]
        return regenerate(_load_named(source, columns, encoding))
    folder = cache_folder() / name
    if not folder.is_dir():
        _download(name, folder)
    return Dataset.from_folder(folder, name, columns)


def _download(name: str, folder: Path) -> None:
    if name not in DOWNLOADS:
        raise FileNotFoundError(
            f"{name} is not a file, a folder, a folder under $KGZL_DATA, or one of the data sets "
            f"{', '.join([*DOWNLOADS, *REGENERATED, 'sample'])}."
        )
    try:
        tables = DOWNLOADS[name]()
    except DownloadError as error:
        raise DownloadError(
            f"{name} is not on this machine and {error}; put its folder under $KGZL_DATA, or set "
            "$KGZL_MIRROR to a server that has its files."
        ) from error
    try:
        write_tables(folder, tables)
    except OSError:
        if not folder.is_dir():  # otherwise another process finished the same download first
            raise
