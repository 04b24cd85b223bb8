"""Finds where a table's columns are: by its header, by their order, or by the user's choice."""

import itertools
from collections import Counter
from typing import NamedTuple

from kgzl.data.readers.grid import Grid, Row
from kgzl.data.readers.layout import Layout, title_key


class Header(NamedTuple):
    """Where the columns and the data are, whether or not a row names them."""

    positions: dict[str, int]  # of each column, by its name in the layout
    width: int  # how many cells a row has
    is_named: bool = True
    row: int = -1  # the grid's last row above the data
    title_rows: int = 0


def find_header(grid: Grid, layout: Layout) -> Header:
    return _with_chosen_positions(_recognise(grid, layout), grid, layout)


def _recognise(grid: Grid, layout: Layout) -> Header:
    if grid.titles and (positions := layout.as_header(grid.titles)):
        _check_unambiguous(grid, list(grid.titles), positions, None)
        return Header(positions, len(grid.titles))
    top = grid.top()
    for index, (row, cells) in enumerate(top):
        if not (positions := layout.as_header(cells)):
            continue
        above = [own for own in top[:index] if not own[1][0].startswith("#")]
        # In a bare list, only a blank line tells a header from a label such as "entity".
        if len(cells) == 1 and layout.unnamed and above and above[-1][0] == row - 1:
            continue
        for other, title in above:
            if sum(map(bool, title)) >= max(len(positions), 2):
                raise grid.error(f"this looks like data, but {grid.place(row)} is a header", other)
        _check_unambiguous(grid, cells, positions, row)
        return Header(positions, len(cells), row=row, title_rows=index)
    return _without_header(grid, layout, top)


def _check_unambiguous(
    grid: Grid, titles: list[str], positions: dict[str, int], row: int | None
) -> None:
    counts = Counter(map(title_key, titles))
    for position in positions.values():
        if counts[title_key(titles[position])] > 1:
            raise grid.error(f"several columns are called {titles[position]!r}", row)


def _without_header(grid: Grid, layout: Layout, top: list[Row]) -> Header:
    has_comments = grid.unit == "line" and not grid.titles and layout.min_width > 1
    comments = list(itertools.takewhile(_is_comment, top)) if has_comments else []
    top = top[len(comments) :]
    first = list(grid.titles or (top[0][1] if top else []))
    if not layout.unnamed:
        if not first:
            raise grid.error("the file is empty")
        needed = " and ".join(layout.titles[name][0] for name in layout.headers[0])
        raise grid.error(
            f"no header row names {needed} among {grid.cell_name} such as {first!r:.200}"
        )
    width = len(grid.titles) if grid.titles else _usual_width(top)
    if grid.titles and width < min(layout.unnamed):
        raise grid.error(f"expected {min(layout.unnamed)} columns but found only {first}")
    names = layout.unnamed.get(max(width, min(layout.unnamed)), ())
    positions = {name: position for position, name in enumerate(names)}
    if not layout.positions:
        if not names:
            raise unnamed_columns(grid.source, width, layout)
        _check_order(grid, layout, first, positions)
    last_comment = comments[-1][0] if comments else -1
    return Header(positions, max(width, len(names)), False, last_comment, len(comments))


def _is_comment(row: Row) -> bool:
    """Labels may start with # too, so it must stand alone or start the row's only cell."""
    start, *rest = row[1]
    return start == "#" or (start.startswith("#") and not any(rest))


def _check_order(grid: Grid, layout: Layout, first: list[str], positions: dict[str, int]) -> None:
    """Reading by position would misread a header such as source, target, weight."""
    named = {name: at for name, at in layout.named_in(first).items() if name in positions}
    if len(named) > (0 if grid.titles else 1) and not named.items() <= positions.items():
        lacking = " or ".join(name for name in layout.headers[0] if name not in named)
        raise grid.error(f"the header {first} does not name the {lacking}; {_advice(layout)}")


def _with_chosen_positions(header: Header, grid: Grid, layout: Layout) -> Header:
    if (last := max(layout.positions.values(), default=-1)) >= header.width:
        raise grid.error(f"there is no column {last + 1}, only {header.width} {grid.cell_name}")
    positions = {**header.positions, **layout.positions}
    taken = [positions[name] for name in layout.filled]
    if len(set(taken)) < len(taken):
        raise grid.error("the same column is chosen twice")
    kept = {name: at for name, at in positions.items() if name in layout.filled or at not in taken}
    return header._replace(positions=kept)


def unnamed_columns(source: str, width: int, layout: Layout) -> ValueError:
    return ValueError(f"{source}: there are {width} unnamed columns; {_advice(layout)}.")


def _advice(layout: Layout) -> str:
    advice = f"add a header row that names {', '.join((layout.headers or [layout.filled])[0])}"
    if len(layout.filled) == 3:  # only triples take a choice of columns
        advice += ", or choose three by title or position, as in --columns 2,3,4"
    return advice


def _usual_width(rows: list[Row]) -> int:
    """The commonest number of cells, not counting empty ones at the end of a row."""
    widths = Counter(max(i for i, cell in enumerate(cells) if cell) + 1 for _, cells in rows)
    return max(widths, key=widths.__getitem__, default=0)
