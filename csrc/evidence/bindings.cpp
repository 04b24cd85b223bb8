// These classes work on the CPU alone, so they take and return NumPy arrays.
#include "evidence/bindings.h"

#include "cpu/parallel.h"
#include "evidence/arrays.h"
#include "evidence/evidence.h"

namespace kgzl::evidence {
namespace {

std::shared_ptr<GraphIndex> make_index(const Ids& facts, int64_t num_entities,
                                       int64_t num_relations, int threads) {
  const Triple* rows = rows_of(facts);
  py::gil_scoped_release no_gil;
  const Span<Triple> checked = checked_facts(rows, facts.shape(0), num_entities, num_relations);
  return std::make_shared<GraphIndex>(checked, num_entities, num_relations, threads);
}

std::unique_ptr<RelationProfile> make_profile(std::shared_ptr<GraphIndex> index, Id relation,
                                              const Ids& examples, const Ids& hidden,
                                              Id num_rules) {
  const Id num_relations = index->num_directed_relations() / 2;
  require(relation >= 0 && relation / 2 < num_relations, "A relation's id is not in the graph.");
  const auto of_relation = [&](const Ids& rows) {
    const auto facts =
        checked_facts(rows_of(rows), rows.shape(0), index->num_entities(), num_relations);
    for (const Triple& fact : facts)
      require(fact.relation == relation / 2, "An example has another relation.");
    return facts;
  };
  const Span<Triple> shown = of_relation(examples), left_out = of_relation(hidden);
  py::gil_scoped_release no_gil;
  return std::make_unique<RelationProfile>(index, relation, shown, left_out, num_rules);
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
  const HiddenFacts hidden_facts(hidden, count);
  const int64_t *anchor_ids = anchors.data(), *answer_ids = answers ? answers->data() : nullptr;

  Table<AnchorFeatures> anchor_table({count});
  Table<CandidateFeatures> candidate_table({count, slots});
  Table<RuleFeatures> rule_table({count, rules});
  Ids shortlist(Shape{count, slots}), keys(Shape{count, rules}), links(Shape{count, rules});
  py::array_t<float> hits(Shape{count, rules, 2, slots});
  const EvidenceRows all{anchor_table.rows,  shortlist.mutable_data(), candidate_table.rows,
                         rule_table.rows,    keys.mutable_data(),      links.mutable_data(),
                         hits.mutable_data()};
  std::vector<Reached> reached(count);
  {
    py::gil_scoped_release no_gil;
    const GraphIndex& index = *profile.index;
    cpu::parallel_for(count, cpu::threads_for(count * kWorkPerQuery, threads), [&](int64_t i) {
      static thread_local EvidenceGatherer gatherer;
      require_entity(anchor_ids[i], index.num_entities());
      if (answer_ids) require_entity(answer_ids[i], index.num_entities());
      without(profile, hidden_facts.of(i), [&](const GraphView& graph) {
        gatherer.gather({profile, graph, static_cast<Id>(anchor_ids[i])},
                        answer_ids ? answer_ids[i] : kNone, {unknown_slots, known_slots, cutoff},
                        {all.anchor + i, all.shortlist + i * slots, all.candidates + i * slots,
                         all.rules + i * rules, all.keys + i * rules, all.links + i * rules,
                         all.hits + i * rules * 2 * slots});
      });
      if (keeps_reached) reached[i].assign(gatherer.reached().begin(), gatherer.reached().end());
    });
  }
  return py::make_tuple(anchor_table.array, shortlist, candidate_table.array, rule_table.array,
                        keys, links, hits, reached_arrays(reached));
}

using Floats = py::array_t<float, py::array::c_style | py::array::forcecast>;

Floats sums_over_hits(const Floats& weights, const Floats& hits, int threads) {
  require(weights.ndim() == 3 && hits.ndim() == 4 && weights.shape(0) == hits.shape(0) &&
              weights.shape(1) <= hits.shape(1) && weights.shape(2) % 4 == 0 && hits.shape(2) == 2,
          "The weights and the hits do not fit.");
  const int64_t count = hits.shape(0), rules = weights.shape(1), channels = weights.shape(2),
                slots = hits.shape(3), all_hits = hits.shape(1) * 2 * slots;
  Floats sums(Shape{count, slots, channels});
  float* out = sums.mutable_data();
  py::gil_scoped_release no_gil;
  cpu::parallel_for(count, cpu::threads_for(count * kWorkPerQuery / 8, threads), [&](int64_t i) {
    sum_hits(weights.data() + i * rules * channels, hits.data() + i * all_hits, rules, slots,
             channels / 4, out + i * slots * channels);
  });
  py::gil_scoped_acquire gil;
  return sums;
}

}  // namespace

void bind(py::module_ module) {
  py::class_<GraphIndex, std::shared_ptr<GraphIndex>>(module, "GraphIndex")
      .def(py::init(&make_index))
      .def("has_links", py::vectorize(has_link))
      .def("likely_relations", [](const GraphIndex& index, int64_t entity) {
        require_entity(entity, index.num_entities());
        return as_array(likely_relations(index, entity));
      });
  py::class_<RelationProfile> profile(module, "RelationProfile");
  profile.def(py::init(&make_profile))
      .def("features", &relation_features)
      .def("describe_entities", &describe_entities)
      .def("best_paths", &facts_of_best_paths)
      .def("gather", &gather);
  bind_review(profile);
  module.def("sums_over_hits", &sums_over_hits);
}

}  // namespace kgzl::evidence
