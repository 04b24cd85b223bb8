"""SAZRL (Xu et al.): facts of a relation that has no triples, from graph structure alone."""

from kgzl.sazrl.config import PRESETS, SazrlConfig
from kgzl.sazrl.model import Sazrl
from kgzl.sazrl.training import Trainer, train_sazrl

__all__ = ["PRESETS", "Sazrl", "SazrlConfig", "Trainer", "train_sazrl"]
