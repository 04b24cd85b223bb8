"""Why an answer scores as it does: what the scorer makes of it without a path or a link."""

from collections.abc import Sequence

import numpy as np

from kgzl.data import KnowledgeGraph
from kgzl.ops.graph_index import NONE, Evidence
from kgzl.prediction.explanations import Resemblance, SupportingPath
from kgzl.sazrl_plus import features
from kgzl.sazrl_plus.scorer import SHORTLIST, AskedRelation, Scorer

RELATIONS_SHOWN = PATHS_SHOWN = 3
PATHS_TRIED = 4  # for each answer
LEAST_GAIN = 0.1  # below this, a path matters no more than the degrees that its facts add
FARTHEST_BEHIND = 3.0  # in score, of a good answer from the best new one

ONE_STEP = features.column(features.CANDIDATE, "walk_1")
DEGREE = features.column(features.ANCHOR, "degree")


def supporting_paths(
    scorer: Scorer,
    asked: AskedRelation,
    anchor: int,
    answers: list[int],
    graph: KnowledgeGraph,
    label: str,
) -> list[tuple[SupportingPath, ...]]:
    """Returns each answer's best paths. `label` is that of the relation, which may be new."""
    paths = [asked.profile.best_paths(anchor, answer, PATHS_TRIED) for answer in answers]
    # Each answer is scored with every path, and then once without each.
    hidden = [np.insert(tried, 0, NONE, axis=0) for tried in paths]
    # Its own fact is always hidden, since a fact is no evidence for itself.
    pairs = asked.profile.anchor_first(np.array([(anchor, answer) for answer in answers]))
    own_facts = np.insert(pairs, 1, asked.profile.relation // 2, axis=1)
    hidden = [np.insert(x, 0, fact, axis=1) for x, fact in zip(hidden, own_facts, strict=True)]
    counts = list(map(len, hidden))
    scores = scorer.score_without(asked, anchor, np.repeat(answers, counts), np.concatenate(hidden))

    def spell(head: int, relation: int, tail: int) -> tuple[str, str, str]:
        name = graph.relations[relation] if relation < len(graph.relations) else label
        return graph.entities[head], name, graph.entities[tail]

    found = []
    for tried, with_and_without in zip(paths, scores.cpu().split(counts), strict=True):
        gains = (with_and_without[0] - with_and_without[1:]).tolist()
        supporting = [
            SupportingPath(tuple(spell(*fact) for fact in facts if fact[0] != NONE), gain)
            for facts, gain in zip(tried.tolist(), gains, strict=True)
            if gain >= LEAST_GAIN
        ]
        found.append(tuple(sorted(supporting, key=lambda path: -path.gain)[:PATHS_SHOWN]))
    return found


def similar_relations(
    scorer: Scorer, asked: AskedRelation, anchor: int, relations: Sequence[str]
) -> tuple[Resemblance, ...]:
    """Returns the anchor's relations whose links add most to a good answer."""
    shortlist = next(scorer.shortlists(asked, np.array([anchor]), with_known=True))
    evidence, scores = shortlist.evidence, shortlist.scores[0].cpu().numpy()
    links, hits = evidence.links[0], evidence.hits[0, :, 0]
    is_other_link = (links != NONE) & (links // 2 != asked.profile.relation // 2)
    # What a link adds to a hopeless candidate says nothing about the relation.
    hits = hits * (scores >= scores[:SHORTLIST].max() - FARTHEST_BEHIND)
    if not len(rules := np.flatnonzero(is_other_link & hits.any(axis=1))):
        return ()
    rows, slots = np.arange(len(rules)), np.where(hits[rules] > 0, scores, -np.inf).argmax(axis=1)

    without = Evidence(*(array.repeat(len(rules), axis=0) for array in evidence))
    without.hits[rows, rules, :, slots] = 0
    rest = without.candidates[rows, slots, ONE_STEP] - 1 / evidence.anchor[0, DEGREE]
    without.candidates[rows, slots, ONE_STEP] = rest.clip(min=0)
    rescored = scorer.score_evidence(asked, without)
    gains = scores[slots] - rescored.scores.cpu().numpy()[rows, slots]

    best: dict[int, Resemblance] = {}
    for gain, link in sorted(zip(gains.tolist(), links[rules].tolist(), strict=True), reverse=True):
        if gain >= LEAST_GAIN:
            is_reversed = link % 2 != asked.profile.relation % 2
            best.setdefault(link // 2, Resemblance(relations[link // 2], is_reversed, gain))
    return tuple(best.values())[:RELATIONS_SHOWN]
