"""From a model's scores to what its user reads: ranked facts, notices and labelled vectors."""

from kgzl.prediction.answers import Answers, Prediction
from kgzl.prediction.candidates import Candidates
from kgzl.prediction.explanations import Explanation, Resemblance, SupportingPath
from kgzl.prediction.export import VectorFormat, export_vectors
from kgzl.prediction.matching import DoubtfulQuery
from kgzl.prediction.predictor import KnownFacts, Predictor

__all__ = [
    "Answers",
    "Candidates",
    "DoubtfulQuery",
    "Explanation",
    "KnownFacts",
    "Prediction",
    "Predictor",
    "Resemblance",
    "SupportingPath",
    "VectorFormat",
    "export_vectors",
]
