// Finds the paths that join two entities, by searching from both ends.
#pragma once

#include <array>

#include "evidence/graph_index.h"

namespace kgzl::evidence {

constexpr int kLongestPath = 4;

// Directed relations in the order that a path takes them, and kNone after its end.
using Metapath = std::array<Id, kLongestPath>;

inline int length_of(const Metapath& metapath) {
  return static_cast<int>(std::find(metapath.begin(), metapath.end(), kNone) - metapath.begin());
}

inline uint64_t hash_of(const Metapath& metapath) {
  uint64_t hash = 0;
  for (const Id relation : metapath) hash = hash * 0x9e3779b97f4a7c15ull + relation + 1;
  return hash;
}

struct Path {
  Metapath relations;
  std::array<Id, kLongestPath - 1> middles;  // the entities between its ends
  // That a walk along the metapath takes this path, or one that sampling left out in its favour.
  float probability;
};

// The head, relation and tail of each of a path's links.
inline std::vector<std::array<Id, 3>> facts_on(const Path& path, Id source, Id target) {
  std::vector<std::array<Id, 3>> facts;
  const int length = length_of(path.relations);
  for (int step = 0; step < length; ++step) {
    Id head = step == 0 ? source : path.middles[step - 1];
    Id tail = step + 1 == length ? target : path.middles[step];
    if (path.relations[step] % 2) std::swap(head, tail);
    facts.push_back({head, path.relations[step] / 2, tail});
  }
  return facts;
}

// Paths meet no entity twice, so a fact is never part of a longer path between its own ends.
class PathFinder {
 public:
  // Visits the paths of up to three links, and those of four if none of two or three is found.
  // Takes at most `breadth` links of a group, and returns the number of steps that it took.
  template <class Visit>
  int64_t search(const GraphView& graph, Id source, Id target, Id breadth, Visit visit) {
    if (source == target) return 0;
    graph_ = &graph, source_ = source, target_ = target, breadth_ = breadth;
    steps_ = graph.groups(source).size();
    for (const LinkGroup& group : graph.groups(source)) {
      if (!contains(group.targets(), target)) continue;
      visit(Path{{group.relation, kNone, kNone, kNone}, {kNone, kNone, kNone}, 1.f / group.size});
    }

    bool is_joined = false;
    const auto join = [&](const Half& first, int length) {
      for (Id i = last_half_.value_or_zero(first.end) - 1; i != kNone; i = halves_[i].previous) {
        Half& second = halves_[i];
        if (second.middle != kNone && second.middle == first.middle) continue;
        Path path{{kNone, kNone, kNone, kNone}, {first.middle, first.end, second.middle}, 0};
        std::copy_n(first.relations, length, path.relations.begin());
        std::copy_n(second.relations, 2, path.relations.begin() + length);
        if (length == 1) path.middles = {first.end, kNone, kNone};
        path.probability = first.probability * probability_of(second);
        is_joined = true, ++steps_;
        visit(path);
      }
    };
    mark_halves(1);
    spread(source, 1, breadth, [&](const Half& first) { join(first, 1); });
    spread(source, 2, breadth, [&](const Half& first) { join(first, 2); });
    if (!is_joined && steps_ < kMostStepsForLongPaths) {
      mark_halves(2);
      spread(source, 2, breadth, [&](const Half& first) { join(first, 2); });
    }
    return steps_;
  }

 private:
  static constexpr int64_t kMostStepsForLongPaths = 256;  // they only pay on sparse graphs
  static constexpr Id kMostGroups = 64, kMarkedBreadth = 32;

  // One or two links from an end of the path to `end`. Those from the target are kept reversed.
  struct Half {
    Id relations[2], middle, end;
    float probability;
    Id previous;  // the half that was marked before it at the same entity
  };

  template <class Visit>
  void take_links(Id entity, Id most, Visit visit) {
    visit_sample(graph_->groups(entity), kMostGroups, source_, [&](const LinkGroup& group) {
      const Id taken = std::min(most, group.size);
      steps_ += taken;
      visit_sample(group.targets(), most, source_, [&](Id next) {
        if (next != source_ && next != target_ && next != entity) visit(group, next, taken);
      });
    });
  }

  template <class Visit>
  void spread(Id start, int length, Id breadth, Visit visit) {
    take_links(start, breadth, [&](const LinkGroup& first, Id middle, Id taken) {
      if (length == 1)
        return visit(Half{{first.relation, kNone}, kNone, middle, 1.f / taken, kNone});
      take_links(middle, std::max(2, 2 * breadth / taken), [&](auto& second, Id end, Id more) {
        visit(Half{{first.relation, second.relation}, middle, end, 1.f / (taken * more), kNone});
      });
    });
  }

  void mark_halves(int length) {
    last_half_.reset(graph_->index().num_entities());
    halves_.clear();
    const Id breadth = length == 1 ? kMarkedBreadth * breadth_ : breadth_;
    spread(target_, length, breadth, [&](Half half) {
      std::reverse(half.relations, half.relations + length);
      for (int i = 0; i < length; ++i) half.relations[i] = reverse(half.relations[i]);
      Id& last = last_half_[half.end];
      half.previous = last - 1, half.probability = 0;
      halves_.push_back(half);
      last = static_cast<Id>(halves_.size());
    });
  }

  // Of a marked half, toward the target. Most halves never join a path, so it is found on demand.
  float probability_of(Half& half) const {
    if (half.probability > 0) return half.probability;
    float choices = graph_->targets(half.end, half.relations[0]).size();
    if (half.middle != kNone) choices *= graph_->targets(half.middle, half.relations[1]).size();
    return half.probability = 1 / choices;
  }

  const GraphView* graph_ = nullptr;
  Id source_ = kNone, target_ = kNone, breadth_ = 0;
  int64_t steps_ = 0;
  std::vector<Half> halves_;
  IdMap<Id> last_half_;  // one more than its position
};

}  // namespace kgzl::evidence
