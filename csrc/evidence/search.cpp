#include "evidence/search.h"

#include <cmath>

namespace kgzl::evidence {
namespace {

// How much each other kind of evidence counts for a chance, beside the metapaths' votes.
constexpr float kConstantWeight = 0.5f, kConfidenceWeight = 0.1f, kWalkWeight = 0.1f;
constexpr float kPeerWeight = 0.2f;

constexpr Id kCandidateGroups = 16, kCandidateLinks = 4;  // the sample of a candidate's links

}  // namespace

float chance_of(const ReachFeatures& reach) {
  float walks = 0;
  for (const float probability : reach.walk) walks += probability;
  return reach.rule_votes + kConstantWeight * reach.constant_votes +
         kConfidenceWeight * reach.best_confidence + kPeerWeight * reach.peer_walk +
         kWalkWeight * walks;
}

Search& thread_search() {
  static thread_local Search search;
  return search;
}

void Search::run(const Query& query, float cutoff) {
  query_ = &query;
  const Id num_entities = query.graph.index().num_entities();
  describer_.load(query.profile);
  known_.reset(num_entities);
  for (const Id entity : query.graph.targets(query.anchor, query.profile.relation))
    known_.insert(entity);
  reached_.reset(num_entities);
  fired_.fire(query, describer_, known_, reached_);
  walk(cutoff);
}

AnchorFeatures Search::describe_anchor() const {
  const Span<LinkGroup> groups = query_->graph.groups(query_->anchor);
  AnchorFeatures features;
  features.degree = query_->graph.degree(query_->anchor), features.relations = groups.size();
  features.known_answers = known_.size();
  features.times_answer = targets_in(groups, reverse(query_->profile.relation)).size();
  features.fired_rules = fired_.rules().size(), features.reached = reached_.size();
  return features;
}

CandidateFeatures Search::describe_candidate(Id entity) const {
  CandidateFeatures features{describer_.describe(query_->graph, entity, is_known(entity)),
                             reached_.value_or_zero(entity), describe_pair(entity)};
  if (is_known(entity) && entity != query_->anchor) {
    // A known fact is no link between its own ends.
    float& one_step = features.reach.walk[0];
    one_step = std::max(0.f, one_step - 1.f / query_->graph.degree(query_->anchor));
  }
  return features;
}

Arrival Search::describe_hit(const FiredRule& rule, const Hit& hit) const {
  const Id ways_back = query_->graph.targets(reached_.at(hit.reached).id, rule.first_back).size();
  return {std::sqrt(hit.share), std::sqrt(std::min(1.f, hit.backward / std::max(1, ways_back)))};
}

// Looks at the candidate's own links. Walks stop at hubs, and this takes them one step further.
PairFeatures Search::describe_pair(Id entity) const {
  const Query& query = *query_;
  const GraphView& graph = query.graph;
  const Id asked = query.profile.relation;
  const Span<LinkGroup> groups = graph.groups(entity);
  const float is_known = known_.contains(entity), other_answers = known_.size() - is_known;
  PairFeatures features{};
  features.is_anchor = entity == query.anchor;
  features.anchor_likeness = likeness(graph.groups(query.anchor), groups, asked);
  float links = 0;
  visit_sample(groups, kCandidateGroups, 0, [&](const LinkGroup& group) {
    const float each = std::max(1.f, 1.f * groups.size() / kCandidateGroups) *
                       std::max(1.f, 1.f * group.size / kCandidateLinks);
    const float fit = describer_.association(group.relation).answers /
                      (graph.index().statistics(group.relation).sources + 1);
    visit_sample(group.targets(), kCandidateLinks, 0, [&](Id neighbour) {
      if (neighbour == query.anchor) return;
      const float degree = graph.degree(neighbour);
      ++links, features.neighbour_degree += std::sqrt(degree);
      if (const Id position = reached_.position(neighbour); position != kNone) {
        const float* walk = reached_.at(position).value.walk;
        features.common_neighbours += each * (walk[0] > 0);
        for (int step = 0; step < 3; ++step)
          features.arriving_walk[step] += each * walk[step] / degree;
      }
      const uint64_t link = key_of(group.relation, neighbour);
      const float holding = fired_.answers_holding(link) - is_known;
      if (holding <= 0) return;
      const float holders = holders_of(graph, link).size();
      const float confidence = std::min(1.f, holding / (holders + 1));
      features.best_link = std::max(features.best_link, confidence);
      features.mean_link += confidence;
      features.best_fitted_link =
          std::max(features.best_fitted_link, holding / (std::max(holding, holders * fit) + 1));
      features.link_likeness += holding / std::max(1.f, other_answers);
    });
  });
  for (float* mean : {&features.neighbour_degree, &features.mean_link, &features.link_likeness})
    *mean /= std::max(1.f, links);
  return features;
}

// Spreads probability along links of any relation, and never back to the anchor.
void Search::walk(float cutoff) {
  const auto& [profile, graph, anchor, is_held_out] = *query_;
  const Id num_entities = graph.index().num_entities();
  frontier_.reset(num_entities);
  frontier_[anchor] = 1;
  for (int step = 0; step < kWalkSteps; ++step) {
    next_frontier_.reset(num_entities);
    for (const auto& [entity, probability] : frontier_) {
      if (probability < cutoff) continue;
      const float share = probability / std::max(1, graph.degree(entity));
      if (step > 0 && share < cutoff) continue;
      for (const LinkGroup& group : graph.groups(entity)) {
        for (const Id next : group.targets()) {
          if (next == anchor) continue;
          next_frontier_[next] += share;
        }
      }
    }
    std::swap(frontier_, next_frontier_);
    for (const auto& [entity, probability] : frontier_) {
      reached_[entity].walk[step] = probability;
      if (step >= 2 || probability < 4 * cutoff) continue;
      const Span<Id> answers = graph.targets(entity, profile.relation);
      if (probability < cutoff * answers.size()) continue;
      for (const Id answer : answers) {
        if (answer != anchor) reached_[answer].peer_walk += probability / answers.size();
      }
    }
  }
}

}  // namespace kgzl::evidence
