"""SAZRL's weights: an encoder that infers a relation's vector, and a vector for each entity."""

import math

import torch
from torch import Tensor, nn

from kgzl.nn import Interaction, Product, RelationAttention, Rotation, Translation
from kgzl.sazrl.config import SazrlConfig, StructuralConfig
from kgzl.sazrl.query_graphs import QueryGraphs


class RelationEncoder(nn.Module):
    """z = P h^L, from h^0 = W' x and L layers of attention (section 4.2)."""

    features: Tensor

    def __init__(self, num_relations: int, config: StructuralConfig, dim: int) -> None:
        super().__init__()
        # Random and fixed: one x for each seen relation, and one that all query relations share.
        features = nn.init.xavier_uniform_(torch.empty(num_relations + 1, config.feature_dim))
        self.register_buffer("features", features)
        self.project_in = nn.Linear(config.feature_dim, config.hidden_dim, bias=False)
        self.layers = nn.ModuleList(
            RelationAttention(
                config.hidden_dim, config.num_heads, config.num_bins, config.negative_slope
            )
            for _ in range(config.num_layers)
        )
        self.project_out = nn.Linear(config.hidden_dim, dim, bias=False)
        nn.init.xavier_uniform_(self.project_in.weight)
        nn.init.xavier_uniform_(self.project_out.weight)

    def forward(self, graphs: QueryGraphs) -> Tensor:
        """[G, dim] the query relation's vector in each graph."""
        hidden = self.project_in(self.features[graphs.features])
        for layer, block in zip(self.layers, graphs.blocks, strict=True):
            hidden = layer(block.edges, hidden, block.bins, block.targets)
        return self.project_out(hidden)


class Network(nn.Module):
    entities: Tensor

    def __init__(self, num_entities: int, num_relations: int, config: SazrlConfig) -> None:
        super().__init__()
        self.encoder = RelationEncoder(num_relations, config, config.entity_dim)
        # Not a parameter: RowSparseAdagrad trains it a few rows at a time.
        self.register_buffer("entities", torch.empty(num_entities, config.entity_dim))
        self.interaction: Interaction = {
            "product": Product(),
            "translation": Translation(config.margin),
            "rotation": Rotation(config.margin),
        }[config.interaction]
        self.offset = nn.Parameter(_initial_offset(config)) if config.shared_offset else None

    def draw_entities(self, config: SazrlConfig) -> None:
        """Random pairs start with a score near zero: for a distance, that is a margin apart."""
        apart = config.margin / math.sqrt(2 * config.entity_dim)
        self.entities.normal_(std=config.entity_init if config.interaction == "product" else apart)

    def forward(self, graphs: QueryGraphs) -> Tensor:
        """[G, entity_dim] z: the encoder's output, plus the offset that all relations share."""
        z = self.encoder(graphs)
        return z if self.offset is None else z + self.offset


def _initial_offset(config: SazrlConfig) -> Tensor:
    """Starts every relation near the identity, so that linked entities grow alike.

    A product needs a few negative coordinates as well, or it cannot score most pairs below zero.
    """
    if config.interaction != "product":
        return torch.zeros(config.entity_dim)
    offset = torch.ones(config.entity_dim)
    offset[: config.entity_dim // 32] = -1
    return offset
