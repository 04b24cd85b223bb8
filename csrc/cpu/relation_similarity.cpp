// Computes each graph's lower triangle row by row (Gustavson's product), then mirrors it.
#include <utility>
#include <vector>

#include "cpu/incidence.h"
#include "cpu/ops.h"
#include "cpu/parallel.h"
#include "cpu/rank_binner.h"
#include "cpu/triangle.h"

namespace kgzl::cpu {
namespace {

using Cell = Triangle::Cell;

class RowMultiplier {
 public:
  // Appends the non-zero cells of `row`, up to the diagonal, to `cells`.
  void multiply(const Incidence (&sides)[2], Measure measure, int32_t row) {
    int64_t num_products = 0;
    for (const int s : {kHead, kTail}) {
      if (dots_[s].size() <= static_cast<size_t>(row)) dots_[s].resize(sides[s].diagonal.size());
      num_products += accumulate(sides[s], row, dots_[s].data());
    }

    int32_t* columns = columns_.reserve(row + 2);
    const int32_t size = num_products * kScanStepsPerProduct >= row ? scan(row, columns)
                                                                    : revisit(sides, row, columns);
    for (int32_t i = 0; i < size; ++i) {
      const int32_t column = columns[i];
      const auto take = [&](int s) {
        return side_similarity(measure, std::exchange(dots_[s][column], 0), sides[s].self_dot[row],
                               sides[s].self_dot[column]);
      };
      cells.push_back({column, static_cast<float>(take(kHead) + take(kTail))});
    }
  }

  std::vector<Cell> cells;

 private:
  // Scanning a whole row beats revisiting and sorting its products, unless they are very few.
  static constexpr int64_t kScanStepsPerProduct = 32;

  static int64_t accumulate(const Incidence& side, int32_t row, Dot* dots) {
    const int32_t* relations = side.relation.data();
    const Loading* loadings = side.loading.data();
    const Incidence::Prefix* prefixes = side.prefixes.data();
    int64_t num_products = 0;
    for (int32_t p = side.column_ptr[row], last = side.column_ptr[row + 1]; p < last; ++p) {
      if (p + kLookAhead < last) {
        __builtin_prefetch(relations + prefixes[p + kLookAhead].begin);
        __builtin_prefetch(loadings + prefixes[p + kLookAhead].begin);
      }
      const auto [begin, end] = prefixes[p];
      const Loading own = loadings[end];
      for (int32_t i = begin; i < end; ++i) dots[relations[i]] += Dot{own} * loadings[i];
      num_products += end - begin;
    }
    dots[row] = side.diagonal[row];
    return num_products;
  }

  bool is_edge(int32_t column) const { return (dots_[kHead][column] | dots_[kTail][column]) != 0; }

  // Each of these lists the row's non-zero columns in order, and returns how many there are.
  int32_t scan(int32_t row, int32_t* columns) const {
    int32_t size = 0;
    for (int32_t column = 0; column <= row; ++column) {
      columns[size] = column;
      size += is_edge(column);
    }
    return size;
  }

  int32_t revisit(const Incidence (&sides)[2], int32_t row, int32_t* columns) const {
    int32_t* end = columns;
    for (const Incidence& side : sides) {
      for (int32_t p = side.column_ptr[row]; p < side.column_ptr[row + 1]; ++p) {
        const Incidence::Prefix prefix = side.prefixes.data()[p];
        end =
            std::copy(side.relation.data() + prefix.begin, side.relation.data() + prefix.end, end);
      }
    }
    *end++ = row;
    std::sort(columns, end);
    end = std::unique(columns, end);
    return std::remove_if(columns, end, [&](int32_t column) { return !is_edge(column); }) - columns;
  }

  std::vector<Dot> dots_[2];  // all zero between rows
  Buffer<int32_t> columns_;
};

// Counts the batch's edges as they are found, so that too large a result is refused early.
class EdgeBudget {
 public:
  void spend(int64_t edges) {
    if ((spent_ += edges) > kMaxRows) raise_if(Fault::kResultTooLarge);
  }

