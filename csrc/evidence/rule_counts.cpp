#include "evidence/rule_counts.h"

#include <numeric>

#include "evidence/relation_profile.h"

namespace kgzl::evidence {
namespace {

constexpr int64_t kMostSteps = 2'000'000;  // for one rule

// Takes every path along a metapath that meets no entity twice.
struct Enumeration {
  const GraphView& graph;
  const Metapath& metapath;
  int64_t steps = 0;
  std::vector<Id> path{};

  template <class Visit>
  void extend(Id entity, Visit visit) {
    const Id relation = metapath[path.size()];
    path.push_back(entity);
    const bool is_last = static_cast<int>(path.size()) == length_of(metapath);
    for (const Id next : graph.targets(entity, relation)) {
      if (++steps > kMostSteps) break;
      if (std::count(path.begin(), path.end(), next)) continue;
      is_last ? visit(next) : extend(next, visit);
    }
    path.pop_back();
  }
};

}  // namespace

RuleCounts count_rule(const GraphView& graph, Id relation, const Metapath& metapath,
                      const std::vector<uint64_t>& counter_examples,
                      const std::vector<Id>* entities, ExamplePath& example) {
  static thread_local IdMap<bool> ends;
  const Span<Weighted> anchors = graph.index().sources(metapath[0]);
  example.fill(kNone);
  // A stride that shares no factor with their number visits the anchors in a scattered order.
  int64_t stride = anchors.size() * 0.618 + 1, done = 0, pairs = 0, support = 0, refuted = 0;
  while (anchors.size() > 0 && std::gcd<int64_t>(stride, anchors.size()) > 1) ++stride;
  for (Enumeration paths{graph, metapath}; done < anchors.size(); ++done) {
    const Id anchor = anchors[done * stride % anchors.size()].id;
    const Span<Id> answers = graph.targets(anchor, relation);
    const bool takes_all = !entities || contains(*entities, anchor);
    ends.reset(graph.index().num_entities());
    paths.extend(anchor, [&](Id end) {
      if (!takes_all && !contains(*entities, end)) return;
      ends.insert(end);
      if (example[0] == kNone && contains(answers, end))
        *std::copy(paths.path.begin(), paths.path.end(), example.begin()) = end;
    });
    if (paths.steps > kMostSteps) break;
    pairs += ends.size();
    for (const Id answer : answers) support += ends.contains(answer);
    auto key =
        std::lower_bound(counter_examples.begin(), counter_examples.end(), key_of(anchor, 0));
    for (; key != counter_examples.end() && *key < key_of(anchor + 1, 0); ++key)
      refuted += ends.contains(static_cast<Id>(*key));
  }
  const float scale = 1.f * anchors.size() / std::max<int64_t>(done, 1);
  return {scale * pairs, scale * support, scale * refuted, 1.f * (done == anchors.size())};
}

}  // namespace kgzl::evidence
