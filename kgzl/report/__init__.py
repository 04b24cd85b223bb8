"""One HTML page about a trained model, and the measurements and plots that are on it."""

from kgzl.report.attention import QueryAttention, query_attention
from kgzl.report.comparison import Comparison, compare
from kgzl.report.confidence import (
    CalibrationCurve,
    Precision,
    graph_calibration,
    labelled_calibration,
    suggestion_precision,
)
from kgzl.report.history import History, read_history
from kgzl.report.maps import Map, entity_map, query_map, relation_map, schema_map
from kgzl.report.plots.confidence import plot_calibration, plot_precision
from kgzl.report.plots.maps import plot_map
from kgzl.report.plots.relations import plot_query_graph, plot_related
from kgzl.report.plots.results import plot_learning_curves, plot_metrics, plot_per_relation
from kgzl.report.related import Related, related_relations
from kgzl.report.writing import write

__all__ = [
    "CalibrationCurve",
    "Comparison",
    "History",
    "Map",
    "Precision",
    "QueryAttention",
    "Related",
    "compare",
    "entity_map",
    "graph_calibration",
    "labelled_calibration",
    "plot_calibration",
    "plot_learning_curves",
    "plot_map",
    "plot_metrics",
    "plot_per_relation",
    "plot_precision",
    "plot_query_graph",
    "plot_related",
    "query_attention",
    "query_map",
    "read_history",
    "related_relations",
    "relation_map",
    "schema_map",
    "suggestion_precision",
    "write",
]
