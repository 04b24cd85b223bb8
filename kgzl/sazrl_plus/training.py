"""The training step, which pre-training and adapting share."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from kgzl import distributed
from kgzl.ops.graph_index import Evidence
from kgzl.sazrl_plus.episodes import Episode, Recipe, Source, draw_episodes
from kgzl.sazrl_plus.model import SazrlPlus
from kgzl.sazrl_plus.negatives import Contest, draw_contest
from kgzl.sazrl_plus.schedule import share_of_rate
from kgzl.sazrl_plus.scorer import SHORTLIST
from kgzl.training import State, load_optimizer

SOFTENING = 0.15  # q in (1 - p^q) / q, which spends less than -log p on hopeless queries
NAME_RATE = 10  # times that of the other weights, since names start from nothing


class Batch(NamedTuple):
    evidence: Evidence
    contest: Contest
    by_name: np.ndarray | None  # [Q, K + S, name features]


class Trainer:
    """Changes a model's weights. All of its randomness comes from the model's seed."""

    def __init__(
        self, model: SazrlPlus, sources: Sequence[Source], recipe: Recipe, episodes_per_epoch: int
    ) -> None:
        self._model, self._config, self._network = model, model.config, model.network
        self._sources, self._recipe, self._count = sources, recipe, episodes_per_epoch
        self._steps, self._names = 0, model.names
        self.weights = model.network.state_dict()
        distributed.copy_from_leader(self.weights.values())
        self.random = torch.Generator().manual_seed(model.config.seed + 1)
        names = model.network.name_weights
        structure = [weight for weight in model.network.parameters() if weight is not names]
        groups = [{"params": structure}, {"params": [names]}]
        self._optimizer = torch.optim.AdamW(
            groups, weight_decay=model.config.weight_decay, fused=True
        )

    def new_epoch(self) -> list[list[Episode]]:
        random = np.random.default_rng(int(torch.randint(2**62, (), generator=self.random)))
        queries, size = self._config.queries_per_episode, self._config.episodes_per_step
        episodes = draw_episodes(self._sources, self._recipe, self._count, queries, random)
        # A graph may be too small for any episode, and then its one step changes nothing.
        return [episodes[start : start + size] for start in range(0, len(episodes) or 1, size)]

    def step(self, episodes: list[Episode]) -> Tensor:
        """Returns the queries' mean loss. Each process takes its share of the episodes, whole."""
        self._optimizer.zero_grad()
        loss = torch.zeros((), device=self._model.device)
        if share := episodes[distributed.share(len(episodes))]:
            loss = self.losses(share).sum() / sum(len(episode.anchors) for episode in episodes)
            loss.backward()
        distributed.sum_gradients(self._network.parameters())
        self._steps += 1
        # Names are clipped apart, so that they change no other weight.
        for group, factor in zip(self._optimizer.param_groups, (1, NAME_RATE), strict=True):
            torch.nn.utils.clip_grad_norm_(group["params"], 1.0)
            group["lr"] = factor * self._rate()
        self._optimizer.step()
        return distributed.total(loss.detach())

    def losses(self, episodes: list[Episode]) -> Tensor:
        """Returns [Q] how unlikely each query's answer is among all entities."""
        network, device = self._network, self._model.device
        evidence, contest, by_name = self._gather(episodes)
        shortlist, reach_weights = network(evidence)
        reach = (network.scale_reach(contest.reach_features) @ reach_weights[..., None]).squeeze(2)
        others = network.priors(evidence.relation, contest.entity_features) + reach
        log_weights, target = (
            torch.from_numpy(x).to(device) for x in (contest.log_weights, contest.target)
        )
        scores = torch.cat([shortlist, others], dim=1) + log_weights

        def softened(scores: Tensor) -> Tensor:
            return (
                -(-SOFTENING * cross_entropy(scores, target, reduction="none")).expm1() / SOFTENING
            )

        if by_name is None:
            return softened(scores)
        # The name term is trained on detached scores, so names never change the other weights.
        named = scores.detach() + torch.from_numpy(by_name).to(device) @ network.name_weights
        return softened(scores) + softened(named)

    def state_dict(self) -> State:
        return {"optimizer": self._optimizer.state_dict(), "steps": self._steps}

    def load_state_dict(self, state: State) -> None:
        load_optimizer(self._optimizer, state["optimizer"])
        self._steps = state["steps"]

    def _rate(self) -> float:
        config = self._config
        total = config.epochs * -(-self._count // config.episodes_per_step)
        return config.learning_rate * share_of_rate(self._steps / (total + 1))

    def _gather(self, episodes: list[Episode]) -> Batch:
        # The native searches release the GIL, so episodes can be gathered side by side.
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            evidence, contests, by_name = zip(*pool.map(self._gather_one, episodes), strict=True)
        return Batch(
            Evidence(*map(np.concatenate, zip(*evidence, strict=True))),
            Contest(*map(np.concatenate, zip(*contests, strict=True))),
            None if self._names is None else np.concatenate(by_name),
        )

    def _gather_one(self, episode: Episode) -> Batch:
        profile = episode.copy.index.profile(episode.relation, self._config.num_rules)
        evidence, reached = profile.gather(
            episode.anchors, (SHORTLIST, 0), self._config.cutoff, keeps_reached=True
        )
        contest = draw_contest(episode, profile, evidence, reached)
        if self._names is None:
            return Batch(evidence, contest, None)
        names = self._names.evidence(profile)
        by_name = names.describe_shortlist(evidence), names.describe_entities(contest.others)
        return Batch(evidence, contest, np.concatenate(by_name, axis=1))
