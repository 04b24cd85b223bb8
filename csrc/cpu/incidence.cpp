// The inner loops here avoid branches: whether a pair or an entity is new is close to a coin toss.
#include "cpu/incidence.h"

#include <algorithm>
#include <utility>

#include "cpu/parallel.h"

namespace kgzl::cpu {
namespace {

// Makes the open end 0, and any id that is too low negative as a signed number.
uint64_t key_of(int64_t entity) { return static_cast<uint64_t>(entity) + 1; }

int32_t select(bool condition, int32_t yes, int32_t no) {
  return no ^ ((yes ^ no) & -int32_t{condition});
}

}  // namespace

void IncidenceBuilder::build(const Batch<Triple>& batch, int64_t graph,
                             const SimilarityOptions& options, int threads) {
  const Triple* triples = batch.rows_of(graph);
  const int64_t size = batch.size_of(graph);
  const uint64_t bound = count_relations(triples, size, options.num_relations, threads);
  // The table of entities is cleared entry by entry, so the whole batch pays for it only once.
  const int64_t affordable = std::max(2 * size, batch.size / 8) + 64;
  parallel_for(2, threads, [&](int64_t side) {
    SideScratch& scratch = scratch_[side];
    const size_t num_slots = scratch.slots.reset(size, bound, affordable);
    if (scratch.entities.size() < num_slots) scratch.entities.resize(num_slots);
    group_ends(triples, size, side);
    count_pairs(scratch);
    lay_out(scratch, options.measure, sides[side]);
  });
}

// Checks the ids, and finds where each relation's group begins. Returns a bound on entities' keys.
uint64_t IncidenceBuilder::count_relations(const Triple* triples, int64_t size,
                                           int64_t num_relations, int threads) {
  std::atomic<uint64_t> entity_bits{0}, relation_bits{0};
  parallel_shares(size, threads, [&](int64_t, int64_t begin, int64_t end) {
    uint64_t entities = 0, relations = 0;
    for (int64_t i = begin; i < end; ++i) {
      entities |= key_of(triples[i].head) | key_of(triples[i].tail);
      relations |= triples[i].relation;
    }
    entity_bits |= entities;
    relation_bits |= relations;
  });
  if ((entity_bits | relation_bits) >> 63) {
    for (int64_t i = 0; i < size; ++i) raise_if(check_triple(triples[i], num_relations));
  }

  group_begin_.assign(relations_.reset(size, relation_bits, 2 * size + 156), 0);
  // From both halves at once: files list a relation's triples together, and one counter is slow.
  const auto count = [&](int64_t i) { ++group_begin_[relations_.insert(triples[i].relation)]; };
  for (int64_t i = 0, half = size / 2; i < half; ++i) count(i), count(half + i);
  if (size % 2) count(size - 1);
  relation_ids.clear();
  for (size_t slot = 0; slot < group_begin_.size(); ++slot) {
    if (group_begin_[slot]) relation_ids.push_back(relations_.id_of(slot));
  }
  if (!std::is_sorted(relation_ids.begin(), relation_ids.end())) {
    std::sort(relation_ids.begin(), relation_ids.end());
  }
  if (size) raise_if(check_triple({0, relation_ids.back(), 0}, num_relations));

  group_slots_.clear();
  int32_t begin = 0;
  for (const int64_t id : relation_ids) {
    group_slots_.push_back(relations_.find(id));
    begin += std::exchange(group_begin_[group_slots_.back()], begin);
  }
  return entity_bits;
}

// A counting sort by relation, which leaves each group's end in the cursor.
void IncidenceBuilder::group_ends(const Triple* triples, int64_t size, int side) {
  SideScratch& scratch = scratch_[side];
  scratch.cursor = group_begin_;
  int32_t *ends = scratch.ends.reserve(size), *cursor = scratch.cursor.data();
  scratch.entries.reserve(size + 1);
  for (int64_t i = 0; i < size; ++i) {
    const int64_t entity = entity_on(triples[i], side);
    if (entity == kOpenEnd) continue;
    ends[cursor[relations_.find(triples[i].relation)]++] = scratch.slots.insert(key_of(entity));
  }
}

// Relations come in order, so a pair repeats only if the entity's last entry is in this column.
void IncidenceBuilder::count_pairs(SideScratch& scratch) const {
  const int32_t* ends = scratch.ends.data();
  Entity* entities = scratch.entities.data();
  Entry* entries = scratch.entries.data();
  int32_t next = 1;  // entry 0 is the last entry of an entity that has none
  scratch.entry_ptr.assign(1, next);
  for (const int32_t group : group_slots_) {
    const int32_t column_begin = next, end = scratch.cursor[group];
    for (int32_t i = group_begin_[group]; i < end; ++i) {
      if (i + kLookAhead < end) __builtin_prefetch(entities + ends[i + kLookAhead]);
      const int32_t slot = ends[i];
      const Entity old = entities[slot];
      const bool is_new = old.last_entry < column_begin;
      const int32_t entry = select(is_new, next, old.last_entry);
      const int32_t count = select(is_new, 0, old.last_count) + 1;
      entities[slot] = {old.degree + 1, old.num_relations + is_new, entry, count};
      entries[entry] = {slot, old.num_relations + is_new - 1, count};
      next += is_new;
    }
    scratch.entry_ptr.push_back(next);
  }
}

void IncidenceBuilder::lay_out(SideScratch& scratch, Measure measure, Incidence& side) const {
  const auto column_sum = [&](int32_t group) {
    return scratch.cursor[group] - group_begin_[group];
  };
  int64_t total = 0;
  for (const int32_t group : group_slots_) total += column_sum(group);
  Entity* entities = scratch.entities.data();
  const Entry* entries = scratch.entries.data();
  int32_t* relations = side.relation.reserve(scratch.entry_ptr.back());
  Loading* loadings = side.loading.reserve(scratch.entry_ptr.back());
  Incidence::Prefix* prefixes = side.prefixes.reserve(scratch.entry_ptr.back());
  side.column_ptr.assign(1, 0);
  side.diagonal.clear();
  side.self_dot.clear();
  side.min_edges = 0;

  int32_t num_placed = 0, num_prefixes = 0;
  for (size_t r = 0; r < group_slots_.size(); ++r) {
    const int32_t sum = column_sum(group_slots_[r]), end = scratch.entry_ptr[r + 1];
    Dot diagonal = 0;
    int32_t widest = 0;
    for (int32_t i = scratch.entry_ptr[r]; i < end; ++i) {
      if (i + kLookAhead < end) __builtin_prefetch(entities + entries[i + kLookAhead].entity);
      const Entry entry = entries[i];
      const Entity entity = entities[entry.entity];
      const bool is_first = entry.place == 0;
      const int32_t begin = select(is_first, num_placed, entity.last_entry);
      num_placed += select(is_first, entity.num_relations, 0);
      const int32_t keep = -int32_t{entry.place + 1 < entity.num_relations};  // or clear it
      entities[entry.entity] = {entity.degree & keep, entity.num_relations & keep, begin & keep, 0};

      const Loading loading = loading_of(measure, {entry.count, entity.degree, sum, total});
      relations[begin + entry.place] = static_cast<int32_t>(r);
      loadings[begin + entry.place] = loading;
      prefixes[num_prefixes] = {begin, begin + entry.place};
      num_prefixes += !is_first;
      diagonal += Dot{loading} * loading;
      widest = std::max(widest, entity.num_relations);
    }
    side.column_ptr.push_back(num_prefixes);
    side.diagonal.push_back(diagonal);
    side.self_dot.push_back(to_real(diagonal));
    side.min_edges += widest;
  }
}

}  // namespace kgzl::cpu
