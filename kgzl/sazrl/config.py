"""SAZRL's settings, and its presets."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from kgzl.ops import Measure
from kgzl.training import check_settings


@dataclass(frozen=True)
class StructuralConfig:
    """What both SAZRL models have: a relation encoder, and a number of epochs."""

    # Query graphs (section 4.1)
    hops: int = 2
    fanout: int = 50
    measure: Measure = "cooccurrence"
    num_bins: int = 5

    # Relation updating (section 4.2)
    feature_dim: int = 32
    hidden_dim: int = 64
    num_layers: int = 2
    num_heads: int = 4
    negative_slope: float = 0.2

    _: KW_ONLY
    epochs: int = 40
    patience: int = 12
    seed: int = 0

    def __post_init__(self) -> None:
        check_settings(self, may_be_zero=["hops"])
        if self.hidden_dim % self.num_heads:
            raise ValueError("hidden_dim must be a multiple of num_heads.")


@dataclass(frozen=True)
class SazrlConfig(StructuralConfig):
    """The defaults were chosen on validation data; docs/sazrl.md explains each."""

    # Scoring (section 4.3)
    entity_dim: int = 256
    interaction: Literal["product", "translation", "rotation"] = "product"
    margin: float = 3.0  # of translation and rotation
    shared_offset: bool = True  # add one learned vector to every relation's z
    loop_prior: bool = True  # score (e, r, e) by how common such facts are, not by Eq. 8
    role_prior: bool = True  # a seen relation favours entities like its known answers

    # Training (Algorithm 1)
    batch_size: int = 500
    num_negatives: int = 256
    temperature: float = 1.0
    entity_dropout: float = 0.3  # for the product only
    entity_init: float = 0.01  # standard deviation, for the product only
    entity_rate: float = 0.03
    learning_rate: float = 0.003
    offset_rate: float = 0.25
    max_gradient_norm: float = 0.0  # 0 for no clipping

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.interaction == "rotation" and self.entity_dim % 2:
            raise ValueError("entity_dim must be even for the rotation interaction.")
        if self.entity_dropout >= 1:
            raise ValueError("entity_dropout must be below 1.")


PRESETS = {
    "default": SazrlConfig(),
    "paper": SazrlConfig(
        feature_dim=300,
        hidden_dim=600,
        num_layers=3,
        num_heads=8,
        entity_dim=200,
        shared_offset=False,
        loop_prior=False,
        role_prior=False,
        num_negatives=1000,
        temperature=0.5,
        entity_dropout=0.0,
        entity_rate=5e-3,
        learning_rate=5e-3,
        max_gradient_norm=0.1,
        epochs=50,
        patience=50,
    ),
}
