"""Decides where a table's columns and data are, by weighing its titles and its contents.

The user's choice comes first, then known titles, then the layout of the folder's train file, and
last what the cells hold.
"""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

from kgzl.data.readers import advice, contents
from kgzl.data.readers.cells import Cells, encode
from kgzl.data.readers.grid import Grid, Row
from kgzl.data.readers.layout import Header, Layout
from kgzl.data.readers.named_columns import fitting_titles, name_columns, qualifiers, words_below
from kgzl.data.readers.titles import PARTS, names_relation, title_key


class NoHeader(ValueError):
    """A table lacks the header that its layout needs."""


def find_header(grid: Grid, layout: Layout) -> Header:
    if header := _find_known_titles(grid, layout):
        header = header._replace(positions=name_columns(grid, layout, header))
        named = {*header.positions, *layout.positions}
        if not any(named >= set(names) for names in layout.headers):
            raise advice.lacking_titles(grid, layout, header)
    else:
        header = _without_known_titles(grid, layout)
    _check_choice_fits(grid, layout, header)
    header = header._replace(positions={**header.positions, **layout.positions})
    main = {n: at for n, at in header.positions.items() if n in (*layout.filled, "relation")}
    if len(set(main.values())) < len(main):
        raise grid.error("the same column is chosen twice")
    found = qualifiers(grid, layout, header) if layout.is_triples and header.titles else {}
    others = {n: at for n, at in (header.positions | found).items() if at not in main.values()}
    return header._replace(positions=main | others)


def _find_known_titles(grid: Grid, layout: Layout) -> Header | None:
    if grid.titles and layout.as_header(grid.titles):
        return Header({}, len(grid.titles), grid.titles)
    for index, (row, cells) in enumerate(grid.top):
        if not (named := layout.as_header(cells)) or _is_a_fact(grid, layout, cells):
            continue
        above = [other for other in grid.top[:index] if not other[1][0].startswith("#")]
        above = list(itertools.filterfalse(_names_separator, above))
        # In a bare list, only a blank line tells a header from a label such as "entity".
        if len(cells) == 1 and layout.unnamed and above and above[-1][0] == row - 1:
            continue
        for other, title in above:
            if sum(map(bool, title)) >= max(min(len(named), len(cells)), 2):
                raise grid.error(f"this looks like data, but {grid.place(row)} is a header", other)
        return Header({}, len(cells), cells, row, index)
    return None


def _is_a_fact(grid: Grid, layout: Layout, cells: Sequence[str]) -> bool:
    """Labels may look like titles, but a header's middle cell never recurs as a relation."""
    if len(cells) != 3 or not layout.conventions or names_relation(cells[1]):
        return False
    others = (row for _, row in grid.top if row != cells and row[1:2] == cells[1:2])
    return not all(map(layout.as_header, others))


def _without_known_titles(grid: Grid, layout: Layout) -> Header:
    bare, titled = _with_and_without_first_row(grid, layout)
    if layout.settled and (
        header := _as_settled(grid, layout, layout.settled.header, bare, titled)
    ):
        if not _has_titles(grid, layout, header, titled):
            return header
        if layout.positions:
            return titled._replace(positions=header.positions)
        cause = "this looks like a header, but not like train's; remove it, or if it is a fact"
        raise grid.error(f"{cause}, put {advice.PLAIN_HEADER} above it", titled.row)
    if not layout.unnamed:
        if not titled.titles:
            raise grid.error("the file is empty")
        needed = " and ".join(layout.titles[name][0] for name in layout.headers[0])
        found = f"{grid.cell_name} such as {list(titled.titles)!r:.200}"
        raise NoHeader(grid.error(f"no header row names {needed} among {found}"))
    is_narrow = bare.width < min(layout.unnamed)
    if is_narrow and grid.titles:
        raise grid.error(f"expected {min(layout.unnamed)} columns but found only {[*grid.titles]}")
    names = _names_by_order(grid, layout, bare)
    positions = {name: at for at, name in enumerate(names)} | dict(layout.positions)
    bare = bare._replace(positions=positions, width=max(bare.width, len(names)))
    titled = titled._replace(positions=positions, width=bare.width)
    _check_choice_fits(grid, layout, bare)
    if is_narrow or not grid.top:  # `Table` names the first row that is too short
        return bare
    if layout.positions:
        return titled if _has_titles(grid, layout, bare, titled) else bare
    if header := _with_some_titles(grid, layout, titled):
        return header
    if not names:
        raise advice.too_many_columns(grid, layout, bare, titled)
    return _by_contents(grid, layout, bare, titled) if layout.is_triples else bare


