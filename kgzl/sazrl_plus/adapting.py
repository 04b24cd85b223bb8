"""Adapts pre-trained weights to one graph, and keeps the result only if it answers better."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from kgzl.data import Dataset, KnowledgeGraph
from kgzl.data.merging import align, are_among, row_keys
from kgzl.data.splits import By
from kgzl.evaluation import Evaluator
from kgzl.evaluation.evaluator import NothingToAsk
from kgzl.sazrl_plus.confidence.fitting import adapt_confidence
from kgzl.sazrl_plus.config import SazrlPlusConfig
from kgzl.sazrl_plus.episodes import Recipe, Source
from kgzl.sazrl_plus.model import SazrlPlus
from kgzl.sazrl_plus.pretraining import start_model
from kgzl.sazrl_plus.training import Trainer
from kgzl.training import Run, Validation, run_epochs
from kgzl.training.metrics_log import key_of
from kgzl.training.trial import hold_out

CHECKED_TRIPLES = 1000  # of each kind, after each epoch
FEW_EXAMPLES = 5
FEWEST_NEW_RELATIONS = 20  # in a valid split that needs no held-out ones beside it
LEAST_GAIN = 0.002  # in MRR; a smaller one is as likely to be luck
TRIPLES_PER_EPISODE = 20
FEWEST_COPIES, MOST_COPIED_FACTS = 4, 4_000_000  # in one epoch
# The share of new relations in training, by whether the valid split has seen ones and new ones.
NEW_SHARES = {(True, False): 0.15, (False, True): 0.8, (True, True): 0.35, (False, False): 0.35}
KINDS_BY_UNIT: dict[By, list[str]] = {"triple": ["seen"], "relation": ["new", "few-shot"]}
TITLES = {
    "seen": "Seen relations",
    "new": "New relations",
    "few-shot": f"New relations with {FEW_EXAMPLES} examples",
}


class Check(NamedTuple):
    """Queries of one kind that adapting does not learn from."""

    split: str  # "valid" or "held-out"
    kind: str
    model: SazrlPlus  # over the graph that lacks the answers
    evaluator: Evaluator

    @property
    def name(self) -> str:
        return f"{self.split} {self.kind} MRR"


def adapt(dataset: Dataset, config: SazrlPlusConfig, device: torch.device, run: Run) -> SazrlPlus:
    """Returns a model over all of the `train` split.

    No weight belongs to a fact, so the facts that were held out take effect without more training.
    """
    run.progress.say(f"Training on {dataset.name}: {dataset.train.describe()}")
    run.progress.say(f"Device {device}")
    model, is_pretrained = start_model(dataset, config, device)
    if model.reader is not None:
        run.require_same_encoder(
            config.encoder, model.reader.tokenizer.definition, model.reader.encoder
        )
    # The shipped weights read no names, so a model that is to read them must be trained.
    _adapt_ranking(model, dataset, is_pretrained and not config.use_names, run)
    adapt_confidence(model.confidence_network, dataset.train, config, run.progress)
    model.calibrate(dataset, takes_census=True)
    for notice in model.confidence_notices:
        run.progress.say(notice)
    return model


def _adapt_ranking(model: SazrlPlus, dataset: Dataset, is_pretrained: bool, run: Run) -> None:
    config = model.config
    checks = list(_checks(model, dataset))
    kinds = Counter(check.kind for check in checks)
    if is_pretrained and not (kinds["seen"] and kinds["new"]):
        lacking = "relations" if kinds["seen"] else "facts"
        run.progress.say(
            f"Too few {lacking} can be held out to check adapting; keeping the pre-trained weights"
        )
        return

    graph = _shown_graph(checks, "seen", dataset)
    count = min(config.episodes_per_epoch, math.ceil(len(graph) / TRIPLES_PER_EPISODE))
    recipe = _recipe(dataset, checks, count)

    def score(figures: dict[str, float]) -> float:
        """Each kind of query counts as much as it does in training."""
        shares = dict.fromkeys(kinds, recipe.new_share / 2) | {"seen": 1 - recipe.new_share}
        weights = [shares[check.kind] / kinds[check.kind] for check in checks]
        return fmean([figures[check.name] for check in checks], weights)

    measure = partial(_measure, checks)
    start = measure() if is_pretrained else {}
    score_to_beat = score(start) + LEAST_GAIN if start else -math.inf
    validation = Validation(measure, config.patience, score, score_to_beat) if checks else None
    trainer = Trainer(model, [Source(graph)], recipe, count)
    epoch = run_epochs(config.epochs, trainer, validation, run)
    model.scorer.forget()
    for check in checks if start else ():
        adapted = f", {run.log.rows[epoch - 1][key_of(check.name)]:.4f} adapted" if epoch else ""
        run.progress.say(
            f"{TITLES[check.kind]}: {check.split} MRR {start[check.name]:.4f} pre-trained{adapted}"
        )


def _checks(model: SazrlPlus, dataset: Dataset) -> Iterator[Check]:
    """Takes each kind of query from the `valid` split if it has enough, or else from `train`."""
    has_valid = "valid" in dataset.splits
    in_valid = dataset.split("valid").relations if has_valid else ()
    judged = model.covering(dataset, "valid") if has_valid else model
    for unit, kinds in KINDS_BY_UNIT.items():
        wanted = {r for r in in_valid if bool(judged.count_known(r)[0]) == (unit == "triple")}
        found = list(_checks_on("valid", kinds, judged, dataset, wanted)) if wanted else []
        yield from found
        # Each new relation is one task, so a few of them say little however many triples they have.
        is_enough = found and (unit == "triple" or len(wanted) >= FEWEST_NEW_RELATIONS)
        if not is_enough and (held_out := _hold_out(dataset, unit)):
            yield from _checks_on("held-out", kinds, model.over(held_out.train), held_out, None)


def _hold_out(dataset: Dataset, unit: By) -> Dataset | None:
    # A first draw of relations may bring only the smallest ones.
    return (
        hold_out(dataset, unit, CHECKED_TRIPLES)
        if unit == "triple"
        else hold_out(dataset, unit, tries=8)
    )


def _checks_on(
    split: str, kinds: list[str], model: SazrlPlus, data: Dataset, relations: set[str] | None
) -> Iterator[Check]:
    for kind in kinds:
        # Small relations may leave nothing to ask once their examples are drawn.
        with suppress(NothingToAsk):
            evaluator = Evaluator(
                model.graph,
                data,
                "valid",
                direction="both" if kind == "seen" else "tail",
                relations=relations,
                at_most=CHECKED_TRIPLES,
                examples=FEW_EXAMPLES * (kind == "few-shot"),
            )
            yield Check(split, kind, model, evaluator)


def _shown_graph(checks: list[Check], kind: str, dataset: Dataset) -> KnowledgeGraph:
    """Returns the `train` split, less whatever is held out of it for this kind of query."""
    graphs = (check.model.graph for check in checks if check[:2] == ("held-out", kind))
    return next(graphs, dataset.train)


def _measure(checks: list[Check]) -> dict[str, float]:
    """Returns each check's MRR, and that of each split's queries without examples."""
    results = {}
    for check in checks:
        check.model.scorer.forget()
        results[check] = check.evaluator(check.model)
    figures = {}
    for split in dict.fromkeys(check.split for check in checks):
        plain = [results[c] for c in checks if c.split == split and c.kind != "few-shot"]
        figures[f"{split} MRR"] = fmean([r.mrr for r in plain], [r.queries for r in plain])
    return figures | {check.name: results[check].mrr for check in checks}


def _recipe(dataset: Dataset, checks: list[Check], count: int) -> Recipe:
    """Makes the training queries like those of the `valid` split."""
    graph, in_valid = (
        dataset.train,
        {check.kind: check for check in checks if check.split == "valid"},
    )
    new_share = NEW_SHARES["seen" in in_valid, "new" in in_valid]
    spared = np.setdiff1d(graph.rows[:, 1], _shown_graph(checks, "new", dataset).rows[:, 1])
    copies = np.clip(MOST_COPIED_FACTS // len(graph), FEWEST_COPIES, 4 * FEWEST_COPIES)
    return Recipe(
        new_share=new_share,
        hidden_shares=[0.08],
        episodes_per_copy=math.ceil(count / copies),
        hides_pairs="seen" in in_valid
        and _avoids_linked_pairs(in_valid["seen"].model.graph, dataset.split("valid")),
        spared=list(spared),
    )


def _avoids_linked_pairs(train: KnowledgeGraph, valid: KnowledgeGraph) -> bool:
    """Whether training facts often share their two ends with another, and valid ones seldom do."""
    known, asked = (np.sort(graph.rows[:, ::2], axis=1) for graph in align([train, valid]))
    repeated = 1 - len(np.unique(row_keys(known))) / len(known)
    return bool(are_among(asked, known).mean() < repeated / 4)
