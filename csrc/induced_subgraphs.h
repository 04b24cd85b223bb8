// The rules of a conditional subgraph (Eq. 1), shared by all devices.
#pragma once

#include "adjacency.h"

namespace kgzl {

struct SubgraphOptions {
  int64_t num_entities;
  // Every triple, under its head.
  Adjacency facts;
  // Distinct neighbours in the order of their draw. A neighbour's relation is the only one that
  // joins the two entities, or -1 where several do.
  Adjacency neighbours;
  int64_t hops, fanout;
};

// The relation of a graph's first query is the one hidden from it.
KGZL_HOST_DEVICE int64_t hidden_relation(const Batch<Triple>& queries, int64_t graph) {
  return queries.rows_of(graph)->relation;
}

// Visits the first `fanout` neighbours that the entity would still have without `hidden`.
template <class Visit>
KGZL_HOST_DEVICE void for_each_neighbour(const SubgraphOptions& options, int64_t entity,
                                         int64_t hidden, Visit visit) {
  const int64_t end = options.neighbours.ptr[entity + 1];
  int64_t room = options.fanout;
  for (int64_t i = options.neighbours.ptr[entity]; i < end && room > 0; ++i) {
    const Link link = options.neighbours.links[i];
    if (link.relation == hidden && hidden >= 0) continue;
    visit(link.entity);
    --room;
  }
}

}  // namespace kgzl
