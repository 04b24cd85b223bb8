// What the graph says about the asked directed relation, before any anchor is known.
#pragma once

#include <map>
#include <memory>

#include "evidence/rules.h"

namespace kgzl::evidence {

// How another directed relation goes with the asked one.
struct Association {
  float anchor_share, answer_share;  // of the sampled anchors and answers, those that have it
  float answers;                     // how many of all the answers have it, by that sample
  float voters;                      // the sampled facts whose anchor has it
  Id first_vote, last_vote;          // their run of the profile's votes
  const Rule* link_rule;             // the rule (s), if that was mined
  const Rule* peer_rule;             // the rule (s, s backwards, asked), if that was mined
};

constexpr Id kSampledFacts = 256;  // of a relation, to mine and measure its rules

// Its cost depends on the relation's size, and not on the graph's. It never changes once made.
struct RelationProfile {
  // `examples` are further facts of the relation, and `hidden` are facts of it to do without.
  RelationProfile(std::shared_ptr<const GraphIndex> index, Id relation, Span<Triple> examples,
                  Span<Triple> hidden, Id num_rules);

  const std::shared_ptr<const GraphIndex> index;
  const GraphView without_examples, graph;
  const Id relation;
  const uint64_t serial;  // unlike its address, no later profile has it

  RelationFeatures features{};
  std::vector<Pair> sample;         // of its facts, from which its rules come
  std::vector<Id> sampled_answers;  // sorted; the answer shares come from these
  std::map<Id, Id> anchors_with;    // how many anchors have each number of answers
  RuleSet rules;
  std::vector<IdMap<Association>::Entry> associations;
  // For each directed relation, the answers of the sampled facts whose anchors have it.
  std::vector<Weighted> votes;
  float answer_norm = 0;  // of the vector of answer shares, weighted by rarity
  // Entities that have neighbours in common with the answers, and how strongly.
  std::vector<Weighted> near_answers;
  // The likeliest answers where nothing is known of the anchor, likeliest first.
  std::vector<Weighted> favourites;
};

// Describes entities as answers to a profile's relation. Each thread keeps one.
class EntityDescriber {
 public:
  void load(const RelationProfile& profile);
  Association association(Id relation) const { return associations_.value_or_zero(relation); }

  // With `is_known`, the entity is described as if it had one fact of the relation less.
  EntityFeatures describe(const GraphView& graph, Id entity, bool is_known) const;

 private:
  const RelationProfile* profile_ = nullptr;
  uint64_t serial_ = 0;
  IdMap<Association> associations_;
  IdMap<float> near_answers_;
};

// The relation's anchors, and then up to `most` other entities of the kinds that often are anchors.
std::vector<Id> likely_anchors(const RelationProfile& profile, int64_t most);

// For each directed relation, how common it is among the entities that are like this one.
std::vector<float> likely_relations(const GraphIndex& index, Id entity);

// The cosine of two entities' sets of directed relations, leaving out both directions of `asked`.
float likeness(Span<LinkGroup> first, Span<LinkGroup> second, Id asked);

// A link's directed relation and its target, as one key.
inline uint64_t key_of(Id relation, Id target) {
  return static_cast<uint64_t>(relation) << 32 | target;
}

// The entities that have the link with this key.
inline Span<Id> holders_of(const GraphView& graph, uint64_t key) {
  return graph.targets(static_cast<Id>(key), reverse(key >> 32));
}

}  // namespace kgzl::evidence
