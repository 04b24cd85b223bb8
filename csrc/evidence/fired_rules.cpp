#include "evidence/fired_rules.h"

#include <cmath>

namespace kgzl::evidence {
namespace {

constexpr size_t kLinkRules = 12;          // of the metapath rules, where there are longer ones too
constexpr int64_t kMetapathSteps = 6'000;  // for one query's longer rules together

// The sizes of samples.
constexpr Id kPeers = 32, kPeerAnswers = 32, kKnownAnswers = 48, kGroups = 32, kLinksPerGroup = 8;
constexpr Id kMostHolders = 1'024;  // of an answer constant, since it offers them all

float strength_of(const Rule* rule) { return rule ? rule->strength : 0; }

}  // namespace

void FiredRules::fire(const Query& query, const EntityDescriber& describer,
                      const IdMap<bool>& known, IdMap<ReachFeatures>& reached) {
  query_ = &query, describer_ = &describer, known_ = &known, reached_ = &reached;
  rules_.clear();
  hits_.clear();
  holding_answers_.reset();
  walker_.start(query.graph, query.profile.rules, query.anchor, true);
  find_anchor_in_sample();
  fire_links();
  fire_metapaths();
  if (query.profile.features.facts == 0) return;
  fire_anchor_constants();
  fire_answer_constants();
  fire_anchor_kinds();
}

void FiredRules::find_anchor_in_sample() {
  const auto& [profile, graph, anchor, is_held_out] = *query_;
  first_sampled_fact_ = kSampledFacts;
  sampled_answers_.reset(graph.index().num_entities());
  if (!is_held_out) return;
  for (Id fact = static_cast<Id>(profile.sample.size()) - 1; fact >= 0; --fact) {
    if (profile.sample[fact].anchor != anchor) continue;
    first_sampled_fact_ = fact;
    sampled_answers_.insert(profile.sample[fact].answer);
  }
  if (sampled_answers_.size() == 0) return;
  measured_answers_.reset(graph.index().num_entities());
  for (const Id answer : profile.graph.targets(anchor, profile.relation))
    measured_answers_.insert(answer);
}

// A link counts even if it joins none of the relation's facts, since there may be few or none.
void FiredRules::fire_links() {
  const auto& [profile, graph, anchor, is_held_out] = *query_;
  order_.clear();
  for (const LinkGroup& group : graph.groups(anchor)) {
    if (group.relation == profile.relation) continue;
    const float strength = strength_of(describer_->association(group.relation).link_rule);
    order_.push_back({group.relation, strength + 0.01f / group.size});
  }
  keep_heaviest(order_, profile.rules.rules.size() < kLinkRules ? kMetapathRules : kLinkRules);
  for (const auto& [relation, weight] : order_) {
    const Rule* mined = describer_->association(relation).link_rule;
    fire_metapath(mined ? *mined : Rule{{relation, kNone, kNone, kNone}, 0, {}, 0});
  }
}

void FiredRules::fire_metapaths() {
  const int64_t most_steps = walker_.steps() + kMetapathSteps;
  for (const Rule& rule : query_->profile.rules.rules) {
    if (rules_.size() >= kMetapathRules || walker_.steps() > most_steps) break;
    if (rule.prefix != 0) fire_metapath(rule);
  }
}

void FiredRules::fire_metapath(Rule rule) {
  const IdMap<Arrival>& ends = walker_.follow(rule);
  if (ends.size() == 0) return;
  if (was_measured_here(rule)) rule = without_anchor(rule, ends, measured_answers_);
  if (rule.strength == 0 && rule.prefix != 0) return;
  RuleFeatures features = describe(rule.metapath);
  features.length[length_of(rule.metapath) - 1] = 1;
  features.measures = rule.measures;
  record(features, rule.metapath, ends, rule.strength);
}

// The anchor's peers are the other entities with one of its links. They vote for their answers.
void FiredRules::fire_anchor_constants() {
  const auto& [profile, graph, anchor, is_held_out] = *query_;
  links_.clear();
  order_.clear();
  visit_sample(graph.groups(anchor), 4 * kGroups, anchor, [&](const LinkGroup& group) {
    const Association association = describer_->association(group.relation);
    if (association.anchor_share == 0) return;
    float weight = 0.02f * association.anchor_share + strength_of(association.peer_rule);
    visit_sample(group.targets(), 2 * kLinksPerGroup, query_->anchor, [&](Id target) {
      const uint64_t link = key_of(group.relation, target);
      const Id peers = holders_of(query_->graph, link).size() - 1;
      if (peers == 0) return;
      order_.push_back({static_cast<Id>(links_.size()), weight});
      links_.push_back(link);
      weight *= 0.8f;  // leaves room for the anchor's other relations
    });
  });
  keep_heaviest(order_, 2 * kAnchorConstants);

  const size_t most_rules = rules_.size() + kAnchorConstants;
  for (size_t i = 0; i < order_.size() && rules_.size() < most_rules; ++i) {
    const uint64_t link = links_[order_[i].id];
    const Id relation = link >> 32, constant = static_cast<Id>(link);
    const Span<Id> peers = holders_of(graph, link);
    float voters = 0;
    ends_.reset(graph.index().num_entities());
    visit_sample(peers, kPeers, constant, [&](Id peer) {
      const Span<Id> answers = query_->graph.targets(peer, query_->profile.relation);
      if (peer == query_->anchor || answers.size() == 0) return;
      ++voters;
      visit_sample(answers, kPeerAnswers, 0, [&](Id answer) {
        if (answer != constant && answer != query_->anchor) ++ends_[answer].forward;
      });
    });
    if (ends_.size() == 0) continue;
    for (Id end = 0; end < ends_.size(); ++end) {
      const float votes = ends_.at(end).value.forward;
      ends_.at(end).value = {votes / (voters + 1),
                             votes * std::max(1.f, 1.f * peers.size() / kPeers)};
    }
    Rule rule{{relation, reverse(relation), profile.relation, kNone}, kNone, {}, 0};
    if (const Rule* mined = describer_->association(relation).peer_rule) rule = *mined;
    if (was_measured_here(rule))
      rule = without_anchor(rule, walker_.follow(rule), measured_answers_);
    RuleFeatures features = describe(rule.metapath);
    features.measures = rule.measures;
    features.anchor_constant = 1, features.constant_cases = voters,
    features.constant_degree = peers.size();
    record(features, rule.metapath, ends_, 0.02f + rule.strength);
  }
}

// A link that several of the anchor's known answers have speaks for its other holders.
void FiredRules::fire_answer_constants() {
  const auto& [profile, graph, anchor, is_held_out] = *query_;
  const Span<Id> answers = graph.targets(anchor, profile.relation);
  const float each = std::max(1.f, static_cast<float>(answers.size()) / kKnownAnswers);
  visit_sample(answers, kKnownAnswers, anchor, [&](Id answer) {
    visit_sample(query_->graph.groups(answer), kGroups, 0, [&](const LinkGroup& group) {
      visit_sample(group.targets(), kLinksPerGroup, 0, [&](Id target) {
        if (target != query_->anchor) holding_answers_[key_of(group.relation, target)] += each;
      });
    });
  });
  order_.clear();
  Id position = 0;
  for (const auto& [link, count] : holding_answers_.entries()) {
    const Id holders = count < 1.5f * each ? 0 : holders_of(graph, link).size();
    if (holders > count && holders <= kMostHolders)
      order_.push_back({position, (count - each) * count / holders});
    ++position;
  }
  keep_heaviest(order_, kAnswerConstants);

  for (const Weighted& chosen : order_) {
    const uint64_t link = holding_answers_.entries()[chosen.id].key;
    const Span<Id> holders = holders_of(graph, link);
    float cases = 0;
    for (const Id holder : holders) cases += known_->contains(holder);
    ends_.reset(graph.index().num_entities());
    for (const Id holder : holders) {
      if (holder != anchor)
        ends_[holder] = {(cases - known_->contains(holder)) / (holders.size() + 1), 1};
    }
    const Id relation = link >> 32;
    const Metapath metapath{profile.relation, relation, reverse(relation), kNone};
    RuleFeatures features = describe(metapath);
    features.answer_constant = 1, features.constant_cases = cases,
    features.constant_degree = holders.size();
    record(features, metapath, ends_, 0.2f * cases / answers.size());
  }
}

// Anchors that have one of this anchor's directed relations vote, whatever its target is.
void FiredRules::fire_anchor_kinds() {
  const auto& [profile, graph, anchor, is_held_out] = *query_;
  order_.clear();
  for (const LinkGroup& group : graph.groups(anchor)) {
    const float voters = describer_->association(group.relation).voters - sampled_answers_.size();
    // The rarer a relation is among the anchors, the more it tells, unless it has too few voters.
    if (voters > 0) order_.push_back({group.relation, voters < 4 ? voters - 1e4f : -voters});
  }
  keep_heaviest(order_, kAnchorKinds);
  for (const auto& [relation, weight] : order_) {
    Association association = describer_->association(relation);
    association.voters -= sampled_answers_.size();
    ends_.reset(graph.index().num_entities());
    for (Id vote = association.first_vote; vote < association.last_vote; ++vote) {
      const auto [answer, votes] = profile.votes[vote];
      const float others = votes - (known_->contains(answer) || sampled_answers_.contains(answer));
      if (others <= 0 || answer == anchor) continue;
      ends_[answer] = {others / (association.voters + 1),
                       others * std::max(1.f, profile.features.facts / kSampledFacts)};
    }
    if (ends_.size() == 0) continue;
    const Metapath metapath{relation, profile.relation, kNone, kNone};
    RuleFeatures features = describe(metapath);
    features.anchor_kind = 1, features.constant_cases = association.voters;
    features.constant_degree = graph.index().statistics(relation).sources;
    record(features, metapath, ends_, 0.02f);
  }
}

RuleFeatures FiredRules::describe(const Metapath& metapath) const {
  const Id asked = query_->profile.relation;
  const Id first = metapath[0], last = metapath[length_of(metapath) - 1];
  const GraphIndex& index = query_->graph.index();
  const RelationStatistics &forward = index.statistics(last),
                           &backward = index.statistics(reverse(last));
  RuleFeatures features{};
  features.starts_with_asked = first == asked, features.ends_with_asked = last == asked;
  features.uses_reverse = std::count(metapath.begin(), metapath.end(), reverse(asked)) > 0;
  features.first_step_share = describer_->association(first).anchor_share;
  features.last_step_share = describer_->association(reverse(last)).answer_share;
  features.links = forward.links;
  features.fan_out = forward.links / (forward.sources + 1);
  features.fan_in = backward.links / (backward.sources + 1);
  features.same_direction = last % 2 == asked % 2;
  features.symmetry = forward.symmetry;
  // Seen from the asked relation, whose head may be this link's tail.
  const bool is_along = features.same_direction;
  features.shared_along = is_along ? forward.shared_along : forward.shared_against;
  features.shared_against = is_along ? forward.shared_against : forward.shared_along;
  features.covered_along = is_along ? forward.covered_along : forward.covered_against;
  features.covered_against = is_along ? forward.covered_against : forward.covered_along;
  return features;
}

// Shares `vote` among the ends that are not known answers, in proportion to their values.
void FiredRules::record(RuleFeatures features, const Metapath& metapath, const IdMap<Arrival>& ends,
                        float vote) {
  float unknown_mass = 0;
  for (const auto& [entity, arrival] : ends) {
    const float value = arrival.forward;
    const bool is_known = known_->contains(entity);
    features.known_reached += is_known, features.mass += value, unknown_mass += !is_known * value;
  }
  features.unknown_reached = ends.size() - features.known_reached;
  const bool has_constant =
      features.anchor_constant || features.answer_constant || features.anchor_kind;
  const float to_share = has_constant ? 1 : 1 / features.mass;
  const float to_vote = vote / (unknown_mass + 0.1f * features.mass);
  const auto votes = has_constant ? &ReachFeatures::constant_votes : &ReachFeatures::rule_votes;
  const float confidence = has_constant ? 0 : features.measures.confidence;

  const Id first_hit = static_cast<Id>(hits_.size());
  hits_.resize(first_hit + ends.size());
  Hit* hit = &hits_[first_hit];
  for (const auto& [entity, arrival] : ends) {
    const float value = arrival.forward;
    *hit = {reached_->insert(entity), value * to_share, arrival.backward};
    ReachFeatures& reach = reached_->at(hit++->reached).value;
    reach.*votes += value * to_vote;
    reach.best_confidence = std::max(reach.best_confidence, confidence);
  }
  const int length = length_of(metapath);
  const int64_t key = 2 * hash_of(metapath) + has_constant;
  rules_.push_back({features, key, length == 1 ? metapath[0] : kNone, reverse(metapath[length - 1]),
                    first_hit, static_cast<Id>(hits_.size())});
}

}  // namespace kgzl::evidence
