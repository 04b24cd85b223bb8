"""Chooses between DGL and plain torch for the graph primitives."""

import functools
import os
from typing import Literal

import torch

from kgzl.optional_dgl import find_dgl, require_dgl

Backend = Literal["dgl", "torch"]


def backend_for(device: torch.device) -> Backend:
    """DGL for training, if it can use the device, unless `$KGZL_BACKEND` says otherwise.

    Without gradients, importing DGL and making its graphs cost more than it saves.
    """
    match os.environ.get("KGZL_BACKEND", ""):
        case "":
            return "dgl" if torch.is_grad_enabled() and _dgl_can_use(device) else "torch"
        case "dgl":
            require_dgl()
            return "dgl"
        case "torch":
            return "torch"
        case other:
            raise ValueError(f"KGZL_BACKEND must be dgl or torch, not {other!r}.")


@functools.cache
def _dgl_can_use(device: torch.device) -> bool:
    dgl = find_dgl()
    if dgl is None:
        return False
    try:
        dgl.graph(([0], [0])).to(device)
    except dgl.DGLError:  # PyPI's wheels have no CUDA
        return False
    return True
