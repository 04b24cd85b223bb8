"""Stand-ins, of the same shape, for published splits that are unavailable or unusable."""

import numpy as np

from kgzl.data.dataset import Dataset
from kgzl.data.merging import subgraph, union
from kgzl.data.split_data import Split


def fb15k_zs(fb15k_237: Dataset) -> Dataset:
    """The published split has 191 + 23 + 21 relations, so the two rarest of the 237 go."""
    graph = union([fb15k_237.split(split) for split in fb15k_237.splits])
    relations = graph.rows[:, 1]
    rarest = np.lexsort((np.array(graph.relations), np.bincount(relations)))[:2]
    rest = {"train": subgraph(graph, ~np.isin(relations, rarest))}
    source = fb15k_237.with_splits(fb15k_237.name, rest)
    return Split.of(source, "relation", "fb15k-zs (regenerated)", valid=23, test=21).dataset


def humanwiki_trans(humanwiki_ind: Dataset) -> Dataset:
    """The published valid and test files hold the same triples."""
    name = "humanwiki-trans (regenerated)"
    return Split.of(humanwiki_ind, "triple", name, valid=6045, test=6044).dataset
