"""Reads a table of triples, with the columns that change what its rows mean."""

from dataclasses import dataclass, replace

import numpy as np

from kgzl.data.numbering import Numbering
from kgzl.data.readers.cells import NOT_TEXT, Cells
from kgzl.data.readers.contents import TRAITS
from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Choice, Layout, Settled
from kgzl.data.readers.tables import Table
from kgzl.data.readers.titles import (
    CONVENTIONS,
    MOST_VERDICTS,
    PARTS,
    QUALIFIERS,
    TITLES,
    TYPE_COLUMNS,
    id_space,
    title_key,
    truths_of,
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
    table = Table(source, replace(layout, settled=train) if train else layout, encoding)
    if not len(table):
        raise ValueError(f"{table.source} holds no {'labelled ' * table.is_reviewed}triples.")
    return facts_in(table)


def read_every_triple(source: Source, columns: Choice | None, encoding: str | None) -> Cells:
    """Returns one triple for each row, whatever the other columns say of it."""
    table = Table(source, TRIPLES.choosing(columns), encoding, keeps_unlabelled=True)
    return _with_types(table, cells := _parts_of(table), None) or cells


def facts_in(table: Table) -> Facts:
    cells = _parts_of(table)
    typed = _with_types(table, cells, table.layout.settled)
    cells, is_false = typed or cells, false_rows(table)
    if "direction" in table.names:  # an undirected edge holds both ways
        both_ways = _rows_among(table, "direction", {"undirected"})
        cells = Cells(cells.texts, np.hstack([cells.ids, cells.ids[::-1, both_ways]]))
        is_false = np.append(is_false, is_false[both_ways])
    settled = Settled(table.header, table.cells.texts, typed is not None)
    return Facts(cells, is_false, table.notes, settled)


def false_rows(table: Table) -> np.ndarray:
    """[rows] whether each is negated, or labelled false as in triple classification sets."""
    is_false = np.zeros(len(table), dtype=bool)
    if "label" in table.names:
        is_true, is_false = _true_and_false(table, "label")
        if is_false.any() or table.is_reviewed:
            _require_clear(table, "label", is_true | is_false)
        elif is_true.any() and np.count_nonzero(np.bincount(table.ids("label"))) <= MOST_VERDICTS:
            # The other values may be this file's words for false.
            # Beside a confidence, an empty cell more likely means that nobody has judged the row.
            blanks = {""} if "confidence" not in map(title_key, table.header.titles) else set()
            _require_clear(table, "label", is_true | _rows_among(table, "label", blanks))
    if "negated" in table.names:
        is_negated, is_plain = _true_and_false(table, "negated")
        _require_clear(
            table, "negated", is_negated | is_plain | _rows_among(table, "negated", {""})
        )
        is_false |= is_negated
    return is_false


def _parts_of(table: Table) -> Cells:
    return Cells(table.cells.texts, table.cells.ids[[table.names.index(part) for part in PARTS]])


def _true_and_false(table: Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Returns [rows] whether each cell of a column says true, and whether it says false."""
    ids, texts = table.ids(name), table.cells.texts
    used = np.flatnonzero(np.bincount(ids)).tolist()
    truths = dict(zip(used, truths_of(texts[i] for i in used), strict=True))
    true, false = ([i for i in truths if truths[i] is wanted] for wanted in (True, False))
    return np.isin(ids, true), np.isin(ids, false)


def _rows_among(table: Table, name: str, words: set[str]) -> np.ndarray:
    ids = table.ids(name)
    used = np.flatnonzero(np.bincount(ids)).tolist()
    return np.isin(ids, [i for i in used if table.cells.texts[i].casefold() in words])


def _require_clear(table: Table, name: str, is_clear: np.ndarray) -> None:
    if not is_clear.all():
        row = int(is_clear.argmin())
        value = table.cells.texts[table.ids(name)[row]]
        raise table.error(
            f"the {'label' if name == 'label' else 'negation'} {value!r} is neither true nor "
            "false; write one of those, or rename the column if it does not say which rows are "
            "false",
            row,
        )


def _with_types(table: Table, cells: Cells, train: Settled | None) -> Cells | None:
    """Returns the cells with each entity as `type/id`, if ids are numbered within their types."""
    texts, types, has_spaces = [*cells.texts], [], False
    titles, positions = table.header.titles, table.header.positions
    for part, name in TYPE_COLUMNS.items():
        if name in table.names:
            types.append(table.ids(name))
        elif space := id_space(titles[positions[part]] if titles else ""):
            texts += [space] * (space not in texts)
            types.append(np.full(len(table), texts.index(space)))
            has_spaces = True
    if len(types) < 2:
        if train and train.has_typed_ids:
            raise ValueError(f"{table.source} lacks the types that train gives to its ids.")
        return None
    keys = cells.ids[::2].astype(np.int64) * len(texts) + np.stack(types)
    pairs, ends = np.unique(keys, return_inverse=True)
    labels, kinds = np.divmod(pairs, len(texts))
    has_type = ~np.isin(kinds, [texts.index(text) for text in ("", NOT_TEXT) if text in texts])
    if not (train.has_typed_ids if train else _need_types(texts, labels[has_type], has_spaces)):
        return None
    numbers = Numbering()
    numbers.of(texts)
    typed = [
        f"{texts[kind]}/{texts[label]}" if is_typed else texts[label]
        for kind, label, is_typed in zip(kinds, labels, has_type, strict=True)
    ]
    ids = cells.ids.copy()
    ids[::2] = numbers.of(typed)[ends.reshape(2, -1)]
    return Cells(list(numbers), ids)


def _need_types(texts: list[str], labels: np.ndarray, has_spaces: bool) -> bool:
    """Tells whether labels stand for several entities, given each once for each of its types."""
    type_counts = np.bincount(labels)
    shared = [texts[label] for label in np.flatnonzero(type_counts > 1).tolist()]
    if has_spaces:  # Neo4j never joins ids across spaces
        return bool(shared)
    # A few names under two types are more often one entity than two, unless they are numbers.
    are_most = 2 * len(shared) > int(np.count_nonzero(type_counts))
    return are_most or any(map(TRAITS["number"].match, shared))
