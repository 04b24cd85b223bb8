// One graph's symmetric result, kept as its lower triangle until the size of the batch is known.
#pragma once

#include <vector>

#include "common.h"

namespace kgzl::cpu {

struct Edges {
  int64_t *rows, *columns;
  float* weights;
};

struct Triangle {
  struct Cell {
    int32_t column;
    float weight;
  };
  // Sorted cells. A row that has any ends with its diagonal.
  struct Row {
    const Cell *begin, *end;
  };

  std::vector<int64_t> relation_ids;
  std::vector<Row> rows;
  std::vector<std::vector<Cell>> blocks;  // the memory behind the rows
  int64_t num_edges = 0;

  // Writes both triangles, sorted by row and column.
  void mirror(const Edges& edges, int threads) const;
};

}  // namespace kgzl::cpu
