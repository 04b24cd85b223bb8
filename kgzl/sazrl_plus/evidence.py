"""How anchors and candidates are connected."""

from typing import NamedTuple

import torch
from torch import Tensor

from kgzl.ops.random_walks import Arrivals
from kgzl.sazrl_plus.context import Context, squash

PAIR_FEATURES = 17


class Evidence(NamedTuple):
    """For the E pairs that some walk joins, and the L single links among them.

    Each path adds its own part to `walks`, so an explanation can take that part away.
    """

    anchor: Tensor  # [E] a position among the anchors
    candidate: Tensor  # [E] a position among the candidates
    walks: Tensor  # [E, F] the probability that each route leads from one to the other
    link_pair: Tensor  # [L] a position among the pairs
    link_role: Tensor  # [L]


def gather(context: Context, anchors: Tensor, arrivals: Arrivals, candidates: Tensor) -> Evidence:
    """Sorts the anchors' walks along `context.routes` by pair. Candidates are distinct."""
    scene, num_routes, width = context.scene, len(context.routes), len(candidates) + 1
    # Entities that are no candidates share one more column, which stays empty.
    column = torch.full_like(scene.degrees, width - 1)
    column[candidates] = torch.arange(width - 1, device=column.device)
    walk, entity, probability = arrivals
    columns = column.index_select(0, entity)
    if len(candidates) < len(column):
        kept = (columns < width - 1).nonzero().flatten()
        walk, columns, probability = (x.index_select(0, kept) for x in (walk, columns, probability))
    anchor = walk // num_routes
    cells = anchor * width + columns

    is_joined = cells.new_zeros(len(anchors) * width, dtype=torch.bool).index_fill_(0, cells, True)
    joined = is_joined.nonzero().flatten()
    pair_of = cells.new_empty(len(is_joined))
    pair_of.index_copy_(0, joined, torch.arange(len(joined), device=cells.device))
    places = (pair_of.index_select(0, cells) - anchor) * num_routes + walk
    walks = probability.new_zeros(len(joined) * num_routes).index_copy_(0, places, probability)

    links = scene.around(anchors)
    link_cells = links.source * width + column[links.target]
    wanted = is_joined[link_cells]
    by_link = pair_of[link_cells[wanted]], links.role[wanted]
    return Evidence(joined // width, joined % width, walks.view(-1, num_routes), *by_link)


def describe_pairs(
    context: Context, walks: Tensor, linked: Tensor, anchor_degrees: Tensor, degrees: Tensor
) -> Tensor:
    """[PAIR_FEATURES, E]; none falls when a path is added. `linked` sums the links' strengths."""
    is_anchor, one, free, by_example, by_rule = walks.T.split([1, 1, 2, 2, walks.shape[1] - 6])
    rules = context.rules
    by_length = torch.stack([rules.lengths == 2, rules.lengths == 3])
    precision, support = by_length * rules.precision, by_length * rules.support**2

    features = walks.new_empty(PAIR_FEATURES, len(walks))
    features[0] = one
    features[1] = features[0] * (1 + anchor_degrees) * 3e-3  # counts the links
    features[2:4] = free
    features[4:6] = features[2:4] * ((1 + anchor_degrees) / (1 + degrees))  # the walks backwards
    features[2:4] *= 10
    features[6] = 10 * (by_example[0] + by_example[1])
    features[7:11] = torch.cat([10 * precision, support]) @ by_rule
    features[11:13] = 0.03 * support @ by_rule.sign()
    features[13] = 0.1 * rules.reliability @ by_rule
    features[:14] = squash(features[:14], 1e3)
    features[14], features[15], features[16] = is_anchor, one.sign(), linked.log1p()
    return features
