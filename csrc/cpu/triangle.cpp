#include "cpu/triangle.h"

#include "cpu/parallel.h"

namespace kgzl::cpu {
namespace {

// Calls visit(row, cell) for the cells below the diagonal in columns first .. last - 1, row by row.
template <class Visit>
void for_each_below(const Triangle& triangle, int64_t first, int64_t last, Visit visit) {
  const auto before = [](const Triangle::Cell& cell, int64_t column) {
    return cell.column < column;
  };
  for (size_t row = first + 1; row < triangle.rows.size(); ++row) {
    auto [cell, end] = triangle.rows[row];
    if (first > 0) cell = std::lower_bound(cell, end, first, before);
    for (const int64_t stop = std::min<int64_t>(last, row); cell < end && cell->column < stop;
         ++cell) {
      visit(row, *cell);
    }
  }
}

}  // namespace

// Works on bands of rows, which threads can share and whose scattered writes stay in the cache.
void Triangle::mirror(const Edges& edges, int threads) const {
  constexpr int64_t kCellsPerSearch = 256;
  const auto size = static_cast<int64_t>(rows.size());
  if (size == 0) return;
  const int64_t num_bands = std::max<int64_t>(num_edges / size / kCellsPerSearch, threads);
  const auto band_begin = [&](int64_t band) { return size * band / num_bands; };

  std::vector<int32_t> cursor(size + 1);
  parallel_for(num_bands, threads, [&](int64_t band) {
    for_each_below(*this, band_begin(band), band_begin(band + 1),
                   [&](int64_t, const Cell& cell) { ++cursor[cell.column + 1]; });
  });
  for (int64_t row = 0; row < size; ++row) {
    cursor[row + 1] += cursor[row] + (rows[row].end - rows[row].begin);
  }
  const std::vector<int32_t> ptr = cursor;

  parallel_for(num_bands, threads, [&](int64_t band) {
    const auto write = [&](int64_t place, int64_t column, float weight) {
      edges.columns[place] = relation_ids[column];
      edges.weights[place] = weight;
    };
    for (int64_t row = band_begin(band); row < band_begin(band + 1); ++row) {
      std::fill(edges.rows + ptr[row], edges.rows + ptr[row + 1], relation_ids[row]);
      for (const Cell* cell = rows[row].begin; cell < rows[row].end; ++cell) {
        write(cursor[row]++, cell->column, cell->weight);
      }
    }
    for_each_below(
        *this, band_begin(band), band_begin(band + 1),
        [&](int64_t row, const Cell& cell) { write(cursor[cell.column]++, row, cell.weight); });
  });
}

}  // namespace kgzl::cpu
