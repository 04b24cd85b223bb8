"""Ranked facts, as rows, a table, CSV or JSON."""

import io
import json
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from kgzl.evaluation import End
from kgzl.prediction.explanations import Explanation, Fact
from kgzl.prediction.spreadsheet import write_csv

PARTS = ("head", "relation", "tail")
NO_PATH = "no path adds much to this score"


class DoubtfulQuery(UserWarning):
    """The answers may not be what was meant, or may rest on nothing."""


class Prediction(NamedTuple):
    head: str
    relation: str
    tail: str
    score: float
    predicted: End  # the end that was asked for
    rank: int  # from 1, within its query
    known: bool  # the model was trained on this fact, or shown it as an example
    zero_shot: bool  # the relation was not in training


class Answers(list[Prediction]):
    """Each query's rows, best first, in the order of the queries.

    Attributes:
        notices: how each relation was answered, and any doubts.
        unanswered: the positions of queries whose entity the model lacks.
        entity_names, relation_names: for the rows' labels that have a name of their own.
        explanations: one for each row, if they were asked for.
    """

    def __init__(self) -> None:
        self.notices: list[str] = []
        self.unanswered: list[int] = []
        self.entity_names: dict[str, str] = {}
        self.relation_names: dict[str, str] = {}
        self.explanations: list[Explanation] | None = None

    def cited_facts(self) -> list[Fact]:
        """The rows' own, and those on the paths that explain them."""
        paths = (path for own in self.explanations or () for path in own.paths)
        return [row[:3] for row in self] + [fact for path in paths for fact in path.facts]

    def records(self) -> list[dict[str, Any]]:
        """For a data frame. Where there are names, they are in `head_name` and the like."""
        records = [dict(zip(self._columns(), row, strict=True)) for row in self._named_rows()]
        for record, explanation in zip(records, self.explanations or (), strict=False):
            record |= explanation.to_dict()
        return records

    def to_json(self) -> str:
        return "[" + ",\n ".join(map(json.dumps, self.records())) + "]\n"

    def to_csv(self) -> str:
        columns, rows = self._columns(), self._named_rows()
        if self.explanations is not None:
            columns += Explanation._fields
            phrases = (map("; ".join, self._phrases(own)) for own in self.explanations)
            rows = [(*row, *own) for row, own in zip(rows, phrases, strict=True)]
        write_csv(text := io.StringIO(), columns, rows)
        return text.getvalue()

    def to_table(self) -> str:
        rows: list[tuple[str, ...]] = [("rank", "score", *PARTS, "")]
        for row in self:
            names = zip(row, self._names_of(row), strict=False)
            shown = (_printable(with_name(str(label), name)) for label, name in names)
            rows.append((str(row.rank), f"{row.score:.3f}", *shown, "known" * row.known))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = "  ".join(f"{{:{side}{n}}}" for side, n in zip(">><<<<", widths, strict=True))
        lines = [layout.format(*row).rstrip() for row in rows]
        indent = " " * (widths[0] + 2)
        for place, explanation in enumerate(self.explanations or ()):
            resembles, paths = self._phrases(explanation)
            lines[place + 1] += "".join(
                f"\n{indent}{_printable(own)}" for own in paths or [NO_PATH]
            )
            if resembles and self[place].rank == 1:
                lines[place] += f"\nMost like: {_printable('; '.join(resembles))}"
        return "\n".join(lines) + "\n"

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a new .csv or .json file."""
        check_destination(path := Path(path))
        is_csv = path.suffix.lower() == ".csv"
        # Excel takes a CSV file for UTF-8 only if it has a byte-order mark.
        content = self.to_csv().encode("utf-8-sig") if is_csv else self.to_json().encode()
        with path.open("xb") as file:
            file.write(content)

    def __str__(self) -> str:
        return "\n".join([*self.notices, self.to_table().rstrip()])

    def _phrases(self, explanation: Explanation) -> tuple[list[str], list[str]]:
        return explanation.phrases(self.entity_names, self.relation_names)

    def _columns(self) -> list[str]:
        return [*Prediction._fields, *(f"{part}_name" for part in PARTS if self._has_names())]

    def _named_rows(self) -> list[tuple[Any, ...]]:
        return [(*row, *self._names_of(row)) for row in self] if self._has_names() else list(self)

    def _has_names(self) -> bool:
        return bool(self.entity_names or self.relation_names)

    def _names_of(self, row: Prediction) -> tuple[str, str, str]:
        head, tail = (self.entity_names.get(end, end) for end in (row.head, row.tail))
        return head, self.relation_names.get(row.relation, row.relation), tail


def check_destination(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".json"):
        raise ValueError(f"Answers are saved as .csv or .json, so not as {path}.")
    if path.exists():
        raise FileExistsError(f"{path} already exists; remove it or choose another file.")


def with_name(label: str, name: str) -> str:
    return label if name == label else f"{name} ({label})"


def _printable(text: str) -> str:
    """A terminal would obey control characters."""
    return text if text.isprintable() else repr(text)
