"""Matches a header's titles to a layout's columns, with a look at the cells below them."""

from collections import Counter

from kgzl.data.readers.contents import MOST
from kgzl.data.readers.grid import Grid
from kgzl.data.readers.layout import Header, Layout
from kgzl.data.readers.titles import (
    DIRECTIONS,
    PARTS,
    QUALIFIERS,
    TYPE_COLUMNS,
    is_vague,
    stem_of,
    title_key,
    truths_of,
    type_titles,
)


def name_columns(grid: Grid, layout: Layout, header: Header) -> dict[str, int]:
    """Returns the position of each column that a title names, and the user did not choose.

    Where two titles fit one part, a whole convention wins, and otherwise the table is refused.
    """
    titles, fitting = header.titles, fitting_titles(grid, layout, header)
    whole = []
    for convention, (heads, relations, tails) in layout.conventions_in(titles):
        if convention.needs_direction:
            relations = [at for at in relations if may_be_relation(grid, header, at)]
        if relations and ("direction" in fitting or not convention.needs_direction):
            whole.append((heads[0], relations[0], tails[0]))
    fitting |= {part: found for part, *found in zip(PARTS, *whole, strict=True) if found}
    fitting = {name: found for name, found in fitting.items() if name not in layout.positions}

    if layout.conventions and not whole and all(part in fitting for part in PARTS):
        fitting["head"] += _in_place_of_head(grid, header, fitting)

    keys = Counter(map(title_key, titles))
    row = header.row if header.row >= 0 else None
    for name, (first, *others) in fitting.items():
        if keys[title_key(titles[first])] > 1:
            raise grid.error(f"several columns are called {titles[first]!r}", row)
        rivals = [titles[at] for at in others if stem_of(titles[at]) != stem_of(titles[first])]
        if name in PARTS and rivals and not is_vague(titles[first]):
            remedy = "rename one" + ", or give three titles with --columns" * layout.is_triples
            cause = f"both {titles[first]!r} and {rivals[0]!r} could be the {name}; {remedy}"
            raise grid.error(cause, row)
    return {name: found[0] for name, found in fitting.items()}


def _in_place_of_head(grid: Grid, header: Header, fitting: dict[str, list[int]]) -> list[int]:
    """Returns the column before the relation, if that seems to be the head whatever its title.

    In `drug,relation,target,source`, the last column says where each fact comes from.
    """
    head, relation = fitting["head"][0], fitting["relation"][0]
    if not 0 < relation < head - 1 or any(relation - 1 in found for found in fitting.values()):
        return []
    before, named = (words_below(grid, header, at) for at in (relation - 1, head))
    is_key = title_key(header.titles[relation - 1]) in ("", "id", "edgeid", "key", "index")
    return [relation - 1] if len(set(before)) > len(set(named)) and not is_key else []


def fitting_titles(grid: Grid, layout: Layout, header: Header) -> dict[str, list[int]]:
    """Returns the columns whose title fits each name, less those whose cells rule it out."""
    fitting = layout.fitting(header.titles)
    directions = fitting.get("direction", ())
    fitting["direction"] = [at for at in directions if _holds_directions(grid, header, at)]
    if layout.conventions and (relations := fitting.get("relation")):
        clear = [at for at in relations if not is_vague(header.titles[at])]
        fitting["relation"] = clear or [at for at in relations if may_be_relation(grid, header, at)]
    return {name: found for name, found in fitting.items() if found}


def qualifiers(grid: Grid, layout: Layout, header: Header) -> dict[str, int]:
    """Returns the columns that change what the rows mean, however the parts were found."""
    fitting = fitting_titles(grid, layout, header)
    found = {name: positions[0] for name, positions in fitting.items() if name in QUALIFIERS}
    keys = [title_key(title) for title in header.titles]
    for part, name in TYPE_COLUMNS.items():
        wanted = type_titles(part, header.titles[header.positions[part]])
        if present := [keys.index(key) for key in wanted if key in keys]:
            found[name] = present[0]
    return found


def may_be_relation(grid: Grid, header: Header, position: int) -> bool:
    """Tells whether a column holds more than Gephi's directions or a label's true and false."""
    if header.titles and title_key(header.titles[position]) in ("label", "kind"):
        return None in truths_of(words_below(grid, header, position))
    return not _holds_directions(grid, header, position)


def words_below(grid: Grid, header: Header, position: int) -> list[str]:
    """Returns the filled cells at the top of a column, in lower case."""
    rows = (cells for row, cells in grid.top if row > header.row and cells != header.titles)
    return [cell.casefold() for cells in rows for cell in cells[position : position + 1] if cell]


def _holds_directions(grid: Grid, header: Header, position: int) -> bool:
    words = words_below(grid, header, position)
    return sum(word in DIRECTIONS for word in words) > MOST * len(words)
