"""Opens the data that a model is evaluated on, in the way that its training data was read."""

from kgzl.data import Data, Dataset, KnowledgeGraph, load_dataset
from kgzl.data.merging import count_shared
from kgzl.data.readers.layout import Choice
from kgzl.evaluation.scorer import Scorer


def load_dataset_for(
    model: Scorer, data: Data, columns: Choice | None = None, encoding: str | None = None
) -> Dataset:
    """Returns the data, read with `columns` or else with those that the model was trained with.

    The same facts may come in another layout, such as the one that `kgzl split` writes. So the
    training columns give way if the data is more like the model's graph without them.
    """
    trained_with = getattr(model, "columns", None)
    if columns is not None or trained_with is None or isinstance(data, Dataset):
        return load_dataset(data, columns, encoding)
    readings, refusals = [], []
    for choice in (trained_with, None):
        try:
            dataset = load_dataset(data, choice, encoding)
            true, false = dataset.true_and_false("train")
            rows = true if len(true) else false
            shared = count_shared(rows, model.graph)
        except ValueError as refusal:
            refusals.append(refusal)
            continue
        if shared == len(rows):
            return dataset
        readings.append(((shared, _count_known_entities(rows, model.graph)), dataset))
    if not readings:
        raise refusals[0]
    return max(readings, key=lambda reading: reading[0])[1]


def _count_known_entities(facts: KnowledgeGraph, graph: KnowledgeGraph) -> int:
    return len(graph.entity_ids.keys() & facts.entities)
