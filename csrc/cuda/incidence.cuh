// The sparse entity-by-relation matrices M_h and M_t of a whole batch (Eq. 2), on the device.
#pragma once

#include "cuda/primitives.cuh"

namespace kgzl::cuda {

// A node is one relation of one graph. Nodes are sorted by graph, then relation id.
struct Nodes {
  int32_t size;
  int64_t num_pairs;   // of nodes in the same graph
  const int32_t* ptr;  // [G + 1]
  const int32_t* graph;
  const int64_t* relation;
};

// Entries are in no particular order within an entity or a column, which integer sums allow.
struct Incidence {
  struct alignas(16) Entry {
    Loading loading;
    int32_t entity, column;

    __device__ int32_t node() const { return column >> 1; }
    __device__ int side() const { return column & 1; }
  };

  // An entity, which is a hash slot of one graph and side, owns by_entity[entity_ptr[e] ..].
  const int32_t* entity_ptr;
  const Entry* by_entity;
  // Column 2 * node + side owns by_column[column_ptr[c] ..].
  const int32_t* column_ptr;
  const Entry* by_column;
  const AtomicDot* self_dot;  // of each column; co-occurrence needs none, and leaves them zero
};

Nodes find_nodes(const Context& context, Batch<Triple> triples);

// Reports kResultTooLarge if one entity alone would give too many edges.
Incidence build_incidence(const Context& context, Batch<Triple> triples, Nodes nodes,
                          Measure measure, Findings* findings);

}  // namespace kgzl::cuda
