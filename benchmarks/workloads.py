"""The benchmarks' inputs: real data from $KGZL_DATA, or generated graphs that say so."""

import os
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from kgzl import KnowledgeGraph, load_dataset
from kgzl.data import Dataset

# triples, entities, relations
SIZES = {"nell-zs": (181_053, 65_567, 139), "fb15k-237": (272_115, 14_541, 237)}


def power_law_triples(size: int, num_entities: int, num_relations: int, seed: int = 0) -> Tensor:
    """The k-th commonest entity has a share of k^-0.8, and the k-th commonest relation, k^-1."""
    rng = np.random.default_rng(seed)

    def draw(count: int, exponent: float) -> np.ndarray:
        shares = np.arange(1, count + 1) ** -exponent
        return rng.permutation(count)[rng.choice(count, size, p=shares / shares.sum())]

    columns = draw(num_entities, 0.8), draw(num_relations, 1.0), draw(num_entities, 0.8)
    return torch.from_numpy(np.stack(columns, axis=1))


def open_data(name: str) -> Dataset:
    """A benchmark if it is at hand, and otherwise a generated graph of its size."""
    root = os.environ.get("KGZL_DATA")
    if name not in SIZES or (root and Path(root, name).is_dir()):
        return load_dataset(name)
    rows = power_law_triples(*SIZES[name]).tolist()
    train = KnowledgeGraph.from_labels((f"e{h}", f"r{r}", f"e{t}") for h, r, t in rows)
    test = KnowledgeGraph.from_labels((h, "new", t) for h, _, t in train.to_labels()[:2000])
    return Dataset(f"generated, the size of {name}", {"train": train, "test": test})
