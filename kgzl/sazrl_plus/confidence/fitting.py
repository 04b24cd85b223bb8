"""Trains the confidence network, from many graphs or further on one.

It needs no held-out facts, since every fact is judged with itself hidden. The processes of a group
divide the samples of each step, and end with the same weights.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from kgzl import distributed
from kgzl.data import KnowledgeGraph
from kgzl.sazrl_plus.confidence.judge import MOST_FACTS_MINED_ANEW
from kgzl.sazrl_plus.confidence.network import ConfidenceNetwork
from kgzl.sazrl_plus.confidence.samples import Population, Sample, draw_sample
from kgzl.sazrl_plus.config import SazrlPlusConfig
from kgzl.sazrl_plus.schedule import share_of_rate
from kgzl.sazrl_plus.thinning import cut_down, thin
from kgzl.training import Progress

SAMPLES_PER_STEP, SAMPLES_PER_ROUND, PASSES = 4, 1600, 3  # a round's samples are held in memory
ROUGH_WEIGHT = 0.15  # of each end's own loss
WEIGHT_DECAY = 0.02

PRETRAINING_RATE, EPISODES_PER_SAMPLE, SAMPLES_PER_COPY = 0.004, 16, 16
DROPPED_SHARES = 0, 0, 0.1, 0.3  # of a copy's facts, so that graphs are complete to all degrees
CUT_SHARE = 0.08  # of the samples, those of a relation that is cut down to few facts or none

ADAPTING_RATE, FACTS_PER_SAMPLE, FEWEST_SAMPLES, MOST_SAMPLES = 0.0015, 40, 24, 200

Draw = tuple[Population, int, int]  # a relation of a population, and a seed


def pretrain_confidence(
    network: ConfidenceNetwork,
    graphs: Sequence[KnowledgeGraph],
    config: SazrlPlusConfig,
    progress: Progress,
) -> None:
    def draws_of_a_copy(random: Generator) -> list[Draw]:
        graph = graphs[int(random.integers(len(graphs)))]
        facts = thin(graph.rows, len(graph.entities), random)
        facts = facts[random.random(len(facts)) >= random.choice(DROPPED_SHARES)]
        weights = np.bincount(facts[:, 1]) ** 0.75
        relations = random.choice(len(weights), SAMPLES_PER_COPY, p=weights / weights.sum())
        # Every size is as likely, or a fact would be given away by its relation's size without it.
        for relation in np.unique(relations)[1:]:
            if random.random() < CUT_SHARE:
                size = int(random.integers(MOST_FACTS_MINED_ANEW + 1))
                facts = cut_down(facts, relation, size, random)
        population = Population(facts, len(graph.entities), len(graph.relations))
        return _seeded(population, relations, random)

    count = -(-config.epochs * config.episodes_per_epoch // EPISODES_PER_SAMPLE)
    _fit(network, draws_of_a_copy, count, PRETRAINING_RATE, config, progress)


def adapt_confidence(
    network: ConfidenceNetwork, graph: KnowledgeGraph, config: SazrlPlusConfig, progress: Progress
) -> None:
    """Leaves the weights as they are if the graph has too few facts to learn from."""
    sizes = np.bincount(graph.rows[:, 1], minlength=1)
    # A small relation's facts have profiles of their own, by which a network could know them.
    sizes[sizes <= MOST_FACTS_MINED_ANEW] = 0
    count = min(MOST_SAMPLES, int(sizes.sum()) // FACTS_PER_SAMPLE)
    if count < FEWEST_SAMPLES:
        return
    population = Population(graph.rows, len(graph.entities), len(graph.relations))
    running = (sizes**0.85).cumsum()

    def draws(random: Generator) -> list[Draw]:
        # Evenly spaced, so that no relation is drawn much more or less than its share.
        places = (np.arange(count) + random.random()) / count * running[-1]
        return _seeded(population, running.searchsorted(places, "right"), random)

    _fit(network, draws, count, ADAPTING_RATE, config, progress)


def losses(network: ConfidenceNetwork, sample: Sample) -> Tensor:
    """Returns [P] how badly each triple is told to be a fact or not."""
    ends = network.states(sample.from_head), network.states(sample.from_tail)
    offsets, targets = (torch.from_numpy(x).to(ends[0]) for x in (sample.offsets, sample.is_fact))
    odds = torch.stack([network(*ends), *map(network.rough, ends)]) + offsets
    each = binary_cross_entropy_with_logits(odds, targets.expand_as(odds), reduction="none")
    return each[0] + ROUGH_WEIGHT * (each[1] + each[2])


def _seeded(population: Population, relations: np.ndarray, random: Generator) -> list[Draw]:
    return [(population, relation, int(random.integers(2**62))) for relation in relations.tolist()]


def _fit(
    network: ConfidenceNetwork,
    more_draws: Callable[[Generator], list[Draw]],
    count: int,
    rate: float,
    config: SazrlPlusConfig,
    progress: Progress,
) -> None:
    random = np.random.default_rng(config.seed)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    for done in range(0, count, SAMPLES_PER_ROUND):
        size = min(SAMPLES_PER_ROUND, count - done)
        samples = _gather(more_draws, size, config, random)
        order = np.concatenate([random.permutation(size) for _ in range(PASSES)])
        for start in progress.track(range(0, len(order), SAMPLES_PER_STEP), "confidence"):
            optimizer.zero_grad()
            chosen = (samples[place] for place in order[start : start + SAMPLES_PER_STEP])
            if held := [sample for sample in chosen if sample is not None]:
                # The gradient's length is clipped, so the loss needs no divisor.
                losses(network, Sample.join(held)).sum().backward()
            distributed.sum_gradients(network.parameters())
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            share_done = (done + (start + 1) / PASSES) / (count + 1)
            optimizer.param_groups[0]["lr"] = rate * share_of_rate(share_done)
            optimizer.step()
        progress.say(f"Fitted the confidence on {done + size:,} of {count:,} samples of triples")


def _gather(
    more_draws: Callable[[Generator], list[Draw]],
    size: int,
    config: SazrlPlusConfig,
    random: Generator,
) -> list[Sample | None]:
    """Returns the samples, with None in place of those that another process has."""

    def gather(place: int, draw: Draw) -> Sample | None:
        is_here = place % distributed.size() == distributed.rank()
        return draw_sample(*draw, config) if is_here else None

    samples: list[Sample | None] = []
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        while len(samples) < size:
            samples += pool.map(gather, range(len(samples), size), more_draws(random))
    return samples
