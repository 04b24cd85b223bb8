// Counts a rule's cases over the whole graph, for people to read. Mining only samples them.
#pragma once

#include "evidence/rules.h"

namespace kgzl::evidence {

struct RuleCounts {
  float pairs;     // that a path along the metapath joins
  float support;   // those of them that are facts of the relation
  float refuted;   // those that are counter-examples
  float is_exact;  // or else the three are scaled up from a random part of the anchors
};

// The entities on a path that joins a fact's ends, and kNone after its end.
using ExamplePath = std::array<int64_t, kLongestPath + 1>;

// `counter_examples` are the sorted keys of (anchor, answer) pairs. Unless `entities` is null, only
// the pairs that have one of those sorted ids count.
RuleCounts count_rule(const GraphView& graph, Id relation, const Metapath& metapath,
                      const std::vector<uint64_t>& counter_examples,
                      const std::vector<Id>* entities, ExamplePath& example);

}  // namespace kgzl::evidence
