"""The model folder: JSON and safetensors, so that loading one runs no code from it."""

import json
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from kgzl import distributed
from kgzl.data import KnowledgeGraph
from kgzl.data.folders import new_folder, require_vacant
from kgzl.data.readers.layout import Choice
from kgzl.storage.checksums import checksums, require_unchanged
from kgzl.storage.files import (
    DAMAGE,
    all_finite,
    describe_damage,
    read_tensors,
    write_tensors,
    writing,
)
from kgzl.storage.identity import IDENTITY, was_trained_on

FORMAT_VERSION = 2
MANIFEST, LABELS, TENSORS = "model.json", "labels.json", "tensors.safetensors"
TEXT = "text.json"
TRIPLES = "graph.triples"

WORK = "kgzl-checkpoint"  # all that is in it belongs to an unfinished run
ARRIVING = f"{WORK}/model"  # a finished model, whose files are moving up one by one


@dataclass(frozen=True, eq=False)
class SavedModel:
    kind: str
    config: dict[str, Any]
    graph: KnowledgeGraph
    weights: dict[str, Tensor]
    text: dict[str, Any] = field(default_factory=dict)  # JSON, for models that read text
    columns: Choice | None = None
    version: int = FORMAT_VERSION  # of the format that the weights and settings are in

    def write(self, folder: Path) -> None:
        """Makes a folder that is either whole or absent."""
        require_vacant(folder)
        with writing("the model", folder), new_folder(folder) as draft:
            self.write_files(draft)

    def write_files(self, draft: Path) -> None:
        labels = {"entities": list(self.graph.entities), "relations": list(self.graph.relations)}
        (draft / LABELS).write_text(json.dumps(labels) + "\n")
        if self.text:
            (draft / TEXT).write_text(json.dumps(self.text) + "\n")
        write_tensors(draft / TENSORS, {**self.weights, TRIPLES: self.graph.triples})
        manifest = {
            "format_version": self.version,
            "model": self.kind,
            "config": self.config,
            "columns": self.columns,
        }
        manifest["checksums"] = checksums(_content_files(draft, bool(self.text)), manifest)
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Reads again if another process replaced the model meanwhile, so it never mixes two."""
        while True:
            before = _stamp(folder)
            try:
                saved = cls._read_once(folder)
            except (ValueError, FileNotFoundError):
                if _stamp(folder) == before:
                    raise
            else:
                if _stamp(folder) == before:
                    return saved

    @classmethod
    def _read_once(cls, folder: Path) -> Self:
        if not _find(folder, MANIFEST).is_file():
            if (folder / WORK).is_dir():
                raise FileNotFoundError(
                    f"{folder} holds an unfinished run; train again with --resume to finish it."
                )
            raise FileNotFoundError(f"{folder} is not a model folder: it has no {MANIFEST}.")
        try:
            manifest = _read_json(folder, MANIFEST)
            version = _field(manifest, "format_version", int)
            if version <= FORMAT_VERSION:
                return cls._read_content(folder, manifest)
        except (*DAMAGE, FileNotFoundError) as error:
            raise damaged(folder, error) from error
        raise ValueError(
            f"{folder} has model format {version}, and this kgzl reads format {FORMAT_VERSION}; "
            "upgrade kgzl."
        )

    @classmethod
    def read_on_leader(cls, folder: Path) -> Self:
        """Every process gets the model in the leader's folder."""

        def parts() -> dict[str, Any]:
            graph = (saved := cls.read(folder)).graph
            return vars(saved) | {"graph": (graph.entities, graph.relations, graph.triples)}

        received = distributed.on_leader(parts)()
        return cls(graph=KnowledgeGraph(*received.pop("graph")), **received)

    @classmethod
    def _read_content(cls, folder: Path, manifest: dict[str, Any]) -> Self:
        # The first release wrote no checksums.
        has_checksums = "checksums" in manifest or manifest["format_version"] > 1
        has_text = TEXT in manifest["checksums"] if has_checksums else _find(folder, TEXT).exists()
        if has_checksums:
            require_unchanged(_content_files(folder, has_text), manifest)
        weights, _ = read_tensors(_find(folder, TENSORS))
        graph = _checked_graph(_read_json(folder, LABELS), weights.pop(TRIPLES))
        floats = [value for value in weights.values() if value.is_floating_point()]
        if any(value.dtype != torch.float32 for value in floats) or not all_finite(floats):
            raise ValueError("the weights are not all finite float32")
        text = _read_json(folder, TEXT) if has_text else {}
        if not has_checksums and _contradicts_run(folder, graph, text):
            raise ValueError(f"the labels and triples are not those that {IDENTITY} records")
        kind, config = _field(manifest, "model", str), _field(manifest, "config", dict)
        return cls(
            kind, config, graph, weights, text, manifest.get("columns"), manifest["format_version"]
        )


