"""Training state: dicts and lists of JSON values and tensors, kept in one safetensors file."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from kgzl.data.folders import new_file
from kgzl.storage.files import all_finite, read_tensors, write_tensors

State = dict[str, Any]


def write_state(path: Path, state: State) -> None:
    """Replaces the file in one step. State that is not finite is refused."""
    tensors: dict[str, Tensor] = {}

    def set_aside(tensor: Tensor) -> dict[str, str]:
        tensors[name := str(len(tensors))] = tensor
        return {"$tensor": name}

    outline = json.dumps(state, default=set_aside)
    require_finite(tensors.values())
    with new_file(path) as draft:
        write_tensors(draft, tensors, {"state": outline})


def read_state(path: Path) -> State:
    """Tuples come back as lists, keys as strings, and tensors on the CPU."""
    tensors, metadata = read_tensors(path)
    return json.loads(
        metadata["state"],
        object_hook=lambda node: tensors[node["$tensor"]] if "$tensor" in node else node,
    )


def load_optimizer(optimizer: torch.optim.Optimizer, state: State) -> None:
    """Takes a `state_dict` that has been through a file."""
    by_parameter = {int(index): own for index, own in state["state"].items()}
    optimizer.load_state_dict({**state, "state": by_parameter})


def copy_weights(targets: Mapping[str, Tensor], sources: Mapping[str, Tensor]) -> None:
    for name, target in targets.items():
        target.copy_(sources[name])


def require_finite(tensors: Iterable[Tensor]) -> None:
    if not all_finite(tensors):
        raise FloatingPointError("The weights are not finite; lower the learning rates.")
