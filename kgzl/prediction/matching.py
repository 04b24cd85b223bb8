"""Finds the entity or relation that a user's label stands for."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from kgzl.data.readers.cells import as_text
from kgzl.prediction.labels import Labels

MOST_NAMED = 10  # labels in one message, or notices about one call
MOST_SEARCHES = 20  # for labels like an unknown one, since each reads them all


class DoubtfulQuery(UserWarning):
    """The answers may not be what was meant, or may rest on nothing."""


class UnknownEntity(ValueError):
    """The label matches none of the model's entities."""


class AmbiguousLabel(ValueError):
    """The label matches several of the model's labels, and none of them exactly."""


class Matcher:
    """Turns the labels of one call into the model's, and remembers which ones it changed.

    An exact match always wins. Otherwise a label stands for the only one that differs from it in
    nothing but letter case and separators.
    """

    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self._changes: dict[tuple[str, str], str] = {}

    def entity(self, typed: str, suggest: bool = True) -> str:
        """Returns the model's label. With `suggest`, the error for an unknown one names others."""
        ids = self.labels.graph.entity_ids
        if typed in ids or (typed := as_text(typed)) in ids:
            return typed
        if found := self.labels.entity_index.find(typed):
            return self.choose("entity", typed, found)
        raise UnknownEntity(self.labels.lacks(typed, suggest))

    def entity_ids(self, labels: Iterable[str]) -> Tensor:
        """Returns the [len(labels)] ids of these entities."""
        if isinstance(labels, str):
            raise ValueError(f"Expected a list of entity labels, not the single label {labels!r}.")
        ids = self.labels.graph.entity_ids
        found = [ids[label if label in ids else self.entity(label)] for label in labels]
        return torch.from_numpy(np.array(found, np.int64))

    def relation(self, typed: str) -> str:
        """Returns the model's label for a relation's label or name. A new one stays as it is."""
        if not isinstance(typed, str) or not typed.strip():
            raise ValueError(f"The relation must be a label, not {typed!r}.")
        if not (found := find_relations(self.labels, typed)):
            return as_text(typed)
        exact = {found[0], self.labels.relation_name(found[0])}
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


def find_relations(labels: Labels, typed: str) -> list[str]:
    """Returns the relations with this label, or else with this name, or else with a like one."""
    names = labels.relation_names
    for text in (typed, as_text(typed)):
        if text in labels.graph.relation_ids or text in names:
            return [text]
    found = labels.relation_index.find(text)
    return [label for label in found if names.get(label) == text] or found
