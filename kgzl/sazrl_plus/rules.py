"""What joins the examples: single links, and sequences of two or three roles."""

from typing import NamedTuple

import torch
from torch import Tensor

from kgzl.ops.random_walks import STAY
from kgzl.sazrl_plus.scene import Scene


class Rules(NamedTuple):
    routes: Tensor  # [F, 3] roles
    support: Tensor  # [F] the share of the examples that such a path joins
    precision: Tensor  # [F] the mean probability that the route takes an anchor to its answer
    reliability: Tensor  # [F] near 1 only if it joins nearly all of many examples

    @property
    def lengths(self) -> Tensor:
        return (self.routes != STAY).sum(dim=1)

    def select(self, chosen: Tensor) -> "Rules":
        return Rules(*(column[chosen] for column in self))


def find_rules(scene: Scene, examples: Tensor, most: int) -> tuple[Rules, Rules]:
    """Every rule of one link, and the `most` best of two links and of three."""
    if not len(examples):
        none = Rules(examples.new_empty(0, 3), *torch.empty(3, 0, device=examples.device))
        return none, none
    paths, count = scene.paths_between(examples), len(examples)
    is_own_fact = (paths.roles[:, 0] == scene.asked) & (paths.roles[:, 1] == STAY)
    paths = paths.select(~is_own_fact)
    base = scene.census.num_roles - STAY
    places = paths.roles.new_tensor([base**2, base, 1])
    keys, rule_of = ((paths.roles - STAY) * places).sum(dim=1).unique(return_inverse=True)
    joined = (rule_of * count + paths.pair).unique() // count
    support = joined.bincount(minlength=len(keys)) / count
    precision = torch.zeros_like(support).index_add_(0, rule_of, 1 / paths.fans.prod(1) / count)
    # Any one pair has many paths by chance, so the first example counts half.
    trust = (support * count - 0.5) / (count + 0.5)
    rules = Rules(keys[:, None] // places % base + STAY, support, precision, trust**4)

    quality = trust * precision ** (1 / 3)
    rules = rules.select(quality.argsort(descending=True, stable=True))
    best = [(rules.lengths == length).nonzero().flatten()[:most] for length in (2, 3)]
    return rules.select(rules.lengths == 1), rules.select(torch.cat(best))
