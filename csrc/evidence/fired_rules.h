// The rules that fire from one anchor, and the entities that each of them reaches.
#pragma once

#include "evidence/relation_profile.h"

namespace kgzl::evidence {

// One query, on the profile's graph or on a view of it.
struct Query {
  const RelationProfile& profile;
  const GraphView& graph;
  Id anchor;
  // Takes the anchor's own facts out of each rule's measures, so that none is evidence for itself.
  bool is_held_out = false;
};

struct Hit {
  Id reached;             // a position in the map of reached entities
  float share, backward;  // see Arrival
};

struct FiredRule {
  RuleFeatures features;
  int64_t key;    // the same for every anchor; rules that differ only in a constant share one
  Id link;        // the directed relation of a rule that is one link, and otherwise kNone
  Id first_back;  // the directed relation by which a walk back from an answer starts
  Id first_hit, last_hit;
};

// The most rules of each kind that one query fires, the strongest first.
constexpr size_t kMetapathRules = 46, kAnchorConstants = 16, kAnswerConstants = 12,
                 kAnchorKinds = 6;
constexpr Id kMostFiredRules = kMetapathRules + kAnchorConstants + kAnswerConstants + kAnchorKinds;

// There are four kinds of rule, for the asked relation q, the anchor x and an answer y:
//   a metapath           s(x, u), t(u, y) => q(x, y), with one to four links;
//   an anchor constant   s(x, d) => q(x, y), for one entity d and one answer y;
//   an answer constant   s(y, d) => q(x, y), for one entity d and this anchor;
//   an anchor kind       s(x, anything) => q(x, y), for one answer y.
class FiredRules {
 public:
  // Fires the strongest rules of each kind, and adds their votes to `reached`.
  void fire(const Query& query, const EntityDescriber& describer, const IdMap<bool>& known,
            IdMap<ReachFeatures>& reached);

  // How many of the anchor's known answers have this link, going by a sample of them.
  float answers_holding(uint64_t link) const { return holding_answers_.value_or_zero(link); }

  const std::vector<FiredRule>& rules() const { return rules_; }
  Span<Hit> hits(const FiredRule& rule) const {
    return {hits_.data() + rule.first_hit, hits_.data() + rule.last_hit};
  }

 private:
  void fire_links();
  void fire_metapaths();
  void fire_anchor_constants();
  void fire_answer_constants();
  void fire_anchor_kinds();
  void fire_metapath(Rule rule);
  void find_anchor_in_sample();
  bool was_measured_here(const Rule& rule) const {
    return first_sampled_fact_ < rule.measured_facts;
  }
  RuleFeatures describe(const Metapath& metapath) const;
  void record(RuleFeatures features, const Metapath& metapath, const IdMap<Arrival>& ends,
              float vote);

  const Query* query_ = nullptr;
  const EntityDescriber* describer_ = nullptr;
  const IdMap<bool>* known_ = nullptr;
  IdMap<ReachFeatures>* reached_ = nullptr;
  // Of an anchor that is held out and has facts in the profile's sample.
  Id first_sampled_fact_ = kSampledFacts;
  IdMap<bool> sampled_answers_, measured_answers_;
  std::vector<FiredRule> rules_;
  std::vector<Hit> hits_;
  RuleWalker walker_;
  IdMap<Arrival> ends_;
  KeyMap<float> holding_answers_;
  std::vector<Weighted> order_;
  std::vector<uint64_t> links_;
};

}  // namespace kgzl::evidence