def _with_and_without_first_row(grid: Grid, layout: Layout) -> tuple[Header, Header]:
    """Describes the table with its first row as data, and with that row as a header."""
    if grid.titles:
        return (Header({}, len(grid.titles), grid.titles),) * 2
    has_comments = layout.min_width > 1
    is_skipped = _is_comment if has_comments else _names_separator
    comments = list(itertools.takewhile(is_skipped, grid.top)) if grid.unit == "line" else []
    rows = grid.top[len(comments) :]
    bare = Header({}, _usual_width(rows), (), comments[-1][0] if comments else -1, len(comments))
    if not rows:
        return bare, bare
    # A lone cell above a header is the table's title.
    wide = (index for index, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1)
    skipped = next(wide, 0) if layout.min_width > 1 else 0
    row, cells = rows[skipped]
    titles = (cells + [""] * bare.width)[: bare.width]
    return bare, Header({}, bare.width, titles, row, len(comments) + skipped)


def _names_by_order(grid: Grid, layout: Layout, bare: Header) -> Sequence[str]:
    """A fourth column without a title says whether a row is true only if it is all 1 and -1."""
    names = layout.unnamed.get(max(bare.width, min(layout.unnamed)), ())
    if "label" not in names:
        return names
    labels = encode([grid.column(names.index("label"))[bare.row + 1 :]])
    [is_clear] = labels.equal("1") | labels.equal("-1") | labels.equal("")
    may_have_title = len(is_clear) > 1 and not bare.titles
    return names if is_clear[int(may_have_title) :].all() else ()


def _as_settled(
    grid: Grid, layout: Layout, train: Header, bare: Header, titled: Header
) -> Header | None:
    """Returns train's layout for another file of its folder, if that file can have it."""
    keys, train_keys = ([*map(title_key, header.titles)] for header in (titled, train))
    if train_keys and sorted(keys) == sorted(train_keys):
        moved = {name: keys.index(train_keys[at]) for name, at in train.positions.items()}
        return titled._replace(positions=train.positions if keys == train_keys else moved)
    order = tuple(train.positions[part] for part in PARTS)
    if max(order) > 2 or bare.width not in (3, 4):
        is_alike = max(order) < bare.width <= train.width and not bare.titles
        return bare._replace(positions=train.positions, width=train.width) if is_alike else None
    if layout.unnamed and not layout.positions:  # only sure signs outweigh train's order
        found = contents.find_order(_cells(grid, bare, range(3)), order)
        order = found.columns if found.is_sure else order
    positions = dict(zip(PARTS, order, strict=True))
    if bare.width == 4 and layout.unnamed and _names_by_order(grid, layout, bare):
        positions["label"] = 3
    elif bare.width == train.width:
        return bare._replace(positions=train.positions | positions)
    return bare._replace(positions=positions) if len(positions) == bare.width else None


def _with_some_titles(grid: Grid, layout: Layout, header: Header) -> Header | None:
    """Reads a header such as `drug,relation,disease`, and refuses `source,target,weight`."""
    fitting = fitting_titles(grid, layout, header)
    named = {name: found[0] for name, found in fitting.items() if name in PARTS}
    at, positions = named.get("relation", 0), header.positions
    has_relation = "relation" in named and names_relation(header.titles[at])
    if has_relation and not grid.titles:
        others = [cells for row, cells in grid.top if row > header.row and cells != header.titles]
        has_relation = bool(others) and not any(header.titles[at] in cells for cells in others)
    if has_relation and layout.is_triples and positions and at < 3:
        head, tail = sorted({0, 1, 2} - {at})
        positions = positions | {"head": head, "relation": at, "tail": tail}
    if named.items() <= positions.items():
        return header._replace(positions=positions) if has_relation else None
    has_two_titles = len(named) > 1 and not _is_a_fact(grid, layout, header.titles)
    if grid.titles or has_relation or has_two_titles:
        raise advice.lacking_titles(grid, layout, header._replace(positions=named))
    return None


