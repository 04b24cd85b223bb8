"""The two networks of a model, as they are saved and as training starts from them."""

from pathlib import Path
from typing import NamedTuple, Self

from torch import Tensor

from kgzl.sazrl_plus.confidence.network import ConfidenceNetwork
from kgzl.sazrl_plus.config import RANDOM, SHIPPED, SazrlPlusConfig
from kgzl.sazrl_plus.names import take_reader
from kgzl.sazrl_plus.network import Network
from kgzl.storage import SavedModel

SHIPPED_FOLDER = Path(__file__).with_name("shipped")
CONFIDENCE = "confidence."  # the prefix of that network's tensors


class Weights(NamedTuple):
    ranking: Network
    confidence: ConfidenceNetwork

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor], scorer_dim: int) -> Self:
        weights = cls(Network.drawn(scorer_dim, seed=0), ConfidenceNetwork.drawn(seed=0))
        ranking = {name: x for name, x in tensors.items() if not name.startswith(CONFIDENCE)}
        rest = {name.removeprefix(CONFIDENCE): tensors[name] for name in tensors.keys() - ranking}
        weights.ranking.load_state_dict(ranking, assign=True)
        weights.confidence.load_state_dict(rest, assign=True)
        return weights

    def to_tensors(self) -> dict[str, Tensor]:
        return self.ranking.state_dict() | self.confidence.state_dict(prefix=CONFIDENCE)


def starting_weights(config: SazrlPlusConfig) -> tuple[Weights, bool]:
    """Returns those that `config.weights` names, and whether the ranking network has been trained.

    The shipped ones fit one `scorer_dim`, so any other ranks from random weights. Confidences
    start from trained weights all the same, because one graph has too little to teach them.
    """
    is_shipped = config.weights in (SHIPPED, RANDOM)
    saved = SavedModel.read(SHIPPED_FOLDER if is_shipped else Path(config.weights))
    if saved.kind != "sazrl-plus" or saved.version == 1:
        raise ValueError(f"{config.weights} holds no weights that serve another graph.")
    if (dim := saved.config["scorer_dim"]) != config.scorer_dim and not is_shipped:
        raise ValueError(f"The weights in {config.weights} need scorer_dim={dim}.")
    weights = Weights.from_tensors(take_reader(saved, False)[0], dim)
    if dim == config.scorer_dim and config.weights != RANDOM:
        return weights, True
    return weights._replace(ranking=Network.drawn(config.scorer_dim, seed=config.seed)), False
