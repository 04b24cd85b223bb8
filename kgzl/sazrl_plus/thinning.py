"""Cuts smaller and sparser graphs out of one, so that a few graphs teach like many."""

import numpy as np
from numpy.random import Generator

SIZES = 2_000, 60_000  # facts in a thinned copy, drawn evenly on a log scale
WHOLE_SHARE = 0.15
FEWEST_RELATIONS = 12  # of a graph that may lose some
MOST_HOPS = 30


def thin(facts: np.ndarray, num_entities: int, random: Generator) -> np.ndarray:
    """Returns the [T, 3] facts among some of the entities, and perhaps of some of the relations."""
    size = int(np.exp(random.uniform(*np.log(SIZES))))
    if random.random() < WHOLE_SHARE or size > len(facts):
        return facts
    if (num_relations := facts[:, 1].max() + 1) > FEWEST_RELATIONS and random.random() < 0.5:
        facts = facts[(random.random(num_relations) < random.uniform(0.4, 1))[facts[:, 1]]]
    if size >= len(facts):
        return facts

    # Entities enter in turns, and a fact enters with the later of its two.
    degrees = np.bincount(facts[:, ::2].ravel(), minlength=num_entities)
    if (method := random.random()) < 0.25:
        turns = random.random(num_entities)
    elif method < 0.4:
        turns = random.exponential(size=num_entities) / degrees.clip(1) ** random.uniform(0.5, 2)
    else:
        turns = _grow_regions(facts, degrees, size, random)
    entering = np.maximum(turns[facts[:, 0]], turns[facts[:, 2]])
    first = np.argpartition(entering, size)[:size]
    return facts[np.sort(first[entering[first] < np.inf])]


def cut_down(facts: np.ndarray, relation: int, size: int, random: Generator) -> np.ndarray:
    """Returns the [T, 3] facts with at most `size` of that relation's."""
    return np.delete(facts, random.permutation(np.flatnonzero(facts[:, 1] == relation))[size:], 0)


def _grow_regions(
    facts: np.ndarray, degrees: np.ndarray, size: int, random: Generator
) -> np.ndarray:
    """Returns the [N] turns in which a search from a few seeds, sampled at hubs, meets entities."""
    sources, targets = np.concatenate([facts[:, ::2], facts[:, ::-2]]).T.copy()
    turns = np.full(len(degrees), np.inf)
    turns[random.choice(sources, random.choice([5, 20, 100]))] = 0
    fanout = random.choice([5, 20, 50])
    for hop in range(1, MOST_HOPS):
        is_met = turns < np.inf
        leaving = np.flatnonzero(is_met[sources])
        if is_met[targets[leaving]].sum() > 2 * size:
            break
        met = targets[leaving[random.random(len(leaving)) * degrees[sources[leaving]] < fanout]]
        met = met[~is_met[met]]
        turns[met] = hop + random.random(len(met))
    return turns
