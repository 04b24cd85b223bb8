"""Says what is missing from a graph or wrong in it: labels in, and rows out, a part at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np
from scipy.special import expit

from kgzl import distributed
from kgzl.data import KnowledgeGraph
from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Choice
from kgzl.data.readers.queries import read_triples
from kgzl.prediction.answers import Prediction
from kgzl.prediction.candidates import choose_candidates
from kgzl.prediction.explanations import Explanation, Fact, show_fact
from kgzl.prediction.findings import (
    Findings,
    JudgedFact,
    JudgedFacts,
    Rule,
    Rules,
    Suspect,
    Suspects,
)
from kgzl.prediction.judged import CountedRule, Judged, Search
from kgzl.prediction.matching import MOST_SEARCHES, AmbiguousLabel, Matcher, UnknownEntity
from kgzl.prediction.ranking import Answerer
from kgzl.prediction.rows import counted
from kgzl.training import Progress

ROWS_IN_PART = 4096
LEAST_THRESHOLD = 0.01  # of a search without `top`, whose result would otherwise have no bound
VARIABLES = "ABC"

Relations = Iterable[str] | str | None
Part = TypeVar("Part", bound=Findings)


class Review:
    """One call's options. `kgzl.Model` describes them, and the methods."""

    def __init__(
        self,
        model: Answerer,
        of_type: str | None = None,
        explain: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self._model, self._reviewer, self._graph = model, model.reviewer, model.graph
        self._explains, self._progress = explain, progress or Progress(False)
        self.matcher, self._notices = Matcher(model.labels), list(model.confidence_notices)
        typed = choose_candidates(self.matcher, None, of_type, None)
        self._typed = None if typed is None else typed.numpy()

    def complete(
        self, top: int | None, relations: Relations, min_confidence: float
    ) -> Iterator[JudgedFacts]:
        distributed.join()
        with distributed.shared_refusals():
            if not 0 <= min_confidence <= 1:
                raise ValueError(f"min_confidence must be from 0 to 1, not {min_confidence}.")
            if top is None and min_confidence < LEAST_THRESHOLD:
                raise ValueError(f"Without top, min_confidence must be at least {LEAST_THRESHOLD}.")
            search = self._search(top, relations, min_confidence)
        self._require_same(search)
        relations_searched = counted(len(search.relations), "relation")
        self._progress.say(f"Searching {relations_searched} for missing facts")
        found = self._reviewer.complete(search, self._progress)
        self._progress.say(f"Found {counted(len(found), 'missing fact')}")

        def rows(part: Judged) -> Iterable[JudgedFact]:
            return (JudgedFact(*row, known=False) for row in self._spell_judged(part))

        return self._in_parts(JudgedFacts, len(found), lambda part: rows(found[part]))

    def audit(self, top: int | None, relations: Relations) -> Iterator[Suspects]:
        distributed.join()
        with distributed.shared_refusals():
            search = self._search(top, relations)
        self._require_same(search)
        facts = self._graph.rows[search.allows(self._graph.rows)]
        self._progress.say(f"Judging {counted(len(facts), 'fact')}")
        judged = self._reviewer.judge_together(facts, self._progress)
        found = judged.best_first()[::-1][:top]
        self._progress.say(f"Judged them; seeking replacements for the {len(found):,} least likely")

        def rows(part: Judged) -> Iterator[Suspect]:
            others = self._reviewer.replacements(part.facts)
            columns = self._spell_judged(part), part.facts[:, 0], others.facts, others.confidences
            for row, old_head, (head, _, tail), confidence in zip(*columns, strict=True):
                if head < 0:
                    yield Suspect(*row, None, None, None)
                elif head == old_head:
                    yield Suspect(*row, "tail", self._graph.entities[tail], confidence)
                else:
                    yield Suspect(*row, "head", self._graph.entities[head], confidence)

        return self._in_parts(Suspects, len(found), lambda part: rows(found[part]))

    def check(
        self, triples: Source, columns: Choice | None, encoding: str | None
    ) -> Iterator[JudgedFacts]:
        """A triple with an unknown or ambiguous label gets a notice, and stops no other."""
        facts, unanswered = [], list[int]()
        for position, triple in enumerate(_read(triples, columns, encoding)):
            try:
                facts.append(self._match(triple, len(unanswered) < MOST_SEARCHES))
            except (UnknownEntity, AmbiguousLabel) as error:
                self._notices.append(f"Triple {position + 1}: {error}")
                unanswered.append(position)
        if self._typed is not None:
            typed = {self._graph.entities[entity] for entity in self._typed.tolist()}
            facts = [fact for fact in facts if not typed.isdisjoint(fact[::2])]
        self._progress.say(f"Checking {counted(len(facts), 'triple')}")
        odds, is_known = judge_facts(self._model, facts, self._progress)
        self._progress.say(f"Checked them; the graph has {is_known.sum():,} already")

        def rows(part: slice) -> Iterable[JudgedFact]:
            numbers = (x[part].tolist() for x in (expit(odds), odds, is_known))
            return (
                JudgedFact(*fact, *rest) for fact, *rest in zip(facts[part], *numbers, strict=True)
            )

        return self._in_parts(JudgedFacts, len(facts), rows, unanswered)

    def confidence(
        self, triples: Source, columns: Choice | None, encoding: str | None
    ) -> np.ndarray:
        facts = [self._match(triple) for triple in _read(triples, columns, encoding)]
        return expit(judge_facts(self._model, facts)[0])

    def rules(self, relations: Relations, top: int | None) -> Iterator[Rules]:
        if top is None:
            raise ValueError("A relation has too many rules to list them all; give top a number.")
        rules = Rules()
        for relation in self._progress.track(
            self._search(top, relations).relations.tolist(), "counting"
        ):
            best = self._reviewer.rules(relation, top, self._typed)
            rules += [self._spell_rule(relation, rule) for rule in best]
        rules.notices = self.matcher.notices + ["No rule was found."] * (not rules)
        return iter([rules])

    def _search(self, top: int | None, relations: Relations, min_confidence: float = 0) -> Search:
        if top is not None and top < 1:
            raise ValueError(f"top must be at least 1, not {top}.")
        known = self._graph.relation_ids
        typed = [relations] if isinstance(relations, str) else relations
        labels = known if typed is None else list(map(self.matcher.relation, typed))
        for label in labels:
            if label not in known:
                nearest = self._model.labels.relation_speller.suggest(label)
                raise ValueError(f"The graph has no fact of the relation {label!r}.{nearest}")
        ids = np.unique(np.array([known[label] for label in labels], np.int64))
        return Search(ids, self._typed, top, min_confidence)

    def _require_same(self, search: Search) -> None:
        sizes = len(self._graph), None if self._typed is None else len(self._typed)
        options = search.relations.tolist(), search.top, search.min_confidence
        distributed.require_same("the graph or the options", [sizes, options])

    def _match(self, triple: Fact, suggest: bool = True) -> Fact:
        head, tail = (self.matcher.entity(end, suggest) for end in triple[::2])
        return head, self.matcher.relation(triple[1]), tail

    def _in_parts(
        self,
        kind: type[Part],
        count: int,
        rows: Callable[[slice], Iterable[tuple]],
        unanswered: Sequence[int] = (),
    ) -> Iterator[Part]:
        """The first part has the notices, and comes even if there are no rows."""
        for start in range(0, count or 1, ROWS_IN_PART):
            part = kind()
            part.extend(rows(slice(start, start + ROWS_IN_PART)))
            if self._explains:
                part.explanations = list(
                    map(self._explain, self._progress.track(part, "explaining"))
                )
            part.take_names(self._model.labels)
            if not start:
                part.notices, part.unanswered = self.matcher.notices + self._notices, [*unanswered]
            yield part

    def _explain(self, row: Fact) -> Explanation:
        head, tail = (self._graph.entity_ids[end] for end in (row[0], row[2]))
        return self._model.explain(head, row[1], [tail], "tail")[0]

    def _spell(self, facts: np.ndarray) -> list[Fact]:
        return KnowledgeGraph(self._graph.entities, self._graph.relations, facts).to_labels()

    def _spell_judged(self, judged: Judged) -> list[tuple[str, str, str, float, float]]:
        columns = self._spell(judged.facts), judged.confidences, judged.log_odds.tolist()
        return [(*fact, confidence, odds) for fact, confidence, odds in zip(*columns, strict=True)]

    def _spell_rule(self, relation: int, rule: CountedRule) -> Rule:
        labels, label = self._model.labels, self._graph.relations[relation]
        body = tuple((self._graph.relations[step // 2], step % 2 == 1) for step in rule.metapath)
        variables = ["X", *VARIABLES[: len(body) - 1], "Y"]
        ends = (
            pair[::-1] if back else pair
            for pair, (_, back) in zip(pairwise(variables), body, strict=True)
        )
        atoms = [
            f"{labels.relation_name(name)}({head}, {tail})"
            for (name, _), (head, tail) in zip(body, ends, strict=True)
        ]
        text, example = f"{', '.join(atoms)} => {labels.relation_name(label)}(X, Y)", None
        if self._explains:
            names = labels.entity_name, labels.relation_name
            *path, fact = (show_fact(fact, *names) for fact in self._spell(rule.example))
            example = f"{' '.join(path)} => {fact}"
        counts = rule.pairs, rule.counter_examples, rule.is_exact
        return Rule(label, text, rule.support, rule.confidence, *counts, example, body)


def judge_facts(
    model: Answerer, facts: Sequence[Fact], progress: Progress | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Returns [F] log odds, and [F] whether each is known. Only a relation may be a new label."""
    ids, by_relation = model.graph.entity_ids, dict[str, list[int]]()
    for row, fact in enumerate(facts):
        by_relation.setdefault(fact[1], []).append(row)
    pairs = np.array([(ids[head], ids[tail]) for head, _, tail in facts], np.int64).reshape(-1, 2)
    odds, is_known = np.empty(len(facts)), np.empty(len(facts), bool)
    for relation in (progress or Progress(False)).track(list(by_relation), "judging"):
        rows = by_relation[relation]
        odds[rows], is_known[rows] = model.judge_pairs(relation, pairs[rows])
    return odds, is_known


def _read(triples: Source, columns: Choice | None, encoding: str | None) -> list[Fact]:
    if isinstance(triples, KnowledgeGraph):
        return triples.to_labels()
    return read_triples(plain_rows(triples), columns, encoding)


def plain_rows(facts: Source) -> Source:
    """Returns kgzl's own rows as triples, and anything else as it is."""
    if not isinstance(facts, list | tuple | set | Iterator):
        return facts
    return [x[:3] if isinstance(x, Prediction | JudgedFact | Suspect) else x for x in facts]


def joined(parts: Iterator[Part]) -> Part:
    whole = next(parts)
    for part in parts:
        whole.absorb(part)
    return whole
