"""Finds the labels that a user may have meant."""

import re
from collections.abc import Callable, Iterable, Sequence

MOST_SUGGESTIONS = 3
_PREFIX = re.compile(r".*[:/#](?=.)", re.DOTALL)
# Elsewhere these marks carry meaning, as in -5, 1.5 and the blood group A-.
_JOINING_MARK = re.compile(r"[-‐‑–.](?:(?<=\w.)(?<!\d\.)(?=\w)|(?<=[^\W\d]\.)|(?<=\s.)(?=\s))")
_GAP_IN_A_NUMBER = re.compile(r"(?<=\d)\s+(?=\d)")


class Speller:
    """Compares labels, their names, and their last parts, as `boston` is of `city:boston`."""

    def __init__(self, labels: Sequence[str], name_of: Callable[[str], str], least: int) -> None:
        """`least` is the similarity, out of 100, that a suggestion needs."""
        self._name_of, self._least = name_of, least
        self._labels, self._spellings = list(labels), list(labels)
        for label in labels:
            prefix = _PREFIX.match(label)
            for other in (name_of(label), label[prefix.end() :] if prefix else label):
                if other != label:
                    self._labels.append(label)
                    self._spellings.append(other)

    def suggest(self, text: str) -> str:
        """A question to add to a message, or nothing if no label is near."""
        from rapidfuzz import fuzz, process, utils

        found = process.extract(
            text,
            self._spellings,
            scorer=fuzz.QRatio,
            processor=utils.default_process,
            score_cutoff=self._least,
            limit=3 * MOST_SUGGESTIONS,
        )
        labels = list(dict.fromkeys(self._labels[index] for *_, index in found))
        shown = [with_name(repr(own), repr(self._name_of(own))) for own in labels]
        return f" Did you mean {' or '.join(shown[:MOST_SUGGESTIONS])}?" if shown else ""


class LooseIndex:
    """Looks labels up without regard to letter case and separators."""

    def __init__(self, spellings: Iterable[tuple[str, str]]) -> None:
        """Each pair is one way to write a label, and then that label."""
        # Few keys have a second label, and a list for each would be slow on a large graph.
        self._first: dict[str, str] = {}
        self._others: dict[str, list[str]] = {}
        for spelling, label in spellings:
            if self._first.setdefault(key := loose_key(spelling), label) != label:
                self._others.setdefault(key, []).append(label)

    def find(self, text: str) -> list[str]:
        """Returns the distinct labels that match the text."""
        if not (key := loose_key(text)) or key not in self._first:
            return []
        return list(dict.fromkeys([self._first[key], *self._others.get(key, ())]))


def loose_key(label: str) -> str:
    """Returns the label without its case and separators. Numbers stay apart: 1-23 is not 12-3."""
    words = _JOINING_MARK.sub(" ", label).replace("_", " ").casefold().split()
    if len(words) == 1:
        return words[0]
    return _GAP_IN_A_NUMBER.sub("_", " ".join(words)).replace(" ", "")


def with_name(label: str, name: str) -> str:
    return label if name == label else f"{name} ({label})"
