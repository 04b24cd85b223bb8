"""Fits confidences to rows that are labelled true and false, where the data has them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from kgzl.data import Dataset, KnowledgeGraph
from kgzl.prediction.ranking import Answerer
from kgzl.prediction.review import judge_facts

FEWEST_ROWS, LEAST_SHARE = 50, 0.1  # of the true rows, and of the false ones
MOST_ROWS = 4000
# The precisions of Gaussian priors, on how far the slope is from 1 and each intercept from 0.
SHARED_PRIOR, RELATION_PRIOR = 0.01, 1.0
LEAST_SLOPE = 0.01  # so that better evidence never lowers a confidence


@dataclass(frozen=True)
class Calibration:
    """fitted log odds = slope × log odds + intercept + the relation's own intercept"""

    slope: float = 1.0
    intercept: float = 0.0
    by_relation: Mapping[str, float] = field(default_factory=dict)
    notice: str | None = None

    def of(self, relation: str) -> tuple[float, float]:
        return self.slope, self.intercept + self.by_relation.get(relation, 0)


def calibrate(model: Answerer, dataset: Dataset) -> Calibration:
    """Fits an uncalibrated model to the `valid` split, or else to `train`, or else to nothing."""
    for split in ("valid", "train"):
        if split not in dataset.splits or not len(dataset.false_triples(split)):
            continue
        if dataset.graph_for(split) is not dataset.train:
            continue
        true, false = (_within(model.graph, part) for part in dataset.true_and_false(split))
        total = len(true) + len(false)
        if min(len(true), len(false)) < max(FEWEST_ROWS, LEAST_SHARE * total):
            continue
        rows = np.random.default_rng(0).permutation(total)[:MOST_ROWS]
        both = true + false
        facts = [both[row] for row in rows]
        labels, relations = np.unique([fact[1] for fact in facts], return_inverse=True)
        slope, intercept, *shifts = _regress(
            judge_facts(model, facts)[0], relations, rows < len(true)
        )
        notice = (
            f"Confidences are fitted to {len(rows):,} rows labelled true and false in the {split} "
            "split, so each is the share of such rows that are true."
        )
        return Calibration(
            slope, intercept, dict(zip(labels.tolist(), shifts, strict=True)), notice
        )
    return Calibration()


def _within(graph: KnowledgeGraph, facts: KnowledgeGraph) -> list[tuple[str, str, str]]:
    ids = graph.entity_ids
    return [fact for fact in facts.to_labels() if fact[0] in ids and fact[2] in ids]


def _regress(odds: np.ndarray, relations: np.ndarray, truths: np.ndarray) -> list[float]:
    """Returns the slope, the intercept and each relation's, by logistic regression."""
    from scipy.optimize import minimize  # only now, since few data sets need it

    start = np.append(1.0, np.zeros(relations.max() + 2))
    priors = np.append([SHARED_PRIOR] * 2, np.full(len(start) - 2, RELATION_PRIOR))

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        fitted, pull = weights[0] * odds + weights[1] + weights[2:][relations], weights - start
        loss = (np.logaddexp(0, fitted) - truths * fitted).sum() + priors @ pull**2 / 2
        errors = expit(fitted) - truths
        return loss, np.r_[
            errors @ odds, errors.sum(), np.bincount(relations, errors)
        ] + priors * pull

    bounds = [(LEAST_SLOPE, None)] + [(None, None)] * (len(start) - 1)
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds).x.tolist()
