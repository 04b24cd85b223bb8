"""Refuses text that an encoder mostly cannot read, since all such text looks alike to it."""

import reprlib
from collections.abc import Sequence

from kgzl.text.tokenizer import Tokenizer

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# English vocabularies hold the commonest Chinese characters, and so cover much of a short text.
UNKNOWN_SHARE = 1 / 8
STRAY_SHARE = 0.01  # a large graph in one language has a few names in other scripts


def is_unreadable(tokenizer: Tokenizer, text: str) -> bool:
    """Whether most of the text is in a script that the encoder has no vocabulary for."""
    is_mostly_ascii = 2 * len(text.encode("ascii", "ignore")) >= len(text)
    return not is_mostly_ascii and tokenizer.unknown_share(text) >= UNKNOWN_SHARE


def require_readable(tokenizer: Tokenizer, texts: Sequence[str], what: str) -> None:
    """Raises a ValueError if more than a few of the texts, which are `what`, are unreadable."""
    unreadable = [text for text in texts if is_unreadable(tokenizer, text)]
    if len(unreadable) > STRAY_SHARE * len(texts):
        which = reprlib.repr(unreadable[0])
        if len(texts) > 1:
            which = f"{len(unreadable):,} of the {len(texts):,} {what}, such as {which}"
        raise ValueError(
            f"The encoder cannot read {which}; train with one that knows the script, such as the "
            f"multilingual --set encoder={MULTILINGUAL_ENCODER} (encoder= in Python)."
        )
