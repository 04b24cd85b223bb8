"""What a relation's name says about its answers, by its likeness to the names of the others."""

import dataclasses
import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize, pad

from kgzl.data import KnowledgeGraph
from kgzl.evaluation import End
from kgzl.ops.graph_index import NONE, Evidence, RelationProfile
from kgzl.storage import SavedModel
from kgzl.text import (
    Prompt,
    TextEncoder,
    Tokenizer,
    describe_transformer,
    open_pretrained,
    rebuild_transformer,
)
from kgzl.text.legibility import require_readable

LONGEST_NAME, LONGEST_WORD, MOST_TOKENS = 400, 20, 48
PREFIX = "names."  # before the encoder's weights in a saved model
NAMES_KEPT = 16  # since reading a new one takes a pass of the encoder
NAMESPACE = re.compile(r"^(\w+://\S*[/#]|\S*[:#])(?=\S+$)")
BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


class NameReader:
    """A name's first half tends to speak of the head, and its second half of the tail."""

    def __init__(self, encoder: TextEncoder, tokenizer: Tokenizer) -> None:
        self.encoder, self.tokenizer = encoder, tokenizer

    @classmethod
    def open(cls, name: str) -> Self:
        transformer, tokenizer = open_pretrained(name)
        return cls(TextEncoder(transformer), tokenizer)

    @torch.no_grad()
    def __call__(self, names: Sequence[str]) -> Tensor:
        """[len(names), 3, dim] for each whole name, its first half and its second."""
        texts: list[str] = []
        for words in map(self.words, names):
            half = max(1, len(words) // 2)
            texts += map(" ".join, (words, words[:half], words[-half:]))
        opening, closing = self.tokenizer.opening, self.tokenizer.closing
        tokens = (opening + own[:MOST_TOKENS] + closing for own in self.tokenizer(texts))
        vectors = self.encoder([Prompt(own, range(0)) for own in tokens])[:, 0]
        return normalize(vectors, dim=1).view(len(names), 3, -1)

    def require_readable(self, names: Iterable[str]) -> None:
        """Raises a ValueError if the encoder cannot tell these names apart."""
        texts = [NAMESPACE.sub("", name.strip()) for name in names]
        require_readable(self.tokenizer, texts, "relations' names")

    def words(self, name: str) -> list[str]:
        """Splits snake_case, camelCase and wordsruntogether, without the label's namespace."""
        name = name[:LONGEST_NAME].strip()
        words = BOUNDARY.sub(" ", NAMESPACE.sub("", name)).lower().split() or [name]
        return self._segment(words[0]) if len(words) == 1 else words

    def _segment(self, letters: str) -> list[str]:
        """The cheapest cut into words. Common words, first in a vocabulary, cost less."""
        ends = range(1, len(letters) + 1)
        spans = [(start, end) for end in ends for start in range(max(0, end - LONGEST_WORD), end)]
        best: dict[int, tuple[float, list[str]]] = {0: (0.0, [])}
        pieces = [letters[start:end] for start, end in spans]
        for (start, end), piece, tokens in zip(spans, pieces, self.tokenizer(pieces), strict=True):
            is_word = len(tokens) == 1 and len(piece) > 1
            cost = math.log(2 + tokens[0]) if is_word else 6 + 6 * len(tokens)
            cut = best[start][0] + cost, [*best[start][1], piece]
            best[end] = min(cut, best.get(end, cut))
        return best[len(letters)][1]


def likeness(name: Tensor, seen: Tensor, relation: int, missing: End) -> Tensor:
    """Compares the [3, dim] asked name with [R, 3, dim] others, for each of 2R + 2 directions.

    The 6 columns are cosines of: the whole names; the two answer halves; the asked answer half and
    the other anchor half; the two anchor halves; the remaining two; and anchors times answers.
    """
    centre = seen.mean(0)  # what all of a graph's names share tells none apart
    name, seen = normalize(name - centre, dim=-1), normalize(seen - centre, dim=-1)
    name = name if missing == "tail" else name[[0, 2, 1]]
    by_direction = torch.stack([seen, seen[:, [0, 2, 1]]], dim=1).flatten(0, 1)
    cosines = pad((by_direction @ name.T).relu(), (0, 0, 0, 0, 0, 2))
    cosines[2 * relation : 2 * relation + 2] = 0
    whole, anchor, answer = cosines.diagonal(dim1=1, dim2=2).T
    columns = [whole, answer, cosines[:, 1, 2], anchor, cosines[:, 2, 1], anchor * answer]
    return 2 * torch.stack(columns, dim=1)


class GraphNames:
    """The names of a graph's relations, and the directed relations that each entity has."""

    def __init__(self, reader: NameReader, graph: KnowledgeGraph, names: Sequence[str]) -> None:
        self._reader, self._seen = reader, reader(names).cpu()
        heads, relations, tails = graph.rows.T
        places = np.concatenate([heads, tails]), np.concatenate([2 * relations, 2 * relations + 1])
        shape = len(graph.entities), 2 * len(names) + 2
        self.links = csr_array((np.ones(2 * len(graph), np.float32), places), shape).log1p()
        holders = np.bincount(self.links.indices, minlength=shape[1])
        self.rarity = np.log((shape[0] + 2) / (holders + 1), dtype=np.float32)
        self.evidence = lru_cache(NAMES_KEPT)(self._evidence)

    def _evidence(self, profile: RelationProfile, name: str = "") -> "NameEvidence":
        """`name` is read only if the relation is new."""
        relation, asks_head = divmod(profile.relation, 2)
        if relation < len(self._seen):
            vectors = self._seen[relation]
        else:
            self._reader.require_readable([name])
            vectors = self._reader([name])[0].cpu()
        cosines = likeness(vectors, self._seen, relation, "head" if asks_head else "tail")
        return NameEvidence(self, relation, cosines, profile.num_facts)


class NameEvidence:
    """Gives a candidate 18 features: 6 from its own relations, and 12 from its links to the anchor.

    Facts say more than a name does, so all of them fade as the relation gets facts.
    """

    def __init__(self, names: GraphNames, relation: int, cosines: Tensor, facts: float) -> None:
        self._links, self._fading = names.links, np.float32(1 / (1 + facts))
        self._rarity = names.rarity * (np.arange(len(names.rarity)) // 2 != relation)
        # An answer has the reverse of the asked relation, and so of those that are named like it.
        typical = normalize(cosines[:, :3] ** 3 * torch.from_numpy(self._rarity)[:, None], dim=0)
        self._typical = _reversed(typical).numpy()
        self._of_links = torch.cat([cosines, _reversed(cosines)], dim=1).square().numpy()

    def describe_entities(self, entities: np.ndarray) -> np.ndarray:
        """Returns [*entities.shape, 18], with zeros for the links to an anchor."""
        links = self._links[entities.ravel()]
        length = np.sqrt(links.power(2) @ self._rarity**2)[:, None] + 1e-9
        by_rarity = 2 * (links @ (self._rarity[:, None] * self._typical)) / length
        by_weight = np.log1p(3 * (links @ self._typical))
        unlinked = np.zeros((entities.size, self._of_links.shape[1]), np.float32)
        described = self._fading * np.hstack([by_rarity, by_weight, unlinked])
        return described.reshape(*entities.shape, described.shape[1])

    def describe_shortlist(self, evidence: Evidence) -> np.ndarray:
        """Returns [Q, K, 18]."""
        described = self.describe_entities(evidence.shortlist.clip(min=0))
        of_rules = self._of_links[evidence.links] * (evidence.links != NONE)[..., None]
        by_links = np.sign(evidence.hits[:, :, 0]).swapaxes(1, 2) @ of_rules
        described[..., -by_links.shape[2] :] = self._fading * by_links
        return described


def add_reader(saved: SavedModel, reader: NameReader | None) -> SavedModel:
    """Returns the saved model with its text encoder in it, if it has one."""
    if reader is None:
        return saved
    transformer = reader.encoder.transformer
    text = {"encoder": describe_transformer(transformer), "tokenizer": reader.tokenizer.definition}
    weights = {PREFIX + name: value for name, value in transformer.state_dict().items()}
    return dataclasses.replace(saved, weights=saved.weights | weights, text=saved.text | text)


def take_reader(saved: SavedModel, has_one: bool) -> tuple[dict[str, Tensor], NameReader | None]:
    """Undoes `add_reader`, and returns the other weights beside the reader."""
    weights = dict(saved.weights)
    encoder = {
        n.removeprefix(PREFIX): weights.pop(n) for n in saved.weights if n.startswith(PREFIX)
    }
    if not has_one:
        return weights, None
    with torch.random.fork_rng(devices=[]):
        transformer = rebuild_transformer(saved.text["encoder"], encoder)
    return weights, NameReader(TextEncoder(transformer), Tokenizer(saved.text["tokenizer"]))


def _reversed(by_direction: Tensor) -> Tensor:
    return by_direction.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
