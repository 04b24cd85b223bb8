"""A sazrl-plus model: a scorer, joined to the index and the labels of one graph."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Self

import numpy as np
import torch
from torch import Tensor

from kgzl.data import Dataset, EntityText, KnowledgeGraph
from kgzl.data.editing import without_facts
from kgzl.evaluation import End
from kgzl.ops.graph_index import PROFILES_KEPT, GraphIndex, RelationProfile
from kgzl.prediction import Explanation, Resemblance
from kgzl.prediction.ranking import Question, Ranking, best_of
from kgzl.sazrl.structural import StructuralModel
from kgzl.sazrl_plus.confidence.calibration import Calibration, fit_to_census, fit_to_labels
from kgzl.sazrl_plus.confidence.judge import Judge
from kgzl.sazrl_plus.confidence.reviewer import GraphReviewer
from kgzl.sazrl_plus.config import SazrlPlusConfig
from kgzl.sazrl_plus.counter_examples import CounterExamples
from kgzl.sazrl_plus.explanation import similar_relations, supporting_paths
from kgzl.sazrl_plus.names import GraphNames, NameReader, add_reader, take_reader
from kgzl.sazrl_plus.network import Network
from kgzl.sazrl_plus.scorer import LEADERS, SHORTLIST, AskedRelation, Scorer, Shortlist
from kgzl.sazrl_plus.weights import Weights
from kgzl.storage import SavedModel

NO_PATH = "no path was found from it to any of its answers"


class SazrlPlus(StructuralModel):
    """Scores a pair by the rules and walks that join its ends, for the relation that is asked."""

    kind = "sazrl-plus"
    takes_examples = gives_confidences = True
    calibration = Calibration()
    config: SazrlPlusConfig
    network: Network

    def __init__(
        self,
        graph: KnowledgeGraph,
        config: SazrlPlusConfig,
        weights: Weights,
        reader: NameReader | None = None,
    ) -> None:
        self.graph, self.config, self.relation_names = graph, config, {}
        (self.network, self.confidence_network), self.reader = weights, reader
        self.scorer = Scorer(self.network, config.cutoff)
        self._examples: Mapping[str, np.ndarray] = {}

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        config = SazrlPlusConfig(**saved.config)
        weights, reader = take_reader(saved, config.use_names)
        model = cls(saved.graph, config, Weights.from_tensors(weights, config.scorer_dim), reader)
        model._take_saved_names(saved)
        model.calibration = Calibration(**saved.text.get("calibration", {}))
        return model

    def to_saved(self) -> SavedModel:
        saved, weights = super().to_saved(), Weights(self.network, self.confidence_network)
        text = {"calibration": vars(self.calibration)} if self.calibration.by_relation else {}
        saved = dataclasses.replace(saved, weights=weights.to_tensors(), text=saved.text | text)
        return add_reader(saved, self.reader)

    def calibrate(self, dataset: Dataset, takes_census: bool = False) -> None:
        """Fits the confidences to labelled rows, and keeps the false rows of `train`.

        Without such rows, `takes_census` fits them to a count of the graph's likely triples.
        """
        if (fitted := fit_to_labels(self, dataset)) is not None:
            self.calibration = fitted
        elif takes_census:
            counted = self.reviewer.census(self.graph.rows)
            self.calibration = fit_to_census(self.graph, *counted)
        # Where train has a triple both ways, the graph has it already, so it stays a fact.
        self.counter_examples = without_facts(dataset.false_triples("train"), dataset.train)

    def to(self, device: torch.device | str) -> Self:
        """Moves the weights. The searches of the graph stay on the CPU."""
        if self.reader is not None:
            self.reader.encoder.to(device)
        self.network.to(device)
        self.confidence_network.to(device)
        self.scorer.forget()
        return self

    @property
    def index(self) -> GraphIndex:
        return self.cached(_index)

    @property
    def names(self) -> GraphNames | None:
        return self.cached(_names) if self.reader else None

    @property
    def reviewer(self) -> GraphReviewer:
        return GraphReviewer(
            self.index, lambda relation: self._judge(self.graph.relations[relation])
        )

    @property
    def confidence_notices(self) -> list[str]:
        return [self.calibration.notice] if self.calibration.notice else []

    def judge_pairs(self, relation: str, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        judge = self._judge(relation)
        return judge.log_odds(pairs), judge.for_tails.profile.has_answers(*pairs.T)

    def over(self, graph: KnowledgeGraph) -> Self:
        model = self._with_graph(graph)
        model.scorer = Scorer(self.network, self.config.cutoff)
        model.cached(_index)  # now, so that the next query need not wait for it
        return model

    def with_examples(self, relation: str, pairs: Tensor) -> Self:
        # Sorted, so that neither the examples' order nor their repeats change a score.
        given = np.unique(
            np.concatenate([self._examples_of(relation), pairs.cpu().numpy()]), axis=0
        )
        is_known = self.index.has_links(given[:, 0], 2 * self._id_of(relation), given[:, 1])
        informed = copy.copy(self)
        informed._examples = {**self._examples, relation: given[~is_known]}
        return informed

    def known_pairs(self, relation: str) -> Tensor:
        return torch.cat(
            [self.graph.pairs(relation), torch.from_numpy(self._examples_of(relation))]
        )

    def count_known(self, relation: str) -> tuple[int, int]:
        return int(self.index.sizes[self._id_of(relation)]), len(self._examples_of(relation))

    def score_ids(
        self, anchors: Tensor, relation: str, candidates: Tensor | None, missing: End
    ) -> Tensor:
        asked, rows = self._ask(relation, missing), anchors.cpu().numpy()
        if candidates is None:
            return self.scorer.score(asked, rows, None)
        distinct, columns = candidates.cpu().unique(return_inverse=True)
        scores = self.scorer.score(asked, rows, distinct.numpy())
        return scores if torch.equal(distinct, candidates.cpu()) else scores[:, columns]

    def rank(self, anchors: Tensor, question: Question) -> Iterator[Ranking]:
        """Reads the best answers off the shortlists, where they are sure to be on them."""
        if question.candidates is not None or question.top > LEADERS:
            yield from super().rank(anchors, question)
            return
        asked, done = self._ask(question.relation, question.missing), 0
        for shortlist in self.scorer.shortlists(asked, anchors.numpy(), not question.hides_known):
            rankings = _rank_shortlists(shortlist, question)
            is_short = (shortlist.scores[:, :SHORTLIST] > -torch.inf).sum(1).cpu() < question.top
            if len(short := np.flatnonzero(is_short)):
                for row, ranking in zip(
                    short, super().rank(anchors[done + short], question), strict=True
                ):
                    rankings[row] = ranking
            done += len(rankings)
            yield from rankings

    def missing_evidence(
        self, anchor: str | EntityText, question: Question, answers: list[int]
    ) -> str | None:
        profile = self._ask(question.relation, question.missing).profile
        anchors = np.array([self.graph.entity_ids[str(anchor)]])
        _, reached = profile.gather(anchors, (1, 0), self.config.cutoff, keeps_reached=True)
        return None if np.isin(reached.entity, answers).any() else NO_PATH

    def explain(
        self, anchor: int, relation: str, answers: list[int], missing: End
    ) -> list[Explanation]:
        asked = self._ask(relation, missing)
        similar = similar_relations(self.scorer, asked, anchor, self.graph.relations)
        found = supporting_paths(self.scorer, asked, anchor, answers, self.graph, relation)
        return [Explanation(similar, paths) for paths in found]

    def resemblances(self, anchors: Tensor, relation: str) -> list[tuple[Resemblance, ...]]:
        asked, labels = self._ask(relation, "tail"), self.graph.relations
        return [similar_relations(self.scorer, asked, x, labels) for x in anchors.tolist()]

    @torch.no_grad()
    def entity_vectors(self) -> Tensor:
        """Returns each entity's state as a tail of a relation of which nothing is known."""
        profile = self.index.profile(2 * len(self.graph.relations), self.config.num_rules)
        described = profile.describe_entities(np.arange(len(self.graph.entities))[None])
        return self.network.entity_states(profile.features[None], described)[0].cpu()

    @torch.no_grad()
    def encode_relations(self, relations: Sequence[str]) -> Tensor:
        """Returns what the network makes of each relation's statistics, for tails and for heads."""
        ends: tuple[End, ...] = ("tail", "head")
        profiles = (self._ask(label, end).profile for label in relations for end in ends)
        scaled = self.network.scale_relation(np.stack([each.features for each in profiles]))
        return self.network.relation(scaled - 1).view(len(relations), -1)

    def _id_of(self, relation: str) -> int:
        return self.graph.relation_ids.get(relation, len(self.graph.relations))

    def _examples_of(self, relation: str) -> np.ndarray:
        return self._examples.get(relation, np.empty((0, 2), np.int64))

    def _ask(self, label: str, missing: End) -> AskedRelation:
        asked = self._ask_by_structure(label, missing)
        if self.names is None:
            return asked
        return asked._replace(names=self.names.evidence(asked.profile, self.relation_name(label)))

    def _ask_by_structure(self, label: str, missing: End) -> AskedRelation:
        directed, index = 2 * self._id_of(label) + (missing == "head"), self.index
        profile = index.profile(directed, self.config.num_rules, self._examples_of(label))
        false = self.refuted_pairs(label)
        refuted = self.cached(_blame)(profile, false.tobytes()) if len(false) else None
        return AskedRelation(profile, index.num_entities, refuted=refuted)

    def _judge(self, label: str) -> Judge:
        directions = self._ask_by_structure(label, "tail"), self._ask_by_structure(label, "head")
        calibrate = partial(self.calibration.apply, label)
        return Judge(self.confidence_network, self.config.cutoff, *directions, calibrate)


