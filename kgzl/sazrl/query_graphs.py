"""Conditional query graphs (section 4.1), trimmed to what the query relation can see."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from kgzl.data import KnowledgeGraph
from kgzl.evaluation import End
from kgzl.graph import Edges, NeighbourSampler
from kgzl.ops import Adjacency, RelationGraph, induced_subgraphs, relation_similarity
from kgzl.ops.adjacency import expand_runs
from kgzl.sazrl.config import StructuralConfig

OPEN_END = -1


def query_pairs(anchors: Tensor, relation: int, missing: End) -> Tensor:
    """[A, 3] rows (anchor, relation, -1) that ask for a tail, or their mirror image for a head."""
    rows = torch.full((len(anchors), 3), OPEN_END, device=anchors.device)
    rows[:, 1] = relation
    rows[:, 0 if missing == "tail" else 2] = anchors
    return rows


@dataclass(frozen=True, eq=False)
class Block:
    """The arguments of one `RelationAttention` layer.

    Attributes:
        sources: [S] each one's relation id; after the first block, plus R times its graph's.
    """

    edges: Edges
    bins: Tensor
    targets: Tensor
    sources: Tensor


@dataclass(frozen=True, eq=False)
class QueryGraphs:
    """A batch of G query graphs, as one block for each layer.

    Only the query node's output is used, so the last block has the G query nodes as its targets,
    and each earlier block has only the nodes that the next one reads. The first block's sources
    are relations, not nodes, since a relation starts from the same feature in every graph.

    Attributes:
        features: the feature row behind each of the first block's sources. The query relation has
            the last row, whatever its id.
        whole: the graphs before they were trimmed.
    """

    features: Tensor
    blocks: list[Block]
    whole: RelationGraph

    @classmethod
    def trim(
        cls,
        graph: RelationGraph,
        query_relation: int,
        num_layers: int,
        targets: Tensor | None = None,
    ) -> Self:
        """`targets` are nodes whose outputs are wanted in place of the query nodes'."""
        width = graph.num_relations
        rows, columns = graph.edge_index + graph.edge_graph * width
        assert graph.bin is not None
        if targets is None:
            targets = torch.arange(graph.num_graphs, device=rows.device) * width + query_relation
        blocks: list[Block] = []
        for layer in reversed(range(num_layers)):
            # Edges are sorted by row, so each target's edges are one run.
            begins = torch.searchsorted(rows, targets)
            target, kept = expand_runs(begins, torch.searchsorted(rows, targets, right=True))

            read = torch.cat([columns.index_select(0, kept), targets])
            sources, places = (read if layer else read % width).unique(return_inverse=True)
            source, own_rows = places.split([len(kept), len(targets)])
            edges = Edges.between(source, target, len(sources), len(targets))
            blocks.insert(0, Block(edges, graph.bin.index_select(0, kept), own_rows, sources))
            targets = sources
        return cls(targets.masked_fill(targets == query_relation, width - 1), blocks, graph)


class Background:
    """The training graph, indexed for cutting query graphs out of it.

    Attributes:
        new_relation: the id that stands for any relation outside the graph.
    """

    def __init__(
        self, graph: KnowledgeGraph, config: StructuralConfig, device: torch.device
    ) -> None:
        self._config = config
        self.new_relation = len(graph.relations)
        triples = graph.triples.to(device)
        self._facts = Adjacency(triples, len(graph.entities))
        self._sampler = NeighbourSampler(triples, len(graph.entities), config.fanout)
        self.draw_neighbours(config.seed)

    def draw_neighbours(self, seed: int) -> None:
        self._neighbours = self._sampler.draw(seed)

    def for_pairs(self, pairs: Tensor, relation: int) -> QueryGraphs:
        """One graph from both ends of [P, 2] known pairs of a relation (Algorithm 1)."""
        heads, tails = pairs.unbind(1)
        queries = [query_pairs(heads, relation, "tail"), query_pairs(tails, relation, "head")]
        return self.for_queries(torch.cat(queries), None, relation)

    def for_anchors(self, anchors: Tensor, relation: int, missing: End) -> QueryGraphs:
        """One graph for each anchor, from its single query pair (Algorithm 2)."""
        queries = query_pairs(anchors, relation, missing)
        return self.for_queries(queries, torch.arange(len(anchors) + 1), relation)

    def for_queries(self, queries: Tensor, ptr: Tensor | None, relation: int) -> QueryGraphs:
        """One graph for each group of query pairs. The facts of `relation` take no part."""
        config = self._config
        triples, ptr = induced_subgraphs(
            self._facts, self._neighbours, queries, ptr=ptr, hops=config.hops, fanout=config.fanout
        )
        graph = relation_similarity(
            triples,
            self.new_relation + 1,
            ptr=ptr,
            measure=config.measure,
            num_bins=config.num_bins,
        )
        return QueryGraphs.trim(graph, relation, config.num_layers)
