// The features that the scorer reads, unscaled and never negative.
//
// Each struct is one row of a float array. kgzl/sazrl_plus/features.py lists the same names in the
// same order, and says what each means.
#pragma once

namespace kgzl::evidence {

struct RelationFeatures {
  float asks_head, facts, anchors, answers;
  float single_anchor_share, single_answer_share, top_answer_share, loop_share;
  float answer_degree, lone_answer_share, end_likeness;
  float joined_by_one, joined_by_two, joined_by_three, best_rule;
  float entities, mean_degree;
};

struct AnchorFeatures {
  float degree, relations, known_answers, times_answer, fired_rules, reached;
};

struct EntityFeatures {
  float degree, relations, answering_relations;
  float times_answer, answer_share, times_anchor;
  float best_fit, mean_fit, answer_likeness, unfit_share, typicality, shared_neighbours;
};

constexpr int kWalkSteps = 5;

struct ReachFeatures {
  float rule_votes, best_confidence, constant_votes, peer_walk;
  float walk[kWalkSteps];
};

struct PairFeatures {
  float is_anchor, anchor_likeness;
  float common_neighbours, neighbour_degree, arriving_walk[3];
  float best_link, mean_link, best_fitted_link, link_likeness;
};

struct ContestFeatures {
  float chance, chance_share, stronger, tied, best_other_chance;
  float best_other_confidence, best_missing_rule;
  float further_answers, like_anchors;
};

// What a rule did from the sampled anchors of the asked relation.
struct RuleMeasures {
  float fired, supported, hits, pairs;
  float confidence, precision, walk_precision, filtered_precision, recall, firing_rate;
};

struct RuleFeatures {
  float length[4], anchor_constant, answer_constant, anchor_kind;
  float starts_with_asked, ends_with_asked, uses_reverse;
  RuleMeasures measures;
  float unknown_reached, known_reached, mass, constant_cases, constant_degree;
  float first_step_share, last_step_share;
  float links, fan_out, fan_in, same_direction, symmetry;
  float shared_along, shared_against, covered_along, covered_against;
};

}  // namespace kgzl::evidence
