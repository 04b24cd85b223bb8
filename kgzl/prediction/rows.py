"""What every list of results offers: records, a table, and files."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from kgzl.prediction.explanations import Explanation, Fact
from kgzl.prediction.formats import Columns, save_rows, write_rows
from kgzl.prediction.labels import Labels
from kgzl.prediction.spelling import with_name

Row = TypeVar("Row", bound=tuple[Any, ...])

PARTS = ("head", "relation", "tail")
NO_PATH = "no path adds much to this score"


class Rows(list[Row], ABC):
    """Attributes:
    notices: what a reader should know of these rows.
    unanswered: the positions of the given queries or triples with an entity that the model lacks.
    entity_names, relation_names: for the rows' labels that have a name of their own.
    explanations: one for each row, if they were asked for.
    """

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        super().__init__(rows)
        self.notices: list[str] = []
        self.unanswered: list[int] = []
        self.entity_names: dict[str, str] = {}
        self.relation_names: dict[str, str] = {}
        self.explanations: list[Explanation] | None = None

    @abstractmethod
    def fields(self) -> Columns:
        """Returns the attributes of a row that are written, with their types."""

    @abstractmethod
    def layout(self) -> dict[str, str]:
        """Returns the titles of the printed table, each with "<" or ">" for its alignment."""

    @abstractmethod
    def cells(self, row: Row) -> Sequence[str]:
        """Returns one line of the printed table."""

    def has_names(self) -> bool:
        return bool(self.entity_names or self.relation_names)

    def cited_facts(self) -> list[Fact]:
        """Returns the rows' facts, and those on the paths that explain them."""
        paths = (path for reasons in self.explanations or () for path in reasons.paths)
        return [row[:3] for row in self] + [fact for path in paths for fact in path.facts]

    def take_names(self, labels: Labels) -> None:
        if not (labels.texts or labels.relation_names):
            return
        facts = self.cited_facts()
        entities = {end for head, _, tail in facts for end in (head, tail)}
        self.entity_names = {e: name for e in entities if (name := labels.entity_name(e)) != e}
        relations = {relation for _, relation, _ in facts}
        relations |= {like.relation for why in self.explanations or () for like in why.resembles}
        self.relation_names = {r: n for r in relations if (n := labels.relation_name(r)) != r}

    def columns(self) -> Columns:
        """Returns those of `flat_rows`."""
        names = [f"{part}_name" for part in PARTS if self.has_names()]
        names += Explanation._fields if self.explanations is not None else ()
        return self.fields() | dict.fromkeys(names, str)

    def flat_rows(self) -> list[tuple[Any, ...]]:
        """Returns rows for a table, with their names, and with their explanations as text."""
        rows = self._named_rows()
        phrases = (map("; ".join, self._phrases(reasons)) for reasons in self.explanations or ())
        return [(*row, *next(phrases, ())) for row in rows] if self.explanations else rows

    def records(self) -> list[dict[str, Any]]:
        """For a data frame. Where there are names, they are in `head_name` and the like."""
        columns = self.columns()
        records = [dict(zip(columns, row, strict=False)) for row in self._named_rows()]
        for record, explanation in zip(records, self.explanations or (), strict=False):
            record |= explanation.to_dict()
        return records

    def to_json(self) -> str:
        return self._to_text("json")

    def to_csv(self) -> str:
        return self._to_text("csv")

    def to_table(self, with_titles: bool = True) -> str:
        sides = self.layout()
        rows = [tuple(sides), *(tuple(map(printable, self.cells(row))) for row in self)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        line = "  ".join(f"{{:{side}{n}}}" for side, n in zip(sides.values(), widths, strict=True))
        lines = [line.format(*row).rstrip() for row in rows]
        indent = " " * (widths[0] + 2)
        for place, explanation in enumerate(self.explanations or ()):
            resembles, paths = self._phrases(explanation)
            lines[place + 1] += "".join(f"\n{indent}{printable(x)}" for x in paths or [NO_PATH])
            if resembles and getattr(self[place], "rank", None) == 1:
                lines[place] += f"\nMost like: {printable('; '.join(resembles))}"
        return "".join(f"{line}\n" for line in lines[not with_titles :])

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a new .csv, .tsv, .json, .jsonl, .parquet or .nt file."""
        save_rows([self], Path(path))

    def __str__(self) -> str:
        return "\n".join([*self.notices, self.to_table().rstrip()])

    def shown(self, fact: Sequence[str]) -> list[str]:
        """Returns a head, a relation and a tail, each after its name if it has one."""
        return list(map(with_name, fact[:3], self._names_of(fact)))

    def _to_text(self, format: str) -> str:
        write_rows([self], format, text := io.StringIO())
        return text.getvalue()

    def _phrases(self, explanation: Explanation) -> tuple[list[str], list[str]]:
        return explanation.phrases(self.entity_names, self.relation_names)

    def _named_rows(self) -> list[tuple[Any, ...]]:
        rows = list(map(attrgetter(*self.fields()), self))
        return [(*row, *self._names_of(row)) for row in rows] if self.has_names() else rows

    def _names_of(self, fact: Sequence[str]) -> tuple[str, str, str]:
        head, tail = (self.entity_names.get(end, end) for end in (fact[0], fact[2]))
        return head, self.relation_names.get(fact[1], fact[1]), tail


def show_confidence(confidence: float) -> str:
    """Keeps two digits of a very low one, since `audit` lists little else."""
    return f"{confidence:.1e}" if 0 < confidence < 0.001 else f"{confidence:.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def printable(text: str) -> str:
    """A terminal would obey control characters."""
    return text if text.isprintable() else repr(text)
