// A graph's links, by entity and directed relation.
//
// Relation r has two directed relations: 2r leads from head to tail, and 2r + 1 leads back. Each
// fact gives a link in both. The last two directed relations belong to a relation that is new.
#pragma once

#include <deque>
#include <unordered_map>

#include "evidence/containers.h"

namespace kgzl::evidence {

inline Id reverse(Id relation) { return relation ^ 1; }

// The links of one entity in one directed relation. Their targets are sorted.
struct LinkGroup {
  Id relation, size;
  const Id* first_target;

  Span<Id> targets() const { return {first_target, first_target + size}; }
};

// A directed relation's size, and how much it overlaps with the others. Two relations that join a
// pair run "along" if both have the same entity as their head.
struct RelationStatistics {
  float links, sources;
  float rarity;  // the log of the number of entities for each of its sources
  // How many other relations join one of its pairs, on average.
  float shared_along, shared_against;
  // The same, where each of those relations counts as one over its size.
  float covered_along, covered_against;
  float symmetry;
};

// It never changes once built, so any number of threads may read it.
class GraphIndex {
 public:
  GraphIndex(Span<Triple> facts, Id num_entities, Id num_relations, int threads);
  GraphIndex(const GraphIndex&) = delete;

  Id num_entities() const { return static_cast<Id>(degrees_.size()); }
  // Only those with a link count in any feature, so that one without facts changes no score.
  Id num_linked_entities() const { return num_linked_entities_; }
  Id num_directed_relations() const { return static_cast<Id>(statistics_.size()); }
  int64_t num_links() const { return targets_.size(); }
  Id degree(Id entity) const { return degrees_[entity]; }
  const RelationStatistics& statistics(Id relation) const { return statistics_[relation]; }

  // Sorted by relation.
  Span<LinkGroup> groups(Id entity) const {
    return {groups_.data() + first_group_[entity], groups_.data() + first_group_[entity + 1]};
  }

  // The entities that have a link in this directed relation, sorted, each with how many it has.
  Span<Weighted> sources(Id relation) const { return sources_[relation]; }

  // The entities with the most links, most first.
  const std::vector<Weighted>& hubs() const { return hubs_; }

 private:
  void group_links(Span<Triple> facts, int threads);
  void measure_overlap(Id relation);

  Id num_linked_entities_ = 0;
  std::vector<Id> degrees_, first_group_, targets_;
  std::vector<LinkGroup> groups_;
  std::vector<RelationStatistics> statistics_;
  std::vector<std::vector<Weighted>> sources_;
  std::vector<Weighted> hubs_;
};

// The targets of the group with this relation, or none.
inline Span<Id> targets_in(Span<LinkGroup> groups, Id relation) {
  if (groups.size() == 0) return {};
  // The processor cannot predict this search's comparisons, so they must not become branches.
  const LinkGroup* group = groups.begin();
  for (Id left = groups.size(); left > 1; left -= left / 2) {
    group += (group[left / 2].relation <= relation) * (left / 2);
  }
  return group->relation == relation ? group->targets() : Span<Id>{};
}

inline bool contains(Span<Id> sorted, Id id) {
  return std::binary_search(sorted.begin(), sorted.end(), id);
}

// An index with a few facts added or hidden. Making one costs only the entities that it touches.
class GraphView {
 public:
  explicit GraphView(const GraphIndex& index) : index_(index) {}
  // `parent` must outlive the view.
  GraphView(const GraphView& parent, Span<Triple> added, Span<Triple> hidden);
  GraphView(const GraphView&) = delete;

  const GraphIndex& index() const { return index_; }

  Span<LinkGroup> groups(Id entity) const {
    const Edited* edited = find_edited(entity);
    return edited ? Span<LinkGroup>(edited->groups) : index_.groups(entity);
  }

  Id degree(Id entity) const {
    const Edited* edited = find_edited(entity);
    return edited ? edited->degree : index_.degree(entity);
  }

  Span<Id> targets(Id entity, Id relation) const { return targets_in(groups(entity), relation); }

 private:
  struct Edited {
    Id degree;
    std::vector<LinkGroup> groups;
  };

  const Edited* find_edited(Id entity) const {
    if (!(may_be_edited_ >> (entity & 63) & 1)) return nullptr;
    const auto found = edited_.find(entity);
    return found != edited_.end() ? &found->second : parent_->find_edited(entity);
  }

  void edit(Span<Triple> facts, bool adds);

  const GraphIndex& index_;
  const GraphView* parent_ = nullptr;
  uint64_t may_be_edited_ = 0;  // a bit for each id modulo 64, which spares most lookups
  std::unordered_map<Id, Edited> edited_;
  std::deque<std::vector<Id>> edited_targets_;
};

}  // namespace kgzl::evidence
