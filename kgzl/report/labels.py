"""Users' labels, made fit to show."""

import re
import unicodedata
from itertools import accumulate

# What XML or UTF-8 cannot hold, line breaks, and controls that would reorder the text around them.
UNSHOWABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """With an escape sequence for each control character."""
    return UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def width_of(text: str) -> float:
    """In small Latin letters. A Chinese character is as wide as two, and a capital is between."""
    is_wide = (unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + sum(is_wide) + sum(map(str.isupper, text)) / 2


def shorten(label: str, width: int) -> str:
    """Cuts out the middle, since IRIs and Freebase's paths differ mostly at their ends."""
    text = printable(label)
    if width_of(text) <= width:
        return text
    start = _fitting(text, width // 3)
    return f"{start}…{_fitting(text[::-1], width - width_of(start) - 1)[::-1]}"


def _fitting(text: str, width: float) -> str:
    return text[: sum(total <= width for total in accumulate(map(width_of, text[: int(width)])))]