def _rank_shortlists(shortlist: Shortlist, question: Question) -> list[Ranking]:
    entities, scores = torch.from_numpy(shortlist.evidence.shortlist), shortlist.scores.cpu()
    is_known = (torch.arange(entities.shape[1]) >= SHORTLIST).expand_as(scores)
    rankings = best_of(entities, scores, is_known, question)
    lowest = torch.tensor([ranking.scores[-1] if ranking.scores else 0 for ranking in rankings])
    has_path = ((scores >= lowest[:, None]).numpy() & shortlist.is_reached).any(axis=1)
    for row in np.flatnonzero(~has_path):
        rankings[row] = rankings[row]._replace(doubt=NO_PATH)
    return rankings


def _blame(model: SazrlPlus) -> Callable[[RelationProfile, bytes], CounterExamples]:
    """Returns a cached function, since blaming takes a search from each counter-example."""
    cutoff = model.config.cutoff

    def blame(profile: RelationProfile, pairs: bytes) -> CounterExamples:
        return CounterExamples(profile, np.frombuffer(pairs, np.int64).reshape(-1, 2), cutoff)

    return lru_cache(PROFILES_KEPT)(blame)


def _index(model: SazrlPlus) -> GraphIndex:
    return GraphIndex(model.graph.rows, len(model.graph.entities), len(model.graph.relations))


def _names(model: SazrlPlus) -> GraphNames:
    assert model.reader is not None
    return GraphNames(
        model.reader, model.graph, list(map(model.relation_name, model.graph.relations))
    )
