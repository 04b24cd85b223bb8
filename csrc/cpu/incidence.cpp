#include "cpu/incidence.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cpu/parallel.h"

namespace kgzl::cpu {

void IncidenceBuilder::build(const Triple* triples, int64_t size, const SimilarityOptions& options,
                             int threads) {
  group_by_relation(triples, size, options.num_relations);
  parallel_for(2, threads, [&](int64_t side) {
    count_pairs(scratch_[side], sides[side]);
    lay_out(scratch_[side], options.measure, sides[side]);
  });
}

// A counting sort, which also checks the ids.
void IncidenceBuilder::group_by_relation(const Triple* triples, int64_t size,
                                         int64_t num_relations) {
  Triple largest{0, 0, 0};
  for (int64_t i = 0; i < size; ++i) {
    raise_if(check_triple(triples[i], num_relations));
    largest = {std::max(largest.head, triples[i].head),
               std::max(largest.relation, triples[i].relation),
               std::max(largest.tail, triples[i].tail)};
  }
  const int64_t capacity = std::min(size, largest.relation + 1);
  relations_.reset(capacity, largest.relation);
  relation_of_.resize(size);
  cursor_.assign(capacity, 0);
  for (int64_t i = 0; i < size; ++i) {
    ++cursor_[relation_of_[i] = relations_.number(triples[i].relation)];
  }

  relation_ids = relations_.ids();
  std::sort(relation_ids.begin(), relation_ids.end());
  group_ptr_.assign(1, 0);
  for (const int64_t id : relation_ids) {
    const int32_t begin = group_ptr_.back();
    group_ptr_.push_back(begin + std::exchange(cursor_[relations_.number(id)], begin));
  }

  for (const int side : {kHead, kTail}) {
    scratch_[side].ends.resize(size);
    scratch_[side].largest = entity_on(largest, side);
  }
  for (int64_t i = 0; i < size; ++i) {
    const int32_t place = cursor_[relation_of_[i]]++;
    scratch_[kHead].ends[place] = triples[i].head;
    scratch_[kTail].ends[place] = triples[i].tail;
  }
}

// Relations come in order, so a pair repeats only if the entity's last entry is in this column.
void IncidenceBuilder::count_pairs(SideScratch& scratch, Incidence& side) const {
  const auto size = static_cast<int64_t>(scratch.ends.size());
  const int64_t capacity = scratch.largest < size ? scratch.largest + 1 : size;
  scratch.numbering.reset(capacity, scratch.largest);
  scratch.entities.assign(capacity, {0, 0, -1, 0});
  scratch.entries.assign(size + 1, {0, 0, 0});
  scratch.column_sum.clear();
  side.column_ptr.assign(1, 0);

  int32_t num_entries = 0;
  for (size_t r = 0; r < relation_ids.size(); ++r) {
    const int32_t column_begin = num_entries;
    int32_t column_sum = 0;
    for (int32_t i = group_ptr_[r]; i < group_ptr_[r + 1]; ++i) {
      if (scratch.ends[i] == kOpenEnd) continue;
      const int32_t number = scratch.numbering.number(scratch.ends[i]);
      Entity& entity = scratch.entities[number];
      // No branch on is_new: it is close to a coin toss.
      const bool is_new = entity.last_entry < column_begin;
      scratch.entries[num_entries] = {number, entity.num_relations, 0};
      entity.last_entry += (num_entries - entity.last_entry) & -int32_t{is_new};
      entity.num_relations += is_new;
      num_entries += is_new;
      ++scratch.entries[entity.last_entry].count;
      ++entity.degree;
      ++column_sum;
    }
    side.column_ptr.push_back(num_entries);
    scratch.column_sum.push_back(column_sum);
  }
  scratch.entities.resize(scratch.numbering.ids().size());
}

void IncidenceBuilder::lay_out(SideScratch& scratch, Measure measure, Incidence& side) {
  int32_t num_entries = 0;
  for (Entity& entity : scratch.entities) {
    entity.begin = num_entries;
    num_entries += entity.num_relations;
  }
  side.relation.resize(num_entries);
  side.loading.resize(num_entries);
  side.prefixes.resize(num_entries);
  side.self_dot.clear();
  side.min_edges = 0;

  const int64_t total = std::accumulate(scratch.column_sum.begin(), scratch.column_sum.end(), 0);
  for (size_t r = 0; r < scratch.column_sum.size(); ++r) {
    Dot self_dot = 0;
    int32_t widest = 0;
    for (int32_t i = side.column_ptr[r]; i < side.column_ptr[r + 1]; ++i) {
      const Entry& entry = scratch.entries[i];
      const Entity& entity = scratch.entities[entry.entity];
      const Loading loading =
          loading_of(measure, {entry.count, entity.degree, scratch.column_sum[r], total});
      const int32_t place = entity.begin + entry.place;
      side.relation[place] = static_cast<int32_t>(r);
      side.loading[place] = loading;
      side.prefixes[i] = {entity.begin, place + 1};
      self_dot += Dot{loading} * loading;
      widest = std::max(widest, entity.num_relations);
    }
    side.self_dot.push_back(to_real(self_dot));
    side.min_edges += widest;
  }
}

}  // namespace kgzl::cpu