 private:
  std::atomic<int64_t> spent_{0};
};

struct GraphScratch {
  IncidenceBuilder incidence;
  RowMultiplier multiplier;
};

Triangle multiply(GraphScratch& scratch, Measure measure, int threads, EdgeBudget& budget) {
  constexpr int64_t kRowsPerBlock = 64, kBlocksPerThread = 8;
  const IncidenceBuilder& graph = scratch.incidence;
  const auto num_rows = static_cast<int64_t>(graph.relation_ids.size());
  const int64_t fair_share = threads > 1 ? num_rows / (kBlocksPerThread * threads) : num_rows;
  const int64_t block_rows = std::clamp<int64_t>(fair_share, 1, kRowsPerBlock);
  const int64_t num_blocks = (num_rows + block_rows - 1) / block_rows;
  Triangle triangle;
  triangle.relation_ids = graph.relation_ids;
  triangle.rows.resize(num_rows);
  triangle.blocks.resize(num_blocks);

  std::atomic<int64_t> total{0};
  const auto multiply_block = [&](int64_t i, RowMultiplier& multiplier) {
    const int64_t block = num_blocks - 1 - i;  // the longest rows first
    const int64_t first = block * block_rows, size = std::min(block_rows, num_rows - first);
    int64_t ptr[kRowsPerBlock + 1] = {0}, num_edges = 0;
    multiplier.cells.clear();
    for (int64_t r = 0; r < size; ++r) {
      multiplier.multiply(graph.sides, measure, static_cast<int32_t>(first + r));
      ptr[r + 1] = multiplier.cells.size();
      // The diagonal is the one cell without a mirror image.
      num_edges += std::max<int64_t>(2 * (ptr[r + 1] - ptr[r]) - 1, 0);
    }
    budget.spend(num_edges);
    total += num_edges;
    const Cell* cells = (triangle.blocks[block] = multiplier.cells).data();
    for (int64_t r = 0; r < size; ++r)
      triangle.rows[first + r] = {cells + ptr[r], cells + ptr[r + 1]};
  };
  if (threads > 1) {
    parallel_for<RowMultiplier>(num_blocks, threads, multiply_block);
  } else {
    for (int64_t i = 0; i < num_blocks; ++i) multiply_block(i, scratch.multiplier);
  }
  triangle.num_edges = total;
  return triangle;
}

void normalize(float* weights, int64_t size) {
  Dot total = 0;
  for (int64_t i = 0; i < size; ++i) total += to_fixed(weights[i]);
  for (int64_t i = 0; i < size; ++i) weights[i] = normalized(weights[i], total);
}

}  // namespace

int64_t relation_similarity(const Batch<Triple>& triples, const SimilarityOptions& options,
                            const Context& context) {
  check_ptr(triples);
  const int64_t num_graphs = triples.num_graphs;
  std::vector<Triangle> triangles(num_graphs);
  EdgeBudget foreseen, found;
  for_each_graph<GraphScratch>(
      triples.ptr, num_graphs, context.num_threads,
      [&](int64_t g, int threads, GraphScratch& scratch) {
        scratch.incidence.build(triples, g, options, threads);
        const auto& sides = scratch.incidence.sides;
        foreseen.spend(std::max(sides[kHead].min_edges, sides[kTail].min_edges));
        triangles[g] = multiply(scratch, options.measure, threads, found);
      });

  auto* ptr = context.allocate<int64_t>("ptr", num_graphs + 1);
  int64_t num_relations = ptr[0] = 0;
  for (int64_t g = 0; g < num_graphs; ++g) {
    ptr[g + 1] = ptr[g] + triangles[g].num_edges;
    const std::vector<int64_t>& ids = triangles[g].relation_ids;
    if (!ids.empty()) num_relations = std::max(num_relations, ids.back() + 1);
  }
  const int64_t num_edges = ptr[num_graphs];
  auto* edge_index = allocate_result<int64_t>(context, "edge_index", 2 * num_edges);
  auto* weights = allocate_result<float>(context, "weight", num_edges);
  auto* bins = options.num_bins ? allocate_result<int64_t>(context, "bin", num_edges) : nullptr;

  for_each_graph<RankBinner>(
      ptr, num_graphs, context.num_threads, [&](int64_t g, int threads, RankBinner& binner) {
        const int64_t begin = ptr[g], size = ptr[g + 1] - begin;
        const Edges edges{edge_index + begin, edge_index + num_edges + begin, weights + begin};
        std::exchange(triangles[g], {}).mirror(edges, threads);
        if (bins) binner.assign(edges.weights, size, options.num_bins, threads, bins + begin);
        if (options.normalize) normalize(edges.weights, size);
      });
  return num_relations;
}

}  // namespace kgzl::cpu
