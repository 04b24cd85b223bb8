"""Trains PReSA on a data set."""

import copy
import dataclasses
import math
from collections.abc import Callable

import torch

from kgzl import distributed
from kgzl.data import Dataset
from kgzl.evaluation import Evaluator
from kgzl.evaluation.classification import classify_alone
from kgzl.presa.config import PresaConfig
from kgzl.presa.encodings import Encodings
from kgzl.presa.model import Presa
from kgzl.presa.trainer import Trainer
from kgzl.text import TextEncoder, WordOverlap, open_pretrained
from kgzl.text.legibility import require_readable
from kgzl.training import Run, Validation, choose_precision, run_epochs, run_trial
from kgzl.training.state import require_finite

VALID_TRIPLES = 4000  # ranking many more after every epoch would take as long as training
TRIAL_SHARE = 0.2  # of the epochs


def train_presa(dataset: Dataset, config: PresaConfig, device: torch.device, run: Run) -> Presa:
    """Returns the best epoch on the validation split or, without that split, the last.

    The rates fall to zero over `epochs`, so a trial could choose their number only by several whole
    runs. It is just long enough to show what the data can teach.
    """
    run.progress.say(f"Training PReSA on {dataset.name}: {dataset.train.describe()}")
    precision = choose_precision(config.precision, device)
    run.progress.say(f"Device {device}, {precision}, encoder {config.encoder}")
    encodings = Encodings(run)

    def fit(data: Dataset, epochs: int) -> tuple[Presa, Trainer]:
        with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
            torch.manual_seed(config.seed)
            # A trial has the same entities and texts as the run itself, and so shares encodings.
            with distributed.shared_refusals():
                model = untrained(dataset, dataclasses.replace(config, epochs=epochs), device)
            model.graph = dataclasses.replace(model.graph, rows=data.train.rows)
            tokenizer = model.prompts.tokenizer.definition
            run.require_same_encoder(config.encoder, tokenizer, model.encoders[0])
            trainer = Trainer(model, encodings)
            validation = _validation(model, trainer, data, run) if "valid" in data.splits else None
            run_epochs(epochs, trainer, validation, run)
        return model, trainer

    trial_epochs = math.ceil(TRIAL_SHARE * config.epochs)
    run_trial(dataset, "entity", lambda data: fit(data, trial_epochs), run)
    model, trainer = fit(dataset, config.epochs)
    trainer.store_vectors()
    require_finite([model.vectors])
    for encoder in model.encoders:
        encoder.tune(0)
    return model


def untrained(dataset: Dataset, config: PresaConfig, device: torch.device) -> Presa:
    """A model of the training triples, with the validation split's entities and the table's."""
    train = dataset.train
    others = dataset.entities_of("valid") if "valid" in dataset.splits else []
    labels = list(dict.fromkeys([*train.entities, *dataset.entity_texts, *others]))
    texts = [dataset.text_of(label) for label in labels]
    transformer, tokenizer = open_pretrained(config.encoder)
    if config.max_tokens > (most := getattr(transformer.config, "max_position_embeddings", 512)):
        raise ValueError(f"max_tokens must be at most {most} for this encoder.")
    encoders = [TextEncoder(transformer)]
    encoders += [copy.deepcopy(encoders[0]) for _ in range(config.num_encoders - 1)]
    overlap = WordOverlap.from_texts(texts, len(train.entities)) if config.word_overlap else None
    graph = dataclasses.replace(train, entities=labels)
    model = Presa(graph, config, texts, dataset.relation_names, tokenizer, encoders, overlap)
    model.prompts.require_readable(texts)
    require_readable(tokenizer, list(map(model.relation_name, graph.relations)), "relations' names")
    model.vectors = torch.empty(len(model.entity_encoders), 0, model.network.full_dim)
    return model.to(device)


def _validation(model: Presa, trainer: Trainer, dataset: Dataset, run: Run) -> Validation:
    metric, score = _valid_score(model, dataset, run)

    def measure() -> dict[str, float]:
        trainer.store_vectors()
        return {f"{run.split} {metric}": score()}

    return Validation(measure, patience=model.config.epochs)


def _valid_score(model: Presa, dataset: Dataset, run: Run) -> tuple[str, Callable[[], float]]:
    if len(dataset.false_triples("valid")):
        run.progress.say(f"Validating by triple classification on {dataset.name}, valid split")
        return "accuracy", lambda: classify_alone(model, dataset, "valid").accuracy
    evaluate = Evaluator(model.graph, dataset, "valid", direction="both", at_most=VALID_TRIPLES)
    if not run.in_trial:
        run.progress.say(f"Validating on {evaluate.protocol}")
    return "MRR", lambda: evaluate(model).mrr
