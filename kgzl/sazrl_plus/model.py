"""A sazrl-plus model: a scorer, joined to the index and the labels of one graph."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor

from kgzl.data import EntityText, KnowledgeGraph
from kgzl.evaluation import End
from kgzl.ops.graph_index import NONE, GraphIndex
from kgzl.prediction import Explanation, Resemblance
from kgzl.prediction.ranking import Question, Ranking, best_of
from kgzl.sazrl.structural import StructuralModel
from kgzl.sazrl_plus.config import SazrlPlusConfig
from kgzl.sazrl_plus.explanation import similar_relations, supporting_paths
from kgzl.sazrl_plus.names import GraphNames, NameReader, add_reader, take_reader
from kgzl.sazrl_plus.network import Network
from kgzl.sazrl_plus.scorer import LEADERS, SHORTLIST, AskedRelation, Scorer, Shortlist
from kgzl.storage import SavedModel

NO_PATH = "no path was found from it to any of its answers"


class SazrlPlus(StructuralModel):
    """Scores a pair by the rules and walks that join its ends, for the relation that is asked."""

    kind = "sazrl-plus"
    takes_examples = True
    config: SazrlPlusConfig
    network: Network

    def __init__(
        self,
        graph: KnowledgeGraph,
        config: SazrlPlusConfig,
        network: Network,
        reader: NameReader | None = None,
    ) -> None:
        self.graph, self.config, self.relation_names = graph, config, {}
        self.network, self.reader = network, reader
        self.scorer = Scorer(network, config.cutoff)
        self._examples: Mapping[str, np.ndarray] = {}

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        config = SazrlPlusConfig(**saved.config)
        weights, reader = take_reader(saved, config.use_names)
        network = Network.drawn(config.scorer_dim, config.seed)
        network.load_state_dict(weights, assign=True)
        model = cls(saved.graph, config, network, reader)
        model._take_saved_names(saved)
        return model

    def to_saved(self) -> SavedModel:
        return add_reader(super().to_saved(), self.reader)

    def to(self, device: torch.device | str) -> Self:
        """Moves the weights. The searches of the graph stay on the CPU."""
        if self.reader is not None:
            self.reader.encoder.to(device)
        self.network.to(device)
        self.scorer.forget()
        return self

    @property
    def index(self) -> GraphIndex:
        return self.cached(_index)

    @property
    def names(self) -> GraphNames | None:
        return self.cached(_names) if self.reader else None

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
            is_short = shortlist.evidence.shortlist[:, question.top - 1] == NONE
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
        directed, index = 2 * self._id_of(label) + (missing == "head"), self.index
        profile = index.profile(directed, self.config.num_rules, self._examples_of(label))
        names = self.names.evidence(profile, self.relation_name(label)) if self.names else None
        return AskedRelation(profile, index.num_entities, names)


def _rank_shortlists(shortlist: Shortlist, question: Question) -> list[Ranking]:
    entities, scores = shortlist.evidence.shortlist, shortlist.scores.cpu()
    slots = torch.arange(entities.shape[1]).expand_as(scores)
    by_slot = best_of(slots, scores, slots >= SHORTLIST, question)
    rows = zip(by_slot, entities.tolist(), shortlist.is_reached.tolist(), strict=True)
    return [
        Ranking(
            [ids[slot] for slot in chosen],
            values,
            known,
            None if any(is_reached[slot] for slot in chosen) else NO_PATH,
        )
        for (chosen, values, known, _), ids, is_reached in rows
    ]


def _index(model: SazrlPlus) -> GraphIndex:
    return GraphIndex(model.graph.rows, len(model.graph.entities), len(model.graph.relations))


def _names(model: SazrlPlus) -> GraphNames:
    assert model.reader is not None
    return GraphNames(
        model.reader, model.graph, list(map(model.relation_name, model.graph.relations))
    )
