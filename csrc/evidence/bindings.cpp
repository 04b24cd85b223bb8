// These classes work on the CPU alone, so they take and return NumPy arrays.
#include "evidence/bindings.h"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <optional>

#include "cpu/parallel.h"
#include "evidence/evidence.h"

namespace py = pybind11;

namespace kgzl::evidence {
namespace {

using Ids = py::array_t<int64_t, py::array::c_style | py::array::forcecast>;
using Shape = std::vector<py::ssize_t>;

constexpr int64_t kMostIds = (int64_t{1} << 30) - 2;
constexpr int64_t kWorkPerQuery = 1024;  // in the units of cpu::threads_for

void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

void require_entity(int64_t entity, int64_t num_entities) {
  require(entity >= 0 && entity < num_entities, "An entity's id is not in the graph.");
}

Span<Triple> checked_facts(const Triple* first, int64_t size, int64_t num_entities,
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

const Triple* rows_of(const Ids& facts) {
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

std::shared_ptr<GraphIndex> make_index(const Ids& facts, int64_t num_entities,
                                       int64_t num_relations, int threads) {
  const Triple* rows = rows_of(facts);
  py::gil_scoped_release no_gil;
  const Span<Triple> checked = checked_facts(rows, facts.shape(0), num_entities, num_relations);
  return std::make_shared<GraphIndex>(checked, num_entities, num_relations, threads);
}

std::unique_ptr<RelationProfile> make_profile(std::shared_ptr<GraphIndex> index, Id relation,
                                              const Ids& examples, Id num_rules) {
  const Id num_relations = index->num_directed_relations() / 2;
  require(relation >= 0 && relation / 2 < num_relations, "A relation's id is not in the graph.");
  const Span<Triple> checked =
      checked_facts(rows_of(examples), examples.shape(0), index->num_entities(), num_relations);
  for (const Triple& example : checked)
    require(example.relation == relation / 2, "An example has another relation.");
  py::gil_scoped_release no_gil;
  return std::make_unique<RelationProfile>(index, relation, checked, num_rules);
}

py::array relation_features(const RelationProfile& profile) {
  Table<RelationFeatures> table({});
  *table.rows = profile.features;
  return table.array;
}

py::array describe_entities(const RelationProfile& profile, const Ids& entities, int threads) {
  const int64_t count = entities.size(), *ids = entities.data();
  Table<EntityFeatures> table({count});
  py::gil_scoped_release no_gil;
  cpu::parallel_shares(count, cpu::threads_for(count, threads),
                       [&](int64_t, int64_t begin, int64_t end) {
                         static thread_local EntityDescriber describer;
                         describer.load(profile);
                         for (int64_t i = begin; i < end; ++i) {
                           require_entity(ids[i], profile.index->num_entities());
                           table.rows[i] = describer.describe(profile.graph, ids[i], false);
                         }
                       });
  py::gil_scoped_acquire gil;
  return table.array;
}

// [P, kLongestPath, 3] facts, with rows of kNone after a path's end.
Ids facts_of_best_paths(const RelationProfile& profile, int64_t anchor, int64_t answer,
                        size_t count) {
  require_entity(anchor, profile.index->num_entities());
  require_entity(answer, profile.index->num_entities());
  const std::vector<Path> paths = best_paths({profile, profile.graph, Id(anchor)}, answer, count);
  Ids facts(Shape{static_cast<py::ssize_t>(paths.size()), kLongestPath, 3});
  std::fill_n(facts.mutable_data(), facts.size(), kNone);
  Triple* rows = reinterpret_cast<Triple*>(facts.mutable_data());
  for (const Path& path : paths) {
    Triple* row = rows;
    for (const auto& [head, relation, tail] : facts_on(path, anchor, answer))
      *row++ = {head, relation, tail};
    rows += kLongestPath;
  }
  return facts;
}

bool has_link(const GraphIndex* index, int64_t source, Id relation, int64_t target) {
  require_entity(source, index->num_entities());
  return contains(targets_in(index->groups(source), relation), target);
}

using Reached = std::vector<IdMap<ReachFeatures>::Entry>;

py::tuple reached_arrays(const std::vector<Reached>& by_query) {
  py::ssize_t count = 0;
  for (const Reached& reached : by_query) count += reached.size();
  Ids queries(count), entities(count);
  Table<ReachFeatures> features({count});
  int64_t *query = queries.mutable_data(), *entity = entities.mutable_data();
  for (size_t i = 0; i < by_query.size(); ++i) {
    for (const auto& [id, reach] : by_query[i])
      *query++ = i, *entity++ = id, *features.rows++ = reach;
  }
  return py::make_tuple(queries, entities, features.array);
}

// See kgzl/ops/graph_index.py for the arguments and the results.
py::tuple gather(const RelationProfile& profile, const Ids& anchors,
                 const std::optional<Ids>& answers, const std::optional<Ids>& hidden,
                 Id unknown_slots, Id known_slots, float cutoff, bool keeps_reached, int threads) {
  const py::ssize_t count = anchors.size(), slots = unknown_slots + known_slots,
                    rules = kMostFiredRules;
  require(unknown_slots > 0 && known_slots >= 0, "The shortlist needs a slot.");
  require(!answers || answers->size() == count, "Each anchor needs one answer.");
  require(!hidden || (hidden->ndim() == 3 && hidden->shape(0) == count),
          "Each anchor needs its hidden facts.");
  const Triple* hidden_rows = hidden ? rows_of(*hidden) : nullptr;
  const int64_t num_hidden = hidden ? hidden->shape(1) : 0;
  const int64_t *anchor_ids = anchors.data(), *answer_ids = answers ? answers->data() : nullptr;

  Table<AnchorFeatures> anchor_table({count});
  Table<CandidateFeatures> candidate_table({count, slots});
  Table<RuleFeatures> rule_table({count, rules});
  Ids shortlist(Shape{count, slots}), links(Shape{count, rules});
  py::array_t<float> hits(Shape{count, rules, 2, slots});
  const EvidenceRows all{anchor_table.rows, shortlist.mutable_data(), candidate_table.rows,
                         rule_table.rows,   links.mutable_data(),     hits.mutable_data()};
  std::vector<Reached> reached(count);
  {
    py::gil_scoped_release no_gil;
    const GraphIndex& index = *profile.index;
    cpu::parallel_for(count, cpu::threads_for(count * kWorkPerQuery, threads), [&](int64_t i) {
      static thread_local EvidenceGatherer gatherer;
      require_entity(anchor_ids[i], index.num_entities());
      if (answer_ids) require_entity(answer_ids[i], index.num_entities());
      std::vector<Triple> facts;
      std::copy_if(hidden_rows + i * num_hidden, hidden_rows + (i + 1) * num_hidden,
                   std::back_inserter(facts),
                   [](const Triple& fact) { return fact.head != kNone; });
      std::optional<GraphView> view;
      if (!facts.empty()) {
        view.emplace(profile.graph, Span<Triple>{},
                     checked_facts(facts.data(), facts.size(), index.num_entities(),
                                   index.num_directed_relations() / 2));
      }
      gatherer.gather(
          {profile, view ? *view : profile.graph, static_cast<Id>(anchor_ids[i])},
          answer_ids ? answer_ids[i] : kNone, {unknown_slots, known_slots, cutoff},
          {all.anchor + i, all.shortlist + i * slots, all.candidates + i * slots,
           all.rules + i * rules, all.links + i * rules, all.hits + i * rules * 2 * slots});
      if (keeps_reached) reached[i].assign(gatherer.reached().begin(), gatherer.reached().end());
    });
  }
  return py::make_tuple(anchor_table.array, shortlist, candidate_table.array, rule_table.array,
                        links, hits, reached_arrays(reached));
}

}  // namespace

void bind(py::module_ module) {
  py::class_<GraphIndex, std::shared_ptr<GraphIndex>>(module, "GraphIndex")
      .def(py::init(&make_index))
      .def("has_links", py::vectorize(has_link));
  py::class_<RelationProfile>(module, "RelationProfile")
      .def(py::init(&make_profile))
      .def("features", &relation_features)
      .def("describe_entities", &describe_entities)
      .def("best_paths", &facts_of_best_paths)
      .def("gather", &gather);
}

}  // namespace kgzl::evidence
