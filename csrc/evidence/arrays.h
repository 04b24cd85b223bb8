// Checks the NumPy arrays that the searches take, and makes those that they return.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <cstring>
#include <optional>

#include "evidence/relation_profile.h"

namespace kgzl::evidence {

namespace py = pybind11;

using Ids = py::array_t<int64_t, py::array::c_style | py::array::forcecast>;
using Shape = std::vector<py::ssize_t>;

constexpr int64_t kMostIds = (int64_t{1} << 30) - 2;
constexpr int64_t kWorkPerQuery = 1024;  // in the units of cpu::threads_for

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

inline void require_entity(int64_t entity, int64_t num_entities) {
  require(entity >= 0 && entity < num_entities, "An entity's id is not in the graph.");
}

inline Span<Triple> checked_facts(const Triple* first, int64_t size, int64_t num_entities,
                                  int64_t num_relations) {
  require(std::max({size, num_entities, num_relations}) <= kMostIds,
          "A graph may have at most a billion facts, entities and relations.");
  for (const Triple& fact : Span<Triple>(first, first + size)) {
    require_entity(fact.head, num_entities);
    require_entity(fact.tail, num_entities);
    require(fact.relation >= 0 && fact.relation < num_relations,
            "A relation's id is not in the graph.");
  }
  return {first, first + size};
}

inline const Triple* rows_of(const Ids& facts) {
  require(facts.ndim() >= 2 && facts.shape(facts.ndim() - 1) == 3,
          "Facts must be rows of three ids.");
  return reinterpret_cast<const Triple*>(facts.data());
}

// A float array whose last axis holds the fields of `Row`.
template <class Row>
struct Table {
  py::array_t<float> array;
  Row* rows;

  explicit Table(Shape shape) {
    shape.push_back(sizeof(Row) / sizeof(float));
    array = py::array_t<float>(shape);
    rows = reinterpret_cast<Row*>(array.mutable_data());
  }
};

// The [Q, H, 3] facts that each query must do without, if there are any.
class HiddenFacts {
 public:
  HiddenFacts(const std::optional<Ids>& hidden, int64_t count) {
    if (!hidden) return;
    require(hidden->ndim() == 3 && hidden->shape(0) == count,
            "Each anchor needs its hidden facts.");
    rows_ = rows_of(*hidden), width_ = hidden->shape(1);
  }

  std::vector<Triple> of(int64_t query) const {
    std::vector<Triple> facts;
    std::copy_if(rows_ + query * width_, rows_ + (query + 1) * width_, std::back_inserter(facts),
                 [](const Triple& fact) { return fact.head != kNone; });
    return facts;
  }

  bool is_as_before(int64_t query) const {
    const Triple* row = rows_ + query * width_;
    return width_ == 0 || std::memcmp(row, row - width_, width_ * sizeof(Triple)) == 0;
  }

 private:
  const Triple* rows_ = nullptr;
  int64_t width_ = 0;
};

// Calls body with the profile's graph, less the hidden facts.
template <class Body>
void without(const RelationProfile& profile, const std::vector<Triple>& hidden, Body body) {
  if (hidden.empty()) return body(profile.graph);
  const GraphIndex& index = *profile.index;
  body(GraphView(profile.graph, {},
                 checked_facts(hidden.data(), hidden.size(), index.num_entities(),
                               index.num_directed_relations() / 2)));
}

template <class T>
py::array_t<T> as_array(const std::vector<T>& items) {
  return py::array_t<T>(items.size(), items.data());
}

}  // namespace kgzl::evidence
