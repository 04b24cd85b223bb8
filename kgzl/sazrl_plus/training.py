"""Trains sazrl-plus on episodes, each of which hides one seen relation."""

import copy
import math

import torch
from torch import Tensor
from torch.nn.functional import softplus

from kgzl import distributed
from kgzl.data import Dataset
from kgzl.evaluation.scorer import anchor_first
from kgzl.sazrl.training import train_structural
from kgzl.sazrl_plus.config import SazrlPlusConfig
from kgzl.sazrl_plus.episodes import (
    Episode,
    choose_queries,
    choose_rivals,
    draw_episodes,
    log_hardness,
)
from kgzl.sazrl_plus.evidence import gather
from kgzl.sazrl_plus.model import SazrlPlus
from kgzl.sazrl_plus.names import NameReader
from kgzl.training import Run, State, load_optimizer
from kgzl.training.state import copy_weights

TRIPLES_PER_EPISODE = 4
AVERAGED_SHARE = 0.25  # of the steps so far, roughly
TYPICAL_ANSWERS = 512
SOFTENING = 0.15  # q in (1 - p^q) / q, which spends less than -log p on hopeless queries


def train_sazrl_plus(
    dataset: Dataset, config: SazrlPlusConfig, device: torch.device, run: Run
) -> SazrlPlus:
    names = NameReader.open(config.encoder) if config.use_names else None
    if names is not None:
        names.require_readable(dataset.relation_names.get(r, r) for r in dataset.train.relations)
        run.require_same_encoder(config.encoder, names.tokenizer.definition, names.encoder)
    return train_structural(
        dataset, lambda graph: SazrlPlus(graph, config, names), Trainer, device, run
    )


class Trainer:
    """Steps a copy of the network. The model's own weights are that copy's running average."""

    def __init__(self, model: SazrlPlus) -> None:
        self._model, self._config = model, model.config
        distributed.copy_from_leader(model.network.state_dict().values())
        self._network, self._steps = copy.deepcopy(model.network), 0
        self.weights = model.network.state_dict()
        self.random = torch.Generator().manual_seed(model.config.seed + 1)
        matrices, others = (
            [own for own in self._network.parameters() if (own.ndim > 1) == is_matrix]
            for is_matrix in (True, False)
        )
        self._optimizer = torch.optim.AdamW(
            others, model.config.learning_rate, weight_decay=0.0, fused=True
        )
        decayed = {"params": matrices, "weight_decay": model.config.weight_decay}
        self._optimizer.add_param_group(decayed)

    def new_epoch(self) -> list[list[Episode]]:
        config, size = self._config, self._config.episodes_per_step
        count = min(config.episodes_per_epoch, len(self._model.graph) / TRIPLES_PER_EPISODE)
        count = math.ceil(count / size) * size
        episodes = draw_episodes(self._model.census, count, config.queries_per_episode, self.random)
        return [episodes[start : start + size] for start in range(0, count, size)]

    def step(self, batch: list[Episode]) -> Tensor:
        """Returns the episodes' mean loss. Each process takes its share of them, whole."""
        self._optimizer.zero_grad()
        losses = [self.loss(episode) for episode in batch[distributed.share(len(batch))]]
        losses = losses or [torch.zeros((), device=self._model.device)]
        loss = torch.stack(losses).sum() / len(batch)
        if loss.requires_grad:
            loss.backward()
        distributed.sum_gradients(self._network.parameters())
        # Names are clipped apart, so that they change no other weight.
        names = self._network.name_weights
        for group in ([own for own in self._network.parameters() if own is not names], names):
            torch.nn.utils.clip_grad_norm_(group, 1.0)
        self._optimizer.step()
        self._steps += 1
        newest = min(1, 1 / (AVERAGED_SHARE * self._steps))
        for name, value in self._network.state_dict().items():
            self.weights[name].lerp_(value, newest)
        return distributed.total(loss.detach())

    def loss(self, episode: Episode) -> Tensor:
        """How unlikely each answer is among all entities, and among those like the answers."""
        model, network, config = self._model, self._network, self._config
        random = torch.Generator().manual_seed(episode.seed)
        pairs = model.census.pairs[episode.relation]
        pairs = pairs[torch.randperm(len(pairs), generator=random)]
        name = None if model.names is None else model.seen_names[episode.relation]
        context = model.context_for(episode.relation, episode.missing, pairs[: episode.shown], name)
        scene, known = context.scene, anchor_first(pairs, episode.missing)
        anchors, asked = choose_queries(scene, pairs[episode.shown :], config.queries_per_episode)
        if not len(anchors):
            return context.summary.new_zeros(())

        arrivals = scene.walk(anchors, context.routes)
        candidates, log_counts = choose_rivals(scene, arrivals, asked[:, 1], random)
        draws = torch.rand(2, len(anchors), config.scorer_dim, generator=random).to(model.device)
        keep_z, keep = (draws >= config.dropout) / (1 - config.dropout)
        z = network.infer_relation(context, model.background, anchors) * keep_z
        queries = network.read_queries(context, network.read_entities(context, anchors), z)
        entities = network.read_entities(context, candidates)
        evidence = gather(context, anchors, arrivals, candidates)
        structure, by_name = network(context, queries, entities, evidence, keep)

        hardness = log_hardness(scene, candidates, known[:TYPICAL_ANSWERS, 1])
        known = known[torch.isin(known[:, 0], anchors) & torch.isin(known[:, 1], candidates)]
        rows, columns = map(torch.searchsorted, (anchors, candidates), asked.T.contiguous())
        rivals = log_counts.repeat(len(anchors), 1)
        rivals[tuple(map(torch.searchsorted, (anchors, candidates), known.T.contiguous()))] = -1e4
        shares = 1 / rows.bincount()[rows] / len(anchors)

        def cross_entropy(scores: Tensor) -> Tensor:
            both = torch.stack([scores, scores + hardness])
            others = (both + rivals).logsumexp(dim=2).index_select(1, rows)
            own = both.flatten(1).index_select(1, rows * len(candidates) + columns)
            surprise = -(-SOFTENING * softplus(others - own)).expm1() / SOFTENING
            among_all, among_hard = surprise @ shares
            return torch.lerp(among_all, among_hard, config.hard_share)

        if name is None:
            return cross_entropy(structure)
        return cross_entropy(structure) + cross_entropy(structure.detach() + by_name)

    def state_dict(self) -> State:
        network, optimizer = self._network.state_dict(), self._optimizer.state_dict()
        return {"network": network, "optimizer": optimizer, "steps": self._steps}

    def load_state_dict(self, state: State) -> None:
        copy_weights(self._network.state_dict(), state["network"])
        load_optimizer(self._optimizer, state["optimizer"])
        self._steps = state["steps"]
