"""`sample`: a small generated world of people, firms and places. It is not a benchmark."""

import itertools
import random

from kgzl.data.dataset import Dataset, Part
from kgzl.data.knowledge_graph import KnowledgeGraph

NAME = "sample (generated)"
HELD_OUT = {"valid": ("commutes to", "mentors"), "test": ("holds shares in", "votes in", "trusts")}

COUNTRIES = ["Northland", "Southland", "Eastland", "Westland"]
CITY_PARTS = ["Ash", "Birch", "Cedar", "Elm", "Maple", "Oak"], ["ford", "haven", "mouth", "ton"]
TRADES = ["Bakery", "Foundry", "Press", "Shipyard", "Studio"]
JOBS = ["Accountant", "Designer", "Driver", "Engineer", "Manager", "Trainee"]
SKILLS = ["baking", "casting", "printing", "welding", "drawing"]  # one for each trade


class _World:
    def __init__(self) -> None:
        self.random = random.Random(0)
        self.entities: list[dict[str, str]] = []
        self.facts: list[tuple[str, str, str]] = []

    def add(self, label: str, kind: str, description: str) -> str:
        self.entities.append({"id": label, "description": description, "types": kind})
        return label

    def state(self, head: str, relation: str, tail: str, chance: float = 1.0) -> None:
        if self.random.random() < chance:
            self.facts.append((head, relation, tail))

    def add_firm(self, city: str, trade: str, skill: str) -> None:
        firm = self.add(f"{city} {trade}", "firm", f"a {trade.lower()} in {city}")
        self.state(firm, "based in", city)
        self.state(firm, "needs", skill)
        staff = [
            self.add(f"{job} at {firm}", "person", f"a person who knows {skill}, from {city}")
            for job in self.random.sample(JOBS, 4)
        ]
        self.state(staff[0], "leads", firm)
        for person, colleague in zip(staff, staff[1:] + staff[:1], strict=True):
            self.state(person, "works for", firm)
            self.state(firm, "employs", person, 0.7)
            self.state(person, "lives in", city, 0.8)
            self.state(person, "born in", city, 0.4)
            self.state(person, "skilled in", skill, 0.7)
            self.state(person, "works with", colleague, 0.8)
            self.state(person, "commutes to", city, 0.3)
            self.state(person, "mentors", colleague, 0.2)
            self.state(person, "holds shares in", firm, 0.3)
            self.state(person, "votes in", city, 0.3)
            self.state(person, "trusts", colleague, 0.2)


def dataset() -> Dataset:
    """The same graph on every call. Its valid and test relations have no training triples."""
    world = _World()
    for country in COUNTRIES:
        world.add(country, "place|country", "a country")
    for skill in SKILLS:
        world.add(skill, "skill", "a craft")
    for parts, country in zip(itertools.product(*CITY_PARTS), itertools.cycle(COUNTRIES)):
        city = world.add("".join(parts), "place|city", f"a city in {country}")
        world.state(city, "located in", country)
        for trade, skill in world.random.sample(list(zip(TRADES, SKILLS, strict=True)), 3):
            world.add_firm(city, trade, skill)

    split_of = {relation: split for split, held in HELD_OUT.items() for relation in held}
    parts_by_stem: dict[str, Part] = {"entities": world.entities}
    for split in ("train", *HELD_OUT):
        facts = (fact for fact in world.facts if split_of.get(fact[1], "train") == split)
        parts_by_stem[split] = KnowledgeGraph.from_labels(facts)
    parts_by_stem["candidates"] = _pools(world, split_of)
    return Dataset(NAME, parts_by_stem)


def _pools(world: _World, relations: dict[str, str]) -> list[dict[str, str]]:
    """As in NELL-ZS, a relation's pool is every entity of its tails' type."""
    kind_of = {entity["id"]: entity["types"] for entity in world.entities}
    tail_kind = {relation: kind_of[tail] for _, relation, tail in world.facts}
    return [
        {"relation": relation, "entity": entity}
        for relation in relations
        for entity, kind in kind_of.items()
        if kind == tail_kind[relation]
    ]
