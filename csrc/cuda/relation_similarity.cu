// One block for each row of each graph (Gustavson's product), which sums a tile of columns at a
// time in shared memory. A first pass counts the cells, and a second writes them.
#include <climits>

#include "cuda/incidence.cuh"
#include "cuda/ops.h"

namespace kgzl::cuda {
namespace {

struct InspectTriple {
  int64_t num_relations;

  __device__ void operator()(const Triple& triple, Findings* findings) const {
    findings->report(check_triple(triple, num_relations));
    raise_to(&findings->num_relations, static_cast<Word>(triple.relation) + 1);
  }
};

struct Tally {
  Findings findings;
  Word num_edges;
};

struct Product {
  Nodes nodes;
  Incidence incidence;
  Measure measure;
  Tally* tally;
  int64_t* row_ptr;  // the first pass leaves each row's size at row_ptr[row + 1]
  int64_t *rows, *columns;
  float* weights;
};

// Adds one row's products into the cells of the nodes begin .. end - 1, and returns the first later
// node that this thread met. A few threads share each entity, so that a hub is no thread's alone.
template <bool kWrite, int kThreads>
__device__ int32_t accumulate(const Incidence& incidence, int32_t row, int32_t begin, int32_t end,
                              AtomicDot (*cells)[2]) {
  constexpr int kLanes = 4;
  int32_t later = INT_MAX;
  for (int side = 0; side < 2; ++side) {
    const int32_t* column = incidence.column_ptr + 2 * row + side;
    for (int32_t i = column[0] + threadIdx.x / kLanes; i < column[1]; i += kThreads / kLanes) {
      const Incidence::Entry own = incidence.by_column[i];
      if (own.loading == 0) continue;
      const int32_t* entity = incidence.entity_ptr + own.other;
      for (int32_t j = entity[0] + threadIdx.x % kLanes; j < entity[1]; j += kLanes) {
        const Incidence::Entry entry = incidence.by_entity[j];
        if (entry.loading == 0 || entry.other < begin) continue;
        if (entry.other >= end) {
          later = entry.other < later ? entry.other : later;
        } else if (kWrite) {
          cells[entry.other - begin][side].add(Dot{own.loading} * entry.loading);
        } else {
          cells[entry.other - begin][side].low = 1;
        }
      }
    }
  }
  return later;
}

__device__ void write_edge(const Product& product, int64_t edge, int32_t row, int32_t column,
                           const AtomicDot (&cell)[2]) {
  const AtomicDot* self_dot = product.incidence.self_dot;
  double weight = 0;
  for (int side = 0; side < 2; ++side) {
    weight += side_similarity(product.measure, cell[side].value(),
                              to_real(self_dot[2 * row + side].value()),
                              to_real(self_dot[2 * column + side].value()));
  }
  product.rows[edge] = product.nodes.relation[row];
  product.columns[edge] = product.nodes.relation[column];
  product.weights[edge] = static_cast<float>(weight);
}

template <bool kWrite, int kThreads, int kTile>
__global__ void multiply_rows(Product product) {
  __shared__ AtomicDot cells[kTile][2];
  __shared__ int32_t next_tile;
  __shared__ bool refused;
  const int thread = threadIdx.x;
  for (int32_t row = blockIdx.x; row < product.nodes.size; row += gridDim.x) {
    // One thread decides, since all of them must meet the same barriers.
    if (thread == 0) refused = !kWrite && peek(&product.tally->findings.fault) != 0;
    __syncthreads();
    if (refused) return;

    const int32_t* graph = product.nodes.ptr + product.nodes.graph[row];
    int64_t row_size = 0;
    for (int32_t begin = graph[0]; begin < graph[1];) {
      const int32_t width = graph[1] - begin < kTile ? graph[1] - begin : kTile;
      for (int i = thread; i < width; i += kThreads) cells[i][0] = cells[i][1] = AtomicDot{0, 0};
      if (thread == 0) next_tile = INT_MAX;
      __syncthreads();
      const int32_t later =
          accumulate<kWrite, kThreads>(product.incidence, row, begin, begin + width, cells);
      if (later != INT_MAX) atomicMin(&next_tile, later);
      __syncthreads();
      const int32_t next = next_tile;  // skips the tiles that this row has nothing in

      for (int first = 0; first < width; first += kThreads) {
        const int i = first + thread;
        const bool is_edge = i < width && (cells[i][0].value() | cells[i][1].value()) != 0;
        const BlockSum<int> edges = block_sum<kThreads>(int{is_edge});
        if (kWrite && is_edge) {
          write_edge(product, product.row_ptr[row] + row_size + edges.before, row, begin + i,
                     cells[i]);
        }
        row_size += edges.total;
      }
      begin = next;
    }

    if (!kWrite && thread == 0) {
      product.row_ptr[row + 1] = row_size;
      if (atomicAdd(&product.tally->num_edges, static_cast<Word>(row_size)) + row_size > kMaxRows) {
        product.tally->findings.report(Fault::kResultTooLarge);
      }
    }
  }
}

// Small graphs get small blocks, so that many more rows run at once.
template <bool kWrite>
void multiply(const Context& context, const Product& product, int64_t num_triples) {
  constexpr int kNarrowTile = 128, kWideTile = 1024, kFewTriplesPerRow = 256;
  const int64_t num_rows = product.nodes.size;
  if (product.nodes.most_in_a_graph <= 2 * kNarrowTile &&
      num_triples <= kFewTriplesPerRow * num_rows) {
    launch(context, multiply_rows<kWrite, 32, kNarrowTile>, num_rows, 32, product);
  } else {
    launch(context, multiply_rows<kWrite, kBlockSize, kWideTile>, num_rows, kBlockSize, product);
  }
}

void normalize(const Context& context, float* weights, Batch<float> edges) {
  auto* totals = filled<AtomicDot>(context, edges.num_graphs);
  for_each(context, edges.size, [=] __device__(int64_t i) {
    totals[segment_of(edges.ptr, edges.num_graphs, i)].add(to_fixed(weights[i]));
  });
  for_each(context, edges.size, [=] __device__(int64_t i) {
    weights[i] = normalized(weights[i], totals[segment_of(edges.ptr, edges.num_graphs, i)].value());
  });
}

}  // namespace

int64_t relation_similarity(const Batch<Triple>& triples, const SimilarityOptions& options,
                            const Context& context) {
  check(cudaSetDevice(context.device));
  const Findings input = check_batch(context, triples, InspectTriple{options.num_relations});
  const Nodes nodes = find_nodes(context, triples);
  auto* tally = filled<Tally>(context, 1);
  auto* row_ptr = filled<int64_t>(context, nodes.size + 1);
  const Incidence incidence =
      build_incidence(context, triples, nodes, options.measure, &tally->findings);
  Product product{nodes, incidence, options.measure, tally, row_ptr, nullptr, nullptr, nullptr};
  multiply<false>(context, product, triples.size);
  running_sum(context, row_ptr, nodes.size + 1);
  const Tally counted = read(context, tally);
  raise_if(static_cast<Fault>(counted.findings.fault));

  const auto num_edges = static_cast<int64_t>(counted.num_edges);
  auto* ptr = context.allocate<int64_t>("ptr", triples.num_graphs + 1);
  for_each(context, triples.num_graphs + 1,
           [=] __device__(int64_t g) { ptr[g] = row_ptr[nodes.ptr[g]]; });
  product.rows = context.allocate<int64_t>("edge_index", 2 * num_edges);
  product.columns = product.rows + num_edges;
  product.weights = context.allocate<float>("weight", num_edges);
  multiply<true>(context, product, triples.size);

  const Batch<float> edges{product.weights, num_edges, ptr, triples.num_graphs};
  const int64_t most_edges = int64_t{nodes.most_in_a_graph} * nodes.most_in_a_graph;
  if (options.num_bins) {
    assign_bins(edges, std::min(num_edges, most_edges), options.num_bins, context);
  }
  if (options.normalize) normalize(context, product.weights, edges);
  return input.num_relations;
}

}  // namespace kgzl::cuda
