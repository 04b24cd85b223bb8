"""Every feature that the scorer reads: its name, its scale and its meaning.

The query's entity is the anchor, and "the relation" is the one that is asked, in the direction
from anchors to answers. No feature is an id, so what is learned on one graph holds on any other.
csrc/evidence/features.h computes them in this order. The network sees log(1 + scale × value).
"""

from typing import NamedTuple

COUNT, FLAG, SHARE, SMALL_SHARE, PROBABILITY = 1.0, 3.0, 10.0, 300.0, 1e4


class Feature(NamedTuple):
    scale: float  # one over the smallest value that matters
    meaning: str


Features = dict[str, Feature]

RELATION: Features = {
    "asks_head": Feature(FLAG, "the answers are the relation's heads"),
    "facts": Feature(COUNT, "its facts, examples included"),
    "anchors": Feature(COUNT, "its distinct anchors"),
    "answers": Feature(COUNT, "its distinct answers"),
    "single_anchor_share": Feature(SHARE, "its facts whose anchor has no other answer"),
    "single_answer_share": Feature(SHARE, "its facts whose answer has no other anchor"),
    "top_answer_share": Feature(SHARE, "its facts that have its commonest answer"),
    "loop_share": Feature(SMALL_SHARE, "its facts that join an entity to itself"),
    "answer_degree": Feature(COUNT, "the geometric mean of its facts' answers' degrees"),
    "lone_answer_share": Feature(SHARE, "its facts whose answer has at most two links"),
    "end_likeness": Feature(SHARE, "the mean anchor_likeness of its facts' answers"),
    "joined_by_one": Feature(SHARE, "its facts whose ends another link joins"),
    "joined_by_two": Feature(SHARE, "its facts whose ends a path of two links joins"),
    "joined_by_three": Feature(SHARE, "its facts whose ends a path of three links joins"),
    "best_rule": Feature(SHARE, "the strength of its strongest rule"),
    "entities": Feature(0.01, "the graph's entities that have a link"),
    "mean_degree": Feature(COUNT, "their mean number of links"),
}

ANCHOR: Features = {
    "degree": Feature(COUNT, "its links"),
    "relations": Feature(COUNT, "its distinct directed relations"),
    "known_answers": Feature(FLAG, "the answers that it has already"),
    "times_answer": Feature(COUNT, "the relation's facts in which it is the answer"),
    "fired_rules": Feature(COUNT, "the rules that fire from it"),
    "reached": Feature(0.1, "the entities that its rules and walks come to"),
}

# These need no anchor. The fit of a directed relation is the share of the entities that have it
# that are answers, and its rarity is the log of the number of entities for each that has it.
ENTITY: Features = {
    "degree": Feature(COUNT, "its links"),
    "relations": Feature(COUNT, "its distinct directed relations, apart from being an answer"),
    "answering_relations": Feature(COUNT, "those in which it is at the end that is asked for"),
    "times_answer": Feature(FLAG, "the relation's facts in which it is the answer"),
    "answer_share": Feature(SMALL_SHARE, "the same, as a share of the relation's facts"),
    "times_anchor": Feature(COUNT, "the relation's facts in which it is the anchor"),
    "best_fit": Feature(SMALL_SHARE, "the best fit of its directed relations"),
    "mean_fit": Feature(SHARE, "the mean square root of their fits"),
    "answer_likeness": Feature(SHARE, "their cosine with the answers', weighted by rarity"),
    "unfit_share": Feature(SHARE, "the share of them that no other answer has"),
    "typicality": Feature(SHARE, "the most of rarity times the share of answers that have one"),
    "shared_neighbours": Feature(1e3, "how far its very links are those of the answers"),
}

# These are zero for an entity that the query does not reach.
REACH: Features = {
    "rule_votes": Feature(1e3, "its share of each metapath's strength, summed"),
    "best_confidence": Feature(SMALL_SHARE, "the highest confidence of a metapath that reaches it"),
    "constant_votes": Feature(1e3, "as rule_votes, for the rules with a constant"),
    "peer_walk": Feature(PROBABILITY, "a walk of one or two steps, then one along the relation"),
    **{
        f"walk_{steps}": Feature(PROBABILITY, f"that step {steps} of a random walk comes to it")
        for steps in range(1, 6)
    },
}

