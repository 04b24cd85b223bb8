"""The columns of a table of triples, and which of its rows are true."""

import numpy as np

from kgzl.data.readers.header import unnamed_columns
from kgzl.data.readers.layout import Layout
from kgzl.data.readers.tables import Table

PARTS = ("head", "relation", "tail")


def _titles(*words: str) -> tuple[str, ...]:
    endings = ("", " id", " entity", " node", " name")
    return tuple(word + ending for ending in endings for word in words)


TITLES = {
    "head": (*_titles("head", "subject", "source", "from", "src"), "entity1", "node1"),
    "relation": _titles(
        "relation", "predicate", "relationship", "rel", "edge", "relation type", "edge type", "type"
    ),
    "tail": (*_titles("tail", "object", "target", "to", "dst"), "entity2", "node2"),
}
TRIPLES = Layout(
    {**TITLES, "label": ("label",)},
    headers=[PARTS],
    unnamed={3: PARTS, 4: (*PARTS, "label")},
    filled=PARTS,
)
FEWEST_TO_TELL = 10  # rows, to tell unknown titles from a fact
TRUE_LABELS = {"1", "1.0", "true", "yes"}
FALSE_LABELS = {"-1", "-1.0", "0", "0.0", "false", "no"}


def starts_like_a_header(rows: np.ndarray) -> bool:
    """Whether the first of these [T, 3] triples, and no other, shares no label with the rest."""
    if len(rows) < FEWEST_TO_TELL or np.count_nonzero(rows[:, 1] == rows[0, 1]) > 1:
        return False
    entities, relations = np.bincount(rows[:, ::2].ravel()), np.bincount(rows[:, 1])
    is_apart = (entities[rows[:, ::2]] == 1).all(axis=1) & (relations[rows[:, 1]] == 1)
    return np.flatnonzero(is_apart).tolist() == [0]


def false_rows(table: Table) -> np.ndarray:
    """[rows] whether each is marked false, as in triple classification sets."""
    if "label" not in table.names:
        return np.zeros(len(table), dtype=bool)
    ids = table.ids("label")
    labels = {i: table.cells.texts[i] for i in np.flatnonzero(np.bincount(ids)).tolist()}

    def rows_among(words: set[str]) -> np.ndarray:
        return np.isin(ids, [i for i, label in labels.items() if label.casefold() in words])

    if not table.header.is_named and not rows_among({"1", "-1"}).all():
        if table.layout.positions:  # the user chose three columns, so the fourth is just left over
            return np.zeros(len(table), dtype=bool)
        raise unnamed_columns(table.source, table.header.width, table.layout)
    is_false = rows_among(FALSE_LABELS)
    if is_false.any() and not (is_clear := is_false | rows_among(TRUE_LABELS)).all():
        row = int(is_clear.argmin())
        raise table.error(
            f"the label {labels[ids[row]]!r} is neither true nor false, though other rows are "
            "marked false; rename the column if it means something else",
            row,
        )
    return is_false
