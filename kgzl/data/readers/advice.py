"""Says how to choose a table's columns. Any `--columns` that it offers comes from the table."""

import shlex
from collections import Counter
from collections.abc import Sequence

from kgzl.data.readers import contents
from kgzl.data.readers.cells import Cells
from kgzl.data.readers.grid import Grid
from kgzl.data.readers.layout import Header, Layout
from kgzl.data.readers.named_columns import fitting_titles, may_be_relation
from kgzl.data.readers.titles import PARTS, title_key, truths_of

PLAIN_HEADER = "a row of the titles head, relation and tail"
SAMPLED_ROWS = 20_000
LISTED_COLUMNS = 20


def lacking_titles(grid: Grid, layout: Layout, header: Header) -> ValueError:
    """Returns the error for a header that names only the columns in `header.positions`."""
    lacking = " or ".join(name for name in layout.headers[0] if name not in header.positions)
    cause = f"the header {list(header.titles)!r:.300} does not name the {lacking}"
    return grid.error(f"{cause}; {_advice(grid, layout, header, header)}")


def too_many_columns(grid: Grid, layout: Layout, bare: Header, titled: Header) -> ValueError:
    """`bare` and `titled` describe the table with its first row as data, and as a header."""
    advice = _advice(grid, layout, bare, titled._replace(positions={}))
    return grid.error(f"there are {bare.width} unnamed columns; {advice}")


def columns_option(header: Header, order: Sequence[int]) -> str:
    """Returns `--columns` as a shell takes it: by title, unless only positions read the same."""
    keys = Counter(map(title_key, header.titles))
    titles = [header.titles[at] for at in order if header.titles]
    are_plain = all(keys[title_key(t)] == 1 and t[:1].isalpha() and "," not in t for t in titles)
    if not titles or not are_plain or "label" in header.positions:
        titles = [str(at + 1) for at in order]
    return f"--columns {shlex.quote(','.join(titles))}"


def _advice(grid: Grid, layout: Layout, header: Header, titled: Header) -> str:
    names = ", ".join((layout.headers or [layout.filled])[0])
    advice = f"{'give it' if header.titles else 'add'} a header row that names {names}"
    if not layout.is_triples:
        return advice
    # The first row may be a header, so it counts only where every row is needed.
    first_row = 1 + (titled.row if len(grid.top) > contents.FEW_ROWS else header.row)
    cells = grid.sample(first_row, header.width, SAMPLED_ROWS)
    if _ends_with_untitled_truth(grid, layout, cells, titled):
        return f"{advice}, and label for column {header.width}, if that says which rows are false"
    named = {PARTS.index(name): at for name, at in titled.positions.items() if name in PARTS}
    order = contents.find_triple(cells, named) if cells.ids.size else None
    if order and may_be_relation(grid, header, order[1]):
        return f"{advice}, or give {columns_option(header, order)}"
    cells_by_position = enumerate(titled.titles[:LISTED_COLUMNS], 1)
    columns = ", ".join(f"{at} is {cell!r:.30}" for at, cell in cells_by_position)
    return f"{advice}, or give their three titles or positions with --columns, where {columns}"


def _ends_with_untitled_truth(grid: Grid, layout: Layout, cells: Cells, titled: Header) -> bool:
    """Tells whether a choice of three columns would ignore a last one of true and false."""
    last = titled.width - 1
    if last < 3 or any(last in found for found in fitting_titles(grid, layout, titled).values()):
        return False
    words = {word.casefold() for word in cells.column(last)}
    is_read_anyway = last == 3 and words <= {"1", "-1"} and not grid.titles
    truths = set(truths_of(words))
    return False in truths and None not in truths and not is_read_anyway
