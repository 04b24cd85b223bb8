"""How much two entities' names and descriptions share, word for word."""

import re
import zlib
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from torch import Tensor

from kgzl.data import EntityText

NUM_TERMS = 2**20  # terms are hashed, so a new entity's words need no vocabulary
MAX_WORDS = 100
# Matches of a commoner term would fill the matrix, and the encoder knows such words well.
MAX_SHARE, MIN_COMMON = 0.01, 50

# The forms of the anchor and of the candidate whose product gives each measure.
MEASURES = (
    ("name shares", "name terms"),  # how much of the anchor's name is in the candidate's
    ("name terms", "name shares"),
    ("name shares", "mentions"),  # how much of the anchor's name the candidate's description has
    ("mentions", "name shares"),
    ("description", "description"),  # cosines
    ("spelling", "spelling"),
)
Forms = dict[str, csr_array]


class Matches(NamedTuple):
    """[M] each: the anchors and candidates for which a measure is not zero, and its value."""

    rows: Tensor
    columns: Tensor
    values: Tensor


class WordOverlap:
    """Six measures from 0 to 1, with rare terms counting most."""

    def __init__(self, terms: csr_array, corpus_size: int) -> None:
        """Rarity is counted among the first `corpus_size` entities, so later ones change nothing.

        Args:
            terms: [3 N, NUM_TERMS] a row for each entity's name, description and spelling.
        """
        self._terms, self._corpus_size = terms, corpus_size
        counts = np.bincount(terms[: 3 * corpus_size].indices, minlength=NUM_TERMS)
        rare = counts <= max(2 * MAX_SHARE * corpus_size, MIN_COMMON)
        self._rarity = (np.log1p(2 * corpus_size / counts.clip(1)) * rare).astype(np.float32)
        self._forms = self._weigh(terms)

    @classmethod
    def from_texts(cls, texts: Iterable[EntityText], corpus_size: int) -> Self:
        return cls(_find_terms(texts), corpus_size)

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Self:
        parts = tuple(tensors[name].numpy() for name in ("data", "indices", "indptr"))
        terms = csr_array(parts, shape=(len(parts[2]) - 1, NUM_TERMS))
        terms.check_format(full_check=True)
        return cls(terms, int(tensors["corpus_size"]))

    def to_tensors(self) -> dict[str, Tensor]:
        parts = {name: getattr(self._terms, name) for name in ("data", "indices", "indptr")}
        parts["corpus_size"] = self._corpus_size
        return {name: torch.as_tensor(part) for name, part in parts.items()}

    def extended(self, texts: Iterable[EntityText]) -> Self:
        return type(self)(vstack([self._terms, _find_terms(texts)], "csr"), self._corpus_size)

    def match(self, anchors: Tensor | list[EntityText], candidates: Tensor | None) -> list[Matches]:
        """One entry for each of `MEASURES`. No `candidates` means all entities."""
        if isinstance(anchors, Tensor):
            left = self._select(anchors)
        else:
            left = self._weigh(_find_terms(anchors))
        right = self._index if candidates is None else _transpose(self._select(candidates))
        products = ((left[own] @ right[other]).tocoo() for own, other in MEASURES)
        return [
            Matches(torch.tensor(p.row).long(), torch.tensor(p.col).long(), torch.tensor(p.data))
            for p in products
        ]

    def __reduce__(self) -> tuple[type[Self], tuple[csr_array, int]]:
        """Pickles only the terms, since what follows from them is many times as large."""
        return type(self), (self._terms, self._corpus_size)

    def __len__(self) -> int:
        return self._terms.shape[0] // 3

    @cached_property
    def _index(self) -> Forms:
        return _transpose(self._forms)

    def _select(self, entities: Tensor) -> Forms:
        return {name: form[entities.cpu().numpy()] for name, form in self._forms.items()}

    def _weigh(self, terms: csr_array) -> Forms:
        weighted = terms.copy()
        weighted.data *= self._rarity[weighted.indices]
        weighted.eliminate_zeros()
        names, descriptions, spellings = (weighted[field::3] for field in range(3))
        mentions = descriptions.copy()
        mentions.data /= self._rarity[mentions.indices]
        return {
            "name shares": _normalize(names, 1),
            "name terms": names.sign(),
            "mentions": mentions,
            "description": _normalize(descriptions, 2),
            "spelling": _normalize(spellings, 2),
        }


def _find_terms(texts: Iterable[EntityText]) -> csr_array:
    """A description's early words weigh most, since they tend to say what the entity is."""
    terms: list[str] = []
    weights: list[float] = []
    ends = [0]
    for text in texts:
        name, description = _words(text.name), _words(text.description)
        spelt = f" {' '.join(name)} "
        grams = {f"#{spelt[start : start + 4]}": 1.0 for start in range(len(spelt) - 3)}
        for field in (_with_stems(name, decay=0), _with_stems(description, decay=0.1), grams):
            terms += field
            weights += field.values()
            ends.append(len(terms))
    hashes = np.fromiter(map(zlib.crc32, map(str.encode, terms)), np.int64, len(terms)) % NUM_TERMS
    parts = np.array(weights, np.float32), hashes.astype(np.int32), np.array(ends, np.int32)
    rows = csr_array(parts, shape=(len(ends) - 1, NUM_TERMS))
    rows.sum_duplicates()  # of terms with one hash
    return rows


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())[:MAX_WORDS]


def _with_stems(words: list[str], decay: float) -> dict[str, float]:
    """Each word and its first four letters, which join "Italy" to "Italian"."""
    terms: dict[str, float] = {}
    for position, word in enumerate(words):
        weight = 1 / (1 + decay * position)
        terms.setdefault(word, weight)
        terms.setdefault(f"{word[:4]}*", weight)
    return terms


def _normalize(rows: csr_array, power: int) -> csr_array:
    result = rows.copy()
    result.data /= np.repeat(rows.power(power).sum(axis=1) ** (1 / power), np.diff(rows.indptr))
    return result


def _transpose(forms: Forms) -> Forms:
    return {name: form.T.tocsr() for name, form in forms.items()}
