"""Converts between triples and DGL heterographs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from kgzl.data.readers.cells import encode
from kgzl.data.readers.files import check_size
from kgzl.optional_dgl import require_dgl

if TYPE_CHECKING:
    import dgl

NODE_TYPE = "entity"
# Node data must be tensors. As padded UTF-8, labels follow their nodes into subgraphs and files.
LABELS_KEY = "label_utf8"
RELATION_KEYS = ("etype", "_TYPE")  # where DGL's homogeneous graphs keep their relation ids


def build(entities: Sequence[str], pairs: dict[str, Tensor]) -> "dgl.DGLGraph":
    """`pairs` holds the [P, 2] (head, tail) ids of each relation."""
    labels = [label.encode() for label in entities]
    check_size("The heterograph's labels", size=len(labels) * max(map(len, labels), default=0))
    edges = {(NODE_TYPE, name, NODE_TYPE): tuple(own.T.contiguous()) for name, own in pairs.items()}
    graph = require_dgl().heterograph(edges, {NODE_TYPE: len(labels)})
    graph.ndata[LABELS_KEY] = torch.from_numpy(np.array(labels)[:, None].view(np.uint8))
    return graph


def take_apart(graph: "dgl.DGLGraph") -> tuple[list[str], list[str], list[np.ndarray]]:
    """Entity labels, relation labels and three id columns. Edge types are joined by name."""
    graph = graph.cpu()
    nodes = encode([[label for kind in graph.ntypes for label in _node_labels(graph, kind)]])
    ends = np.cumsum([graph.num_nodes(kind) for kind in graph.ntypes])
    ids = dict(zip(graph.ntypes, np.split(nodes.ids[0], ends[:-1]), strict=True))
    relations = list(dict.fromkeys(graph.etypes))
    parts = []
    for head_type, name, tail_type in graph.canonical_etypes:
        heads, tails = (end.numpy() for end in graph.edges(etype=(head_type, name, tail_type)))
        relation = np.full(len(heads), relations.index(name), dtype=np.int64)
        parts.append(np.column_stack([ids[head_type][heads], relation, ids[tail_type][tails]]))
    triples = np.concatenate(parts)
    if graph.etypes == ["_E"] and (keys := [key for key in RELATION_KEYS if key in graph.edata]):
        kinds, triples[:, 1] = np.unique(graph.edata[keys[0]].numpy(), return_inverse=True)
        relations = [str(kind) for kind in kinds]
    return nodes.texts, relations, list(triples.T)


def _node_labels(graph: "dgl.DGLGraph", kind: str) -> list[str]:
    if (stored := graph.nodes[kind].data.get(LABELS_KEY)) is not None:
        return [row.tobytes().rstrip(b"\0").decode() for row in stored.numpy()]
    prefix = f"{kind}/" if len(graph.ntypes) > 1 else ""
    return [f"{prefix}{node}" for node in range(graph.num_nodes(kind))]
