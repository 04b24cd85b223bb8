"""The evidence for one pair by its definition. As `reference`, it holds only on small graphs."""

import copy
from collections import Counter

from tests.sazrl_plus.reference import Reference


class PairReference(Reference):
    """Rules are mined and measured on the other anchors, so none is judged by its own answers."""

    def __init__(self, whole, anchor):
        vars(self).update(vars(whole))
        others = copy.copy(self)
        others.anchors = self.anchors - {anchor}
        measured = {metapath: others.measure(metapath) for metapath in self.rules if others.anchors}
        self.rules = {path: rule for path, rule in measured.items() if rule["supported"]}
        self.anchor, self.known = anchor, self.targets(anchor, self.asked)
        self.fired = self.fired_rules(anchor)
        reached = {end for _, ends, _ in self.fired for end in ends}
        reached |= {end for step in self.walks(anchor) for end in step} - {anchor}
        self.described = {x: self.candidate_features(anchor, x, self.fired) for x in self.entities}
        self.chances = {x: chance_of(Counter(self.described[x])) for x in reached - self.known}

    def ballots(self, relation):
        return [(x, y) for x, y in super().ballots(relation) if x != self.anchor]

    def contest_features(self, answer):
        """Chances that differ only by rounding may count as stronger, as tied or as neither."""
        chance = self.chances.get(answer, 0)
        others = {entity: value for entity, value in self.chances.items() if entity != answer}
        missing = (
            rule.get("recall", 0)
            for rule, ends, _ in self.fired
            if answer not in ends and "anchor_constant" not in rule
        )
        confidences = (self.described[entity].get("best_confidence", 0) for entity in others)
        return {
            "chance": chance,
            "chance_share": chance and chance / sum(self.chances.values()),
            "stronger": sum(value > chance + 1e-6 for value in others.values()),
            "tied": sum(abs(value - chance) <= 1e-6 for value in others.values()),
            "best_other_chance": max(others.values(), default=0),
            "best_other_confidence": max(confidences, default=0),
            "best_missing_rule": max(missing, default=0),
            **self._further_answers(),
        }

    def _further_answers(self):
        has, leeway = len(self.known), len(self.known) // 4
        counts = [len(self.targets(x, self.asked)) for x in self.entities - {self.anchor}]
        alike = sum(abs(count - has) <= leeway for count in counts)
        facts = sum(count for count in counts if abs(count - 1 - has) <= leeway)
        return {"further_answers": facts / (alike + 1), "like_anchors": alike}

    def pair_features(self, answer):
        of_anchor = self.anchor_features(self.anchor, self.fired)
        named = {f"anchor_{name}": value for name, value in of_anchor.items()}
        return named | self.described[answer] | self.contest_features(answer)


def chance_of(reach):
    walks = sum(reach[f"walk_{steps}"] for steps in range(1, 6))
    votes = reach["rule_votes"] + 0.5 * reach["constant_votes"]
    return votes + 0.1 * reach["best_confidence"] + 0.2 * reach["peer_walk"] + 0.1 * walks
