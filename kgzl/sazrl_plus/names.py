"""Likeness between relations by their names."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from kgzl.evaluation import End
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

    @classmethod
    def from_saved(cls, text: dict[str, Any], weights: dict[str, Tensor]) -> Self:
        with torch.random.fork_rng(devices=[]):
            transformer = rebuild_transformer(text["encoder"], weights)
        return cls(TextEncoder(transformer), Tokenizer(text["tokenizer"]))

    def to_saved(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        transformer = self.encoder.transformer
        text = {"encoder": describe_transformer(transformer)}
        return {**text, "tokenizer": self.tokenizer.definition}, transformer.state_dict()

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
    """[roles, 6] between the asked role and every other, from [3, dim] and [R, 3, dim] vectors.

    The columns are cosines of: the whole names; the two answer halves; the asked answer half and
    the other anchor half; the two anchor halves; the remaining two; and anchors times answers.
    """
    centre = seen.mean(0)  # what all of a graph's names share tells none apart
    name, seen = normalize(name - centre, dim=-1), normalize(seen - centre, dim=-1)
    name = name if missing == "tail" else name[[0, 2, 1]]
    by_role = torch.stack([seen, seen[:, [0, 2, 1]]], dim=1).flatten(0, 1)
    cosines = pad((by_role @ name.T).relu(), (0, 0, 0, 0, 0, 2))
    cosines[2 * relation : 2 * relation + 2] = 0
    whole, anchor, answer = cosines.diagonal(dim1=1, dim2=2).T
    columns = [whole, answer, cosines[:, 1, 2], anchor, cosines[:, 2, 1], anchor * answer]
    return 2 * torch.stack(columns, dim=1)
