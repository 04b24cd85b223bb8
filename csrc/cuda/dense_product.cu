// Every pair of a graph's relations has a cell in device memory, and every term of a dot product
// gets a thread. So neither a common relation nor a hub is any block's alone.
#include "cuda/product.cuh"

namespace kgzl::cuda {
namespace {

// Numbers the ordered pairs of each graph's nodes. A pair and its mirror image share one cell.
struct Pairs {
  Nodes nodes;
  int64_t num_graphs;
  const int32_t* ptr;  // [G + 1]
  Cell* cells;

  struct Pair {
    int32_t row, column;
    const Cell* cell;
  };

  // The cells from the graph's first node up to the diagonal.
  __device__ Cell* cells_of(int32_t row, int64_t graph) const {
    const int64_t first = nodes.ptr[graph], place = row - first;
    return cells + (ptr[graph] + first + place * (place + 1)) / 2;
  }

  __device__ Pair operator[](int64_t i) const {
    const int64_t g = segment_of(ptr, num_graphs, i);
    const int32_t first = nodes.ptr[g], size = nodes.ptr[g + 1] - first;
    const int32_t place = static_cast<int32_t>(i) - ptr[g];
    const int32_t row = first + place / size, column = first + place % size;
    const int32_t larger = row > column ? row : column, smaller = row + column - larger;
    return {row, column, cells_of(larger, g) + (smaller - first)};
  }
};

// A block takes a run of entries in column order, which keeps the cells that it adds to in the
// cache. Its threads then share those entries' terms evenly.
__global__ void add_terms(Incidence incidence, Pairs pairs) {
  struct Factor {
    Loading loading;
    Cell* cells;
    int32_t column, first_node;
    int32_t shift;  // from a term's number to the other factor's place in `by_entity`
    int32_t end;    // of its terms' numbers
  };
  __shared__ Factor factors[kBlockSize];

  const int64_t num_entries = incidence.column_ptr[2 * pairs.nodes.size];
  for (int64_t run = blockIdx.x; run * kBlockSize < num_entries; run += gridDim.x) {
    Factor own{};
    int32_t begin = 0, count = 0;
    if (const int64_t i = run * kBlockSize + threadIdx.x; i < num_entries) {
      const Incidence::Entry entry = incidence.by_column[i];
      const int32_t graph = pairs.nodes.graph[entry.node()];
      own.loading = entry.loading;
      own.cells = pairs.cells_of(entry.node(), graph);
      own.column = entry.column;
      own.first_node = pairs.nodes.ptr[graph];
      begin = incidence.entity_ptr[entry.entity];
      count = entry.loading ? incidence.entity_ptr[entry.entity + 1] - begin : 0;
    }
    // Its barriers also wait for the last run's readers of `factors`.
    const BlockSum<int32_t> terms = block_sum<kBlockSize>(count);
    own.shift = begin - terms.before;
    own.end = terms.before + count;
    factors[threadIdx.x] = own;
    __syncthreads();

    const Factor* factor = factors;
    for (int32_t term = threadIdx.x; term < terms.total; term += kBlockSize) {
      while (factor->end <= term) ++factor;
      const Incidence::Entry other = incidence.by_entity[term + factor->shift];
      if (other.column > factor->column) continue;
      Cell& cell = factor->cells[other.node() - factor->first_node];
      cell.sides[other.side()].add(Dot{factor->loading} * other.loading);
    }
  }
}

Pairs number_pairs(const Context& context, Nodes nodes, int64_t num_graphs) {
  auto* ptr = scratch<int32_t>(context, num_graphs + 1);
  for_each(context, num_graphs + 1, [=] __device__(int64_t g) {
    const int32_t size = g ? nodes.ptr[g] - nodes.ptr[g - 1] : 0;
    ptr[g] = size * size;
  });
  running_sum(context, ptr, num_graphs + 1);
  return {nodes, num_graphs, ptr, filled<Cell>(context, (nodes.num_pairs + nodes.size) / 2)};
}

}  // namespace

Edges multiply_densely(const Context& context, Product product) {
  const int64_t num_pairs = product.nodes.num_pairs, most_entries = 2 * product.num_triples;
  const Pairs pairs = number_pairs(context, product.nodes, product.num_graphs);
  launch(context, add_terms, (most_entries + kBlockSize - 1) / kBlockSize, kBlockSize,
         product.incidence, pairs);

  auto* edges_before = scratch<int32_t>(context, num_pairs + 1);
  for_each(context, num_pairs + 1,
           [=] __device__(int64_t i) { edges_before[i] = i > 0 && pairs[i - 1].cell->is_edge(); });
  running_sum(context, edges_before, num_pairs + 1);
  const int64_t num_edges = read(context, edges_before + num_pairs);

  const Edges edges = allocate_edges(context, num_edges, product.num_graphs);
  for_each(context, product.num_graphs + 1,
           [=] __device__(int64_t g) { edges.ptr[g] = edges_before[pairs.ptr[g]]; });
  for_each(context, num_pairs, [=] __device__(int64_t i) {
    if (edges_before[i + 1] == edges_before[i]) return;
    const Pairs::Pair pair = pairs[i];
    product.write(edges, edges_before[i], pair.row, pair.column, *pair.cell);
  });
  return edges;
}

}  // namespace kgzl::cuda
