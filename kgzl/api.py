"""Training and loading, for every kind of model."""

import dataclasses
from os import PathLike
from pathlib import Path
from typing import Any

from kgzl.data import Data, load_dataset
from kgzl.model import Model
from kgzl.sazrl import PRESETS, Sazrl, SazrlConfig, train_sazrl
from kgzl.training import Device, Progress, SavedModel, choose_device
from kgzl.training.storage import damaged, require_vacant


def train(
    data: Data,
    model: str | SazrlConfig = "sazrl",
    out: str | PathLike[str] | None = None,
    *,
    preset: str | None = None,
    device: Device = None,
    progress: bool = True,
    **settings: Any,
) -> Model:
    """Trains a model on the `train` split, and picks its best epoch on `valid` if there is one.

    Args:
        data: a file of triples, a data folder, a data set's name or a `KnowledgeGraph`.
        model: "sazrl", or a config.
        out: a new or empty folder to save the model in.
        preset: "default" or "paper".
        device: such as "cpu" or "cuda:1". Default: the GPU if one is usable.
        progress: report on standard error.
        **settings: fields of the config to change, such as `seed` or `epochs`.
    """
    config = configure(model, preset, settings)
    place, reporter = choose_device(device), Progress(progress)
    dataset = load_dataset(data)
    if not len(dataset.train):
        raise ValueError("The graph holds no triples.")
    if out is not None:
        require_vacant(Path(out))  # now, and not after the training
    trained = train_sazrl(dataset, config, place, reporter)
    if out is not None:
        trained.save(out)
        reporter.say(f"Saved the model in {out}")
    return trained


def load(folder: str | PathLike[str], device: Device = None) -> Model:
    """Opens a saved model. It needs nothing but its folder. `device` is as in `train`."""
    place = choose_device(device)
    saved = SavedModel.read(Path(folder))
    if saved.kind != Sazrl.kind:
        raise ValueError(f"{folder} holds a model of kind {saved.kind!r}, which this kgzl lacks.")
    try:
        model = Sazrl.from_saved(saved)
    except (TypeError, ValueError, RuntimeError) as error:
        raise damaged(Path(folder), error) from error
    return model.to(place)


def configure(
    model: str | SazrlConfig, preset: str | None, settings: dict[str, Any]
) -> SazrlConfig:
    """The config that `train` would use for these arguments."""
    if isinstance(model, SazrlConfig):
        if preset is not None:
            raise ValueError("Give either a config or a preset.")
        config = model
    elif model != Sazrl.kind:
        raise ValueError(f"model must be {Sazrl.kind}, not {model!r}.")
    elif (preset := preset or "default") in PRESETS:
        config = PRESETS[preset]
    else:
        raise ValueError(f"preset must be one of {', '.join(PRESETS)}, not {preset!r}.")
    names = [field.name for field in dataclasses.fields(config)]
    if unknown := settings.keys() - names:
        raise ValueError(f"There is no setting {min(unknown)}; there are {', '.join(names)}.")
    return dataclasses.replace(config, **settings)
