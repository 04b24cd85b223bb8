"""Ranking metrics, and the protocol that they were measured under."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from torch import Tensor

HITS_AT = (1, 3, 5, 10)


@dataclass(frozen=True)
class Metrics:
    queries: int
    mrr: float
    mean_rank: float
    hits: dict[int, float]

    @classmethod
    def from_ranks(cls, ranks: Tensor) -> Self:
        ranks = ranks.double()
        hits = {k: (ranks <= k).double().mean().item() for k in HITS_AT}
        return cls(len(ranks), ranks.reciprocal().mean().item(), ranks.mean().item(), hits)

    @property
    def merit(self) -> tuple[float, ...]:
        """Rankings are compared by their MRR."""
        return (self.mrr,)

    def overall(self) -> dict[str, float]:
        hits = {f"hits@{k}": share for k, share in self.hits.items()}
        return {"mrr": self.mrr, "mean_rank": self.mean_rank, **hits, "queries": self.queries}


@dataclass(frozen=True)
class Protocol:
    data: str
    split: str
    direction: str
    candidates: str
    filtered_by: tuple[str, ...]
    unknown_queries: int  # with an entity that the model lacks
    sample: int | None = None  # the number of triples that were asked, if not all
    examples: int = 0  # of each relation, shown and not asked
    trained_on: int = 0  # of the split's triples
    ties: str = "mean rank"

    def __str__(self) -> str:
        ends = "head and tail" if self.direction == "both" else self.direction
        text = (
            f"{self.data}, {self.split} split, {ends} queries among {self.candidates}, "
            f"filtered by {' + '.join(self.filtered_by)}, {self.ties} for ties"
        )
        if self.examples:
            text += f"; {self.examples:,} of each relation's triples shown as examples"
        if self.sample:
            text += f"; {self.sample:,} of its triples"
        if self.unknown_queries:
            text += f"; {self.unknown_queries:,} queries have an entity that the model lacks"
        return text + describe_leak(self.trained_on)


def describe_leak(trained_on: int) -> str:
    leak = f"; not held out: the model was trained on {trained_on:,} of the split's triples"
    return leak if trained_on else ""


@dataclass(frozen=True)
class Result(Metrics):
    """The metrics over all queries, with those of each relation and of other groups of queries."""

    protocol: Protocol
    per_relation: dict[str, Metrics]
    per_direction: dict[str, Metrics]  # by the end that is asked for
    per_category: dict[str, Metrics]  # 1-1, 1-n, n-1 and n-n relations
    per_novelty: dict[str, Metrics]  # "seen" if both ends have training triples, or else "new"

    def to_dict(self) -> dict[str, Any]:
        groups = {name: parts for name, parts in vars(self).items() if name.startswith("per_")}
        return {
            **self.overall(),
            "protocol": {"summary": str(self.protocol), **asdict(self.protocol)},
            **{name: {key: own[key].overall() for key in own} for name, own in groups.items()},
        }


def metrics_table(rows: dict[str, dict[str, float]]) -> str:
    """Lays out named `Metrics.overall()` results as text. A missing metric is a dash."""
    columns = {
        "mrr": "MRR",
        **{f"hits@{k}": f"Hits@{k}" for k in HITS_AT},
        "mean_rank": "Mean rank",
    }
    width = max(map(len, rows))
    lines = [" " * width + "".join(f"{title:>11}" for title in columns.values())]
    for name, values in rows.items():
        cells = (
            f"{values[key]:.{1 if key == 'mean_rank' else 3}f}" if key in values else "-"
            for key in columns
        )
        lines.append(name.ljust(width) + "".join(f"{cell:>11}" for cell in cells))
    return "\n".join(lines)
