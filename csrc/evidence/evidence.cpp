#include "evidence/evidence.h"

#include <cmath>
#include <map>
#include <set>

namespace kgzl::evidence {
namespace {

// How much each other kind of evidence counts for the shortlist, beside the metapaths' votes.
constexpr float kConstantWeight = 0.5f, kConfidenceWeight = 0.1f, kWalkWeight = 0.1f;
constexpr float kPeerWeight = 0.2f, kFavouriteWeight = 0.3f;

constexpr Id kCandidateGroups = 16, kCandidateLinks = 4;  // the sample of a candidate's links
constexpr Id kExplainedBreadth = 64, kExplainedPaths = 256;

// A rough chance that the entity is an answer. It has no learned part, so a shortlist is the same
// for all weights.
float chance_of(const ReachFeatures& reach) {
  float walks = 0;
  for (const float probability : reach.walk) walks += probability;
  return reach.rule_votes + kConstantWeight * reach.constant_votes +
         kConfidenceWeight * reach.best_confidence + kPeerWeight * reach.peer_walk +
         kWalkWeight * walks;
}

}  // namespace

void EvidenceGatherer::gather(const Query& query, Id answer, const EvidenceOptions& options,
                              EvidenceRows rows) {
  const auto& [profile, graph, anchor] = query;
  const Id num_entities = graph.index().num_entities();
  describer_.load(profile);
  known_.reset(num_entities);
  for (const Id entity : graph.targets(anchor, profile.relation)) known_.insert(entity);
  reached_.reset(num_entities);
  fired_.fire(query, describer_, known_, reached_);
  walk(query, options.cutoff);

  const Span<LinkGroup> groups = graph.groups(anchor);
  AnchorFeatures& features = *rows.anchor;
  features.degree = graph.degree(anchor), features.relations = groups.size();
  features.known_answers = known_.size();
  features.times_answer = targets_in(groups, reverse(profile.relation)).size();
  features.fired_rules = fired_.rules().size(), features.reached = reached_.size();

  const Id num_slots = options.unknown_slots + options.known_slots;
  choose_shortlist(query, options, rows.shortlist);
  if (answer != kNone) rows.shortlist[num_slots - 1] = answer;
  // One more than the entity's slot. The answer may have two, and then this is the last.
  slots_.assign(reached_.size(), 0);
  for (Id slot = 0; slot < num_slots; ++slot) {
    const Id entity = rows.shortlist[slot];
    CandidateFeatures& candidate = rows.candidates[slot] = {};
    if (entity == kNone) continue;
    candidate.entity = describer_.describe(graph, entity, known_.contains(entity));
    candidate.reach = reached_.value_or_zero(entity);
    if (known_.contains(entity) && entity != anchor) {
      // A known fact is no link between its own ends.
      candidate.reach.walk[0] = std::max(0.f, candidate.reach.walk[0] - 1 / features.degree);
    }
    candidate.pair = describe_pair(query, entity);
    if (reached_.contains(entity)) slots_[reached_.position(entity)] = slot + 1;
  }

  std::fill_n(rows.rules, kMostFiredRules, RuleFeatures{});
  std::fill_n(rows.links, kMostFiredRules, kNone);
  std::fill_n(rows.hits, 2 * kMostFiredRules * num_slots, 0.f);
  for (const FiredRule& rule : fired_.rules()) {
    *rows.rules++ = rule.features;
    *rows.links++ = rule.link;
    for (const Hit& hit : fired_.hits(rule)) {
      const Id slot = slots_[hit.reached] - 1;
      if (slot == kNone) continue;
      const Id ways_back = graph.targets(rows.shortlist[slot], rule.first_back).size();
      rows.hits[slot] = std::sqrt(hit.share);
      rows.hits[num_slots + slot] = std::sqrt(std::min(1.f, hit.backward / std::max(1, ways_back)));
    }
    rows.hits += 2 * num_slots;
  }
}

// Looks at the candidate's own links. Walks stop at hubs, and this takes them one step further.
PairFeatures EvidenceGatherer::describe_pair(const Query& query, Id entity) const {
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
void EvidenceGatherer::walk(const Query& query, float cutoff) {
  const auto& [profile, graph, anchor] = query;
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

void EvidenceGatherer::choose_shortlist(const Query& query, const EvidenceOptions& options,
                                        int64_t* shortlist) {
  unknown_order_.clear();
  known_order_.clear();
  const auto offer = [&](Id entity, float chance) {
    (known_.contains(entity) ? known_order_ : unknown_order_).push_back({entity, chance});
  };
  chances_.clear();
  for (const auto& [entity, reach] : reached_) chances_.push_back(chance_of(reach));
  for (const auto& [entity, chance] : query.profile.favourites) {
    if (reached_.contains(entity)) {
      chances_[reached_.position(entity)] += kFavouriteWeight * chance;
    } else if (entity != query.anchor) {
      offer(entity, kFavouriteWeight * chance);
    }
  }
  for (Id i = 0; i < reached_.size(); ++i) offer(reached_.at(i).id, chances_[i]);
  // No path leads to the anchor, yet some relations join an entity to itself.
  offer(query.anchor, INFINITY);

  std::fill_n(shortlist, options.unknown_slots + options.known_slots, kNone);
  keep_heaviest(unknown_order_, options.unknown_slots);
  keep_heaviest(known_order_, options.known_slots);
  for (size_t i = 0; i < unknown_order_.size(); ++i) shortlist[i] = unknown_order_[i].id;
  for (size_t i = 0; i < known_order_.size(); ++i)
    shortlist[options.unknown_slots + i] = known_order_[i].id;
}

std::vector<Path> best_paths(const Query& query, Id answer, size_t count) {
  static thread_local PathFinder finder;
  std::map<Metapath, float> strengths;
  for (const Rule& rule : query.profile.rules.rules) strengths[rule.metapath] = rule.strength;
  std::vector<Path> paths;
  std::vector<Weighted> order;
  finder.search(query.graph, query.anchor, answer, kExplainedBreadth, [&](const Path& path) {
    const int length = length_of(path.relations);
    if (length == 1 && path.relations[0] == query.profile.relation) return;
    const auto rule = strengths.find(path.relations);
    const float strength = std::pow(0.1f, length) + (rule == strengths.end() ? 0 : rule->second);
    order.push_back(
        {static_cast<Id>(paths.size()), strength * std::sqrt(path.probability) / (1 << length)});
    paths.push_back(path);
  });
  keep_heaviest(order, kExplainedPaths);
  std::vector<Path> best;
  std::set<std::array<Id, 3>> used;
  for (size_t i = 0; i < order.size() && best.size() < count; ++i) {
    const Path& path = paths[order[i].id];
    const auto facts = facts_on(path, query.anchor, answer);
    const auto is_used = [&](const auto& fact) { return used.count(fact) > 0; };
    if (std::any_of(facts.begin(), facts.end(), is_used)) continue;
    used.insert(facts.begin(), facts.end());
    best.push_back(path);
  }
  return best;
}

}  // namespace kgzl::evidence
