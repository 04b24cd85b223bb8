// Computes each graph's lower triangle row by row (Gustavson's product), then mirrors it.
#include <numeric>
#include <vector>

#include "cpu/incidence.h"
#include "cpu/ops.h"
#include "cpu/parallel.h"
#include "cpu/rank_binner.h"

namespace kgzl::cpu {
namespace {

struct Cell {
  int32_t row, column;
  float weight;
};

// One graph's result until the size of the whole batch is known.
struct Triangle {
  std::vector<int64_t> relation_ids;
  std::vector<std::vector<Cell>> blocks;  // runs of rows, in order
  std::atomic<int64_t> num_edges{0};
};

class RowMultiplier {
 public:
  // Appends the non-zero cells of `row`, up to the diagonal, in column order.
  void multiply(const Incidence (&sides)[2], Measure measure, int32_t row,
                std::vector<Cell>& cells) {
    if (dots_.size() <= static_cast<size_t>(row)) dots_.resize(sides[kHead].self_dot.size());
    int64_t num_products = 0;
    for (const int s : {kHead, kTail}) {
      for_each_prefix(sides[s], row, [&](Incidence::Prefix prefix) {
        const Loading own = sides[s].loading[prefix.end - 1];
        for (int32_t i = prefix.begin; i < prefix.end; ++i) {
          dots_[sides[s].relation[i]].side[s] += Dot{own} * sides[s].loading[i];
        }
        num_products += prefix.end - prefix.begin;
      });
    }

    const auto take = [&](int32_t column) {
      Dots& dots = dots_[column];
      if ((dots.side[kHead] | dots.side[kTail]) == 0) return;
      const auto on = [&](int s) {
        return side_similarity(measure, dots.side[s], sides[s].self_dot[row],
                               sides[s].self_dot[column]);
      };
      cells.push_back({row, column, static_cast<float>(on(kHead) + on(kTail))});
      dots = {};
    };
    if (num_products * kScanStepsPerProduct >= row) {
      for (int32_t column = 0; column <= row; ++column) take(column);
      return;
    }
    const size_t first = cells.size();
    for (const Incidence& side : sides) {
      for_each_prefix(side, row, [&](Incidence::Prefix prefix) {
        for (int32_t i = prefix.begin; i < prefix.end; ++i) take(side.relation[i]);
      });
    }
    std::sort(cells.begin() + first, cells.end(),
              [](const Cell& a, const Cell& b) { return a.column < b.column; });
  }

 private:
  // Scanning a whole row beats revisiting and sorting its products, unless they are very few.
  static constexpr int64_t kScanStepsPerProduct = 16;

  template <class Visit>
  static void for_each_prefix(const Incidence& side, int32_t row, Visit visit) {
    for (int32_t i = side.column_ptr[row]; i < side.column_ptr[row + 1]; ++i) {
      visit(side.prefixes[i]);
    }
  }

  struct Dots {
    Dot side[2];
  };
  std::vector<Dots> dots_;  // all zero between rows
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

void multiply(const IncidenceBuilder& graph, Measure measure, int threads, EdgeBudget& budget,
              Triangle& triangle) {
  constexpr int64_t kRowsPerBlock = 64;
  const auto num_rows = static_cast<int64_t>(graph.relation_ids.size());
  const int64_t block_rows =
      threads > 1 ? std::clamp<int64_t>(num_rows / (8 * threads), 1, kRowsPerBlock) : kRowsPerBlock;
  const int64_t num_blocks = (num_rows + block_rows - 1) / block_rows;
  triangle.relation_ids = graph.relation_ids;
  triangle.blocks.resize(num_blocks);

  parallel_for<RowMultiplier>(num_blocks, threads, [&](int64_t i, RowMultiplier& multiplier) {
    const int64_t block = num_blocks - 1 - i;  // the longest rows first
    const int64_t begin = block * block_rows, end = std::min(begin + block_rows, num_rows);
    std::vector<Cell>& cells = triangle.blocks[block];
    cells.reserve((end - begin) * std::min<int64_t>(end, 16));
    int64_t num_edges = 0;
    for (int64_t row = begin; row < end; ++row) {
      const size_t before = cells.size();
      multiplier.multiply(graph.sides, measure, static_cast<int32_t>(row), cells);
      // A row with any cell has its diagonal, which is the one cell without a mirror image.
      if (cells.size() > before) num_edges += 2 * (cells.size() - before) - 1;
    }
    budget.spend(num_edges);
    triangle.num_edges += num_edges;
  });
}

struct Edges {
  int64_t *rows, *columns;
  float* weights;
};

// Cells arrive sorted, so each row gets its own cells first and then the mirrored ones, in order.
void mirror(Triangle& triangle, std::vector<int32_t>& cursor, const Edges& edges) {
  const std::vector<int64_t>& ids = triangle.relation_ids;
  cursor.assign(ids.size() + 1, 0);
  for (const auto& block : triangle.blocks) {
    for (const Cell& cell : block) {
      ++cursor[cell.row + 1];
      cursor[cell.column + 1] += cell.column != cell.row;
    }
  }
  std::partial_sum(cursor.begin(), cursor.end(), cursor.begin());
  for (size_t row = 0; row < ids.size(); ++row) {
    std::fill(edges.rows + cursor[row], edges.rows + cursor[row + 1], ids[row]);
  }
  const auto write = [&](int32_t row, int32_t column, float weight) {
    const int32_t place = cursor[row]++;
    edges.columns[place] = ids[column];
    edges.weights[place] = weight;
  };
  for (auto& block : triangle.blocks) {
    for (const Cell& cell : block) {
      write(cell.row, cell.column, cell.weight);
      if (cell.column != cell.row) write(cell.column, cell.row, cell.weight);
    }
    block = std::vector<Cell>();
  }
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
  for_each_graph<IncidenceBuilder>(
      triples.ptr, num_graphs, context.num_threads,
      [&](int64_t g, int threads, IncidenceBuilder& graph) {
        graph.build(triples.rows_of(g), triples.size_of(g), options, threads);
        foreseen.spend(std::max(graph.sides[kHead].min_edges, graph.sides[kTail].min_edges));
        multiply(graph, options.measure, threads, found, triangles[g]);
      });

  auto* ptr = context.allocate<int64_t>("ptr", num_graphs + 1);
  int64_t num_relations = ptr[0] = 0;
  for (int64_t g = 0; g < num_graphs; ++g) {
    ptr[g + 1] = ptr[g] + triangles[g].num_edges;
    const std::vector<int64_t>& ids = triangles[g].relation_ids;
    if (!ids.empty()) num_relations = std::max(num_relations, ids.back() + 1);
  }
  const int64_t num_edges = ptr[num_graphs];
  auto* edge_index = context.allocate<int64_t>("edge_index", 2 * num_edges);
  auto* weights = context.allocate<float>("weight", num_edges);
  auto* bins = options.num_bins ? context.allocate<int64_t>("bin", num_edges) : nullptr;

  struct Scratch {
    std::vector<int32_t> cursor;
    RankBinner binner;
  };
  parallel_for<Scratch>(
      num_graphs, threads_for(num_edges, context.num_threads), [&](int64_t g, Scratch& scratch) {
        const int64_t begin = ptr[g], size = ptr[g + 1] - begin;
        mirror(triangles[g], scratch.cursor,
               {edge_index + begin, edge_index + num_edges + begin, weights + begin});
        if (options.num_bins) {
          scratch.binner.assign(weights + begin, size, options.num_bins, bins + begin);
        }
        if (options.normalize) normalize(weights + begin, size);
      });
  return num_relations;
}

}  // namespace kgzl::cpu
