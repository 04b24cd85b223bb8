"""Training objectives."""

from torch import Tensor
from torch.nn import functional as F


def self_adversarial_loss(positive: Tensor, negative: Tensor, temperature: float) -> Tensor:
    """The mean of −log σ(f) − Σ_n p_n log σ(−f_n), with p = softmax(τ f_n) (SAZRL, Eq. 9-11).

    The weights p are sampling probabilities, so no gradient flows through them.

    Args:
        positive: [B] scores of true triples.
        negative: [B, K] scores of their negatives, replaced heads and replaced tails together.
        temperature: τ.
    """
    weights = (temperature * negative.detach()).softmax(dim=-1)
    return (F.softplus(-positive) + (weights * F.softplus(negative)).sum(dim=-1)).mean()
