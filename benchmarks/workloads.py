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


def generated_graph(size: int, num_entities: int, num_relations: int) -> KnowledgeGraph:
    """Exactly that many distinct power-law triples, in which every entity takes part."""
    triples = power_law_triples(size + size // 4, num_entities, num_relations).numpy()
    triples[:num_entities, 0] = np.arange(num_entities)
    keys = np.ravel_multi_index(triples.T, (num_entities, num_relations, num_entities))
    firsts = np.sort(np.unique(keys, return_index=True)[1])[:size]
    entities = [f"e{number}" for number in range(num_entities)]
    relations = [f"r{number}" for number in range(num_relations)]
    return KnowledgeGraph(entities, relations, triples[firsts])


def new_relations(graph: KnowledgeGraph, name: str, size: int, count: int) -> KnowledgeGraph:
    """`size` of the graph's own pairs under `count` new relations, so there is a thing to learn."""
    pairs = graph.triples[torch.randint(len(graph), (size,)), ::2].tolist()
    return KnowledgeGraph.from_labels(
        (graph.entities[head], f"{name}{row % count}", graph.entities[tail])
        for row, (head, tail) in enumerate(pairs)
    )


def open_data(name: str) -> Dataset:
    """A benchmark if it is at hand, and otherwise a generated graph of its size."""
    root = os.environ.get("KGZL_DATA")
    if name not in SIZES or (root and Path(root, name).is_dir()):
        return load_dataset(name)
    rows = power_law_triples(*SIZES[name]).tolist()
    train = KnowledgeGraph.from_labels((f"e{h}", f"r{r}", f"e{t}") for h, r, t in rows)
    test = KnowledgeGraph.from_labels((h, "new", t) for h, _, t in train.to_labels()[:2000])
    return Dataset(f"generated, the size of {name}", {"train": train, "test": test})


def write_triples(name: str, path: Path) -> str:
    """A data set's training triples, or that many generated ones, as TSV. Says what it wrote."""
    if name.isdigit():
        size = int(name)
        graph, name = generated_graph(size, size // 8, round(size**0.5 / 5)), "generated"
    else:
        graph = load_dataset(name).train
    path.write_text("".join("\t".join(fact) + "\n" for fact in graph.to_labels()), "utf-8")
    return f"{name}: {graph.describe()}"
