"""Finds the entity or relation that a user's label stands for."""

import re
import warnings
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from kgzl.data.readers.cells import as_text
from kgzl.prediction.answers import DoubtfulQuery

if TYPE_CHECKING:
    from kgzl.model import Model

MOST_NAMED = 10  # labels in one message, or notices about one call

# Elsewhere these marks carry meaning, as in -5, 1.5 and the blood group A-.
_JOINING_MARK = re.compile(r"[-‐‑–.](?:(?<=\w.)(?<!\d\.)(?=\w)|(?<=[^\W\d]\.)|(?<=\s.)(?=\s))")
_GAP_IN_A_NUMBER = re.compile(r"(?<=\d)\s+(?=\d)")


class UnknownEntity(ValueError):
    """The label matches none of the model's entities."""


class AmbiguousLabel(ValueError):
    """The label matches several of the model's labels, and none of them exactly."""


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


class Matcher:
    """Turns the labels of one call into the model's, and remembers which ones it changed.

    An exact match always wins. Otherwise a label stands for the only one that differs from it in
    nothing but letter case and separators.
    """

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._changes: dict[tuple[str, str], str] = {}

    def entity(self, typed: str, suggest: bool = True) -> str:
        """Returns the model's label. With `suggest`, the error for an unknown one names others."""
        ids = self._model.graph.entity_ids
        if typed in ids or (typed := as_text(typed)) in ids:
            return typed
        if found := self._model.cached(_entity_index).find(typed):
            return self.choose("entity", typed, found)
        raise UnknownEntity(self._model.lacks(typed, suggest))

    def entity_ids(self, labels: Iterable[str]) -> Tensor:
        """Returns the [len(labels)] ids of these entities."""
        if isinstance(labels, str):
            raise ValueError(f"Expected a list of entity labels, not the single label {labels!r}.")
        ids = self._model.graph.entity_ids
        found = [ids[label if label in ids else self.entity(label)] for label in labels]
        return torch.from_numpy(np.array(found, np.int64))

    def relation(self, typed: str) -> str:
        """Returns the model's label for a relation's label or name. A new one stays as it is."""
        if not isinstance(typed, str) or not typed.strip():
            raise ValueError(f"The relation must be a label, not {typed!r}.")
        if not (found := find_relations(self._model, typed)):
            return as_text(typed)
        exact = {found[0], self._model.relation_name(found[0])}
        if len(found) == 1 and exact & {typed, as_text(typed)}:
            return found[0]
        return self.choose("relation", typed, found)

    def choose(self, kind: str, typed: str, found: Sequence[str]) -> str:
        """Returns the only label that was found, and notes the change. Several are an error."""
        if len(found) > 1:
            labels = " or ".join(map(repr, found[:MOST_NAMED]))
            rest = f" or {len(found) - MOST_NAMED:,} more" * (len(found) > MOST_NAMED)
            raise AmbiguousLabel(f"The {kind} {typed!r} could be {labels}{rest}; choose one.")
        self._changes[kind, typed] = found[0]
        return found[0]

    @property
    def notices(self) -> list[str]:
        """A sentence for each of the first labels that were changed, with relations first."""
        changes = sorted(self._changes.items(), key=lambda change: change[0][0] == "entity")
        notices = [
            f"The {kind} {typed!r} was taken to be {label!r}."
            for (kind, typed), label in changes[:MOST_NAMED]
        ]
        if (rest := len(changes) - MOST_NAMED) > 0:
            notices.append(f"Other labels matched apart from case and separators: {rest:,}.")
        return notices

    def warn(self, stacklevel: int) -> None:
        """Gives the notices as warnings, for a call whose result has no place for them."""
        for notice in self.notices:
            warnings.warn(notice, DoubtfulQuery, stacklevel=stacklevel + 1)


def find_relations(model: "Model", typed: str) -> list[str]:
    """Returns the relations with this label, or else with this name, or else with a like one."""
    names = model.relation_names
    for text in (typed, as_text(typed)):
        if text in model.graph.relation_ids or text in names:
            return [text]
    found = model.cached(_relation_index).find(text)
    return [label for label in found if names.get(label) == text] or found


def loose_key(label: str) -> str:
    """Returns the label without its case and separators. Numbers stay apart: 1-23 is not 12-3."""
    words = _JOINING_MARK.sub(" ", label).replace("_", " ").casefold().split()
    if len(words) == 1:
        return words[0]
    return _GAP_IN_A_NUMBER.sub("_", " ".join(words)).replace(" ", "")


def _entity_index(model: "Model") -> LooseIndex:
    return LooseIndex((label, label) for label in model.graph.entities)


def _relation_index(model: "Model") -> LooseIndex:
    labels = [*model.graph.relations, *model.relation_names]
    names = ((name, label) for label, name in model.relation_names.items())
    return LooseIndex([*zip(labels, labels, strict=True), *names])
