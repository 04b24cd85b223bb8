"""Knowledge graph completion for relations and entities that are new."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgzl.api import classify, evaluate, load, pretrain, pretrained, train, update
    from kgzl.data import EntityText, KnowledgeGraph, load_dataset
    from kgzl.data.api import inspect, split
    from kgzl.model import Model
    from kgzl.prediction import Answers, DoubtfulQuery, Prediction
    from kgzl.presa import PresaConfig
    from kgzl.sazrl import SazrlConfig
    from kgzl.sazrl_plus import SazrlPlusConfig

__all__ = [
    "Answers",
    "DoubtfulQuery",
    "EntityText",
    "KnowledgeGraph",
    "Model",
    "Prediction",
    "PresaConfig",
    "SazrlConfig",
    "SazrlPlusConfig",
    "classify",
    "evaluate",
    "inspect",
    "load",
    "load_dataset",
    "pretrain",
    "pretrained",
    "split",
    "train",
    "update",
]

# Imported on first use, so that `kgzl --help` and `import kgzl.ops` pay only for what they need.
_HOMES = {
    "Answers": "prediction",
    "DoubtfulQuery": "prediction",
    "EntityText": "data",
    "KnowledgeGraph": "data",
    "Model": "model",
    "Prediction": "prediction",
    "PresaConfig": "presa",
    "SazrlConfig": "sazrl",
    "SazrlPlusConfig": "sazrl_plus",
    "classify": "api",
    "evaluate": "api",
    "inspect": "data.api",
    "load": "api",
    "load_dataset": "data",
    "pretrain": "api",
    "pretrained": "api",
    "split": "data.api",
    "train": "api",
    "update": "api",
}
_SUBPACKAGES = ("api", "data", "distributed", "evaluation", "nn", "ops", "report")


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"kgzl.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"kgzl.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'kgzl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
