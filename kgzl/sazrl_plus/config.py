"""The settings of sazrl-plus."""

import os
from dataclasses import KW_ONLY, dataclass

from kgzl.sazrl.config import StructuralConfig


@dataclass(frozen=True)
class SazrlPlusConfig(StructuralConfig):
    """The defaults were chosen on validation data; docs/sazrl-plus.md explains each."""

    _: KW_ONLY

    # Evidence
    cutoff: float = 3e-5  # the least probability that a walk sends along a link
    num_rules: int = 16  # of each length
    use_names: bool = False
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"  # a hub name or a folder

    # Network
    feature_dim: int = 16
    hidden_dim: int = 16
    num_layers: int = 1
    num_heads: int = 2
    scorer_dim: int = 32
    dropout: float = 0.4

    # Training
    episodes_per_step: int = 8
    queries_per_episode: int = 4
    episodes_per_epoch: int = 1600  # and at most one for every four triples
    hard_share: float = 0.6
    learning_rate: float = 0.005
    weight_decay: float = 0.3
    epochs: int = 6
    patience: int = 6

    def __post_init__(self) -> None:
        if isinstance(self.encoder, os.PathLike):
            object.__setattr__(self, "encoder", os.fspath(self.encoder))
        super().__post_init__()
        if not 1e-7 <= self.cutoff <= 1:
            raise ValueError("cutoff must be from 1e-7 to 1.")
        if self.dropout >= 1:
            raise ValueError("dropout must be below 1.")
        if self.hard_share > 1:
            raise ValueError("hard_share must be at most 1.")


PRESETS = {"default": SazrlPlusConfig()}
