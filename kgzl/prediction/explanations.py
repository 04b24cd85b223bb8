"""What a model says in support of an answer."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Fact = tuple[str, str, str]  # head, relation, tail


class Resemblance(NamedTuple):
    relation: str  # seen in training
    reversed: bool  # its tails are like the asked relation's heads
    weight: float  # how much one of its facts counts for the pair that it joins


class SupportingPath(NamedTuple):
    facts: tuple[Fact, ...]  # from the query's entity on
    gain: float  # how much lower the score is without this path's evidence


class Explanation(NamedTuple):
    resembles: tuple[Resemblance, ...]
    paths: tuple[SupportingPath, ...]

    def to_dict(self) -> dict[str, list[dict[str, Any]]]:
        return {name: [part._asdict() for part in own] for name, own in self._asdict().items()}

    def phrases(
        self, entity_names: Mapping[str, str], relation_names: Mapping[str, str]
    ) -> tuple[list[str], list[str]]:
        """One for each similar relation and for each path, with names in place of labels."""

        def show(fact: Fact) -> str:
            return show_fact(
                fact, lambda x: entity_names.get(x, x), lambda x: relation_names.get(x, x)
            )

        resembles = [
            f"{relation_names.get(relation, relation)}{', reversed' * is_reversed} ({weight:.2f})"
            for relation, is_reversed, weight in self.resembles
        ]
        return resembles, [
            f"{gain:.2f} from {' '.join(map(show, own))}" for own, gain in self.paths
        ]


def show_fact(
    fact: Fact, entity_name: Callable[[str], str], relation_name: Callable[[str], str]
) -> str:
    return f"({entity_name(fact[0])}, {relation_name(fact[1])}, {entity_name(fact[2])})"
