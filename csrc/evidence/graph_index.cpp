#include "evidence/graph_index.h"

#include <cmath>
#include <map>
#include <numeric>

#include "cpu/parallel.h"

namespace kgzl::evidence {
namespace {

constexpr Id kHubs = 256;
constexpr Id kOverlapSources = 128, kOverlapTargets = 4, kOverlapGroups = 64;

}  // namespace

GraphIndex::GraphIndex(Span<Triple> facts, Id num_entities, Id num_relations, int threads)
    : degrees_(num_entities),
      first_group_(num_entities + 1),
      statistics_(2 * num_relations + 2),
      sources_(statistics_.size()) {
  threads = cpu::threads_for(facts.size() / 8, threads);
  group_links(facts, threads);
  for (Id entity = 0; entity < num_entities; ++entity) {
    if (degree(entity) > 0) hubs_.push_back({entity, static_cast<float>(degree(entity))});
    for (const LinkGroup& group : groups(entity)) {
      sources_[group.relation].push_back({entity, static_cast<float>(group.size)});
      statistics_[group.relation].links += group.size;
    }
  }
  num_linked_entities_ = static_cast<Id>(hubs_.size());
  for (Id relation = 0; relation < num_directed_relations(); ++relation) {
    statistics_[relation].sources = sources(relation).size();
    statistics_[relation].rarity =
        std::log((num_linked_entities_ + 2.f) / (sources(relation).size() + 1));
  }
  keep_heaviest(hubs_, kHubs);
  hubs_.shrink_to_fit();
  cpu::parallel_for(num_relations, threads, [&](int64_t relation) { measure_overlap(relation); });
}

void GraphIndex::group_links(Span<Triple> facts, int threads) {
  for (const Triple& fact : facts) ++degrees_[fact.head], ++degrees_[fact.tail];
  std::vector<Id> first_link(degrees_.size());
  std::partial_sum(degrees_.begin(), degrees_.end(), first_link.begin());
  // A link is its relation in the high half and its target in the low half, so that it sorts.
  std::vector<uint64_t> links(2 * static_cast<size_t>(facts.size()));
  for (const auto& [head, relation, tail] : facts) {
    links[--first_link[head]] = (2 * relation) << 32 | tail;
    links[--first_link[tail]] = (2 * relation + 1) << 32 | head;
  }
  const auto starts_group = [&](Id entity, Id link) {
    return link == first_link[entity] || links[link] >> 32 != links[link - 1] >> 32;
  };
  const auto for_each_entity = [&](auto body) {
    cpu::parallel_shares(num_entities(), threads, [&](int64_t, int64_t begin, int64_t end) {
      for (Id entity = begin; entity < end; ++entity) {
        body(entity, first_link[entity], first_link[entity] + degree(entity));
      }
    });
  };

  for_each_entity([&](Id entity, Id begin, Id end) {
    std::sort(links.begin() + begin, links.begin() + end);
    for (Id link = begin; link < end; ++link)
      first_group_[entity + 1] += starts_group(entity, link);
  });
  std::partial_sum(first_group_.begin(), first_group_.end(), first_group_.begin());
  targets_.resize(links.size());
  groups_.resize(first_group_.back());
  for_each_entity([&](Id entity, Id begin, Id end) {
    Id group = first_group_[entity] - 1;
    for (Id link = begin; link < end; ++link) {
      if (starts_group(entity, link))
        groups_[++group] = {Id(links[link] >> 32), 0, &targets_[link]};
      ++groups_[group].size;
      targets_[link] = static_cast<Id>(links[link]);
    }
  });
}

void GraphIndex::measure_overlap(Id relation) {
  const Id forward = 2 * relation, backward = reverse(forward);
  RelationStatistics total{};
  float pairs = 0;
  const auto count_pair = [&](Id head, Id tail, float weight) {
    pairs += weight;
    const bool from_head = groups(head).size() <= groups(tail).size();
    const Span<LinkGroup> candidates = groups(from_head ? head : tail);
    visit_sample(candidates, kOverlapGroups, head, [&](const LinkGroup& group) {
      const Id other = from_head ? group.relation : reverse(group.relation);
      if (other == forward || !contains(group.targets(), from_head ? tail : head)) return;
      if (other == backward) {
        total.symmetry += weight;
        return;
      }
      const bool is_along = other % 2 == 0;
      (is_along ? total.shared_along : total.shared_against) += weight;
      (is_along ? total.covered_along : total.covered_against) += weight / statistics_[other].links;
    });
  };
  visit_sample(sources(forward), kOverlapSources, forward, [&](const Weighted& source) {
    const Id head = source.id;
    const Span<Id> tails = targets_in(groups(head), forward);
    const float weight = std::max(1.f, static_cast<float>(tails.size()) / kOverlapTargets);
    visit_sample(tails, kOverlapTargets, head, [&](Id tail) { count_pair(head, tail, weight); });
  });

  pairs = std::max(pairs, 1.f);
  for (const Id direction : {forward, backward}) {
    RelationStatistics& statistics = statistics_[direction];
    statistics.shared_along = total.shared_along / pairs;
    statistics.shared_against = total.shared_against / pairs;
    statistics.covered_along = total.covered_along / pairs;
    statistics.covered_against = total.covered_against / pairs;
    statistics.symmetry = total.symmetry / pairs;
  }
}

GraphView::GraphView(const GraphView& parent, Span<Triple> added, Span<Triple> hidden)
    : index_(parent.index_), parent_(&parent), may_be_edited_(parent.may_be_edited_) {
  edit(added, true);
  edit(hidden, false);
}

void GraphView::edit(Span<Triple> facts, bool adds) {
  std::map<std::pair<Id, Id>, std::vector<Id>> changes;
  for (const auto& [head, relation, tail] : facts) {
    changes[{head, 2 * relation}].push_back(tail);
    changes[{tail, 2 * relation + 1}].push_back(head);
  }
  for (auto& [place, changed] : changes) {
    const auto [entity, relation] = place;
    std::sort(changed.begin(), changed.end());
    changed.erase(std::unique(changed.begin(), changed.end()), changed.end());
    const Span<Id> before = targets(entity, relation);
    std::vector<Id>& after = edited_targets_.emplace_back();
    const auto out = std::back_inserter(after);
    if (adds) {
      std::set_union(before.begin(), before.end(), changed.begin(), changed.end(), out);
    } else {
      std::set_difference(before.begin(), before.end(), changed.begin(), changed.end(), out);
    }

    const Id size = static_cast<Id>(after.size());
    Edited edited{degree(entity) + size - before.size(), {}};
    for (const LinkGroup& group : groups(entity)) {
      if (group.relation < relation) edited.groups.push_back(group);
    }
    if (size > 0) edited.groups.push_back({relation, size, after.data()});
    for (const LinkGroup& group : groups(entity)) {
      if (group.relation > relation) edited.groups.push_back(group);
    }
    edited_[entity] = std::move(edited);
    may_be_edited_ |= uint64_t{1} << (entity & 63);
  }
}

}  // namespace kgzl::evidence
