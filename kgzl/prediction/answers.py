"""The ranked answers to queries."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from kgzl.prediction.explanations import Fact
from kgzl.prediction.formats import Columns
from kgzl.prediction.rows import PARTS, Rows, show_confidence


class Confidences:
    """The confidences of one call's answers. A relation's are computed when one is first read.

    A confidence needs a search from the answer too, which would make ranking many times slower.
    """

    def __init__(self, judge: Callable[[list[Fact]], list[float]]) -> None:
        """`judge` takes facts of one relation, and must not change when the model is updated."""
        self._judge: Callable[[list[Fact]], list[float]] | None = judge
        self._waiting: dict[str, list[tuple[Sequence[str], Sequence[str]]]] = defaultdict(list)
        self._found: dict[str, dict[Fact, float]] = {}

    def expect(self, heads: Sequence[str], relation: str, tails: Sequence[str]) -> None:
        self._waiting[relation].append((heads, tails))

    def of_relation(self, relation: str) -> dict[Fact, float]:
        if relation not in self._found and self._judge is not None:
            pairs = (pair for ends in self._waiting[relation] for pair in zip(*ends, strict=True))
            facts = list(dict.fromkeys((head, relation, tail) for head, tail in pairs))
            self._found[relation] = dict(zip(facts, self._judge(facts), strict=True))
        return self._found[relation]

    def __getstate__(self) -> dict[str, Any]:
        """Answers travel to another process without their model."""
        return {"_judge": None, "_found": {name: self.of_relation(name) for name in self._waiting}}


class _Fields(NamedTuple):
    head: str
    relation: str
    tail: str
    score: float
    predicted: Literal["head", "relation", "tail"]  # the part that was asked for
    rank: int  # from 1, within its query
    known: bool  # the model was trained on this fact, or shown it as an example
    zero_shot: bool  # the relation was not in training


class Prediction(_Fields):
    confidences: Confidences | None = None

    @property
    def confidence(self) -> float | None:
        """What `Model.confidence` gives this fact, or None if the model gives none."""
        if self.confidences is None:
            return None
        return self.confidences.of_relation(self.relation)[self[:3]]


class Answers(Rows[Prediction]):
    """Each query's rows, best first, in the order of the queries."""

    def __init__(self, has_confidences: bool = False) -> None:
        super().__init__()
        self.has_confidences = has_confidences

    def fields(self) -> Columns:
        fields = _Fields.__annotations__ | {"predicted": str}
        return fields | {"confidence": float} if self.has_confidences else fields

    def layout(self) -> dict[str, str]:
        numbers = ["rank", "score"] + ["confidence"] * self.has_confidences
        return dict.fromkeys(numbers, ">") | dict.fromkeys([*PARTS, ""], "<")

    def cells(self, row: Prediction) -> list[str]:
        confidence = [show_confidence(row.confidence or 0)] if self.has_confidences else []
        labels = self.shown([str(label) for label in row[:3]])
        return [str(row.rank), f"{row.score:.3f}", *confidence, *labels, "known" * row.known]
