"""CSV whose labels a spreadsheet shows as they are."""

import csv
import functools
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|"
    "oct(ober)?|nov(ember)?|dec(ember)?)"
)
_NUMBERS = r"[\d\s.,:/%()$€£+-]"
_CONVERTED = re.compile(
    rf"""
    \s*[=+\-@\#'\t\r].*                          # a formula or an error; and the mark, to be undone
    | true | false
    | (?!(0|[1-9]\d{{0,10}})$)                   # a plain integer is shown and saved unchanged
      (?=.*\d) {_NUMBERS}* (({_MONTH}|(?<=\d)e(?=[+-]?\d)|[ap]m$) {_NUMBERS}*)?  # 007, 1e3, SEPT2
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def write_csv(
    file: TextIO, header: Sequence[str], rows: Iterable[Iterable[object]], separator: str = ","
) -> None:
    guard = functools.cache(keep_as_text)
    writer = csv.writer(
        file, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    writer.writerow(header)
    writer.writerows([guard(c) if isinstance(c, str) else c for c in row] for row in rows)


def keep_as_text(label: str) -> str:
    """Puts an apostrophe before what would be taken for a formula, a number or a date."""
    return f"'{label}" if _CONVERTED.fullmatch(label) else label
