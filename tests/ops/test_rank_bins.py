import numpy as np
import pytest
import torch

from kgzl.ops import rank_bins
from tests import reference


def test_by_hand():
    assert rank_bins([0.1, 0.9, 0.5, 0.7], 2).tolist() == [1, 0, 1, 0]
    assert rank_bins([3.0, 2.0, 2.0, 2.0, 1.0], 5).tolist() == [0, 1, 1, 1, 4]
    assert rank_bins([1.0], 5).tolist() == [4]
    assert rank_bins([0.0, -0.0, -1.0, np.inf], 4).tolist() == [1, 1, 3, 0]
    assert rank_bins([1.0, 2.0, 9.0, 8.0], 2, ptr=[0, 2, 2, 4]).tolist() == [1, 0, 0, 1]
    assert rank_bins([], 3).tolist() == []


@pytest.mark.parametrize("num_bins", [1, 2, 5, 64, 10_000, 2**31 - 1])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(size=n),
        lambda rng, n: rng.integers(4, size=n) / 3,
        lambda rng, n: np.exp(rng.normal(size=n) * 15),
        lambda rng, n: np.append(1 + rng.integers(50, size=n - 1) * 2.0**-23, 1e30),
    ],
)
def test_matches_the_equation(draw, num_bins):
    rng = np.random.default_rng(0)
    parts = [draw(rng, size) for size in (1, 2, 7, 300, 20_000)]
    ptr = np.cumsum([0, *map(len, parts)])
    expected = [b for part in parts for b in reference.bins(part, num_bins)]
    assert rank_bins(np.concatenate(parts), num_bins, ptr=ptr).tolist() == expected


@pytest.mark.parametrize(
    ("weight", "ptr", "named"),
    [([1.0, np.nan], None, "weight"), (torch.ones(2, 2), None, "weight"), ([1.0], [0, 2], "ptr")],
)
def test_bad_arguments_are_named(weight, ptr, named):
    with pytest.raises(ValueError, match=named):
        rank_bins(weight, 2, ptr=ptr)
