// The two ways to multiply a batch's incidence matrices into its relation graphs.
#pragma once

#include "cuda/incidence.cuh"

namespace kgzl::cuda {

// The op's result, sorted by graph, row and column.
struct Edges {
  int64_t size;
  int64_t* ptr;  // [G + 1]
  int64_t *rows, *columns;
  float* weights;
};

inline Edges allocate_edges(const Context& context, int64_t size, int64_t num_graphs) {
  auto* ptr = context.allocate<int64_t>("ptr", num_graphs + 1);
  auto* index = context.allocate<int64_t>("edge_index", 2 * size);
  return {size, ptr, index, index + size, context.allocate<float>("weight", size)};
}

// The dot products of two relations, on the head side and on the tail side.
struct alignas(16) Cell {
  AtomicDot sides[2];

  __device__ bool is_edge() const { return (sides[kHead].value() | sides[kTail].value()) != 0; }
};

struct Product {
  int64_t num_graphs, num_triples;
  Nodes nodes;
  Incidence incidence;
  Measure measure;

  __device__ void write(const Edges& edges, int64_t edge, int32_t row, int32_t column,
                        Cell cell) const {
    double weight = 0;
    for (int side = 0; side < 2; ++side) {
      weight += side_similarity(measure, cell.sides[side].value(),
                                to_real(incidence.self_dot[2 * row + side].value()),
                                to_real(incidence.self_dot[2 * column + side].value()));
    }
    edges.rows[edge] = nodes.relation[row];
    edges.columns[edge] = nodes.relation[column];
    edges.weights[edge] = static_cast<float>(weight);
  }
};

// Takes about 20 bytes for each of `nodes.num_pairs`, which must be at most kMaxRows.
Edges multiply_densely(const Context& context, Product product);

// Takes no memory for pairs, but is slow on long rows. Raises what `findings` holds.
Edges multiply_by_rows(const Context& context, Product product, Findings* findings);

}  // namespace kgzl::cuda
