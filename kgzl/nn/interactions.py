"""Interactions: how entity vectors v and a relation vector z score a triple (section 4.3).

Each folds the known end and the relation into one probe, so that scoring many candidates is one
matrix product. All vectors have the same width D.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor


class Interaction(ABC):
    @abstractmethod
    def tail_probe(self, heads: Tensor, relations: Tensor) -> Tensor:
        """[B, D], [B or 1, D] -> [B, D], to compare with tails."""

    @abstractmethod
    def head_probe(self, tails: Tensor, relations: Tensor) -> Tensor:
        """[B, D], [B or 1, D] -> [B, D], to compare with heads."""

    @abstractmethod
    def score_all(self, probes: Tensor, candidates: Tensor) -> Tensor:
        """[B, D], [C, D] -> [B, C]."""

    @abstractmethod
    def score_each(self, probes: Tensor, answers: Tensor) -> Tensor:
        """[B, D], [B, D] -> [B]."""


class Product(Interaction):
    """f = v_hᵀ diag(z) v_t (Eq. 8)."""

    def tail_probe(self, heads: Tensor, relations: Tensor) -> Tensor:
        return heads * relations

    def head_probe(self, tails: Tensor, relations: Tensor) -> Tensor:
        return tails * relations

    def score_all(self, probes: Tensor, candidates: Tensor) -> Tensor:
        return probes @ candidates.T

    def score_each(self, probes: Tensor, answers: Tensor) -> Tensor:
        return (probes * answers).sum(-1)


class _Distance(Interaction):
    """A margin, less the Euclidean distance from the probe."""

    def __init__(self, margin: float) -> None:
        self.margin = margin

    def score_all(self, probes: Tensor, candidates: Tensor) -> Tensor:
        # One formula for every size, or the size of a call would show in its scores.
        return self.margin - torch.cdist(probes, candidates, compute_mode="use_mm_for_euclid_dist")

    def score_each(self, probes: Tensor, answers: Tensor) -> Tensor:
        return self.margin - (probes - answers).norm(dim=-1)


class Translation(_Distance):
    """f = margin − ‖v_h + z − v_t‖."""

    def tail_probe(self, heads: Tensor, relations: Tensor) -> Tensor:
        return heads + relations

    def head_probe(self, tails: Tensor, relations: Tensor) -> Tensor:
        return tails - relations


class Rotation(_Distance):
    """f = margin − ‖v_h ∘ exp(iθ) − v_t‖.

    An entity vector is D/2 real parts and then D/2 imaginary parts; θ is the first half of z.
    """

    def tail_probe(self, heads: Tensor, relations: Tensor) -> Tensor:
        real, imaginary = heads.chunk(2, dim=-1)
        angles = relations[..., : real.shape[-1]]
        cos, sin = angles.cos(), angles.sin()
        return torch.cat([real * cos - imaginary * sin, real * sin + imaginary * cos], dim=-1)

    def head_probe(self, tails: Tensor, relations: Tensor) -> Tensor:
        return self.tail_probe(tails, -relations)
