"""Training, loading and evaluating, for every kind of model."""

import dataclasses
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import torch

from kgzl import distributed, evaluation, presa, sazrl, sazrl_plus
from kgzl.data import Data, load_dataset
from kgzl.data.readers.layout import Choice
from kgzl.evaluation import Classification, Direction, Evaluator, Result, Scorer
from kgzl.evaluation.reading import load_dataset_for
from kgzl.model import Model
from kgzl.training import Device, Progress, Run, RunFolder, SavedModel, choose_device, identify_run
from kgzl.training.metrics_log import require_tensorboard
from kgzl.training.storage import damaged

Config = sazrl_plus.SazrlPlusConfig | sazrl.SazrlConfig | presa.PresaConfig


class Kind(NamedTuple):
    presets: Mapping[str, Config]
    train: Callable[..., Model]
    unpack: Callable[[SavedModel], sazrl_plus.SazrlPlus | sazrl.Sazrl | presa.Presa]
    needs_kernels: bool = True  # it calls native ops, so a GPU serves it only with their kernels


KINDS = {
    "sazrl-plus": Kind(
        sazrl_plus.PRESETS, sazrl_plus.train_sazrl_plus, sazrl_plus.SazrlPlus.from_saved
    ),
    "sazrl": Kind(sazrl.PRESETS, sazrl.train_sazrl, sazrl.Sazrl.from_saved),
    "presa": Kind(presa.PRESETS, presa.train_presa, presa.unpack, needs_kernels=False),
}


def train(
    data: Data,
    model: str | Config = "sazrl-plus",
    out: str | PathLike[str] | None = None,
    *,
    preset: str | None = None,
    device: Device = None,
    progress: bool = True,
    columns: Choice | None = None,
    encoding: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    tensorboard: bool = False,
    **settings: Any,
) -> Model:
    """Trains a model on all of the `train` split, and picks its best epoch on `valid`.

    Without a `valid` split, a trial run holds out validation data of its own first.
    Under torchrun all processes make this call. They share the work, and get the same model.

    Args:
        data: a file of triples, a data folder, a data set's name or a `KnowledgeGraph`.
        model: "sazrl-plus", "sazrl", "presa", or a config.
        out: a new or empty folder for checkpoints, metrics and, in the end, the model.
        preset: "default" or, for the last two, "paper".
        device: such as "cpu" or "cuda:1". Default: the GPU if one is usable.
        progress: report on standard error.
        columns: those that hold the head, relation and tail, as in `load_dataset`.
        encoding: that of text files that are not UTF-8.
        resume: go on with the run in `out`, which must have had the same data and settings.
        overwrite: replace the model or the unfinished run in `out`.
        tensorboard: also write the metrics for TensorBoard.
        **settings: fields of the config to change, such as `seed` or `epochs`.
    """
    if out is None and (resume or tensorboard):
        raise ValueError("resume and tensorboard need a folder; give one as out.")
    distributed.join()
    with distributed.shared_refusals():
        if tensorboard:
            require_tensorboard()
        config = configure(model, preset, settings)
        name = next(n for n in KINDS if isinstance(config, type(KINDS[n].presets["default"])))
        kind = KINDS[name]
        place, reporter = choose_device(device, kind.needs_kernels), Progress(progress)
        dataset = load_dataset(data, columns, encoding).without_test()
        if not len(dataset.train):
            raise ValueError("The graph holds no triples.")
    if notes := dataset.train.notes:
        reporter.say(f"Left out of {dataset.name}: {', '.join(notes)}")
    is_identified = out is not None or distributed.size() > 1  # it reads all of the data
    identity = identify_run(name, config, dataset, place) if is_identified else {}
    for part, own in {**identity, "having an out folder": out is not None}.items():
        distributed.require_same(part, own)

    def fit(run: Run) -> Model:
        trained = kind.train(dataset, config, place, run)
        trained.columns = dataset.columns
        return trained

    if out is None:
        return fit(Run(reporter))

    with RunFolder.locked(Path(out), identity) as folder:
        if not folder.prepare(resume, overwrite):
            reporter.say(f"The run in {out} has already finished")
            return load_on_leader(out, place)
        with folder.running(reporter, tensorboard) as run:
            trained = fit(run)
        folder.finish(trained.to_saved(), run.log, tensorboard)
    reporter.say(f"Saved the model in {out}")
    return trained


