"""Rebuilds a saved PReSA model, with its encoders and its entities' vectors."""

import torch
from torch import Tensor

from kgzl.data import EntityText
from kgzl.presa.config import PresaConfig
from kgzl.presa.model import Presa
from kgzl.storage import SavedModel
from kgzl.text import TextEncoder, Tokenizer, WordOverlap, rebuild_transformer


def unpack(saved: SavedModel) -> Presa:
    parts: dict[str, dict[str, Tensor]] = {}
    for key, value in saved.weights.items():
        part, _, name = key.partition(".")
        parts.setdefault(part, {})[name] = value
    config, text = PresaConfig(**saved.config), saved.text
    texts, vectors = [EntityText(*row) for row in text["entities"]], parts["entities"]["vectors"]
    if not all(isinstance(name, str) for name in text["relations"].values()):
        raise ValueError("the relations' names are not all text")
    with torch.random.fork_rng(devices=[]):
        encoders = [
            TextEncoder(rebuild_transformer(text["encoder"], parts[f"encoder{index}"]))
            for index in range(config.num_encoders)
        ]
        tokenizer = Tokenizer(text["tokenizer"])
        overlap = WordOverlap.from_tensors(parts["overlap"]) if config.word_overlap else None
        model = Presa(saved.graph, config, texts, text["relations"], tokenizer, encoders, overlap)
    size = len(saved.graph.entities)
    if len(texts) != size or (overlap is not None and len(overlap) != size):
        raise ValueError("the entities' labels and texts differ in number")
    if vectors.shape != (len(model.entity_encoders), size, model.network.full_dim):
        raise ValueError("the entities' vectors have the wrong shape")
    model.network.load_state_dict(parts["network"])
    model.set_vectors(vectors)
    return model
