"""Trains SAZRL by hiding one seen relation at a time (Algorithm 1)."""

import copy
import math

import torch
from torch import Tensor

from kgzl import distributed
from kgzl.data import Dataset
from kgzl.evaluation import Evaluator
from kgzl.graph import backend_for
from kgzl.nn import self_adversarial_loss
from kgzl.sazrl.config import SazrlConfig
from kgzl.sazrl.model import Sazrl
from kgzl.training import RowSparseAdagrad, Run, State, Validation, run_epochs, run_trial

HELD_OUT_QUERIES = 1000  # each is ranked among all entities

Episode = tuple[int, Tensor]  # a relation, and [B, 2] of its (head, tail) pairs


def train_sazrl(dataset: Dataset, config: SazrlConfig, device: torch.device, run: Run) -> Sazrl:
    """Returns the best epoch on the validation split; without one, a trial finds its number."""
    run.progress.say(f"Training on {dataset.name}: {dataset.train.describe()}")
    run.progress.say(f"Device {device}, graph backend {backend_for(device)}")

    def fit(data: Dataset, epochs: int | None = None) -> Sazrl:
        model = Sazrl(data.train, config).to(device)
        model.take_names(dataset)
        validation = _validation(model, data, run) if "valid" in data.splits else None
        run_epochs(epochs or config.epochs, Trainer(model), validation, run)
        return model

    return fit(dataset, run_trial(dataset, "relation", fit, run))


def _validation(model: Sazrl, data: Dataset, run: Run) -> Validation:
    evaluate = Evaluator(
        model.graph, data, "valid", at_most=HELD_OUT_QUERIES if run.in_trial else None
    )
    if not run.in_trial:
        run.progress.say(f"Validating on {evaluate.protocol}")
    return Validation(lambda: {f"{run.split} MRR": evaluate(model).mrr}, model.config.patience)


class Trainer:
    """Takes optimisation steps on a model. All of its randomness comes from the model's seed."""

    def __init__(self, model: Sazrl, episodes_per_step: int | None = None) -> None:
        """By default a step has one episode for each process."""
        self._episodes_per_step = episodes_per_step or distributed.size()
        self._model, self._config, self._network = model, model.config, model.network
        self._background = copy.copy(model.background)  # the model keeps its own neighbours
        self._pairs = [model.graph.pairs(r).to(model.device) for r in model.graph.relations]
        self.weights = model.network.state_dict()
        distributed.copy_from_leader(self.weights.values())
        self.random = torch.Generator(model.device).manual_seed(model.config.seed + 1)
        network, config = self._network, self._config
        self._dropped = int(256 * config.entity_dropout)  # of a byte's values
        rates = dict.fromkeys(network.encoder.parameters(), config.learning_rate)
        if network.offset is not None:
            rates[network.offset] = config.offset_rate
        self._optimizer = RowSparseAdagrad(
            network.entities, config.entity_rate, rates, config.max_gradient_norm or None
        )

    def new_epoch(self) -> list[list[Episode]]:
        """Draws new neighbours, and deals every triple into an episode of its own relation."""
        self._background.draw_neighbours(int(self._integers(2**62, 1)))
        episodes = []
        for relation, pairs in enumerate(self._pairs):
            if count := math.ceil(len(pairs) / self._config.batch_size):
                parts = pairs[self._permutation(len(pairs))].tensor_split(count)
                episodes += [(relation, part) for part in parts]
        episodes = [episodes[index] for index in self._permutation(len(episodes)).tolist()]
        size = self._episodes_per_step
        return [episodes[start : start + size] for start in range(0, len(episodes), size)]

    def step(self, episodes: list[Episode]) -> Tensor:
        """Returns the episodes' mean loss. Each process takes its share of them, whole."""
        # Every process draws for all of them, which keeps the generators the same.
        ids, noises = zip(*(self._draw(pairs) for _, pairs in episodes), strict=True)
        own = distributed.share(len(episodes))
        vectors = self._optimizer.look_up(torch.cat(ids[own] or [ids[0][:0]]))
        # Splitting off a single part would copy its gradient.
        parts = vectors.split([len(part) for part in ids[own]]) if ids[own][1:] else [vectors]
        losses = list(map(self._loss, episodes[own], parts, noises[own])) or [vectors.sum()]
        loss = torch.stack(losses).sum() / len(episodes)
        self._optimizer.step(loss)
        return distributed.total(loss.detach())

    def state_dict(self) -> State:
        return self._optimizer.state_dict() | {"episodes_per_step": self._episodes_per_step}

    def load_state_dict(self, state: State) -> None:
        """A run keeps the size of its steps, however many processes go on with it."""
        self._optimizer.load_state_dict(state)
        self._episodes_per_step = state["episodes_per_step"]

    def _loss(self, episode: Episode, vectors: Tensor, noise: Tensor | None) -> Tensor:
        relation, pairs = episode
        config, interaction = self._config, self._network.interaction
        z = self._network(self._background.for_pairs(pairs, relation))
        if noise is not None:
            vectors = vectors * noise.float().ge_(self._dropped).mul_(256 / (256 - self._dropped))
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
        return self_adversarial_loss(positive, negative, config.temperature)

    def _draw(self, pairs: Tensor) -> tuple[Tensor, Tensor | None]:
        """An episode's heads, tails and shared negatives, and the noise for their vectors."""
        negatives = self._integers(len(self._network.entities), self._config.num_negatives)
        ids = torch.cat([pairs.T.flatten(), negatives])
        return ids, self._draw_noise(len(ids))

    def _draw_noise(self, rows: int) -> Tensor | None:
        """Bytes for dropout, eight to a draw; torch's own dropout would cost more than the rest."""
        if not self._dropped or self._config.interaction != "product":  # it would swamp a distance
            return None
        count = rows * self._config.entity_dim
        words = self._network.entities.new_empty(math.ceil(count / 8), dtype=torch.int64)
        words.random_(-(2**63), None, generator=self.random)
        return words.view(torch.uint8)[:count].view(rows, -1)

    def _integers(self, end: int, count: int) -> Tensor:
        return torch.randint(end, (count,), generator=self.random, device=self._model.device)

    def _permutation(self, size: int) -> Tensor:
        return torch.randperm(size, generator=self.random, device=self._model.device)
