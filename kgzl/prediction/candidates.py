"""Which entities may be answers."""

from collections.abc import Iterable
from os import PathLike

import torch
from torch import Tensor

from kgzl.data import read_labels
from kgzl.data.readers.cells import as_text
from kgzl.prediction.matching import Matcher
from kgzl.prediction.spelling import LooseIndex, Speller

Candidates = Iterable[str] | str | PathLike[str]


def choose_candidates(
    matcher: Matcher,
    listed: Candidates | None,
    of_type: str | None,
    encoding: str | None,
) -> Tensor | None:
    """[C] sorted ids of the entities that meet both conditions, or None for all."""
    chosen = None
    if listed is not None:
        labels = read_labels(listed, encoding) if isinstance(listed, str | PathLike) else listed
        chosen = matcher.entity_ids(labels).unique()
    if of_type is not None:
        typed = _entities_of_type(matcher, of_type)
        chosen = typed if chosen is None else chosen[torch.isin(chosen, typed)]
    if chosen is not None and not len(chosen):
        raise ValueError(f"The list has no candidates{f' of type {of_type!r}' * bool(of_type)}.")
    return chosen


def _entities_of_type(matcher: Matcher, kind: str) -> Tensor:
    members = matcher.labels.entities_by_type
    if not members:
        raise ValueError(
            "The model knows no types; train it with an entities table or with facts of a relation "
            "such as 'type', or list the candidates."
        )
    if (key := kind.casefold()) not in members:
        if not (found := LooseIndex((name, name) for name in members).find(as_text(kind))):
            nearest = Speller(list(members), str, least=0).suggest(kind)
            raise ValueError(f"No entity has the type {kind!r}.{nearest}")
        key = matcher.choose("type", kind, found)
    return torch.tensor(members[key]).unique()
