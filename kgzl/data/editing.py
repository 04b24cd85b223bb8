"""Adds facts to a graph and removes them, without changing any id that the graph has."""

from collections.abc import Mapping, Sequence

import numpy as np

from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.merging import are_among
from kgzl.data.numbering import renumber


def with_facts(graph: KnowledgeGraph, facts: KnowledgeGraph) -> KnowledgeGraph:
    """Returns a graph that also has these facts. New labels get the next ids."""
    entity_ids = _extended(graph.entity_ids, facts.entities)
    relation_ids = _extended(graph.relation_ids, facts.relations)
    rows = _in_numbering(facts, entity_ids, relation_ids)
    new_rows = rows[~are_among(rows, graph.rows)]
    return _graph_of(entity_ids, relation_ids, np.concatenate([graph.rows, new_rows]))


def without_facts(graph: KnowledgeGraph, facts: KnowledgeGraph) -> KnowledgeGraph:
    """Returns a graph that lacks these facts, and keeps every label."""
    rows = _in_numbering(facts, graph.entity_ids, graph.relation_ids)
    kept_rows = graph.rows[~are_among(graph.rows, rows)]
    return _graph_of(graph.entity_ids, graph.relation_ids, kept_rows)


def _extended(ids: dict[str, int], labels: Sequence[str]) -> dict[str, int]:
    new = [label for label in labels if label not in ids]
    return ids | {label: len(ids) + place for place, label in enumerate(new)} if new else ids


def _in_numbering(
    facts: KnowledgeGraph, entity_ids: Mapping[str, int], relation_ids: Mapping[str, int]
) -> np.ndarray:
    """Returns the [T, 3] facts in other ids. A label without one gets an id past the last."""
    kinds = (entity_ids, facts.entities), (relation_ids, facts.relations)
    tables = (np.array([ids.get(x, len(ids)) for x in labels], int) for ids, labels in kinds)
    return renumber(facts.rows, *tables)


def _graph_of(
    entity_ids: dict[str, int], relation_ids: dict[str, int], rows: np.ndarray
) -> KnowledgeGraph:
    graph = KnowledgeGraph(list(entity_ids), list(relation_ids), rows)
    # Numbering a large graph's labels again would take longer than the rest of an update.
    vars(graph).update(entity_ids=entity_ids, relation_ids=relation_ids)
    return graph
