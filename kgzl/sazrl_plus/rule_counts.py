"""A relation's best rules, counted over the whole graph for people to read."""

import numpy as np

from kgzl.ops.graph_index import NONE
from kgzl.prediction.judged import CountedRule
from kgzl.sazrl_plus.counter_examples import BLAME
from kgzl.sazrl_plus.scorer import AskedRelation

FEWEST_COUNTED = 24  # of the rules mined in each direction, and three for each that is wanted
DOUBTED_PAIRS = 10  # in ordering, so that a rule with few pairs needs a higher confidence
LEAST_SUPPORT = 2  # any one fact has many paths by chance


def best_rules(
    for_tails: AskedRelation, for_heads: AskedRelation, top: int, entities: np.ndarray | None
) -> list[CountedRule]:
    """With `entities`, only the pairs that have one of them count."""
    most = max(FEWEST_COUNTED, 3 * top)
    metapaths = dict.fromkeys(for_tails.profile.surest_rules(most))
    for backward in for_heads.profile.surest_rules(most):
        metapaths[tuple(step ^ 1 for step in reversed(backward))] = None
    refuted = for_tails.refuted.pairs if for_tails.refuted else np.empty((0, 2), np.int64)
    counts, paths = for_tails.profile.count_rules(list(metapaths), refuted, entities)

    rules = []
    for metapath, numbers, path in zip(metapaths, counts.round().astype(int), paths, strict=True):
        pairs, support, counter_examples, is_exact = numbers.tolist()
        if support >= min(LEAST_SUPPORT, for_tails.profile.num_facts):
            confidence = support / (pairs + BLAME * counter_examples)
            example = _facts_along(path[path != NONE], metapath, for_tails.profile.relation)
            figures = support, confidence, pairs, counter_examples, bool(is_exact)
            rules.append(CountedRule(metapath, *figures, example))
    rules.sort(key=lambda rule: -rule.confidence * rule.pairs / (rule.pairs + DOUBTED_PAIRS))
    return sorted(rules[:top], key=lambda rule: -rule.confidence)


def _facts_along(path: np.ndarray, metapath: tuple[int, ...], relation: int) -> np.ndarray:
    """Returns [steps + 1, 3] the facts that join these entities, and the fact of its two ends."""
    steps = np.array([*metapath, relation])
    facts = np.column_stack([[*path[:-1], path[0]], steps // 2, [*path[1:], path[-1]]])
    return np.where(steps[:, None] % 2, facts[:, ::-1], facts)
