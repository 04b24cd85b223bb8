"""Undoes what two writers of delimited text do to labels, each known by its header."""

import re
from collections.abc import Sequence

from kgzl.data.readers.cells import Cells, encode
from kgzl.data.readers.titles import PARTS, title_key

RESULT_TITLES = [{*PARTS, "predicted", "zeroshot"}, {*PARTS, "confidence", "logodds"}]
SPARQL_TERM = re.compile(r'<([^<>]*)>|"(.*)"(?:@[\w-]+|\^\^\S+)?', re.DOTALL)
SPARQL_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}


def are_results(titles: Sequence[str]) -> bool:
    """Whether this is the header of kgzl's own answers, perhaps with more columns."""
    return any(set(map(title_key, titles)) >= written for written in RESULT_TITLES)


def unescape(cells: Cells, titles: Sequence[str]) -> Cells:
    if are_results(titles):  # kgzl's apostrophe keeps a spreadsheet from changing a label
        texts = [text.removeprefix("'") for text in cells.texts]
    elif titles and all(title.startswith("?") for title in titles):
        texts = list(map(_from_sparql, cells.texts))
    else:
        return cells
    merged = encode([texts])
    return Cells(merged.texts, merged.ids[0][cells.ids])


def _from_sparql(term: str) -> str:
    """Returns a term of tab-separated SPARQL results as comma-separated ones give it."""
    if not (match := SPARQL_TERM.fullmatch(term)):
        return term
    return match[1] or re.sub(r"\\(.)", lambda m: SPARQL_ESCAPES.get(m[1], m[1]), match[2] or "")
