"""Filtered link prediction, for every model."""

from kgzl.evaluation.baselines import DegreeBaseline, LinkBaseline
from kgzl.evaluation.evaluator import Direction, Evaluator, evaluate
from kgzl.evaluation.metrics import Metrics, Protocol, Result, metrics_table
from kgzl.evaluation.scorer import End, Scorer

__all__ = [
    "DegreeBaseline",
    "Direction",
    "End",
    "Evaluator",
    "LinkBaseline",
    "Metrics",
    "Protocol",
    "Result",
    "Scorer",
    "evaluate",
    "metrics_table",
]
