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


def relations_within(facts: KnowledgeGraph, most_facts: int, most_relations: int) -> list[str]:
    """Draws relations at random, and passes over each that no longer fits. Commonest first."""
    relations = [label for label in commonest_relations(facts) if len(facts.pairs(label))]
    chosen, room = set[str](), most_facts
    for label in random.Random(0).sample(relations, len(relations)):
        if (size := len(facts.pairs(label))) <= room and len(chosen) < most_relations:
            chosen.add(label)
            room -= size
    return [label for label in relations if label in chosen]


def known_heads(
    facts: KnowledgeGraph, relation: str, known: KnowledgeGraph, at_most: int
) -> list[str]:
    """A sample of the relation's heads in `facts`, among the entities of `known`."""
    heads = (facts.entities[head] for head in facts.pairs(relation)[:, 0].unique().tolist())
    return sample([head for head in heads if head in known.entity_ids], at_most)