def holds_model(folder: Path) -> bool:
    """Whether kgzl saved a model there, of any format. Other programs write a model.json too."""
    try:
        return {"format_version", "model", "config"} <= _read_json(folder, MANIFEST).keys()
    except (*DAMAGE, OSError):
        return False


def is_model_folder(path: Path) -> bool:
    """Whether the path is meant as a model and not as data, even if it is damaged or unfinished."""
    return any((path / name).exists() for name in (MANIFEST, TENSORS, WORK))


def damaged(folder: Path, cause: Exception) -> ValueError:
    return ValueError(f"{folder} is damaged or not a kgzl model ({describe_damage(cause)}).")


def _find(folder: Path, name: str) -> Path:
    """A model is whole at every moment of its arrival, even if that was cut short."""
    arriving = folder / ARRIVING / name
    return arriving if arriving.exists() else folder / name


def _stamp(folder: Path) -> list[tuple[int, int] | None]:
    """Changes whenever a file of the model arrives, moves up or goes."""
    stamps: list[tuple[int, int] | None] = []
    for place, name in product((folder / ARRIVING, folder), (MANIFEST, LABELS, TENSORS, TEXT)):
        try:
            status = (place / name).stat()
            stamps.append((status.st_ino, status.st_mtime_ns))
        except OSError:
            stamps.append(None)
    return stamps


def _content_files(folder: Path, has_text: bool) -> dict[str, Path]:
    return {name: _find(folder, name) for name in [LABELS, TENSORS] + [TEXT] * has_text}


def _contradicts_run(folder: Path, graph: KnowledgeGraph, text: dict[str, Any]) -> bool:
    """Whether the run's record has another graph's checksum. A folder may lack that record."""
    try:
        # Only entities with text can be in a model without having been in its training graph.
        return not was_trained_on(_read_json(folder, IDENTITY), graph, "entities" in text)
    except (*DAMAGE, OSError):
        return False


def _read_json(folder: Path, name: str) -> Any:
    return json.loads(_find(folder, name).read_bytes())


def _field(record: dict[str, Any], name: str, kind: type) -> Any:
    if type(record[name]) is not kind:
        raise TypeError(f"{name} is not of type {kind.__name__}")
    return record[name]


def _checked_graph(labels: dict[str, Any], triples: Tensor) -> KnowledgeGraph:
    if triples.dtype != torch.int64 or triples.shape[1:] != (3,):
        raise ValueError("the triples are not rows of three ids")
    for name, ids in (("entities", triples[:, ::2]), ("relations", triples[:, 1])):
        own = _field(labels, name, list)
        if len({label for label in own if isinstance(label, str)}) != len(own):
            raise ValueError(f"the labels of the {name} are not distinct texts")
        if ((ids < 0) | (ids >= len(own))).any():
            raise ValueError(f"the triples have {name} without a label")
    return KnowledgeGraph(labels["entities"], labels["relations"], triples.numpy())
