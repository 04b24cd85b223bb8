"""The settings of sazrl-plus."""

import os
from dataclasses import dataclass

from kgzl.training import check_settings

SHIPPED, RANDOM = "shipped", "random"
MOST_RULES = 10_000


@dataclass(frozen=True, kw_only=True)
class SazrlPlusConfig:
    """The defaults were chosen on validation data; docs/sazrl-plus.md explains each."""

    # Evidence
    cutoff: float = 3e-4  # the least probability that a walk sends along a link
    num_rules: int = 160  # mined for each directed relation
    use_names: bool = False
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"  # a hub name or a folder

    # Network
    weights: str = SHIPPED  # or RANDOM, or the folder of a model
    scorer_dim: int = 96

    # Training
    episodes_per_step: int = 24
    queries_per_episode: int = 6
    episodes_per_epoch: int = 6000  # in adapting, also at most one for every 20 triples
    learning_rate: float = 0.004
    weight_decay: float = 0.03
    epochs: int = 3
    patience: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("encoder", "weights"):
            if isinstance(path := getattr(self, name), os.PathLike):
                object.__setattr__(self, name, os.fspath(path))
        check_settings(self, may_be_zero=[])
        if not 1e-7 <= self.cutoff <= 1:
            raise ValueError("cutoff must be from 1e-7 to 1.")
        if self.num_rules > MOST_RULES:
            raise ValueError(f"num_rules must be at most {MOST_RULES:,}.")


PRESETS = {"default": SazrlPlusConfig()}
PRETRAINING = SazrlPlusConfig(
    weights=RANDOM, learning_rate=0.006, weight_decay=0.06, epochs=32, episodes_per_epoch=9600
)