def load(folder: str | PathLike[str], device: Device = None) -> Model:
    """Opens a saved model. It needs nothing but its folder. `device` is as in `train`."""
    saved = SavedModel.read(Path(folder))
    return _unpack(saved, folder, choose_device(device, _kind_of(saved, folder).needs_kernels))


def load_on_leader(folder: str | PathLike[str], device: Device = None) -> Model:
    """`load` for all processes under torchrun at once. Only rank 0's machine needs the folder."""
    distributed.join()
    saved = SavedModel.read_on_leader(Path(folder))
    with distributed.shared_refusals():
        place = choose_device(device, _kind_of(saved, folder).needs_kernels)
    return _unpack(saved, folder, place)


def _kind_of(saved: SavedModel, folder: str | PathLike[str]) -> Kind:
    if saved.kind not in KINDS:
        raise ValueError(f"{folder} holds a model of kind {saved.kind!r}, which this kgzl lacks.")
    return KINDS[saved.kind]


def _unpack(saved: SavedModel, folder: str | PathLike[str], place: torch.device) -> Model:
    try:
        model = KINDS[saved.kind].unpack(saved)
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # transformers raises nothing narrower for a config that is wrong
        raise damaged(Path(folder), error) from error
    model.columns = saved.columns
    return model.to(place)


def evaluate(
    model: Scorer,
    data: Data,
    split: str = "test",
    *,
    all_entities: bool = False,
    direction: Direction | None = None,
    examples: int = 0,
    seed: int = 0,
    columns: Choice | None = None,
    encoding: str | None = None,
) -> Result:
    """Ranks the answer of every triple in a split: filtered, with the mean rank for ties.

    Under torchrun all processes make this call. They share the work, and get the same result.

    Args:
        model: a trained model or a baseline.
        data: a data folder or a data set's name.
        split: "train", "valid" or "test".
        all_entities: rank among all entities, whatever the data's protocol.
        direction: ask for tails, heads or both. Default: "both" for PReSA, and otherwise "tail".
        examples: how many triples of each relation to show to the model, instead of asking them.
        seed: draws those examples.
        columns: as in `train`. Default: those that the model was trained with, if they fit.
        encoding: as in `train`.
    """
    distributed.join()
    with distributed.shared_refusals():
        dataset = load_dataset_for(model, data, columns, encoding)
        options: dict[str, Any] = {"all_entities": all_entities, "examples": examples, "seed": seed}
        if isinstance(model, Model):
            model, evaluator = model.prepare(dataset, split, direction, **options)
        else:
            evaluator = Evaluator(
                model.graph, dataset, split, direction=direction or "tail", **options
            )
    return evaluator(model)


def classify(
    model: Scorer,
    data: Data,
    split: str = "test",
    *,
    columns: Choice | None = None,
    encoding: str | None = None,
) -> Classification:
    """Tells a split's true triples from its false ones, with thresholds chosen on `valid`."""
    distributed.join()
    with distributed.shared_refusals():
        dataset = load_dataset_for(model, data, columns, encoding)
        if isinstance(model, Model):
            model = model.covering(dataset, split)
    return evaluation.classify(model, dataset, split)


def configure(model: str | Config, preset: str | None, settings: dict[str, Any]) -> Config:
    """The config that `train` would use for these arguments."""
    if isinstance(model, Config):
        if preset is not None:
            raise ValueError("Give either a config or a preset.")
        config = model
    elif model not in KINDS:
        raise ValueError(f"model must be one of {', '.join(KINDS)}, not {model!r}.")
    elif (preset := preset or "default") in (presets := KINDS[model].presets):
        config = presets[preset]
    else:
        raise ValueError(f"preset must be one of {', '.join(presets)}, not {preset!r}.")
    names = [field.name for field in dataclasses.fields(config)]
    if unknown := settings.keys() - names:
        raise ValueError(f"There is no setting {min(unknown)}; there are {', '.join(names)}.")
    return dataclasses.replace(config, **settings)
