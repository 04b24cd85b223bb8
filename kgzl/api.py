"""Training, loading, updating and evaluating, for every kind of model."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import torch

from kgzl import distributed, evaluation, presa, sazrl, sazrl_plus
from kgzl.data import Data, Dataset, load_dataset
from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Choice
from kgzl.evaluation import Classification, Direction, Evaluator, Result, Scorer
from kgzl.evaluation.reading import load_dataset_for
from kgzl.model import Model, NewEntities
from kgzl.sazrl.structural import StructuralModel
from kgzl.storage import SavedModel
from kgzl.storage.identity import Identity, identify_run, summarise, summarise_data
from kgzl.storage.saved_model import damaged, is_model_folder
from kgzl.training import Device, Progress, Run, RunFolder, choose_device
from kgzl.training.metrics_log import require_tensorboard

Config = sazrl_plus.SazrlPlusConfig | sazrl.SazrlConfig | presa.PresaConfig


class Kind(NamedTuple):
    presets: Mapping[str, Config]
    train: Callable[..., Model]
    unpack: Callable[[SavedModel], StructuralModel | presa.Presa]
    needs_kernels: bool = True  # it calls native ops, so a GPU serves it only with their kernels


KINDS = {
    "sazrl-plus": Kind(
        sazrl_plus.PRESETS, sazrl_plus.adapt, sazrl_plus.unpack, needs_kernels=False
    ),
    "sazrl": Kind(sazrl.PRESETS, sazrl.train_sazrl, sazrl.Sazrl.from_saved),
    "presa": Kind(presa.PRESETS, presa.train_presa, presa.unpack, needs_kernels=False),
}


def pretrained(
    data: Data,
    *,
    device: Device = None,
    columns: Choice | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Model:
    """Returns sazrl-plus with its shipped weights, ready to answer from the data's `train` split.

    The arguments are as in `train`. The setting `weights` takes another model's weights instead.
    """
    config = configure("sazrl-plus", None, settings)
    assert isinstance(config, sazrl_plus.SazrlPlusConfig)
    dataset = _require_facts(load_dataset(data, columns, encoding))
    model, is_trained = sazrl_plus.start_model(dataset, config, choose_device(device, False))
    if not is_trained:
        raise ValueError("No trained weights fit these settings; train a model with them.")
    if config.use_names and not model.network.name_weights.any():
        raise ValueError("These weights cannot read names; train a model with use_names.")
    model.columns = dataset.columns
    model.calibrate(dataset)
    _ = model.index, model.graph.entity_ids  # now, so that the first query is as quick as the rest
    return model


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

    Without a `valid` split, it holds out validation data of its own. sazrl-plus starts from its
    shipped weights, and keeps them unless an epoch does better.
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
        dataset = _require_facts(load_dataset(data, columns, encoding).without_test())
    if notes := dataset.train.notes:
        reporter.say(f"Left out of {dataset.name}: {', '.join(notes)}")
    is_identified = out is not None or distributed.size() > 1  # it reads all of the data
    identity = identify_run(name, config, summarise_data(dataset), place) if is_identified else {}

    def fit(run: Run) -> Model:
        trained = kind.train(dataset, config, place, run)
        trained.columns = dataset.columns
        return trained

    return _run(fit, identity, out, place, reporter, resume, overwrite, tensorboard)


def pretrain(
    graphs: Sequence[Data],
    out: str | PathLike[str],
    *,
    device: Device = None,
    progress: bool = True,
    resume: bool = False,
    overwrite: bool = False,
    tensorboard: bool = False,
    **settings: Any,
) -> None:
    """Learns sazrl-plus weights from the `train` splits of many graphs, and saves them in `out`.

    The arguments are as in `train`. Use the result with the setting `weights=out`.
    """
    distributed.join()
    with distributed.shared_refusals():
        if tensorboard:
            require_tensorboard()
        config = configure(sazrl_plus.PRETRAINING, None, settings)
        if isinstance(graphs, str | PathLike) or not graphs:
            raise ValueError("Give a list of one or more graphs to learn from.")
        place = choose_device(device, needs_kernels=False)
        datasets = [_require_facts(load_dataset(graph)) for graph in graphs]
    data = {f"graph {n}": summarise(each.train) for n, each in enumerate(datasets, 1)}
    identity = identify_run("sazrl-plus", config, data, place)
    assert isinstance(config, sazrl_plus.SazrlPlusConfig)
    fit = partial(sazrl_plus.pretrain, datasets, config, place)
    _run(fit, identity, out, place, Progress(progress), resume, overwrite, tensorboard)


def _require_facts(dataset: Dataset) -> Dataset:
    if not len(dataset.train):
        raise ValueError("The graph holds no triples.")
    return dataset


def _run(
    fit: Callable[[Run], Model],
    identity: Identity,
    out: str | PathLike[str] | None,
    place: torch.device,
    reporter: Progress,
    resume: bool,
    overwrite: bool,
    tensorboard: bool,
) -> Model:
    """Has `fit` train a model, with checkpoints in `out` if there is one, and saves it there."""
    for part, value in {**identity, "having an out folder": out is not None}.items():
        distributed.require_same(part, value)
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
    return _unpack(saved, folder, choose_device(device, _needs_kernels(saved, folder)))


def load_on_leader(folder: str | PathLike[str], device: Device = None) -> Model:
    """`load` for all processes under torchrun at once. Only rank 0's machine needs the folder."""
    distributed.join()
    saved = SavedModel.read_on_leader(Path(folder))
    with distributed.shared_refusals():
        place = choose_device(device, _needs_kernels(saved, folder))
    return _unpack(saved, folder, place)


