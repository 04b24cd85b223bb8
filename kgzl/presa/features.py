"""The encoders' outputs during training. A frozen encoder reads each text only once."""

import torch
from torch import Tensor

from kgzl import distributed
from kgzl.presa.batches import Batch
from kgzl.presa.context import Neighbours
from kgzl.presa.encodings import Encodings
from kgzl.presa.model import Presa


class Features:
    """Entities come as one [E, 2, text_dim] tensor for each of `Presa.entity_encoders`.

    Attributes:
        initial: [N, 2, text_dim] every entity's own text as the pretrained encoder reads it,
            if the model has an adapter or a frozen encoder.
    """

    def __init__(self, model: Presa, edges: Tensor, encodings: Encodings) -> None:
        self._model, config = model, model.config
        self._tokens = model.prompts.tokenize(model.texts)
        self._neighbours = Neighbours(edges, config.neighbour_names)
        self._is_fixed = not config.tuned_layers and not config.neighbour_names
        for encoder in model.encoders:
            # With neighbours' names, prompts change from batch to batch.
            encoder.tune(config.tuned_layers, remember_frozen=not config.neighbour_names)
            encoder.cache_gradients = config.cache_gradients

        kinds: dict[tuple[str, ...], int] = {}
        kind_of = [
            kinds.setdefault(t.types if config.use_types else (), len(kinds)) for t in model.texts
        ]
        keys = edges[:, 1] * len(kinds) + torch.tensor(kind_of)[edges[:, 0]]
        keys, self._schema_of = keys.unique(return_inverse=True)
        self._relations, types = keys // len(kinds), list(kinds)
        self._schemas = [
            model.schema_prompt(
                types[key % len(kinds)],
                model.graph.relations[relation // 2],
                "head" if relation % 2 else "tail",
            )
            for key, relation in zip(keys.tolist(), self._relations.tolist(), strict=True)
        ]

        prompts = [model.prompts.entity(tokens) for tokens in self._tokens]
        if config.tuned_layers not in (0, "all") and not config.neighbour_names:
            # Frozen layers remember each prompt as rounded in the first chunk that has it. Meeting
            # all of them now makes that the same in a resumed run.
            self.initial, *_ = [encodings.compute(own, prompts) for own in model.entity_encoders]
            encodings.compute(model.schema_encoder, self._schemas)
        elif config.entity_dim or self._is_fixed:
            self.initial = encodings.recall(model.encoders[0], prompts)
        self._fixed_schemas = None
        if not config.tuned_layers:
            self._fixed_schemas = encodings.recall(model.schema_encoder, self._schemas)

    def of(self, entities: Tensor) -> list[Tensor]:
        if self._is_fixed:
            return [self.initial.index_select(0, entities.to(self.initial.device))]
        return self._encode(entities, self._neighbours.of(entities))

    def in_batch(self, batch: Batch, part: slice) -> list[Tensor]:
        if self._is_fixed:
            return self.of(batch.entities[part])
        return self._encode(batch.entities[part], self._neighbours.in_batch(batch)[part])

    def schemas(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The batch's distinct schemas [S, 2, text_dim], their relations, and each query's one."""
        device = self._model.device
        ids, schema_of = self._schema_of[batch.edges].unique(return_inverse=True)
        if self._fixed_schemas is None:
            own = [self._schemas[index] for index in ids[distributed.share(len(ids))].tolist()]
            pooled = distributed.gather(self._model.schema_encoder(own))
        else:
            pooled = self._fixed_schemas.index_select(0, ids.to(device))
        return pooled, self._relations[ids].to(device), schema_of.to(device)

    def _encode(self, entities: Tensor, neighbours: list[list[int]]) -> list[Tensor]:
        tokens = self._tokens
        prompts = [
            self._model.prompts.entity(tokens[entity], (tokens[other] for other in others))
            for entity, others in zip(entities.tolist(), neighbours, strict=True)
        ]
        return [encoder(prompts) for encoder in self._model.entity_encoders]
