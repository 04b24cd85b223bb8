"""Adds facts to a graph and removes them, without changing any id that the graph has."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kgzl.data.knowledge_graph import KnowledgeGraph
from kgzl.data.merging import are_among
from kgzl.data.numbering import renumber

NO_FACTS = KnowledgeGraph([], [], np.empty((0, 3), np.int64))


class Knowledge(NamedTuple):
    true: KnowledgeGraph
    false: KnowledgeGraph


def with_rows(known: Knowledge, rows: Knowledge) -> tuple[Knowledge, int]:
    """Returns what is known once the rows overrule it, and how many of the true rows are new."""
    if len(rows.false) and len(both := _shared(*rows)):
        raise ValueError(f"The triple {both[0]} is marked both true and false.")
    larger = with_facts(known.true, rows.true)
    false = with_facts(without_facts(known.false, rows.true), rows.false)
    return Knowledge(without_facts(larger, rows.false), false), len(larger) - len(known.true)


def without_rows(known: Knowledge, rows: Knowledge) -> tuple[Knowledge, int]:
    """Returns what is known without these triples, and how many facts that loses."""
    if len(rows.false):
        raise ValueError(
            "Some of the rows to remove are marked false, so it is unclear which should go. Add "
            "them instead, which keeps the true rows and takes the false ones out of the graph."
        )
    rest = Knowledge(*(without_facts(graph, rows.true) for graph in known))
    return rest, len(known.true) - len(rest.true)


def _shared(first: KnowledgeGraph, second: KnowledgeGraph) -> list[tuple[str, str, str]]:
    return sorted(set(first.to_labels()).intersection(second.to_labels()))


def with_facts(graph: KnowledgeGraph, facts: KnowledgeGraph) -> KnowledgeGraph:
    """Returns a graph that also has these facts. New labels get the next ids."""
    entity_ids = _extended(graph.entity_ids, facts.entities)
    relation_ids = _extended(graph.relation_ids, facts.relations)
    rows = _in_numbering(facts, entity_ids, relation_ids)
    new_rows = rows[~are_among(rows, graph.rows)]
    if not len(new_rows):
        return graph
    return _graph_of(entity_ids, relation_ids, np.concatenate([graph.rows, new_rows]))


def without_facts(graph: KnowledgeGraph, facts: KnowledgeGraph) -> KnowledgeGraph:
    """Returns a graph that lacks these facts, and keeps every label."""
    if not len(facts) or not len(graph):
        return graph
    rows = _in_numbering(facts, graph.entity_ids, graph.relation_ids)
    kept_rows = graph.rows[~are_among(graph.rows, rows)]
    if len(kept_rows) == len(graph):
        return graph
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
