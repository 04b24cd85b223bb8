"""SAZRL with evidence about the pair: paths from the anchor, and what examples say of them."""

from kgzl.sazrl_plus.config import PRESETS, SazrlPlusConfig
from kgzl.sazrl_plus.model import SazrlPlus
from kgzl.sazrl_plus.training import Trainer, train_sazrl_plus

__all__ = ["PRESETS", "SazrlPlus", "SazrlPlusConfig", "Trainer", "train_sazrl_plus"]
