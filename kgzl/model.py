"""What every trained model offers: labels in, scores and ranked facts out."""

import copy
import dataclasses
import operator
import os
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

import torch
from torch import Tensor

from kgzl.data import Dataset, EntityText, KnowledgeGraph, read_queries
from kgzl.data.editing import NO_FACTS, Knowledge, with_rows, without_rows
from kgzl.data.readers.formats import Source
from kgzl.data.readers.layout import Choice
from kgzl.evaluation import Direction, End, Evaluator
from kgzl.evaluation.reading import load_dataset_for
from kgzl.prediction import (
    Answers,
    Candidates,
    Explanation,
    KnownFacts,
    Predictor,
    Resemblance,
    VectorFormat,
    export_vectors,
)
from kgzl.prediction.candidates import choose_candidates
from kgzl.prediction.examples import Examples, read_examples
from kgzl.prediction.labels import Labels
from kgzl.prediction.matching import Matcher
from kgzl.prediction.ranking import Question, Ranking, best_of, rank_candidates
from kgzl.prediction.review import plain_rows
from kgzl.prediction.reviewing import Reviewing
from kgzl.storage import SavedModel

NewEntities = Mapping[str, EntityText] | Iterable[EntityText] | str | PathLike[str]
T = TypeVar("T")

_UPDATING = threading.Lock()  # two updates at once would each lose the other's facts

