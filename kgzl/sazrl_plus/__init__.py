"""One scorer for any graph: rules mined on the spot, random walks, and a pre-trained network."""

from kgzl.sazrl.structural import StructuralModel
from kgzl.sazrl_plus.adapting import adapt
from kgzl.sazrl_plus.config import PRESETS, PRETRAINING, SazrlPlusConfig
from kgzl.sazrl_plus.model import SazrlPlus
from kgzl.sazrl_plus.pretraining import pretrain, start_model
from kgzl.sazrl_plus.training import Trainer
from kgzl.storage import SavedModel

__all__ = [
    "PRESETS",
    "PRETRAINING",
    "SazrlPlus",
    "SazrlPlusConfig",
    "Trainer",
    "adapt",
    "pretrain",
    "start_model",
    "unpack",
]


def unpack(saved: SavedModel) -> StructuralModel:
    """Rebuilds a saved model, with the scorer that its format's weights belong to."""
    if saved.version > 1:
        return SazrlPlus.from_saved(saved)
    from kgzl.sazrl_plus.format_1 import Format1Model

    return Format1Model.from_saved(saved)
