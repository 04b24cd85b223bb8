"""The learning rate of both networks, which rises briefly and then falls to zero."""

WARM_UP = 0.05  # the share of the steps over which it rises


def share_of_rate(done: float) -> float:
    """Returns the share of the learning rate that applies once this share of a run is done."""
    return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
