"""Weights that serve any graph: learning them from many graphs, and starting a model from them."""

from collections.abc import Sequence

import torch

from kgzl.data import Dataset, KnowledgeGraph
from kgzl.sazrl_plus.confidence.fitting import pretrain_confidence
from kgzl.sazrl_plus.confidence.network import ConfidenceNetwork
from kgzl.sazrl_plus.config import RANDOM, SazrlPlusConfig
from kgzl.sazrl_plus.episodes import Recipe, Source
from kgzl.sazrl_plus.model import SazrlPlus
from kgzl.sazrl_plus.names import NameReader
from kgzl.sazrl_plus.training import Trainer
from kgzl.sazrl_plus.weights import starting_weights
from kgzl.training import Run, run_epochs

FEWEST_FACTS = 100
RECIPE = Recipe(
    new_share=0.35, hidden_shares=(0.05, 0.1, 0.2, 0.4), episodes_per_copy=100, thins=True
)


def pretrain(
    datasets: Sequence[Dataset], config: SazrlPlusConfig, device: torch.device, run: Run
) -> SazrlPlus:
    """Returns a model without facts, whose weights were learned from the `train` splits."""
    if config.use_names:
        raise ValueError("Pre-training reads no names, so use_names must be false.")
    for dataset in datasets:
        if len(dataset.train) < FEWEST_FACTS:
            raise ValueError(
                f"{dataset.name} is too small to learn from; a graph needs {FEWEST_FACTS} facts."
            )
        run.progress.say(f"Learning from {dataset.name}: {dataset.train.describe()}")
    weights, _ = starting_weights(config)
    if config.weights == RANDOM:
        weights = weights._replace(confidence=ConfidenceNetwork.drawn(seed=config.seed))
    model = SazrlPlus(KnowledgeGraph.from_labels([]), config, weights).to(device)
    sources = [Source(dataset.train) for dataset in datasets]
    run_epochs(config.epochs, Trainer(model, sources, RECIPE, config.episodes_per_epoch), None, run)
    graphs = [dataset.train for dataset in datasets]
    pretrain_confidence(weights.confidence, graphs, config, run.progress)
    return model


def start_model(
    dataset: Dataset, config: SazrlPlusConfig, device: torch.device
) -> tuple[SazrlPlus, bool]:
    """Returns a model over the `train` split, and whether its weights have been trained."""
    reader = NameReader.open(config.encoder) if config.use_names else None
    if reader is not None:
        reader.require_readable(dataset.relation_names.get(r, r) for r in dataset.train.relations)
    weights, is_trained = starting_weights(config)
    model = SazrlPlus(dataset.train, config, weights, reader).to(device)
    model.take_names(dataset)
    return model, is_trained
