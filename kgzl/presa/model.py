"""A PReSA model that answers queries."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from kgzl.data import Dataset, EntityText, KnowledgeGraph
from kgzl.evaluation import End
from kgzl.model import Model, NewEntities
from kgzl.prediction.ranking import Question
from kgzl.presa.config import PresaConfig
from kgzl.presa.network import Network
from kgzl.presa.prompts import Prompts
from kgzl.storage import SavedModel
from kgzl.text import Prompt, TextEncoder, Tokenizer, WordOverlap, describe_transformer
from kgzl.text.legibility import require_readable
from kgzl.text.overlap import Matches

MAX_REMEMBERED_SCHEMAS = 2**15

Schema = tuple[tuple[str, ...], str]  # an anchor's types, and a relation


class Presa(Model):
    """Scores triples from their entities' text, so an entity needs no triples of its own.

    Attributes:
        encoders: one for everything, or those of heads, tails and schemas.
        vectors: [len(entity_encoders), N, full_dim] every entity as an anchor, and as an answer.
    """

    kind = "presa"
    direction = "both"
    vectors: Tensor

    def __init__(
        self,
        graph: KnowledgeGraph,
        config: PresaConfig,
        texts: list[EntityText],
        relation_names: dict[str, str],
        tokenizer: Tokenizer,
        encoders: list[TextEncoder],
        overlap: WordOverlap | None,
    ) -> None:
        self.graph, self.config = graph, config
        self.texts, self.relation_names = texts, relation_names
        self.prompts, self.encoders, self.overlap = Prompts(tokenizer, config), encoders, overlap
        self.entity_encoders, self.schema_encoder = encoders[:2], encoders[-1]
        self.network = Network(encoders[0].dim, len(graph.relations), config).eval()
        self._schemas: dict[Prompt, Tensor] = {}

    def to_saved(self) -> SavedModel:
        parts = {f"encoder{i}": own.transformer.state_dict() for i, own in enumerate(self.encoders)}
        parts |= {"network": self.network.state_dict(), "entities": {"vectors": self.vectors}}
        if self.overlap is not None:
            parts["overlap"] = self.overlap.to_tensors()
        weights = {
            f"{part}.{name}": value for part, own in parts.items() for name, value in own.items()
        }
        text = {
            "entities": [(text.name, text.description, text.types) for text in self.texts],
            "relations": self.relation_names,
            "encoder": describe_transformer(self.encoders[0].transformer),
            "tokenizer": self.prompts.tokenizer.definition,
        }
        return SavedModel(
            self.kind, dataclasses.asdict(self.config), self.graph, weights, text, self.columns
        )

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_schemas": {}}

    def to(self, device: torch.device | str) -> Self:
        for module in (self.network, *self.encoders):
            module.to(device)
        self.set_vectors(self.vectors.to(device))
        self._schemas = {}
        return self

    @property
    def device(self) -> torch.device:
        return self.network.log_scale.device

    def set_vectors(self, vectors: Tensor) -> None:
        self.vectors, self._candidates = vectors, self.network.candidates(vectors[-1])
        if self.config.tuned_layers:
            self._schemas = {}

    def add_entities(self, entities: NewEntities, *, encoding: str | None = None) -> None:
        new: dict[str, EntityText] = {}
        for label, text in _by_label(entities, encoding):
            known = self.graph.entity_ids.get(label)
            if text != (new.setdefault(label, text) if known is None else self.texts[known]):
                raise ValueError(f"There is already an entity {label!r}, with other text.")
        if not new:
            return
        texts = list(new.values())
        # Everything is replaced and not changed, since `covering` shares it between two models.
        vectors = torch.cat([self.vectors, self._encode(texts)], dim=1)
        self.overlap = self.overlap and self.overlap.extended(texts)
        self.graph = dataclasses.replace(self.graph, entities=[*self.graph.entities, *new])
        self.texts = [*self.texts, *texts]
        self.set_vectors(vectors)

    def covering(self, dataset: Dataset, split: str) -> Self:
        """A copy that also has the entities up to that split, with the data's text for them."""
        splits = (
            dataset.splits[: dataset.splits.index(split) + 1] if split in dataset.splits else []
        )
        labels = (label for name in splits for label in dataset.entities_of(name))
        if not (new := [label for label in labels if label not in self.graph.entity_ids]):
            return self
        wider = copy.copy(self)
        wider.add_entities({label: dataset.text_of(label) for label in new})
        return wider

    def missing_evidence(
        self, anchor: str | EntityText, question: Question, answers: list[int]
    ) -> str | None:
        if isinstance(anchor, str):
            if anchor in self.cached(_entities_with_facts):
                return None
            anchor = self.texts[self.graph.entity_ids[anchor]]
        if not self.prompts.can_read(anchor):
            return "it has no facts, and the encoder cannot read its text"
        if anchor.description or anchor.types:
            return None
        return "it has no facts, description or types, so the answers rest on its name alone"

    def entity_vectors(self) -> Tensor:
        """As candidates: e_t of length 1, and then the gist if there is one."""
        return self._candidates.cpu().clone()

    def encode_relations(self, relations: Sequence[str]) -> Tensor:
        """e_r for tail queries, without types."""
        return self.encode_schemas([((), relation) for relation in relations], "tail")[0]

    @torch.no_grad()
    def encode_schemas(self, schemas: list[Schema], missing: End) -> tuple[Tensor, Tensor]:
        """[S, dim] e_r, and [S] each relation's id in the network. A relation may be new."""
        seen, is_head = self.graph.relation_ids, missing == "head"
        for new in dict.fromkeys(relation for _, relation in schemas if relation not in seen):
            require_readable(self.prompts.tokenizer, [self.relation_name(new)], "relations' names")
        ids = [2 * seen[r] + is_head if r in seen else 2 * len(seen) for _, r in schemas]
        relations = torch.tensor(ids, dtype=torch.int64, device=self.device)
        prompts = {own: self.schema_prompt(*own, missing) for own in dict.fromkeys(schemas)}
        pooled = self._read_schemas([prompts[own] for own in schemas])
        return self.network.schemas(pooled, relations), relations

    @torch.no_grad()
    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        if candidates is not None and 2 * len(candidates) > len(self.texts):
            # Scoring the few others is quicker than copying out so many vectors.
            scores = self.score_ids(anchors, relation, None, missing)
            return scores.index_select(1, candidates.to(self.device))
        types = [self.texts[anchor].types for anchor in anchors.tolist()]
        scores, relations = self._score(
            self.vectors[0, anchors], types, relation, candidates, missing
        )
        return self.add_overlap(scores, relations, anchors, candidates)

    @torch.no_grad()
    def score_new(self, anchor: EntityText, relation: str, missing: End) -> Tensor:
        vectors = self._encode([anchor])[0]
        scores, relations = self._score(vectors, [anchor.types], relation, None, missing)
        return self.add_overlap(scores, relations, [anchor], None)[0]

    def add_overlap(
        self,
        scores: Tensor,
        relations: Tensor,
        anchors: Tensor | list[EntityText],
        candidates: Tensor | None,
    ) -> Tensor:
        """[A, C] `scores` plus what each pair earns by shared words, or by being one entity."""
        if self.overlap is None or self.network.pairs is None:
            return scores
        ids = anchors if isinstance(anchors, Tensor) else torch.empty(0, dtype=torch.int64)
        if candidates is None:
            rows, columns = torch.arange(len(ids)), ids
        else:
            rows, columns = torch.from_numpy(ids.numpy()[:, None] == candidates.numpy()).nonzero().T
        loops = Matches(rows, columns, torch.ones(len(rows)))
        return self.network.pairs(
            scores, relations, [*self.overlap.match(anchors, candidates), loops]
        )

    def schema_prompt(self, types: Sequence[str], relation: str, missing: End) -> Prompt:
        return self.prompts.schema(types, self.relation_name(relation), missing)

    def _score(
        self,
        anchors: Tensor,
        types: list[tuple[str, ...]],
        relation: str,
        candidates: Tensor | None,
        missing: End,
    ) -> tuple[Tensor, Tensor]:
        """[A, C] scores without word overlap, and [A] times the relation's id in the network."""
        schemas, relations = self.encode_schemas([(kinds, relation) for kinds in types], missing)
        network, expected = self.network, self.network.expect(anchors, schemas)
        rivals = self._candidates if candidates is None else self._candidates[candidates]
        return network.score(network.queries(expected, anchors, relations), rivals), relations

    def _read_schemas(self, prompts: list[Prompt]) -> Tensor:
        if len(self._schemas) > MAX_REMEMBERED_SCHEMAS:
            self._schemas = {}
        new = list(dict.fromkeys(prompt for prompt in prompts if prompt not in self._schemas))
        pooled = self.schema_encoder(new)
        self._schemas.update(zip(new, pooled, strict=True))
        return torch.stack([self._schemas[prompt] for prompt in prompts]) if prompts else pooled

    @torch.no_grad()
    def _encode(self, texts: list[EntityText]) -> Tensor:
        self.prompts.require_readable(texts)
        prompts = [self.prompts.entity(tokens) for tokens in self.prompts.tokenize(texts)]
        return torch.stack([self.network.entities(read(prompts)) for read in self.entity_encoders])


def _entities_with_facts(model: Presa) -> set[str]:
    return {model.graph.entities[i] for i in model.graph.triples[:, ::2].unique().tolist()}


def _by_label(entities: NewEntities, encoding: str | None) -> list[tuple[str, EntityText]]:
    if isinstance(entities, str | PathLike):
        entities = Dataset("", {"entities": Path(entities)}, encoding=encoding).entity_texts
    if isinstance(entities, Mapping):
        pairs = list(entities.items())
    else:
        texts = [entities] if isinstance(entities, EntityText) else entities
        pairs = [(getattr(text, "name", ""), text) for text in texts]
    for label, text in pairs:
        if not isinstance(label, str) or not isinstance(text, EntityText):
            raise ValueError(f"Expected a label and a kgzl.EntityText, not {label!r} and {text!r}.")
    return pairs
