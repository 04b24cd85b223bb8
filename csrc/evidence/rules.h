// Rules: metapaths that join the facts of a relation, with how often they are right.
#pragma once

#include "evidence/features.h"
#include "evidence/paths.h"

namespace kgzl::evidence {

struct Pair {
  Id anchor, answer;
};

struct Rule {
  Metapath metapath;
  Id prefix;  // all steps but the last, as a node of the rules' trie
  RuleMeasures measures;
  float strength;         // orders the rules, and weighs their votes for the shortlist
  Id measured_facts = 0;  // it was followed from the anchors of so many of the first sampled facts
};

struct RuleSet {
  struct Prefix {
    Id parent, relation;
  };

  std::vector<Rule> rules;       // the strongest first
  std::vector<Prefix> prefixes;  // the first is the empty one
  // The shares of the facts that paths of one, two and three links join.
  std::array<float, 3> joined{};
};

// Mines at most `most` rules from a sample of a directed relation's facts, and measures them.
RuleSet find_rules(const GraphView& graph, Id relation, Span<Pair> facts, Id most);

// The probabilities that a walk along a rule leads from the anchor to an entity, and that one along
// the reversed rule leads back. The latter leaves out the choice of its first link.
struct Arrival {
  float forward, backward;
};

// The rule as it would have been measured without one anchor, from which it reaches `ends`.
Rule without_anchor(Rule rule, const IdMap<Arrival>& ends, const IdMap<bool>& answers);

// Follows rules from one anchor. Rules with the same first steps share that part of the work.
class RuleWalker {
 public:
  void start(const GraphView& graph, const RuleSet& rules, Id anchor, bool finds_backward);

  // The probability that a walk along the rule ends at each entity, on a path that meets no entity
  // twice. It is valid until the next call.
  const IdMap<Arrival>& follow(const Rule& rule);

  // How many links it has taken or looked for since `start`.
  int64_t steps() const { return steps_; }

 private:
  struct Walk {
    Id entity, before[kLongestPath - 2];
    float probability, backward;
  };
  struct Range {
    Id begin = kNone, end = kNone;
  };

  Range walks_along(Id prefix);

  bool may_enter(const Walk& walk, Id next) const {
    return (next != anchor_) & (next != walk.entity) & (next != walk.before[0]) &
           (next != walk.before[1]);
  }

  const GraphView* graph_ = nullptr;
  const RuleSet* rules_ = nullptr;
  Id anchor_ = kNone;
  bool finds_backward_ = false;
  int64_t steps_ = 0;
  std::vector<Walk> walks_;
  std::vector<Range> ranges_;  // by prefix
  std::vector<Span<Id>> choices_;
  IdMap<Arrival> ends_;
};

}  // namespace kgzl::evidence