def open_model(
    source: str | PathLike[str],
    device: Device = None,
    columns: Choice | None = None,
    encoding: str | None = None,
) -> Model:
    """Returns the model in a model folder, or else the pre-trained one over the data there."""
    distributed.join()
    if distributed.on_leader(is_model_folder)(Path(source)):
        return load_on_leader(source, device)
    with distributed.shared_refusals():
        try:
            dataset = load_dataset(source, columns, encoding)
        except FileNotFoundError as error:
            raise FileNotFoundError(f"{source} is not a model folder, and {error}") from error
        return pretrained(dataset, device=device)


def update(
    folder: str | PathLike[str],
    *,
    add: Source | None = None,
    remove: Source | None = None,
    entities: NewEntities | None = None,
    columns: Choice | None = None,
    encoding: str | None = None,
) -> tuple[int, int]:
    """Changes a saved model without training, and returns how many facts it gained and lost.

    Facts are removed first. The folder holds the old model or the new one at every moment.
    """
    return change_folder(folder, add, remove, entities, columns, encoding)[:2]


def change_folder(
    folder: str | PathLike[str],
    add: Source | None,
    remove: Source | None,
    entities: NewEntities | None,
    columns: Choice | None,
    encoding: str | None,
) -> tuple[int, int, int]:
    """As `update`, and also returns how many counter-examples the model now has."""
    if not is_model_folder(Path(folder)):
        raise FileNotFoundError(f"{folder} is not a model folder; `kgzl train` makes one.")
    added = removed = refuted = 0

    def change() -> SavedModel:
        nonlocal added, removed, refuted
        model = load(folder, "cpu")
        if remove is not None:
            removed = model.remove_facts(remove, columns=columns, encoding=encoding)
        if add is not None:
            before = len(model.graph)
            added = model.add_facts(add, columns=columns, encoding=encoding)
            removed += before + added - len(model.graph)  # those that were marked false
        if entities is not None:
            model.add_entities(entities, encoding=encoding)
        refuted = len(model.counter_examples)
        return model.to_saved()

    with RunFolder.locked(Path(folder), {}) as locked:
        locked.update(change)
    return added, removed, refuted


def _needs_kernels(saved: SavedModel, folder: str | PathLike[str]) -> bool:
    if saved.kind not in KINDS:
        raise ValueError(f"{folder} holds a model of kind {saved.kind!r}, which this kgzl lacks.")
    # The sazrl-plus of format 1 encodes query graphs, as SAZRL does.
    return KINDS[saved.kind].needs_kernels or (saved.kind, saved.version) == ("sazrl-plus", 1)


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
            model = model.snapshot().covering(dataset, split)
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