def _by_contents(grid: Grid, layout: Layout, bare: Header, titled: Header) -> Header:
    """Reads three columns in the order that their cells show, or refuses if that is in doubt."""
    cells = _cells(grid, bare, bare.positions.values())
    order = contents.find_order(cells)
    header = bare._replace(positions=bare.positions | dict(zip(PARTS, order.columns, strict=True)))
    if _has_titles(grid, layout, header, titled):
        order = contents.find_order(Cells(cells.texts, cells.ids[:, 1:]))
        raise grid.error(
            "this looks like a header, since its cells are unlike those below; if it is, give "
            f"{advice.columns_option(titled, order.columns)}, and if it is a fact, put "
            f"{advice.PLAIN_HEADER} above it",
            titled.row,
        )
    relation = order.columns[1]
    if relation != 1 and contents.holds_measures(cells, relation):
        raise grid.error(
            f"column {relation + 1} holds weights or dates, so none seems to hold the relation; "
            "add one, under a header row that names head, relation, tail"
        )
    if not order.is_sure:
        raise grid.error(
            f"column {relation + 1} looks like the relation, since it has few values; if it is, "
            f"give {advice.columns_option(bare, order.columns)}, and otherwise give the columns "
            "the titles head, relation and tail"
        )
    return header


def _has_titles(grid: Grid, layout: Layout, header: Header, titled: Header) -> bool:
    """Tells whether the first row is a header, given where `header` has the three parts."""
    if header.titles or len(titled.titles) <= max(header.positions[part] for part in PARTS):
        return False
    order = [header.positions[part] for part in PARTS]
    cells = _cells(grid, header, [*order, *set(header.positions.values()) - set(order)])
    first = [titled.titles[at] for at in order]
    if first != [cells.texts[i] for i in cells.ids[:, :1].ravel()]:  # the row has a gap
        return False
    if layout.settled and any(label in layout.settled.labels for label in first):
        return False
    hints = len(layout.fitting(titled.titles).keys() - {"direction", "label"})
    hints += names_relation(first[1])
    for at, title in enumerate(titled.titles):
        if at not in order and not contents.has_digit(title):
            words = words_below(grid, titled, at)
            hints += bool(words) and all(map(contents.has_digit, words))
    return contents.starts_with_titles(cells, hints, is_sample=bool(layout.settled))


def _cells(grid: Grid, header: Header, positions: Iterable[int]) -> Cells:
    """Returns the first three of those columns, in the rows of data that fill all three."""
    texts, ids = grid.cells(positions)
    cells = Cells(texts, ids[:3, header.row + 1 :])
    return Cells(texts, cells.ids[:, ~cells.equal("").any(axis=0)]) if "" in texts else cells


def _check_choice_fits(grid: Grid, layout: Layout, header: Header) -> None:
    if (last := max(layout.positions.values(), default=-1)) >= header.width:
        raise grid.error(f"there is no column {last + 1}, only {header.width} {grid.cell_name}")


def _is_comment(row: Row) -> bool:
    """Labels may start with # too, so it must stand alone or start the row's only cell.

    A line such as `sep=;`, which tells Excel the separator, counts too.
    """
    start, *rest = row[1]
    return start == "#" or (start.startswith(("#", "sep=")) and not any(rest))


def _names_separator(row: Row) -> bool:
    """Tells whether this is a first line such as `sep=;`, split at that separator or not."""
    index, (start, *rest) = row
    return index == 0 and start.rstrip(",;|") == "sep=" and not any(rest)


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of cells, not counting empty ones at the end of a row."""
    widths = Counter(max(i for i, cell in enumerate(cells) if cell) + 1 for _, cells in rows)
    return max(widths, key=widths.__getitem__, default=0)
