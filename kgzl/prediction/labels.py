"""What a model's entities and relations are called, with the indexes that look them up."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from kgzl.data import EntityText, KnowledgeGraph
from kgzl.prediction.spelling import LooseIndex, Speller

TYPE_RELATION = re.compile(r"(.*[:/#])?((has.?)?type|is.?a|instance.?of|P31)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Labels:
    """Each index is built when it is first needed.

    Attributes:
        texts: by entity id; empty if the model has none.
        relation_names: for the labels that have a name of their own.
    """

    graph: KnowledgeGraph
    texts: Sequence[EntityText]
    relation_names: Mapping[str, str]

    def entity_name(self, label: str) -> str:
        known = self.graph.entity_ids.get(label) if self.texts else None
        return label if known is None else self.texts[known].name

    def relation_name(self, label: str) -> str:
        return self.relation_names.get(label, label)

    @cached_property
    def has_names(self) -> bool:
        """Whether any label has a name of its own."""
        entities = zip(self.graph.entities, (text.name for text in self.texts), strict=False)
        return any(label != name for label, name in chain(self.relation_names.items(), entities))

    def lacks(self, entity: str, suggest: bool = True) -> str:
        """Returns the message for an unknown entity."""
        nearest = self._entity_speller.suggest(str(entity)) if suggest else ""
        return f"The model has no entity {entity!r}.{nearest}"

    @cached_property
    def _entity_speller(self) -> Speller:
        return Speller(self.graph.entities, self.entity_name, least=50)

    @cached_property
    def relation_speller(self) -> Speller:
        """Stricter than that of entities, since a relation like no other is a fair question."""
        return Speller(self.graph.relations, self.relation_name, least=75)

    @cached_property
    def entity_index(self) -> LooseIndex:
        return LooseIndex((label, label) for label in self.graph.entities)

    @cached_property
    def relation_index(self) -> LooseIndex:
        labels = [*self.graph.relations, *self.relation_names]
        names = ((name, label) for label, name in self.relation_names.items())
        return LooseIndex([*zip(labels, labels, strict=True), *names])

    @cached_property
    def entities_by_type(self) -> dict[str, list[int]]:
        """Types come from the `entities` table, from facts that state them, and from prefixes."""
        graph, members = self.graph, defaultdict(list)
        for entity, text in enumerate(self.texts):
            for kind in text.types:
                members[kind.casefold()].append(entity)
        for relation in graph.relations:
            if any(map(TYPE_RELATION.fullmatch, (relation, self.relation_name(relation)))):
                for entity, kind_id in graph.pairs(relation).tolist():
                    kind = graph.entities[kind_id]
                    for name in {kind, self.entity_name(kind), re.split("[:/#]", kind)[-1]}:
                        members[name.casefold()].append(entity)
        for entity, label in enumerate(graph.entities):
            for prefix in filter(None, re.split("[:/]", label)[:-1]):
                members[prefix.casefold()].append(entity)
        return dict(members)
