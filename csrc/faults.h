// Everything that can be wrong with the values in a tensor. Python checks shapes and types; values
// are checked by the loops that read them anyway.
#pragma once

#include "common.h"

namespace kgzl {

// For one call's input, and for its result. Within it, the fixed-point sums of
// relation_similarity.h are exact to 1e-6, positions fit 32 bits, and a result takes at most 7.5
// GB.
constexpr int64_t kMaxRows = int64_t{1} << 28;

enum class Fault : int {
  kNone,
  kPtr,
  kEntity,
  kNegativeRelation,
  kRelationPastEnd,
  kQueryEntity,
  kEdgeEnd,
  kNanWeight,
  kInputTooLarge,
  kResultTooLarge,
};

inline const char* describe(Fault fault) {
  switch (fault) {
    case Fault::kNone:
      break;
    case Fault::kPtr:
      return "ptr must start at 0, never decrease, and end at the number of rows";
    case Fault::kEntity:
      return "triples holds an entity id below -1";
    case Fault::kNegativeRelation:
      return "triples holds a negative relation id";
    case Fault::kRelationPastEnd:
      return "triples holds a relation id that is not below num_relations";
    case Fault::kQueryEntity:
      return "queries holds an entity id that is neither -1 nor in the graph";
    case Fault::kEdgeEnd:
      return "an edge's source or target has no row of features";
    case Fault::kNanWeight:
      return "weight holds a NaN, which has no rank";
    case Fault::kInputTooLarge:
      return "the input has more than the limit of 268,435,456 rows or graphs in one call";
    case Fault::kResultTooLarge:
      return "triples would give more than the limit of 268,435,456 result rows in one call";
  }
  return "";
}

// pybind11 turns this into a ValueError.
inline void raise_if(Fault fault) {
  if (fault != Fault::kNone) throw std::invalid_argument(describe(fault));
}

template <class Row>
Fault check_size(const Batch<Row>& batch) {
  return batch.size > kMaxRows || batch.num_graphs > kMaxRows ? Fault::kInputTooLarge
                                                              : Fault::kNone;
}

// Checks ptr[index], for index in 0 .. num_graphs.
template <class Row>
KGZL_HOST_DEVICE Fault check_offset(const Batch<Row>& batch, int64_t index) {
  const int64_t offset = batch.ptr[index];
  if (index == batch.num_graphs && offset != batch.size) return Fault::kPtr;
  if (index == 0) return offset == 0 ? Fault::kNone : Fault::kPtr;
  const int64_t previous = batch.ptr[index - 1];
  return previous < 0 || offset < previous || offset > batch.size ? Fault::kPtr : Fault::kNone;
}

KGZL_HOST_DEVICE Fault check_triple(const Triple& triple, int64_t num_relations) {
  if (triple.head < kOpenEnd || triple.tail < kOpenEnd) return Fault::kEntity;
  if (triple.relation < 0) return Fault::kNegativeRelation;
  return triple.relation >= num_relations ? Fault::kRelationPastEnd : Fault::kNone;
}

KGZL_HOST_DEVICE Fault check_query(const Triple& query, int64_t num_entities) {
  const bool fits = query.head >= kOpenEnd && query.head < num_entities && query.tail >= kOpenEnd &&
                    query.tail < num_entities;
  return fits ? Fault::kNone : Fault::kQueryEntity;
}

}  // namespace kgzl
