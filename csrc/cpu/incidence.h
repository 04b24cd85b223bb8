// The sparse entity-by-relation matrices M_h and M_t of one graph (Eq. 2).
#pragma once

#include <vector>

#include "cpu/numbering.h"
#include "relation_similarity.h"

namespace kgzl::cpu {

// One side's matrix of loadings. Relations are numbered within the graph, in the order of their
// ids.
struct Incidence {
  // An entity's entries, from its first relation up to and including the current one.
  struct Prefix {
    int32_t begin, end;
  };

  // By entity, then relation.
  std::vector<int32_t> relation;
  std::vector<Loading> loading;
  // By relation: r owns prefixes[column_ptr[r] .. column_ptr[r + 1] - 1], one for each entity.
  std::vector<int32_t> column_ptr;
  std::vector<Prefix> prefixes;
  // dot(r, r).
  std::vector<double> self_dot;
  // The relation graph has at least this many edges.
  int64_t min_edges;
};

// Keeps its buffers from one graph to the next.
class IncidenceBuilder {
 public:
  void build(const Triple* triples, int64_t size, const SimilarityOptions& options, int threads);

  std::vector<int64_t> relation_ids;
  Incidence sides[2];

 private:
  struct Entity {
    int32_t degree, num_relations, last_entry, begin;
  };
  struct Entry {
    int32_t entity, place, count;
  };
  struct SideScratch {
    std::vector<int64_t> ends;  // this side's entity of each triple, grouped by relation
    int64_t largest;
    Numbering numbering;
    std::vector<Entity> entities;
    std::vector<Entry> entries;
    std::vector<int32_t> column_sum;
  };

  void group_by_relation(const Triple* triples, int64_t size, int64_t num_relations);
  void count_pairs(SideScratch& scratch, Incidence& side) const;
  static void lay_out(SideScratch& scratch, Measure measure, Incidence& side);

  Numbering relations_;
  std::vector<int32_t> relation_of_, cursor_, group_ptr_;
  SideScratch scratch_[2];
};

}  // namespace kgzl::cpu