PAIR: Features = {
    "is_anchor": Feature(SHARE, "it is the anchor itself"),
    "anchor_likeness": Feature(
        SHARE, "the cosine of its other directed relations and the anchor's"
    ),
    # These come from its links to other entities than the anchor. The confidence of such a link is
    # the share of all entities with that very link that are known answers of the anchor.
    "common_neighbours": Feature(FLAG, "those that end at a neighbour of the anchor"),
    "neighbour_degree": Feature(COUNT, "the mean square root of their targets' degrees"),
    **{
        f"arriving_walk_{steps}": Feature(
            PROBABILITY, f"walk_{steps}, with no cutoff on its last step"
        )
        for steps in range(2, 5)
    },
    "best_link": Feature(SMALL_SHARE, "their highest confidence"),
    "mean_link": Feature(SMALL_SHARE, "their mean confidence"),
    "best_fitted_link": Feature(SMALL_SHARE, "as best_link, among the entities that are answers"),
    "link_likeness": Feature(30, "the share of the known answers that have one, averaged"),
}

CANDIDATE = ENTITY | REACH | PAIR

# Only a confidence reads these. The others are the reached entities that are not known answers.
CONTEST: Features = {
    "chance": Feature(1e3, "the fixed sum of its reach features that chooses a shortlist"),
    "chance_share": Feature(SMALL_SHARE, "the same, as a share of its own and the others'"),
    "stronger": Feature(COUNT, "the others that have a higher chance"),
    "tied": Feature(COUNT, "those that have the same"),
    "best_other_chance": Feature(100, "the highest chance of the others"),
    "best_other_confidence": Feature(30, "their highest best_confidence"),
    "best_missing_rule": Feature(SHARE, "the highest recall of a rule that fired and missed it"),
    # These two count the other entities that have about as many answers as the anchor has.
    "further_answers": Feature(100, "how many more answers each can expect"),
    "like_anchors": Feature(COUNT, "their number"),
}

# The row of one pair, whose anchor's features are prefixed to keep the names apart.
JUDGED = {f"anchor_{name}": feature for name, feature in ANCHOR.items()} | CANDIDATE | CONTEST

RULE: Features = {
    **{f"length_{n}": Feature(FLAG, f"it is a metapath of length {n}") for n in range(1, 5)},
    "anchor_constant": Feature(FLAG, "the entities that share one of the anchor's links vote"),
    "answer_constant": Feature(FLAG, "it offers the holders of a link that known answers have"),
    "anchor_kind": Feature(FLAG, "the entities that share one of its directed relations vote"),
    "starts_with_asked": Feature(FLAG, "its first link is of the relation"),
    "ends_with_asked": Feature(FLAG, "its last link is of the relation"),
    "uses_reverse": Feature(FLAG, "it takes a link of the relation backwards"),
    # These are measured from a sample of the relation's anchors.
    "fired": Feature(COUNT, "the anchors from which it reached an entity"),
    "supported": Feature(FLAG, "the anchors from which it reached an answer"),
    "hits": Feature(COUNT, "the answers that it reached"),
    "pairs": Feature(0.3, "the entities that it reached"),
    "confidence": Feature(SMALL_SHARE, "hits over pairs"),
    "precision": Feature(SMALL_SHARE, "the same for each anchor, averaged"),
    "walk_precision": Feature(SMALL_SHARE, "the share of its probability that ends on answers"),
    "filtered_precision": Feature(
        SMALL_SHARE, "that it picks an answer once the others are hidden"
    ),
    "recall": Feature(SHARE, "the share of an anchor's answers that it reached"),
    "firing_rate": Feature(SHARE, "fired over the anchors that it was tried from"),
    # These are from the query's anchor.
    "unknown_reached": Feature(COUNT, "the entities that it reaches, but for known answers"),
    "known_reached": Feature(FLAG, "the known answers that it reaches"),
    "mass": Feature(SHARE, "the sum of what it gives them all"),
    "constant_cases": Feature(COUNT, "the voters, or the known answers that have the link"),
    "constant_degree": Feature(COUNT, "all entities that have the link"),
    # These describe its directed relations, which is all that is known without any facts.
    "first_step_share": Feature(
        SHARE, "the relation's anchors that have its first link's relation"
    ),
    "last_step_share": Feature(SHARE, "the answers at which its last link's relation arrives"),
    "links": Feature(0.03, "the facts of that last relation"),
    "fan_out": Feature(COUNT, "its links for each entity at which they start"),
    "fan_in": Feature(COUNT, "its links for each entity at which they end"),
    "same_direction": Feature(FLAG, "it points from head to tail if the asked relation does"),
    "symmetry": Feature(SHARE, "its facts that also hold backwards"),
    "shared_along": Feature(
        30, "the other relations that join one of its pairs as the asked would"
    ),
    "shared_against": Feature(30, "those that join one the other way"),
    "covered_along": Feature(PROBABILITY, "as shared_along, each counting one over its size"),
    "covered_against": Feature(PROBABILITY, "as shared_against, each counting one over its size"),
}


def column(features: Features, name: str) -> int:
    """Returns where a feature is in the rows of its table."""
    return list(features).index(name)
