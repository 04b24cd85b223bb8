"""A small generated graph with types, one-answer relations, and rules that nearly always hold."""

import itertools

import numpy as np
import pytest

import kgzl

PEOPLE, FIRMS, TOWNS, LANDS = 48, 12, 6, 2


def town_facts():
    """People live where their firm is, are citizens of that land, and know their colleagues."""
    random, facts = np.random.default_rng(0), []
    facts += [(f"town/{n}", "in", f"land/{n % LANDS}") for n in range(TOWNS)]
    facts += [(f"firm/{n}", "based in", f"town/{n % TOWNS}") for n in range(FIRMS)]
    for n in range(PEOPLE):
        ends = {"works for": f"firm/{n % FIRMS}", "lives in": f"town/{n % TOWNS}"}
        ends |= {"citizen of": f"land/{n % LANDS}", "plays": f"game/{random.integers(5)}"}
        facts += [(f"person/{n}", *end) for end in ends.items()]
    for first, second in itertools.permutations(range(PEOPLE), 2):
        if first % FIRMS == second % FIRMS:
            facts.append((f"person/{first}", "knows", f"person/{second}"))
    return facts


MISSING = [
    ("person/0", "lives in", "town/0"),
    ("person/13", "lives in", "town/1"),
    ("person/2", "citizen of", "land/0"),
    ("person/3", "knows", "person/15"),
    ("person/16", "works for", "firm/4"),
]
# Each wrong fact, and the tail that it should have.
PLANTED = {
    ("person/5", "lives in", "town/2"): "town/5",
    ("person/7", "citizen of", "land/0"): "land/1",
    ("person/9", "works for", "firm/4"): "firm/9",
}


def flawed_facts():
    gone = {*MISSING, *((head, relation, tail) for (head, relation, _), tail in PLANTED.items())}
    return [fact for fact in town_facts() if fact not in gone] + list(PLANTED)


def model_of(facts):
    return kgzl.pretrained(kgzl.KnowledgeGraph.from_labels(facts), device="cpu")


def triples(rows):
    return [row[:3] for row in rows]


def same(confidences):
    """Batches of other sizes round differently."""
    return pytest.approx(list(map(float, confidences)), rel=1e-3, abs=1e-9)


def write_facts(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return str(path)
