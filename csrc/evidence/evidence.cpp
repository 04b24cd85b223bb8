#include "evidence/evidence.h"

#include <cmath>
#include <map>
#include <set>

namespace kgzl::evidence {
namespace {

constexpr float kFavouriteWeight = 0.3f;  // beside the chance from the anchor's own search
constexpr Id kExplainedBreadth = 64, kExplainedPaths = 256;

}  // namespace

void EvidenceGatherer::gather(const Query& query, Id answer, const EvidenceOptions& options,
                              EvidenceRows rows) {
  search_.run(query, options.cutoff);
  *rows.anchor = search_.describe_anchor();

  const Id num_slots = options.unknown_slots + options.known_slots;
  choose_shortlist(query, options, rows.shortlist);
  if (answer != kNone) rows.shortlist[num_slots - 1] = answer;
  // One more than the entity's slot. The answer may have two, and then this is the last.
  slots_.assign(reached().size(), 0);
  for (Id slot = 0; slot < num_slots; ++slot) {
    const Id entity = rows.shortlist[slot];
    rows.candidates[slot] = {};
    if (entity == kNone) continue;
    rows.candidates[slot] = search_.describe_candidate(entity);
    if (reached().contains(entity)) slots_[reached().position(entity)] = slot + 1;
  }

  std::fill_n(rows.rules, kMostFiredRules, RuleFeatures{});
  std::fill_n(rows.keys, kMostFiredRules, 0);
  std::fill_n(rows.links, kMostFiredRules, kNone);
  std::fill_n(rows.hits, 2 * kMostFiredRules * num_slots, 0.f);
  for (const FiredRule& rule : search_.fired().rules()) {
    *rows.rules++ = rule.features, *rows.keys++ = rule.key, *rows.links++ = rule.link;
    for (const Hit& hit : search_.fired().hits(rule)) {
      const Id slot = slots_[hit.reached] - 1;
      if (slot == kNone) continue;
      const Arrival roots = search_.describe_hit(rule, hit);
      rows.hits[slot] = roots.forward, rows.hits[num_slots + slot] = roots.backward;
    }
    rows.hits += 2 * num_slots;
  }
}

void EvidenceGatherer::choose_shortlist(const Query& query, const EvidenceOptions& options,
                                        int64_t* shortlist) {
  unknown_order_.clear();
  known_order_.clear();
  const auto offer = [&](Id entity, float chance) {
    (search_.is_known(entity) ? known_order_ : unknown_order_).push_back({entity, chance});
  };
  chances_.clear();
  for (const auto& [entity, reach] : reached()) chances_.push_back(chance_of(reach));
  for (const auto& [entity, chance] : query.profile.favourites) {
    if (reached().contains(entity)) {
      chances_[reached().position(entity)] += kFavouriteWeight * chance;
    } else if (entity != query.anchor) {
      offer(entity, kFavouriteWeight * chance);
    }
  }
  for (Id i = 0; i < reached().size(); ++i) offer(reached().at(i).id, chances_[i]);
  // No path leads to the anchor, yet some relations join an entity to itself.
  offer(query.anchor, INFINITY);

  std::fill_n(shortlist, options.unknown_slots + options.known_slots, kNone);
  keep_heaviest(unknown_order_, options.unknown_slots);
  keep_heaviest(known_order_, options.known_slots);
  for (size_t i = 0; i < unknown_order_.size(); ++i) shortlist[i] = unknown_order_[i].id;
  for (size_t i = 0; i < known_order_.size(); ++i)
    shortlist[options.unknown_slots + i] = known_order_[i].id;
}

void sum_hits(const float* weights, const float* hits, Id rules, Id slots, Id channels,
              float* sums) {
  std::fill_n(sums, 4 * channels * slots, 0.f);
  std::vector<Id> hit_slots(slots);
  for (Id rule = 0; rule < rules; ++rule, weights += 4 * channels, hits += 2 * slots) {
    Id count = 0;  // listed first, since the processor cannot predict which slots have a hit
    for (Id slot = 0; slot < slots; ++slot) {
      hit_slots[count] = slot;
      count += (hits[slot] != 0) | (hits[slots + slot] != 0);
    }
    for (Id i = 0; i < count; ++i) {
      const Id slot = hit_slots[i];
      const float root = hits[slot],
                  values[] = {1.f * (root > 0), root, root * root, hits[slots + slot]};
      for (int part = 0; part < 4; ++part) {
        float* __restrict sum = sums + (4 * slot + part) * channels;
        const float* __restrict weight = weights + part * channels;
#pragma omp simd
        for (Id channel = 0; channel < channels; ++channel)
          sum[channel] += values[part] * weight[channel];
      }
    }
  }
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
