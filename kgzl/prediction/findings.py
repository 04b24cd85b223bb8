"""The rows of `complete`, `check`, `audit` and `rules`."""

from typing import NamedTuple

from kgzl.evaluation import End
from kgzl.prediction.explanations import Fact
from kgzl.prediction.formats import Columns
from kgzl.prediction.labels import Labels
from kgzl.prediction.rows import PARTS, Row, Rows, show_confidence
from kgzl.prediction.spelling import with_name


class JudgedFact(NamedTuple):
    head: str
    relation: str
    tail: str
    confidence: float
    log_odds: float  # of the confidence
    known: bool  # the graph has this fact, so it was judged with itself hidden


class Suspect(NamedTuple):
    head: str
    relation: str
    tail: str
    confidence: float
    log_odds: float
    replaces: End | None  # the last three are None if no rule or walk offers another entity
    replacement: str | None
    replacement_confidence: float | None  # were this fact gone


class Rule(NamedTuple):
    relation: str
    rule: str  # such as "works for(X, A), based in(A, Y) => lives in(X, Y)"
    support: int  # the facts among its pairs
    confidence: float
    pairs: int  # all that its path joins
    counter_examples: int  # among its pairs
    exact: bool  # or else the counts are scaled up from a sample
    example: str | None  # a path and the fact that it leads to, if that was asked for
    body: tuple[tuple[str, bool], ...]  # the relation of each step, and whether it is reversed


class Findings(Rows[Row]):
    """Rows that come in parts, so that a long result can be streamed."""

    is_named = False

    def take_names(self, labels: Labels) -> None:
        super().take_names(labels)
        self.is_named = labels.has_names

    def has_names(self) -> bool:
        """The model decides and not the rows, so that all parts of a result have one header."""
        return self.is_named

    def absorb(self, part: "Findings[Row]") -> None:
        self.extend(part)
        self.entity_names |= part.entity_names
        self.relation_names |= part.relation_names
        if self.explanations is not None:
            self.explanations += part.explanations or ()


class JudgedFacts(Findings[JudgedFact]):
    def fields(self) -> Columns:
        return JudgedFact.__annotations__

    def layout(self) -> dict[str, str]:
        return {"confidence": ">"} | dict.fromkeys([*PARTS, ""], "<")

    def cells(self, row: JudgedFact) -> list[str]:
        return [show_confidence(row.confidence), *self.shown(row[:3]), "known" * row.known]


class Suspects(Findings[Suspect]):
    def fields(self) -> Columns:
        optional = {"replaces": str, "replacement": str, "replacement_confidence": float}
        return Suspect.__annotations__ | optional

    def layout(self) -> dict[str, str]:
        return {"confidence": ">"} | dict.fromkeys([*PARTS, "likeliest replacement"], "<")

    def cells(self, row: Suspect) -> list[str]:
        instead = ""
        if (label := row.replacement) is not None:
            entity = with_name(label, self.entity_names.get(label, label))
            instead = f"{row.replaces} {entity}, {show_confidence(row.replacement_confidence or 0)}"
        return [show_confidence(row.confidence), *self.shown(row[:3]), instead]

    def cited_facts(self) -> list[Fact]:
        others = [(x.replacement, x.relation, x.replacement) for x in self if x.replacement]
        return super().cited_facts() + others


class Rules(Findings[Rule]):
    def fields(self) -> Columns:
        fields = {name: kind for name, kind in Rule.__annotations__.items() if name != "body"}
        return fields | {"example": str}

    def layout(self) -> dict[str, str]:
        example = ["example"] * any(row.example for row in self)
        return {"confidence": ">", "support": ">"} | dict.fromkeys(["rule", *example], "<")

    def cells(self, row: Rule) -> list[str]:
        support = f"{'~' * (not row.exact)}{row.support:,}"
        example = [row.example] if row.example else []
        return [f"{row.confidence:.3f}", support, row.rule, *example]
