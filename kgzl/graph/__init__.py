"""Neighbour sampling and message passing: on DGL where it can run, otherwise on plain torch."""

from kgzl.graph.backend import backend_for
from kgzl.graph.edges import DglEdges, Edges
from kgzl.graph.neighbours import NeighbourSampler

__all__ = ["DglEdges", "Edges", "NeighbourSampler", "backend_for"]
