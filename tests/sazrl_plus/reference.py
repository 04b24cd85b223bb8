"""Every feature by its definition, from plain lists of paths. Only small graphs, where nothing is
sampled, give the same values as the native code."""

import functools
import math
from collections import Counter, defaultdict
from statistics import fmean, geometric_mean


class Reference:
    def __init__(self, facts, asked):
        self.asked = asked
        for name in ("pairs_of", "targets", "holders", "around", "paths", "follow", "walks"):
            setattr(self, name, functools.cache(getattr(self, name)))
        self.links = [(h, 2 * r, t) for h, r, t in facts] + [(t, 2 * r + 1, h) for h, r, t in facts]
        self.entities = {source for source, _, _ in self.links}
        self.pairs = self.pairs_of(asked)
        self.anchors, self.answers = ({pair[end] for pair in self.pairs} for end in (0, 1))
        found = {metapath for pair in self.pairs for metapath in self.joining(*pair)}
        self.rules = {metapath: self.measure(metapath) for metapath in found}

    def pairs_of(self, relation):
        return [(source, target) for source, r, target in self.links if r == relation]

    def targets(self, entity, relation):
        return {target for source, target in self.pairs_of(relation) if source == entity}

    def holders(self, relation):
        return {source for source, _ in self.pairs_of(relation)}

    def around(self, entity):
        return [(r, target) for source, r, target in self.links if source == entity]

    def relations(self, entity):
        return {relation for relation, _ in self.around(entity)}

    def rarity(self, relation):
        return math.log((len(self.entities) + 2) / (len(self.holders(relation)) + 1))

    def share_with(self, entities, relation):
        return len(entities & self.holders(relation)) / max(1, len(entities))

    def paths(self, start, length):
        """Each as its entities and its directed relations. None meets an entity twice."""
        paths = [((start,), ())]
        for _ in range(length):
            steps = ((met, taken, *link) for met, taken in paths for link in self.around(met[-1]))
            paths = [((*met, t), (*taken, r)) for met, taken, r, t in steps if t not in met]
        return paths

    def joining(self, anchor, answer):
        def of_length(n):
            return {taken for met, taken in self.paths(anchor, n) if met[-1] == answer}

        return of_length(1) - {(self.asked,)} | (of_length(2) | of_length(3) or of_length(4))

    def follow(self, anchor, metapath):
        """By entity, the probabilities of walking there and of walking back."""
        ends = defaultdict(lambda: [0, 0])
        for met, taken in self.paths(anchor, len(metapath)):
            if taken == metapath:
                steps = list(zip(met, taken, met[1:], strict=False))
                ends[met[-1]][0] += 1 / math.prod(len(self.targets(s, r)) for s, r, _ in steps)
                ends[met[-1]][1] += 1 / math.prod(len(self.targets(t, r ^ 1)) for _, r, t in steps)
        return ends

    def measure(self, metapath):
        cases = []
        for anchor in self.anchors:
            if ends := {end: p for end, (p, _) in self.follow(anchor, metapath).items()}:
                known = self.targets(anchor, self.asked)
                cases.append((ends, known, known & ends.keys()))
        hits, pairs = sum(len(h) for _, _, h in cases), sum(len(ends) for ends, _, _ in cases)

        def mean(value):
            return sum(value(*case) for case in cases) / (len(cases) + 1)

        return {
            "fired": len(cases),
            "supported": sum(bool(h) for _, _, h in cases),
            "hits": hits,
            "pairs": pairs,
            "confidence": hits / (pairs + 2),
            "precision": mean(lambda ends, _, h: len(h) / len(ends)),
            "walk_precision": mean(lambda ends, _, h: sum(map(ends.get, h)) / sum(ends.values())),
            "filtered_precision": mean(lambda e, k, h: len(h) / len(k) / (1 + len(e) - len(h))),
            "recall": mean(lambda _, known, h: len(h) / len(known)),
            "firing_rate": len(cases) / len(self.anchors),
        }

    def strength(self, metapath):
        if (rule := self.rules.get(metapath)) is None:
            return 0
        trust = rule["supported"] / (rule["supported"] + 1)
        return trust * math.sqrt(rule["walk_precision"] * rule["recall"])

    def likeness(self, *ends):
        first, second = (self.relations(end) - {self.asked, self.asked ^ 1} for end in ends)
        return len(first & second) / max(1, math.sqrt(len(first) * len(second)))

    def relation_features(self):
        features = {
            "asks_head": self.asked % 2,
            "facts": len(self.pairs),
            "anchors": len(self.anchors),
            "answers": len(self.answers),
            "entities": len(self.entities),
            "mean_degree": len(self.links) / len(self.entities),
        }
        if not self.pairs:
            return features
        anchors, answers = (Counter(pair[end] for pair in self.pairs) for end in (0, 1))
        lengths = [set(map(len, self.joining(*pair))) for pair in self.pairs]
        return features | {
            "single_anchor_share": fmean(anchors[x] == 1 for x, _ in self.pairs),
            "single_answer_share": fmean(answers[y] == 1 for _, y in self.pairs),
            "top_answer_share": max(answers.values()) / len(self.pairs),
            "loop_share": fmean(x == y for x, y in self.pairs),
            "answer_degree": geometric_mean(len(self.around(y)) for _, y in self.pairs),
            "lone_answer_share": fmean(len(self.around(y)) <= 2 for _, y in self.pairs),
            "end_likeness": fmean(self.likeness(*pair) for pair in self.pairs),
            "joined_by_one": fmean(1 in found for found in lengths),
            "joined_by_two": fmean(2 in found for found in lengths),
            "joined_by_three": fmean(3 in found for found in lengths),
            "best_rule": max(map(self.strength, self.rules), default=0),
        }

    def entity_features(self, entity, is_known):
        back, others = self.asked ^ 1, self.answers - {entity}
        relations = self.relations(entity) - {back}
        fellows = {r: len(others & self.holders(r)) for r in relations}
        fits = [fellows[r] / (len(self.holders(r)) + 1) for r in relations]
        typical = {r: fellows[r] / (len(self.answers) + 1) * self.rarity(r) for r in relations}
        every = {r for _, r, _ in self.links} - {back}
        norms = math.hypot(*map(self.rarity, relations)) * math.hypot(
            *(self.share_with(self.answers, r) * self.rarity(r) for r in every)
        )
        holders = [self.targets(t, r ^ 1) for r, t in self.around(entity) if r != back]
        shared = sum(len(others & group) ** 2 / (len(group) + 1) for group in holders)
        times_answer = len(self.targets(entity, back)) - is_known
        return {
            "degree": len(self.around(entity)) - is_known,
            "relations": len(relations),
            "answering_relations": sum(r % 2 == back % 2 for r in relations),
            "times_answer": times_answer,
            "answer_share": times_answer / (len(self.pairs) + 1),
            "times_anchor": len(self.targets(entity, self.asked)),
            "best_fit": max(fits, default=0),
            "mean_fit": sum(map(math.sqrt, fits)) / max(1, len(fits)),
            "answer_likeness": sum(typical[r] * self.rarity(r) for r in relations) / (norms + 1e-6),
            "unfit_share": fits.count(0) / max(1, len(fits)),
            "typicality": max(typical.values(), default=0),
            "shared_neighbours": shared / max(1, len(self.answers)),
        }

    def walks(self, anchor):
        """For each of five steps, where a walk that never returns to the anchor is."""
        steps = [{anchor: 1}]
        for _ in range(5):
            steps.append(Counter())
            for entity, probability in steps[-2].items():
                for _, target in self.around(entity):
                    steps[-1][target] += probability / len(self.around(entity)) * (target != anchor)
        return steps[1:]

    def fired_rules(self, anchor):
        """Each one's features, hits by entity, and vote."""
        asked, known = self.asked, self.targets(anchor, self.asked)
        fired = []

        def fire(metapath, ends, vote, **features):
            if ends:
                mass = sum(p for p, _ in ends.values())
                features |= self._describe(metapath) | {"mass": mass}
                features |= {"known_reached": len(ends.keys() & known)}
                fired.append((features | {"unknown_reached": len(ends.keys() - known)}, ends, vote))

        def as_answer(entity):
            return len(self.targets(entity, asked ^ 1))

        for path in self.rules.keys() | {(r,) for r in self.relations(anchor) - {asked}}:
            measures = self.rules.get(path, {}) | {f"length_{len(path)}": 1}
            fire(path, self.follow(anchor, path), self.strength(path), **measures)
        if not self.pairs:
            return fired

        for relation, constant in self.around(anchor):
            peers, path = self.targets(constant, relation ^ 1), (relation, relation ^ 1, asked)
            voters = (peers - {anchor}) & self.anchors
            votes = Counter(y for x, y in self.pairs if x in voters and y not in (anchor, constant))
            ends = {y: (n / (len(voters) + 1), n / as_answer(y)) for y, n in votes.items()}
            sizes = {"constant_cases": len(voters), "constant_degree": len(peers)}
            features = sizes | self.rules.get(path, {})
            fire(path, ends, 0.02 + self.strength(path), anchor_constant=1, **features)

        for relation, constant in {link for y in known for link in self.around(y)}:
            holders = self.targets(constant, relation ^ 1)
            if constant != anchor and 2 <= (cases := len(holders & known)) < len(holders):
                ends = {
                    y: (
                        (cases - (y in known)) / (len(holders) + 1),
                        1 / len(self.targets(y, relation)),
                    )
                    for y in holders - {anchor}
                }
                sizes = {"constant_cases": cases, "constant_degree": len(holders)}
                path = asked, relation, relation ^ 1
                fire(path, ends, 0.2 * cases / len(known), answer_constant=1, **sizes)

        for relation in self.relations(anchor) - {asked}:
            ballots = self.ballots(relation)
            votes = Counter(y for x, y in ballots if x != anchor)
            ends = {
                y: (n / (len(ballots) + 1), n / as_answer(y))
                for y, n in votes.items()
                if y != anchor
            }
            sizes = {"constant_cases": len(ballots), "constant_degree": len(self.holders(relation))}
            fire((relation, asked), ends, 0.02, anchor_kind=1, **sizes)
        return fired

    def ballots(self, relation):
        return [(x, y) for x, y in self.pairs if x in self.holders(relation)]

    def _describe(self, metapath):
        first, last, asked = metapath[0], metapath[-1], self.asked
        pairs = self.pairs_of(last)
        others = [r for s, r, t in self.links if (s, t) in pairs and r // 2 != last // 2]
        along = [r for r in others if r % 2 == asked % 2]
        against = [r for r in others if r % 2 != asked % 2]
        return {
            "starts_with_asked": first == asked,
            "ends_with_asked": last == asked,
            "uses_reverse": asked ^ 1 in metapath,
            "first_step_share": self.share_with(self.anchors, first),
            "last_step_share": self.share_with(self.answers, last ^ 1),
            "links": len(pairs),
            "fan_out": len(pairs) / (len(self.holders(last)) + 1),
            "fan_in": len(pairs) / (len(self.holders(last ^ 1)) + 1),
            "same_direction": last % 2 == asked % 2,
            "symmetry": fmean((t, s) in pairs for s, t in pairs),
            "shared_along": len(along) / len(pairs),
            "shared_against": len(against) / len(pairs),
            "covered_along": sum(1 / len(self.pairs_of(r)) for r in along) / len(pairs),
            "covered_against": sum(1 / len(self.pairs_of(r)) for r in against) / len(pairs),
        }

    def candidate_features(self, anchor, entity, fired):
        known, walks = self.targets(anchor, self.asked), self.walks(anchor)
        features = Counter({f"walk_{n}": step[entity] for n, step in enumerate(walks, 1)})
        features["walk_1"] -= (entity in known - {anchor}) / len(self.around(anchor))
        for step in walks[:2] if entity != anchor else ():
            for peer in self.targets(entity, self.asked ^ 1):
                features["peer_walk"] += step[peer] / len(self.targets(peer, self.asked))
        for rule, ends, vote in fired:
            if entity in ends:
                unknown = sum(p for end, (p, _) in ends.items() if end not in known)
                name = "constant_votes" if "constant_cases" in rule else "rule_votes"
                features[name] += vote * ends[entity][0] / (unknown + 0.1 * rule["mass"])
                if name == "rule_votes":
                    best = max(features["best_confidence"], rule.get("confidence", 0))
                    features["best_confidence"] = best
        return {
            **features,
            **self.entity_features(entity, entity in known),
            "is_anchor": entity == anchor,
            "anchor_likeness": self.likeness(anchor, entity),
            **self._by_links(anchor, entity, walks),
        }

    def _by_links(self, anchor, entity, walks):
        others = self.targets(anchor, self.asked) - {entity}
        links = [(r, t) for r, t in self.around(entity) if t != anchor]
        holders = [self.targets(t, r ^ 1) for r, t in links]
        holding = [len(group & others) for group in holders]
        confidences = [n / (len(group) + 1) for n, group in zip(holding, holders, strict=True)]
        fitted = []
        for (r, _), group, n in zip(links, holders, holding, strict=True):
            fit = len(self.answers & self.holders(r)) / (len(self.holders(r)) + 1)
            fitted.append(n / (max(n, len(group) * fit) + 1))
        count = max(1, len(links))
        return {
            **{
                f"arriving_walk_{n}": sum(step[t] / len(self.around(t)) for _, t in links)
                for n, step in enumerate(walks[:3], 2)
            },
            "common_neighbours": sum(walks[0][t] > 0 for _, t in links),
            "neighbour_degree": sum(math.sqrt(len(self.around(t))) for _, t in links) / count,
            "best_link": max(confidences, default=0),
            "mean_link": sum(confidences) / count,
            "best_fitted_link": max(fitted, default=0),
            "link_likeness": sum(holding) / max(1, len(others)) / count,
        }

    def anchor_features(self, anchor, fired):
        reached = {end for _, ends, _ in fired for end in ends}
        reached |= {end for step in self.walks(anchor) for end in step}
        return {
            "degree": len(self.around(anchor)),
            "relations": len(self.relations(anchor)),
            "known_answers": len(self.targets(anchor, self.asked)),
            "times_answer": len(self.targets(anchor, self.asked ^ 1)),
            "fired_rules": len(fired),
            "reached": len(reached - {anchor}),
        }
