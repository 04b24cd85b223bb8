"""A generated graph whose new relations follow exact rules."""

import numpy as np

import kgzl


def families(count=60):
    """The graph, and the pairs of each relation that it lacks."""
    random, facts = np.random.default_rng(0), []
    new = {"grandparent": [], "child": [], "works in": [], "parent works in": []}
    for i in range(count):
        child, parent, elder, friend = (f"{who} {i}" for who in ("kid", "mum", "gran", "pal"))
        firm, town = f"firm {i}", f"town {i}"
        facts += [(child, "parent", parent), (parent, "parent", elder), (child, "likes", friend)]
        facts += [(parent, "works for", firm), (firm, "based in", town), (friend, "knows", parent)]
        facts += [(own, "lives in", f"town {random.integers(count)}") for own in (child, parent)]
        facts += [(elder, "shops at", firm), (parent, "likes", f"pal {random.integers(count)}")]
        new["grandparent"].append((child, elder))
        new["child"].append((parent, child))
        new["works in"].append((parent, town))
        new["parent works in"].append((child, town))
    return kgzl.KnowledgeGraph.from_labels(facts), new
