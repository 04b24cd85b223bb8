"""Choices of what to show. They repeat, and none looks at a score."""

import random
from collections.abc import Sequence
from typing import TypeVar

from kgzl.data import KnowledgeGraph

T = TypeVar("T")


def sample(items: Sequence[T], at_most: int) -> list[T]:
    """In their own order."""
    places = random.Random(0).sample(range(len(items)), min(at_most, len(items)))
    return [items[place] for place in sorted(places)]


def commonest_relations(facts: KnowledgeGraph) -> list[str]:
    return sorted(facts.relations, key=lambda relation: -len(facts.pairs(relation)))


def known_heads(
    facts: KnowledgeGraph, relation: str, known: KnowledgeGraph, at_most: int
) -> list[str]:
    """A sample of the relation's heads in `facts`, among the entities of `known`."""
    heads = (facts.entities[head] for head in facts.pairs(relation)[:, 0].unique().tolist())
    return sample([head for head in heads if head in known.entity_ids], at_most)
