"""Link prediction on one split of a data set, the same for every model."""

from collections.abc import Iterable
from typing import Literal

import torch
from torch import Tensor

from kgzl.data import Data, KnowledgeGraph, load_dataset
from kgzl.evaluation.metrics import Metrics, Protocol, Result
from kgzl.evaluation.ranking import Task, rank_answers
from kgzl.evaluation.scorer import End, Scorer, anchor_first

Direction = Literal["tail", "head", "both"]
ENDS: dict[str, tuple[End, ...]] = {"tail": ("tail",), "head": ("head",), "both": ("tail", "head")}


class Evaluator:
    """Prepares a split's queries once, for any scorer that was trained on `graph`."""

    def __init__(
        self,
        graph: KnowledgeGraph,
        data: Data,
        split: str = "test",
        *,
        all_entities: bool = False,
        direction: Direction = "tail",
    ) -> None:
        if direction not in ENDS:
            raise ValueError(f"direction must be tail, head or both, not {direction!r}.")
        dataset = load_dataset(data)
        relations = dataset.split(split).relations
        # Pools hold tails, so any protocol with head queries ranks among all entities.
        pools = {} if all_entities or direction != "tail" else dataset.pools
        self._ids = dict(graph.entity_ids)
        ids_of = {name: self._number(dataset.split(name).entities) for name in dataset.splits}

        self._tasks: dict[str, list[Task]] = {}
        for relation in relations:
            pairs = {name: ids[dataset.split(name).pairs(relation)] for name, ids in ids_of.items()}
            known = torch.cat([graph.pairs(relation), *pairs.values()])
            pool = self._number(pools[relation]).unique() if relation in pools else None
            self._tasks[relation] = [
                Task(relation, end, anchor_first(pairs[split], end), anchor_first(known, end), pool)
                for end in ENDS[direction]
            ]

        queries = torch.cat([task.queries for tasks in self._tasks.values() for task in tasks])
        self.protocol = Protocol(
            data=dataset.name,
            split=split,
            direction=direction,
            candidates=_name_candidates(len(relations), sum(r in pools for r in relations)),
            filtered_by=tuple(dataset.splits),
            unknown_queries=int((queries >= len(graph.entities)).any(dim=1).sum()),
        )
        if self.protocol.unknown_queries == len(queries):
            raise ValueError(
                f"Every {split} triple of {dataset.name} has an entity that the model lacks."
            )

    def __call__(self, scorer: Scorer) -> Result:
        ranks = {
            relation: torch.cat([rank_answers(scorer, task) for task in tasks])
            for relation, tasks in self._tasks.items()
        }
        return Result(
            **vars(Metrics.from_ranks(torch.cat(list(ranks.values())))),
            protocol=self.protocol,
            per_relation={relation: Metrics.from_ranks(part) for relation, part in ranks.items()},
        )

    def _number(self, labels: Iterable[str]) -> Tensor:
        """The model's ids, with new ones past the end for entities that it lacks."""
        return torch.tensor([self._ids.setdefault(label, len(self._ids)) for label in labels])


def evaluate(
    model: Scorer,
    data: Data,
    split: str = "test",
    *,
    all_entities: bool = False,
    direction: Direction = "tail",
) -> Result:
    """Ranks the answer of every triple in a split: filtered, with the mean rank for ties.

    Args:
        model: a trained model or a baseline.
        data: a data folder or a data set's name.
        split: "train", "valid" or "test".
        all_entities: rank among all entities even where the data has candidate pools.
        direction: ask for tails, heads or both. Pools hold tails, so only "tail" uses them.
    """
    return Evaluator(model.graph, data, split, all_entities=all_entities, direction=direction)(
        model
    )


def _name_candidates(num_relations: int, num_pools: int) -> str:
    if num_pools == 0:
        return "all entities"
    if num_pools == num_relations:
        return "candidate pools"
    return f"candidate pools (all entities for {num_relations - num_pools} of the relations)"
