"""Reads a table of triples, with the columns that change what its rows mean."""

from dataclasses import dataclass, replace

import numpy as np

from kgzl.data.numbering import Numbering
from kgzl.data.readers.cells import Cells
from kgzl.data.readers.contents import TRAITS
from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Choice, Header, Layout
from kgzl.data.readers.tables import Table
from kgzl.data.readers.titles import (
    CONVENTIONS,
    FALSE_WORDS,
    PARTS,
    QUALIFIERS,
    TITLES,
    TRUE_WORDS,
    id_space,
)

TRIPLES = Layout(
    {**TITLES, **QUALIFIERS},
    headers=[PARTS],
    unnamed={3: PARTS, 4: (*PARTS, "label")},
    filled=PARTS,
    conventions=list(CONVENTIONS.values()),
)
BARE_TRIPLES = Layout({}, headers=(), unnamed=TRIPLES.unnamed, filled=PARTS)


@dataclass(frozen=True)
class Settled:
    """How a folder's train file was read, so that its other files are read alike."""

    header: Header
    has_typed_ids: bool


@dataclass(frozen=True)
class Facts:
    """A table's rows as head, relation and tail columns, and which of them are marked false."""

    cells: Cells
    is_false: np.ndarray
    notes: tuple[str, ...]
    settled: Settled


def read_facts(
    source: Source, columns: Choice | None, encoding: str | None, train: Settled | None = None
) -> Facts:
    layout = TRIPLES.choosing(columns)
    table = Table(source, replace(layout, settled=train.header) if train else layout, encoding)
    facts = facts_in(table, train)
    if facts.is_false.all():
        raise ValueError(f"{table.source} holds no {'true ' if len(table) else ''}triples.")
    return facts


def facts_in(table: Table, train: Settled | None = None) -> Facts:
    cells = Cells(table.cells.texts, table.cells.ids[[table.names.index(part) for part in PARTS]])
    typed = _with_types(table, cells, train)
    cells, is_false = typed or cells, false_rows(table)
    if "direction" in table.names:  # an undirected edge holds both ways
        both_ways = _rows_among(table, "direction", {"undirected"})
        cells = Cells(cells.texts, np.hstack([cells.ids, cells.ids[::-1, both_ways]]))
        is_false = np.append(is_false, is_false[both_ways])
    return Facts(cells, is_false, table.notes, Settled(table.header, typed is not None))


def false_rows(table: Table) -> np.ndarray:
    """[rows] whether each is negated, or labelled false as in triple classification sets."""
    is_false = np.zeros(len(table), dtype=bool)
    if "label" in table.names and (is_false := _rows_among(table, "label", FALSE_WORDS)).any():
        _require_among(table, "label", TRUE_WORDS | FALSE_WORDS)
    if "negated" in table.names:
        _require_among(table, "negated", TRUE_WORDS | FALSE_WORDS | {""})
        is_false |= _rows_among(table, "negated", TRUE_WORDS)
    return is_false


def _rows_among(table: Table, name: str, words: set[str]) -> np.ndarray:
    ids = table.ids(name)
    used = np.flatnonzero(np.bincount(ids)).tolist()
    return np.isin(ids, [i for i in used if table.cells.texts[i].casefold() in words])


def _require_among(table: Table, name: str, words: set[str]) -> None:
    if not (is_clear := _rows_among(table, name, words)).all():
        row = int(is_clear.argmin())
        value = table.cells.texts[table.ids(name)[row]]
        raise table.error(
            f"the {'label' if name == 'label' else 'negation'} {value!r} is neither true nor "
            "false; rename the column if it does not say which rows are false",
            row,
        )


def _with_types(table: Table, cells: Cells, train: Settled | None) -> Cells | None:
    """Returns the cells with each entity as `type/id`, if ids are numbered within their types."""
    texts, types = [*cells.texts], []
    for part in ("head", "tail"):
        title = table.header.titles[table.header.positions[part]] if table.header.titles else ""
        if f"{part} type" in table.names:
            types.append(table.ids(f"{part} type"))
        elif space := id_space(title):
            texts += [space] * (space not in texts)
            types.append(np.full(len(table), texts.index(space)))
    if len(types) < 2:
        if train and train.has_typed_ids:
            raise ValueError(f"{table.source} lacks the types that train gives to its ids.")
        return None
    pairs, ends = np.unique(
        cells.ids[::2].astype(np.int64) * len(texts) + np.stack(types), return_inverse=True
    )
    labels, kinds = np.divmod(pairs, len(texts))
    is_given = kinds != (texts.index("") if "" in texts else -1)
    type_counts = np.bincount(labels[is_given])
    shared = [texts[i] for i in np.flatnonzero(type_counts > 1).tolist()]
    # A few names under two types are more often one entity than two, unless they are numbers.
    is_numbered = any(map(TRAITS["number"].match, shared)) or 2 * len(shared) > np.count_nonzero(
        type_counts
    )
    if not (train.has_typed_ids if train else is_numbered or (shared and id_space(title))):
        return None
    numbers = Numbering()
    numbers.of(texts)
    pairs_as_text = zip(kinds.tolist(), labels.tolist(), strict=True)
    typed = numbers.of(
        [f"{texts[k]}/{texts[i]}" if texts[k] else texts[i] for k, i in pairs_as_text]
    )
    ids = cells.ids.copy()
    ids[::2] = typed[ends.reshape(2, -1)]
    return Cells(list(numbers), ids)
