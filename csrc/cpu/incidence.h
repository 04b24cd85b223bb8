// The sparse entity-by-relation matrices M_h and M_t of one graph (Eq. 2).
#pragma once

#include <vector>

#include "cpu/memory.h"
#include "cpu/slots.h"
#include "relation_similarity.h"

namespace kgzl::cpu {

// One side's matrix of loadings. Relations are numbered within the graph, in the order of their
// ids.
struct Incidence {
  // The entries that an entity has before its entry `end`, which belongs to the current relation.
  struct Prefix {
    int32_t begin, end;
  };

  // By entity, then relation.
  Buffer<int32_t> relation;
  Buffer<Loading> loading;
  // By relation: r owns prefixes[column_ptr[r] .. column_ptr[r + 1] - 1]. None is empty.
  std::vector<int32_t> column_ptr;
  Buffer<Prefix> prefixes;
  // dot(r, r), exact and rounded.
  std::vector<Dot> diagonal;
  std::vector<double> self_dot;
  // The relation graph has at least this many edges.
  int64_t min_edges;
};

// Keeps its buffers from one graph to the next.
class IncidenceBuilder {
 public:
  void build(const Batch<Triple>& batch, int64_t graph, const SimilarityOptions& options,
             int threads);

  std::vector<int64_t> relation_ids;
  Incidence sides[2];

 private:
  struct Entity {
    int32_t degree, num_relations;
    int32_t last_entry;  // while counting; afterwards, where its entries begin
    int32_t last_count;
  };
  struct Entry {
    int32_t entity, place, count;
  };
  struct SideScratch {
    Slots slots;
    std::vector<Entity> entities;  // by slot; all zero between graphs
    Buffer<int32_t> ends;          // the slot of each triple's entity, grouped by relation
    std::vector<int32_t> cursor, entry_ptr;
    Buffer<Entry> entries;
  };

  uint64_t count_relations(const Triple* triples, int64_t size, int64_t num_relations, int threads);
  void group_ends(const Triple* triples, int64_t size, int side);
  void count_pairs(SideScratch& scratch) const;
  void lay_out(SideScratch& scratch, Measure measure, Incidence& side) const;

  Slots relations_;
  std::vector<int32_t> group_begin_;  // by slot
  std::vector<int32_t> group_slots_;  // by relation
  SideScratch scratch_[2];
};

}  // namespace kgzl::cpu
