// One block for each row of each graph (Gustavson's product), which sums a tile of columns at a
// time in shared memory. A first pass counts the cells, and a second writes them.
#include <climits>

#include "cuda/product.cuh"

namespace kgzl::cuda {
namespace {

constexpr int kTile = 1024;

struct Tally {
  Findings* findings;
  Word* num_edges;
  int64_t* row_ptr;  // the first pass leaves each row's size at row_ptr[row + 1]
};

// Adds one row's products into the cells of the nodes begin .. end - 1, and returns the first later
// node that this thread met. A few threads share each entity, so that a hub is no thread's alone.
template <bool kWrite>
__device__ int32_t accumulate(const Incidence& incidence, int32_t row, int32_t begin, int32_t end,
                              Cell* cells) {
  constexpr int kLanes = 4;
  const int32_t* columns = incidence.column_ptr + 2 * row;
  int32_t later = INT_MAX;
  for (int32_t i = columns[0] + threadIdx.x / kLanes; i < columns[2]; i += kBlockSize / kLanes) {
    const Incidence::Entry own = incidence.by_column[i];
    if (own.loading == 0) continue;
    const int32_t* entity = incidence.entity_ptr + own.entity;
    for (int32_t j = entity[0] + threadIdx.x % kLanes; j < entity[1]; j += kLanes) {
      const Incidence::Entry other = incidence.by_entity[j];
      if (other.loading == 0 || other.node() < begin) continue;
      if (other.node() >= end) {
        later = other.node() < later ? other.node() : later;
      } else if (kWrite) {
        cells[other.node() - begin].sides[own.side()].add(Dot{own.loading} * other.loading);
      } else {
        cells[other.node() - begin].sides[own.side()].low = 1;
      }
    }
  }
  return later;
}

template <bool kWrite>
__global__ void multiply_rows(Product product, Tally tally, Edges edges) {
  __shared__ Cell cells[kTile];
  __shared__ int32_t next_tile;
  __shared__ bool refused;
  const int thread = threadIdx.x;
  for (int32_t row = blockIdx.x; row < product.nodes.size; row += gridDim.x) {
    // One thread decides, since all of them must meet the same barriers.
    if (thread == 0) refused = !kWrite && peek(&tally.findings->fault) != 0;
    __syncthreads();
    if (refused) return;

    const int32_t* graph = product.nodes.ptr + product.nodes.graph[row];
    int64_t row_size = 0;
    for (int32_t begin = graph[0]; begin < graph[1];) {
      const int32_t width = graph[1] - begin < kTile ? graph[1] - begin : kTile;
      for (int i = thread; i < width; i += kBlockSize) cells[i] = Cell{};
      if (thread == 0) next_tile = INT_MAX;
      __syncthreads();
      const int32_t later = accumulate<kWrite>(product.incidence, row, begin, begin + width, cells);
      if (later != INT_MAX) atomicMin(&next_tile, later);
      __syncthreads();
      const int32_t next = next_tile;  // skips the tiles that this row has nothing in

      for (int first = 0; first < width; first += kBlockSize) {
        const int i = first + thread;
        const bool is_edge = i < width && cells[i].is_edge();
        const BlockSum<int> found = block_sum<kBlockSize>(int{is_edge});
        if (kWrite && is_edge) {
          const int64_t edge = tally.row_ptr[row] + row_size + found.before;
          product.write(edges, edge, row, begin + i, cells[i]);
        }
        row_size += found.total;
      }
      begin = next;
    }

    if (!kWrite && thread == 0) {
      tally.row_ptr[row + 1] = row_size;
      if (atomicAdd(tally.num_edges, static_cast<Word>(row_size)) + row_size > kMaxRows) {
        tally.findings->report(Fault::kResultTooLarge);
      }
    }
  }
}

}  // namespace

Edges multiply_by_rows(const Context& context, Product product, Findings* findings) {
  const Nodes nodes = product.nodes;
  auto* row_ptr = filled<int64_t>(context, nodes.size + 1);
  const Tally tally{findings, filled<Word>(context, 1), row_ptr};
  launch(context, multiply_rows<false>, nodes.size, kBlockSize, product, tally, Edges{});
  running_sum(context, row_ptr, nodes.size + 1);
  raise_if(static_cast<Fault>(read(context, findings).fault));

  const Edges edges = allocate_edges(context, read(context, tally.num_edges), product.num_graphs);
  for_each(context, product.num_graphs + 1,
           [=] __device__(int64_t g) { edges.ptr[g] = row_ptr[nodes.ptr[g]]; });
  launch(context, multiply_rows<true>, nodes.size, kBlockSize, product, tally, edges);
  return edges;
}

}  // namespace kgzl::cuda
