"""Moves triples between graphs that each number their labels in their own way."""

from collections.abc import Sequence

import numpy as np

from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.numbering import Numbering, by_first_appearance, renumber, repeated_rows


def align(graphs: Sequence[KnowledgeGraph]) -> list[KnowledgeGraph]:
    """The same graphs, each with the labels of all of them and in one numbering."""
    if len(graphs) == 1:
        return list(graphs)
    entities, relations = Numbering(), Numbering()
    parts = [renumber(g.rows, entities.of(g.entities), relations.of(g.relations)) for g in graphs]
    labels = list(entities), list(relations)
    return [KnowledgeGraph(*labels, rows) for rows in parts]


def union(graphs: Sequence[KnowledgeGraph]) -> KnowledgeGraph:
    if len(graphs) == 1:
        return graphs[0]
    parts = align(graphs)
    triples = np.concatenate([part.rows for part in parts])
    distinct = np.delete(triples, repeated_rows(list(triples.T)), axis=0)
    return KnowledgeGraph(parts[0].entities, parts[0].relations, distinct)


def subgraph(graph: KnowledgeGraph, rows: np.ndarray) -> KnowledgeGraph:
    """Those rows, with only the labels that they use, numbered as they first appear."""
    triples = graph.rows[rows]
    entities, triples[:, ::2] = by_first_appearance(graph.entities, triples[:, ::2])
    relations, triples[:, 1] = by_first_appearance(graph.relations, triples[:, 1])
    return KnowledgeGraph(entities, relations, triples)


def count_shared(facts: KnowledgeGraph, other: KnowledgeGraph) -> int:
    """How many of `facts` the other graph has too."""
    kinds = (other.entity_ids, facts.entities), (other.relation_ids, facts.relations)
    ids = (np.array([own.get(label, len(own)) for label in labels], int) for own, labels in kinds)
    return int(are_among(renumber(facts.rows, *ids), other.rows).sum())


def are_among(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[T] whether each row of ids is one of `others`."""
    keys, known = np.split(row_keys(np.concatenate([rows, others])), [len(rows)])
    known.sort()
    return known.searchsorted(keys) < known.searchsorted(keys, "right")


def row_keys(rows: np.ndarray) -> np.ndarray:
    """[T] integers that sort, and are equal, as the rows of [T, K] ids do."""
    keys = rows[:, 0]
    for column in rows.T[1:]:
        size = int(column.max(initial=0)) + 1
        if int(keys.max(initial=0)) >= 2**62 // size:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * size + column
    return keys
