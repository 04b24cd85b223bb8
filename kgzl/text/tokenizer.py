"""Turns pieces of text into tokens that can be joined into prompts."""

import itertools
import json
from collections.abc import Iterable
from functools import cached_property

Tokens = tuple[int, ...]


class Tokenizer:
    """Attributes:
    opening, closing: what the encoder expects around a text, such as [CLS] and [SEP].
    """

    def __init__(self, definition: str) -> None:
        """`definition` is the content of a tokenizer.json."""
        import tokenizers

        self.definition = definition
        try:
            self._backend = tokenizers.Tokenizer.from_str(definition)
        except Exception as error:  # the library raises nothing narrower
            raise ValueError(f"the tokenizer is unreadable: {error}") from error
        self._backend.no_padding()
        self._backend.no_truncation()
        self._backend.encode_special_tokens = True  # "[SEP]" in a description is only text
        probe = self._backend.encode("a")
        added = probe.special_tokens_mask
        before, after = (len(list(itertools.takewhile(bool, m))) for m in (added, added[::-1]))
        self.opening: Tokens = tuple(probe.ids[:before])
        self.closing: Tokens = tuple(probe.ids[len(added) - after :])

    def __reduce__(self) -> tuple[type["Tokenizer"], tuple[str]]:
        """The library's own pickle forgets that special tokens are only text."""
        return type(self), (self.definition,)

    def __call__(self, texts: Iterable[str]) -> list[Tokens]:
        """Without the opening and closing tokens."""
        encodings = self._backend.encode_batch_fast(list(texts), add_special_tokens=False)
        return [tuple(encoding.ids) for encoding in encodings]

    def unknown_share(self, text: str) -> float:
        """Returns the share of the text's tokenised characters that the vocabulary lacks."""
        encoding = self._backend.encode(text, add_special_tokens=False)
        # Characters are counted, since one unknown token can stand for a whole sentence of Thai.
        lengths = [end - start for start, end in encoding.offsets]
        unknown = itertools.compress(lengths, (token == self._unknown for token in encoding.ids))
        return sum(unknown) / max(1, sum(lengths))

    @cached_property
    def _unknown(self) -> int | None:
        """The id of the token for what the vocabulary lacks. Tokenizers of bytes have none."""
        model = json.loads(self.definition)["model"]
        return model.get("unk_id", self._backend.token_to_id(model.get("unk_token") or ""))
