"""Filtered link prediction and triple classification, for every model."""

from kgzl.evaluation.baselines import (
    Baseline,
    DegreeBaseline,
    FrequencyBaseline,
    LinkBaseline,
    best_baseline,
)
from kgzl.evaluation.classification import Classification, classify
from kgzl.evaluation.evaluator import Direction, Evaluator
from kgzl.evaluation.metrics import Metrics, Protocol, Result, metrics_table
from kgzl.evaluation.scorer import End, Scorer

__all__ = [
    "Baseline",
    "Classification",
    "DegreeBaseline",
    "Direction",
    "End",
    "Evaluator",
    "FrequencyBaseline",
    "LinkBaseline",
    "Metrics",
    "Protocol",
    "Result",
    "Scorer",
    "best_baseline",
    "classify",
    "metrics_table",
]
