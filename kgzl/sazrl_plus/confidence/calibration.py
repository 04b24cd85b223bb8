"""Corrects the network's log odds for one graph, by its own facts or by rows that have labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from kgzl.data import Dataset, KnowledgeGraph
from kgzl.prediction.judged import Judged
from kgzl.prediction.ranking import Answerer
from kgzl.prediction.review import judge_facts

FEWEST_ROWS, LEAST_SHARE = 50, 0.1  # true rows and false rows must each reach both
MOST_ROWS = 4000
FEWEST_TRIPLES = 100  # in a census, which is a sample of the graph's likely triples
# The precisions of Gaussian priors on the shift and the stretch: on the shared ones, and on how
# far each relation's are from those.
SHARED_PRIORS, CENSUS_PRIORS, LABEL_PRIORS = (0.5, 2.0), (4.0, 8.0), (1.0, 1.0)
# No weight is lower than these, so that better evidence never lowers a confidence.
CENSUS_FLOORS, LABEL_FLOORS = (-3.0, -0.97), (-np.inf, -2.7)
LABELLED_CEILING = 2.0


@dataclass(frozen=True)
class Calibration:
    """Turns log odds x into x + shift × f(x) + stretch × g(x), with two weights for each relation.

    Attributes:
        shared: the weights of a relation that has none in `by_relation`.
        notice: says which labelled rows it was fitted to. It is None for a census.
    """

    shared: Sequence[float] = (0.0, 0.0)
    by_relation: Mapping[str, Sequence[float]] = field(default_factory=dict)
    notice: str | None = None

    def apply(self, relation: str, log_odds: np.ndarray) -> np.ndarray:
        is_labelled = self.notice is not None
        weights = np.array(self.by_relation.get(relation, self.shared))
        fitted = log_odds + _terms(log_odds, is_labelled) @ weights
        if not is_labelled:
            return fitted
        # Otherwise a relation that happens to have no false rows would fill all of `complete`.
        return np.minimum(fitted, LABELLED_CEILING + np.logaddexp(0, log_odds))


def fit_to_census(graph: KnowledgeGraph, known: Judged, missing: Judged) -> Calibration:
    """Takes the same share of the graph's likely facts, and of the likely triples that it lacks."""
    if len(known) + len(missing) < FEWEST_TRIPLES:
        return Calibration()
    ids = np.concatenate([known.facts, missing.facts])[:, 1].tolist()
    odds, truths = np.append(known.log_odds, missing.log_odds), np.arange(len(ids)) < len(known)
    return _regress(odds, [graph.relations[relation] for relation in ids], truths, None)


def fit_to_labels(model: Answerer, dataset: Dataset) -> Calibration | None:
    """Fits an uncalibrated model to the `valid` split, or else to `train`, if either has enough."""
    for split in ("valid", "train"):
        if split not in dataset.splits or not len(dataset.false_triples(split)):
            continue
        parts = (part.to_labels() for part in dataset.true_and_false(split))
        true, false = (list(filter(model.graph.has_ends, facts)) for facts in parts)
        both = true + false
        if min(len(true), len(false)) < max(FEWEST_ROWS, LEAST_SHARE * len(both)):
            continue
        if dataset.graph_for(split) is not dataset.train:
            continue
        rows = np.random.default_rng(0).permutation(len(both))[:MOST_ROWS]
        facts = [both[row] for row in rows]
        notice = (
            f"Confidences are fitted to {len(rows):,} rows labelled true and false in the {split} "
            "split, so each is the share of such rows that are true."
        )
        relations = [relation for _, relation, _ in facts]
        return _regress(judge_facts(model, facts)[0], relations, rows < len(true), notice)
    return None


def _terms(log_odds: np.ndarray, is_labelled: bool) -> np.ndarray:
    """Returns [..., 2] f and g. A census sees only likely triples, so it leaves the rest alone."""
    if is_labelled:
        return np.stack([np.ones_like(log_odds), log_odds / 3 + 1], axis=-1)
    return np.stack([expit(log_odds + 3), np.logaddexp(0, log_odds)], axis=-1)


def _regress(
    log_odds: np.ndarray, relations: list[str], truths: np.ndarray, notice: str | None
) -> Calibration:
    """Finds the weights by logistic regression."""
    from scipy.optimize import minimize  # only now, since answering seldom needs it

    places = {label: place for place, label in enumerate(dict.fromkeys(relations), 1)}
    rows = np.array([places[label] for label in relations])
    terms = _terms(log_odds.astype(float), notice is not None)
    priors, floors = (LABEL_PRIORS, LABEL_FLOORS) if notice else (CENSUS_PRIORS, CENSUS_FLOORS)

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, 2)  # the shared ones, and then each relation's
        fitted, apart = log_odds + (terms * weights[rows]).sum(axis=1), weights - weights[0]
        loss = (np.logaddexp(0, fitted) - truths * fitted).sum()
        loss += ((apart**2 @ priors).sum() + weights[0] ** 2 @ SHARED_PRIORS) / 2
        gradient = apart * priors
        gradient[0] = weights[0] * SHARED_PRIORS - gradient.sum(axis=0)
        np.add.at(gradient, rows, (expit(fitted) - truths)[:, None] * terms)
        return loss, gradient.ravel()

    bounds = [(floor, np.inf) for floor in floors] * (len(places) + 1)
    found = minimize(loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds)
    shared, *by_relation = found.x.reshape(-1, 2).tolist()
    return Calibration(shared, dict(zip(places, by_relation, strict=True)), notice)
