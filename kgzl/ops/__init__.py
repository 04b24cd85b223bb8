"""Native operations on knowledge graphs. Importing them loads neither DGL nor transformers."""

from kgzl.ops.adjacency import Adjacency
from kgzl.ops.convert import TripleBatch, from_dgl, from_pyg
from kgzl.ops.induced_subgraphs import induced_subgraphs
from kgzl.ops.rank_bins import rank_bins
from kgzl.ops.relation_graph import RelationGraph
from kgzl.ops.relation_similarity import Measure, relation_similarity

__all__ = [
    "Adjacency",
    "Measure",
    "RelationGraph",
    "TripleBatch",
    "from_dgl",
    "from_pyg",
    "induced_subgraphs",
    "rank_bins",
    "relation_similarity",
]