# OpenMP's threads do not survive a fork, so a `multiprocessing` worker would wait for them forever.
os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class Model(Reviewing):
    """A score depends on its query, its candidate and the model, never on the rest of the call.

    Each call reads one snapshot of the model from start to end, so an update beside it is safe.

    Attributes:
        counter_examples: the triples that it was told are false, with labels of their own.
        texts: by entity id; empty if the model has none.
        columns: those that were chosen to read its training data, if any.
    """

    kind: str
    graph: KnowledgeGraph
    counter_examples = NO_FACTS
    texts: Sequence[EntityText] = ()
    relation_names: Mapping[str, str]
    columns: Choice | None = None
    direction: Direction = "tail"  # the queries that its paper is evaluated on
    takes_examples = False  # and takes facts, and explains its answers
    _labels: Labels | None = None
    _cache: tuple[KnowledgeGraph, dict[object, Any]] | None = None

    @abstractmethod
    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        """See `kgzl.evaluation.Scorer`."""

    @abstractmethod
    def missing_evidence(
        self, anchor: str | EntityText, question: Question, answers: list[int]
    ) -> str | None:
        """Why these answers rest on nothing that is known of the anchor, if that is so."""

    @abstractmethod
    def entity_vectors(self) -> Tensor:
        """[N, D] on the CPU, in the order of `graph.entities`."""

    @abstractmethod
    def encode_relations(self, relations: Sequence[str]) -> Tensor:
        """[len(relations), D] the vectors of seen relations."""

    @abstractmethod
    def to_saved(self) -> SavedModel: ...

    def relation_vectors(self) -> Tensor:
        """[R, D] on the CPU, in the order of `graph.relations`."""
        return self.encode_relations(self.graph.relations).cpu()

    def rank(self, anchors: Tensor, question: Question) -> Iterator[Ranking]:
        """Yields the best answers for each of the [A] sorted anchors."""
        rankings = rank_candidates(self, anchors, question)
        for anchor, ranking in zip(anchors.tolist(), rankings, strict=True):
            yield self._with_doubt(ranking, self.graph.entities[anchor], question)

    def rank_new(self, anchor: EntityText, question: Question) -> Ranking:
        """Returns the best answers for an anchor that is not one of the model's entities."""
        scores = self.score_new(anchor, question.relation, question.missing)
        columns = torch.arange(len(scores)) if question.candidates is None else question.candidates
        scores = scores[None, columns]
        is_known = torch.zeros_like(scores, dtype=torch.bool)
        return self._with_doubt(
            best_of(columns[None], scores, is_known, question)[0], anchor, question
        )

    def score_new(self, anchor: EntityText, relation: str, missing: End) -> Tensor:
        """[N] scores of all entities, for an anchor that is not one of them."""
        raise self._reads_no_text()

    def add_facts(
        self, facts: Source, *, columns: Choice | None = None, encoding: str | None = None
    ) -> int:
        """Adds facts without training, and returns how many of them were new.

        Args:
            facts: (head, relation, tail) rows, a data frame or a file. Their labels may be new.
                A row that is marked false becomes a counter-example, and leaves the graph.
            columns, encoding: as in `kgzl.evaluate`.
        """
        return self._edit(with_rows, facts, columns, encoding)

    def remove_facts(
        self, facts: Source, *, columns: Choice | None = None, encoding: str | None = None
    ) -> int:
        """Forgets facts and counter-examples, and returns how many of the facts the model had."""
        return self._edit(without_rows, facts, columns, encoding)

    def over(self, graph: KnowledgeGraph) -> Self:
        """Returns a model with the same weights that answers from another graph."""
        raise self._cannot("answer from another graph")

    def add_entities(self, entities: NewEntities, *, encoding: str | None = None) -> None:
        """Makes new entities anchors and candidates, without training or changing other scores.

        Args:
            entities: texts by label; texts whose names are their labels; or the path of a table
                like a data folder's `entities`. A label that the model has must have the same text.
            encoding: that of the table, if it is not UTF-8.
        """
        raise self._reads_no_text()

    def with_examples(self, relation: str, pairs: Tensor) -> Self:
        """The model as it answers once it is shown these [K, 2] (head, tail) ids of a relation."""
        raise self._cannot("use examples")

    def with_counter_examples(self, relation: str, pairs: Tensor, true: Tensor) -> Self:
        """The model as it answers once it is told that these [K, 2] pairs are false.

        The `true` pairs overrule any counter-examples that it keeps.
        """
        raise self._cannot("use examples")

    def known_pairs(self, relation: str) -> Tensor:
        """[P, 2] the relation's facts from training, and its examples."""
        return self.graph.pairs(relation)

    def count_known(self, relation: str) -> tuple[int, int]:
        """Returns how many facts the relation has, and how many examples beside them."""
        facts = len(self.graph.pairs(relation))
        return facts, len(self.known_pairs(relation)) - facts

    def resemblances(self, anchors: Tensor, relation: str) -> list[tuple[Resemblance, ...]]:
        """Returns the similar relations that `explain` gives for each anchor's tail query."""
        raise self._cannot("explain its answers")

    def explain(
        self, anchor: int, relation: str, answers: list[int], missing: End
    ) -> list[Explanation]:
        """One for each answer."""
        raise self._cannot("explain its answers")

    def covering(self, dataset: Dataset, split: str) -> Self:
        """The model with as many of a split's entities as it can score."""
        return self

    def prepare(
        self, dataset: Dataset, split: str, direction: Direction | None = None, **options: Any
    ) -> tuple[Self, Evaluator]:
        """The model that covers a split, and its queries, by default in the model's direction."""
        model, direction = self.snapshot().covering(dataset, split), direction or self.direction
        return model, Evaluator(model.graph, dataset, split, direction=direction, **options)

    @property
    def labels(self) -> Labels:
        labels, parts = self._labels, (self.graph, self.texts, self.relation_names)
        if labels is None or not all(
            map(operator.is_, parts, (labels.graph, labels.texts, labels.relation_names))
        ):
            labels = self._labels = Labels(*parts)
        return labels

    def entity_name(self, label: str) -> str:
        return self.labels.entity_name(label)

    def relation_name(self, label: str) -> str:
        return self.labels.relation_name(label)

    def score_tails(
        self,
        heads: Sequence[str],
        relation: str,
        candidates: Sequence[str],
        examples: Examples | None = None,
        *,
        encoding: str | None = None,
    ) -> Tensor:
        """[len(heads), len(candidates)] scores of (head, relation, candidate); higher is likelier.

        Known facts are scored like any other. `examples` are known (head, tail) pairs of the
        relation, and a model that cannot use them raises a ValueError. `encoding` is that of a
        file of them, if it is not UTF-8.
        """
        return self._score_labels(heads, relation, candidates, "tail", examples, encoding)

    def score_heads(
        self,
        tails: Sequence[str],
        relation: str,
        candidates: Sequence[str],
        examples: Examples | None = None,
        *,
        encoding: str | None = None,
    ) -> Tensor:
        """[len(tails), len(candidates)] scores of (candidate, relation, tail), as `score_tails`."""
        return self._score_labels(tails, relation, candidates, "head", examples, encoding)

    def predict(
        self,
        *,
        head: str | EntityText | None = None,
        relation: str | None = None,
        tail: str | EntityText | None = None,
        top: int = 10,
        candidates: Candidates | None = None,
        of_type: str | None = None,
        known: KnownFacts = "hide",
        examples: Examples | None = None,
        explain: bool = False,
        encoding: str | None = None,
    ) -> Answers:
        """The likeliest tails for a `head`, or heads for a `tail`, best first.

        With both and without a `relation`, or with "?" as the relation, it ranks the relations.

        Args:
            head, tail: a label, or the text of a new entity.
            candidates: the labels that may be answers, or a file of them.
            of_type: the type that answers must have.
            known: "hide" the facts that the model was trained on and the examples, or keep and
                "flag" them.
            examples: known (head, tail) pairs of the relation, or a file of them. Rows that are
                marked false are counter-examples.
            explain: also give similar seen relations, and the paths that support each answer.
            encoding: that of the files, if they are not UTF-8.
        """
        model = self.snapshot()
        matcher = Matcher(model.labels)
        relation = None if relation is None or relation == "?" else matcher.relation(relation)
        model = model._given(examples, [relation], matcher, encoding)
        head, tail = (
            end if isinstance(end, EntityText | None) else matcher.entity(end)
            for end in (head, tail)
        )
        pool = choose_candidates(matcher, candidates, of_type, encoding)
        return Predictor(model, matcher, top, pool, known, explain).answer([(head, relation, tail)])

    def predict_many(
        self,
        queries: Source,
        *,
        top: int = 10,
        candidates: Candidates | None = None,
        of_type: str | None = None,
        known: KnownFacts = "hide",
        examples: Examples | None = None,
        explain: bool = False,
        encoding: str | None = None,
    ) -> Answers:
        """As `predict`, but an unknown or ambiguous label gets a notice and stops no other query.

        Args:
            queries: a file, a data frame, or (head, relation, tail) rows with None for one part.
            examples: of the one relation that all the queries must then have.
        """
        model = self.snapshot()
        rows, matcher = read_queries(queries, encoding), Matcher(model.labels)
        model = model._given(examples, (query.relation for query in rows), matcher, encoding)
        pool = choose_candidates(matcher, candidates, of_type, encoding)
        return Predictor(model, matcher, top, pool, known, explain).answer(rows)

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes all that `kgzl.load` needs to a new or empty folder."""
        self.snapshot().to_saved().write(Path(folder))

    def export(self, folder: str | PathLike[str], format: VectorFormat = "parquet") -> None:
        """Writes labelled entity and relation vectors to a new or empty folder."""
        export_vectors(self.snapshot(), Path(folder), format)

    def find_entities(self, labels: Iterable[str]) -> Tensor:
        """[len(labels)] ids. An unknown label is a ValueError that names the nearest ones."""
        ids = (matcher := Matcher(self.labels)).entity_ids(labels)
        matcher.warn(stacklevel=2)
        return ids

    def find_relation(self, relation: str) -> str:
        """Returns the label that the user means, with a warning if it is not the one given."""
        label = (matcher := Matcher(self.labels)).relation(relation)
        matcher.warn(stacklevel=2)
        return label

    def cached(self, compute: Callable[[Self], T]) -> T:
        """What `compute` gives for this model, until the model's graph is replaced."""
        if compute not in (results := self._results()):
            results[compute] = compute(self)
        return results[compute]

    def snapshot(self) -> Self:
        """Returns a copy that no later update changes. It shares the weights and the caches."""
        # Both caches are made before the copy, so that what the copy adds to them is kept.
        _ = self.labels, self._results()
        return copy.copy(self)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out what is cached, which is large and not all of which can be pickled."""
        return vars(self) | {
            "graph": dataclasses.replace(self.graph),
            "_cache": None,
            "_labels": None,
        }

    def __copy__(self) -> Self:
        """Returns a model that shares everything with this one, unlike a pickle even its cache."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _results(self) -> dict[object, Any]:
        cache, graph = self._cache, self.graph
        if cache is None or cache[0] is not graph:
            cache = self._cache = graph, {}
        return cache[1]

    def _with_doubt(
        self, ranking: Ranking, anchor: str | EntityText, question: Question
    ) -> Ranking:
        return ranking._replace(doubt=self.missing_evidence(anchor, question, ranking.entities))

    def _edit(
        self,
        edit: Callable[[Knowledge, Knowledge], tuple[Knowledge, int]],
        facts: Source,
        columns: Choice | None,
        encoding: str | None,
    ) -> int:
        if not self.takes_examples:
            raise self._cannot("change its facts")
        if isinstance(facts := plain_rows(facts), Sized) and len(facts) == 0:
            return 0
        dataset = load_dataset_for(self, facts, columns, encoding)
        given = Knowledge(*dataset.true_and_false("train"))
        with _UPDATING:
            (graph, counter_examples), count = edit(
                Knowledge(self.graph, self.counter_examples), given
            )
            changed = self.snapshot() if graph is self.graph else self.over(graph)
            changed.counter_examples = counter_examples
            # One call replaces every attribute, so no snapshot sees half of an update.
            vars(self).update(vars(changed))
        return count

    def _score_labels(
        self,
        anchors: Sequence[str],
        relation: str,
        candidates: Sequence[str],
        missing: End,
        examples: Examples | None,
        encoding: str | None,
    ) -> Tensor:
        model = self.snapshot()
        matcher = Matcher(model.labels)
        relation = matcher.relation(relation)
        model = model._given(examples, [relation], matcher, encoding)
        rows, columns = matcher.entity_ids(anchors), matcher.entity_ids(candidates)
        matcher.warn(stacklevel=3)
        return model.score_ids(rows, relation, columns, missing).cpu()

    def _given(
        self,
        examples: Examples | None,
        relations: Iterable[str | None],
        matcher: Matcher,
        encoding: str | None,
    ) -> Self:
        if examples is None or (isinstance(examples, Sized) and len(examples) == 0):
            return self
        if not self.takes_examples:
            raise self._cannot("use examples")
        if None in (typed := dict.fromkeys(relations)):
            raise ValueError("Examples are of one relation, so every query must name it.")
        relation, *others = dict.fromkeys(map(matcher.relation, filter(None, typed)))
        if others:
            raise ValueError(
                f"Examples are of one relation, but the queries ask {relation!r} and {others[0]!r}."
            )
        true, false = read_examples(matcher, plain_rows(examples), relation, encoding)
        return self.with_examples(relation, true).with_counter_examples(relation, false, true)

    def _cannot(self, action: str) -> ValueError:
        return ValueError(f"A {self.kind} model cannot {action}; train a sazrl-plus model.")

    def _reads_no_text(self) -> ValueError:
        return ValueError(f"A {self.kind} model cannot take new entities; train a presa model.")
