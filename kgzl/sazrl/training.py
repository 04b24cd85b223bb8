"""Trains SAZRL by hiding one seen relation at a time (Algorithm 1)."""

import copy
import math
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import torch
from torch import Tensor

from kgzl.data import Dataset, KnowledgeGraph
from kgzl.evaluation import Evaluator
from kgzl.evaluation.evaluator import NothingToAsk
from kgzl.graph import backend_for
from kgzl.nn import self_adversarial_loss
from kgzl.sazrl.config import SazrlConfig
from kgzl.sazrl.model import Sazrl
from kgzl.sazrl.structural import StructuralModel
from kgzl.training import RowSparseAdagrad, Run, State, Validation, run_epochs, run_trial
from kgzl.training.epochs import Learner

HELD_OUT_QUERIES = 1000  # each is ranked among all entities
FEW_EXAMPLES = 5

Batch = tuple[int, Tensor]  # a relation, and [B, 2] of its (head, tail) pairs
M = TypeVar("M", bound=StructuralModel)


def train_sazrl(dataset: Dataset, config: SazrlConfig, device: torch.device, run: Run) -> Sazrl:
    return train_structural(dataset, lambda graph: Sazrl(graph, config), Trainer, device, run)


def train_structural(
    dataset: Dataset,
    untrained: Callable[[KnowledgeGraph], M],
    trainer: Callable[[M], Learner],
    device: torch.device,
    run: Run,
) -> M:
    """Returns the best epoch on the validation split; without one, a trial finds its number."""
    run.progress.say(f"Training on {dataset.name}: {dataset.train.describe()}")
    run.progress.say(f"Device {device}, graph backend {backend_for(device)}")

    def fit(data: Dataset, epochs: int | None = None) -> M:
        model = untrained(data.train).to(device)
        model.take_names(dataset)
        validation = _validation(model, data, run) if "valid" in data.splits else None
        run_epochs(epochs or model.config.epochs, trainer(model), validation, run)
        return model

    return fit(dataset, run_trial(dataset, "relation", fit, run))


def _validation(model: StructuralModel, data: Dataset, run: Run) -> Validation:
    at_most = HELD_OUT_QUERIES if run.in_trial else model.valid_queries
    evaluate = Evaluator(model.graph, data, "valid", at_most=at_most)
    if not run.in_trial:
        run.progress.say(f"Validating on {evaluate.protocol}")
    measures = {"MRR": lambda: evaluate(model).mrr}
    new = [own for own in data.split("valid").relations if not len(model.graph.pairs(own))]
    if model.takes_examples and new:
        # Small relations may leave nothing to ask once their examples are drawn.
        with suppress(NothingToAsk):
            informed = Evaluator(model.graph, data, "valid", at_most=at_most, examples=FEW_EXAMPLES)
            measures["few-shot MRR"] = lambda: informed(model).mrr
    return Validation(measures, model.config.patience)


class Trainer:
    """Takes optimisation steps on a model. All of its randomness comes from the model's seed."""

    def __init__(self, model: Sazrl) -> None:
        self._model, self._config, self._network = model, model.config, model.network
        self._background = copy.copy(model.background)  # the model keeps its own neighbours
        self._pairs = [model.graph.pairs(r).to(model.device) for r in model.graph.relations]
        self.weights = model.network.state_dict()
        self.random = torch.Generator(model.device).manual_seed(model.config.seed + 1)
        network, config = self._network, self._config
        rates = dict.fromkeys(network.encoder.parameters(), config.learning_rate)
        if network.offset is not None:
            rates[network.offset] = config.offset_rate
        self._optimizer = RowSparseAdagrad(
            network.entities, config.entity_rate, rates, config.max_gradient_norm or None
        )

    def new_epoch(self) -> list[Batch]:
        """Draws new neighbours, and deals every triple into a batch of its own relation."""
        self._background.draw_neighbours(int(self._integers(2**62, 1)))
        batches = []
        for relation, pairs in enumerate(self._pairs):
            if count := math.ceil(len(pairs) / self._config.batch_size):
                parts = pairs[self._permutation(len(pairs))].tensor_split(count)
                batches += [(relation, part) for part in parts]
        return [batches[index] for index in self._permutation(len(batches)).tolist()]

    def step(self, batch: Batch) -> Tensor:
        """Learns from one batch, with negatives that its triples share. Returns the loss."""
        relation, pairs = batch
        config, interaction = self._config, self._network.interaction
        z = self._network(self._background.for_pairs(pairs, relation))

        negatives = self._integers(len(self._network.entities), config.num_negatives)
        vectors = self._drop(self._optimizer.look_up(torch.cat([pairs.T.flatten(), negatives])))
        half = config.num_negatives // 2
        heads, tails, false_heads, false_tails = vectors.split(
            [len(pairs), len(pairs), half, config.num_negatives - half]
        )
        tail_probes = interaction.tail_probe(heads, z)
        head_probes = interaction.head_probe(tails, z)
        positive = interaction.score_each(tail_probes, tails)
        negative = torch.cat(
            [
                interaction.score_all(head_probes, false_heads),
                interaction.score_all(tail_probes, false_tails),
            ],
            dim=1,
        )
        loss = self_adversarial_loss(positive, negative, config.temperature)
        self._optimizer.step(loss)
        return loss.detach()

    def state_dict(self) -> State:
        return self._optimizer.state_dict()

    def load_state_dict(self, state: State) -> None:
        self._optimizer.load_state_dict(state)

    def _drop(self, vectors: Tensor) -> Tensor:
        """Dropout from random bytes, eight to a draw; torch's own would cost more than the rest."""
        dropped = int(256 * self._config.entity_dropout)
        if not dropped or self._config.interaction != "product":  # noise would swamp a distance
            return vectors
        words = vectors.new_empty(math.ceil(vectors.numel() / 8), dtype=torch.int64)
        words.random_(-(2**63), None, generator=self.random)
        noise = words.view(torch.uint8)[: vectors.numel()].view_as(vectors)
        return vectors * noise.float().ge_(dropped).mul_(256 / (256 - dropped))

    def _integers(self, end: int, count: int) -> Tensor:
        return torch.randint(end, (count,), generator=self.random, device=self._model.device)

    def _permutation(self, size: int) -> Tensor:
        return torch.randperm(size, generator=self.random, device=self._model.device)
