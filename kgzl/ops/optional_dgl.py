"""Imports DGL on first use. It is slow to import, and absent on Python 3.12 and later."""

import functools
import importlib.util
import os
from types import ModuleType


@functools.cache
def find_dgl() -> ModuleType | None:
    if importlib.util.find_spec("dgl") is None:
        return None
    # Without this, DGL's first import prints to standard output and writes to the home folder.
    os.environ.setdefault("DGLBACKEND", "pytorch")
    return importlib.import_module("dgl")


def require_dgl() -> ModuleType:
    dgl = find_dgl()
    if dgl is None:
        raise ImportError("This needs DGL, which pip installs with kgzl on Python 3.11 only.")
    return dgl
