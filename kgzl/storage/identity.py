"""What makes two runs the same, so that resuming can name any difference."""

import dataclasses
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from kgzl.data import Dataset, KnowledgeGraph

IDENTITY = "run.json"
RUN_VERSION = 2  # of everything in a checkpoint, a learner's own state included

Identity = dict[str, Any]


def identify_run(kind: str, config: Any, data: dict[str, str], device: torch.device) -> Identity:
    """`data` has a summary for each part of the data."""
    return {
        "run_version": RUN_VERSION,
        "device": device.type,
        "model": kind,
        "settings": dataclasses.asdict(config),
        "data": data,
    }


def summarise_data(dataset: Dataset) -> dict[str, str]:
    """Data counts by its content, so its files may move. The test split plays no part."""
    data = {"train split": summarise(dataset.train)}
    if "valid" in dataset.splits:
        data["valid split"] = summarise(dataset.split("valid"))
        if len(false := dataset.false_triples("valid")):
            data["set of false valid triples"] = summarise(false)
        if lists := (own := dataset.candidate_lists("valid")).lists:
            checksum = digest(own.entities, list(lists), *map(torch.from_numpy, lists.values()))
            data["set of candidate lists"] = f"{len(lists):,} queries, checksum {checksum}"
    for name, table in (
        ("entities", dataset.entity_texts),
        ("relations", dataset.relation_names),
        ("candidates", dataset.pools),
    ):
        if table:
            data[f"{name} table"] = f"{len(table):,} ids, checksum {digest(table)}"
    return data


def differences(before: Identity, now: Identity, finished: bool) -> list[str]:
    """A phrase for each. A finished run no longer depends on its device or its checkpoints."""
    for name in ("model",) if finished else ("run_version", "model", "device"):
        if before[name] != now[name]:
            return [f"the {name} was {before[name]} and is now {now[name]}"]
    settings = _changes(before["settings"], now["settings"])
    data = _changes(before["data"], now["data"])
    return [
        *(f"{name} was {old!r} and is now {new!r}" for name, old, new in settings),
        *(f"the data's {name} was ({old}) and is now ({new})" for name, old, new in data),
    ]


def was_trained_on(identity: Identity, graph: KnowledgeGraph, may_have_more: bool) -> bool:
    """Whether a run had this training graph, or with `may_have_more`, its first entities."""
    summary = identity["data"]["train split"]
    if may_have_more:
        size = int(re.findall(r"([\d,]+) entities", summary)[0].replace(",", ""))
        graph = dataclasses.replace(graph, entities=graph.entities[:size])
    return summarise(graph) == summary


def digest(*parts: object) -> str:
    """A checksum of tensors and plain values."""
    checksum = hashlib.sha256()
    for part in parts:
        if isinstance(part, Tensor):
            checksum.update(part.cpu().contiguous().numpy().data)
        else:
            checksum.update(json.dumps(part, default=repr).encode())
    return checksum.hexdigest()[:16]


def summarise(graph: KnowledgeGraph) -> str:
    checksum = digest(list(graph.entities), list(graph.relations), graph.triples)
    return f"{graph.describe()}, checksum {checksum}"


def _changes(before: dict[str, Any], now: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    for name in before | now:
        if (old := before.get(name, "absent")) != (new := now.get(name, "absent")):
            yield name, old, new
