"""Weights that serve any graph: learning them from many graphs, and starting a model from them."""

from collections.abc import Sequence
from pathlib import Path

import torch

from kgzl.data import Dataset, KnowledgeGraph
from kgzl.sazrl_plus.config import RANDOM, SHIPPED, SazrlPlusConfig
from kgzl.sazrl_plus.episodes import Recipe, Source
from kgzl.sazrl_plus.model import SazrlPlus
from kgzl.sazrl_plus.names import NameReader, take_reader
from kgzl.sazrl_plus.network import Network
from kgzl.sazrl_plus.training import Trainer
from kgzl.storage import SavedModel
from kgzl.training import Run, run_epochs

SHIPPED_FOLDER = Path(__file__).with_name("shipped")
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
    network, _ = starting_network(config)
    model = SazrlPlus(KnowledgeGraph.from_labels([]), config, network).to(device)
    sources = [Source(dataset.train) for dataset in datasets]
    run_epochs(config.epochs, Trainer(model, sources, RECIPE, config.episodes_per_epoch), None, run)
    return model


def start_model(
    dataset: Dataset, config: SazrlPlusConfig, device: torch.device
) -> tuple[SazrlPlus, bool]:
    """Returns a model over the `train` split, and whether its weights have been trained."""
    reader = NameReader.open(config.encoder) if config.use_names else None
    if reader is not None:
        reader.require_readable(dataset.relation_names.get(r, r) for r in dataset.train.relations)
    network, is_trained = starting_network(config)
    model = SazrlPlus(dataset.train, config, network, reader).to(device)
    model.take_names(dataset)
    return model, is_trained


def starting_network(config: SazrlPlusConfig) -> tuple[Network, bool]:
    """Returns the network that `config.weights` names, and whether it has been trained.

    The shipped weights fit one `scorer_dim`, so any other starts from random weights.
    """
    network = Network.drawn(config.scorer_dim, config.seed)
    if config.weights == RANDOM:
        return network, False
    saved = SavedModel.read(SHIPPED_FOLDER if config.weights == SHIPPED else Path(config.weights))
    if saved.kind != SazrlPlus.kind or saved.version == 1:
        raise ValueError(f"{config.weights} holds no weights that serve another graph.")
    if (dim := saved.config["scorer_dim"]) == config.scorer_dim:
        network.load_state_dict(take_reader(saved, False)[0])
    elif config.weights != SHIPPED:
        raise ValueError(f"The weights in {config.weights} need scorer_dim={dim}.")
    return network, dim == config.scorer_dim
