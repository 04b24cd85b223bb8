"""What the encoders read (Eq. 1-3)."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kgzl.data import EntityText
from kgzl.evaluation import End
from kgzl.presa.config import PresaConfig
from kgzl.text import Prompt, Tokenizer, Tokens
from kgzl.text.legibility import is_unreadable, require_readable


class EntityTokens(NamedTuple):
    name: Tokens
    description: Tokens


class Prompts:
    """Joins prompts from pieces that are each tokenised once."""

    def __init__(self, tokenizer: Tokenizer, config: PresaConfig) -> None:
        self.tokenizer, self._use_types = tokenizer, config.use_types
        self._room = config.max_tokens - len(tokenizer.opening) - len(tokenizer.closing)
        self._comma, semicolon = tokenizer([",", ";"])
        self._separator = tokenizer.closing or semicolon
        self._phrases: dict[str, Tokens] = {}

    def tokenize(self, texts: Sequence[EntityText]) -> list[EntityTokens]:
        names = self.tokenizer(text.name.replace("_", " ") for text in texts)
        descriptions = self.tokenizer(t.description and f": {t.description}" for t in texts)
        return [
            # A name of only unprintable characters must still give the encoder a token.
            EntityTokens(name[: self._room] or self._comma, description[: self._room])
            for name, description in zip(names, descriptions, strict=True)
        ]

    def can_read(self, text: EntityText) -> bool:
        """Whether the encoder can read an entity's description or, without one, its name."""
        return not is_unreadable(self.tokenizer, _main_text(text))

    def require_readable(self, texts: Sequence[EntityText]) -> None:
        """Raises a ValueError if the encoder cannot tell these entities, or their types, apart."""
        require_readable(self.tokenizer, list(map(_main_text, texts)), "entities' texts")
        if self._use_types:
            types = [" ".join(text.types) for text in texts]
            require_readable(self.tokenizer, types, "entities' types")

    def entity(self, own: EntityTokens, neighbours: Iterable[EntityTokens] = ()) -> Prompt:
        """`name: description, neighbour, neighbour`, cut to fit (Eq. 1-2)."""
        names = (self._comma + neighbour.name for neighbour in neighbours)
        return self._enclose(sum(names, own.name + own.description), range(len(own.name)))

    def schema(self, types: Sequence[str], relation: str, missing: End) -> Prompt:
        """`type [SEP] type [SEP] relation` (Eq. 3). Types are dropped to fit the relation."""
        name = self._phrase(relation if missing == "tail" else f"inverse {relation}")[: self._room]
        pieces = [self._phrase(kind) + self._separator for kind in types if self._use_types]
        ends = itertools.accumulate(map(len, pieces))
        fitting = (p for p, end in zip(pieces, ends, strict=True) if end + len(name) <= self._room)
        start = sum(fitting, ())
        return self._enclose(start + name, range(len(start), len(start) + len(name)))

    def _phrase(self, text: str) -> Tokens:
        if text not in self._phrases:
            self._phrases[text] = self.tokenizer([text.replace("_", " ")])[0] or self._comma
        return self._phrases[text]

    def _enclose(self, tokens: Tokens, name: range) -> Prompt:
        opening, closing = self.tokenizer.opening, self.tokenizer.closing
        moved = range(name.start + len(opening), name.stop + len(opening))
        return Prompt(opening + tokens[: self._room] + closing, moved)


def _main_text(text: EntityText) -> str:
    return text.description or text.name
