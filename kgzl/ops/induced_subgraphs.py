"""Conditional subgraphs: the part of a knowledge graph around each group of queries."""

from torch import Tensor

from kgzl.ops import native
from kgzl.ops.adjacency import Adjacency
from kgzl.ops.native import Array


def induced_subgraphs(
    facts: Adjacency,
    neighbours: Adjacency,
    queries: Array,
    *,
    ptr: Array | None = None,
    hops: int = 2,
    fanout: int = 50,
) -> tuple[Tensor, Tensor]:
    """Cuts one subgraph for each group of queries (Eq. 1 of the SAZRL paper).

    A subgraph has the entities within `hops` steps of its queries' entities, and every fact between
    two of them. The relation of the group's first query is hidden: its facts are neither walked
    along nor kept.

    Args:
        facts: the knowledge graph.
        neighbours: each entity's distinct neighbours, best first; a step takes the first `fanout`.
            A row's relation is the only one that joins its two entities, or -1 if several do.
        queries: [Q, 3] (head, relation, tail), with -1 for an open end.
        ptr: [G + 1] offsets into the queries. Default: one group.

    Returns:
        Triples [T, 3] and their offsets [G + 1], ready for `relation_similarity`. Each graph holds
        its queries, then its facts in an order that depends on the device.
    """
    if (neighbours.num_entities, neighbours.device) != (facts.num_entities, facts.device):
        raise ValueError("neighbours must have the same entities and device as facts.")
    rows = native.as_triples("queries", queries).to(facts.device)
    offsets = native.as_ptr(ptr, rows)
    call = native.Call(facts.device)
    call.run(
        native.extension.induced_subgraphs,
        native.batch(rows, offsets),
        facts.num_entities,
        facts._addresses(),
        neighbours._addresses(),
        native.as_count("hops", hops, 0),
        native.as_count("fanout", fanout, 0),
    )
    return call.result("triples").view(-1, 3), call.result("ptr")
