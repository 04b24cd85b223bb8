"""Which entities may be answers."""

import re
from collections import defaultdict
from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from kgzl.data import read_labels
from kgzl.data.readers.cells import as_text
from kgzl.prediction.matching import LooseIndex, Matcher
from kgzl.prediction.spelling import Speller

if TYPE_CHECKING:
    from kgzl.model import Model

Candidates = Iterable[str] | str | PathLike[str]

TYPE_RELATION = re.compile(r"(.*[:/#])?((has.?)?type|is.?a|instance.?of|P31)", re.IGNORECASE)


def choose_candidates(
    model: "Model",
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
        typed = _entities_of_type(model, matcher, of_type)
        chosen = typed if chosen is None else chosen[torch.isin(chosen, typed)]
    if chosen is not None and not len(chosen):
        raise ValueError(f"The list has no candidates{f' of type {of_type!r}' * bool(of_type)}.")
    return chosen


def group_by_type(model: "Model") -> dict[str, list[int]]:
    """Types come from the `entities` table, from facts that state them, and from label prefixes."""
    graph, members = model.graph, defaultdict(list)
    for entity, text in enumerate(model.texts):
        for kind in text.types:
            members[kind.casefold()].append(entity)
    for relation in graph.relations:
        if any(map(TYPE_RELATION.fullmatch, (relation, model.relation_name(relation)))):
            for entity, kind_id in graph.pairs(relation).tolist():
                kind = graph.entities[kind_id]
                for name in {kind, model.entity_name(kind), re.split("[:/#]", kind)[-1]}:
                    members[name.casefold()].append(entity)
    for entity, label in enumerate(graph.entities):
        for prefix in filter(None, re.split("[:/]", label)[:-1]):
            members[prefix.casefold()].append(entity)
    return dict(members)


def _entities_of_type(model: "Model", matcher: Matcher, kind: str) -> Tensor:
    members = model.cached(group_by_type)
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
