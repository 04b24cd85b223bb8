// These classes work on the CPU alone, so they take and return NumPy arrays.
#include "evidence/bindings.h"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <cstring>
#include <optional>

#include "cpu/parallel.h"
#include "evidence/evidence.h"
#include "evidence/pair_evidence.h"
#include "evidence/rule_counts.h"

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

bool has_answer(const RelationProfile* profile, int64_t anchor, int64_t answer) {
  require_entity(anchor, profile->index->num_entities());
  return contains(profile->graph.targets(anchor, profile->relation), answer);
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

// See kgzl/ops/graph_index.py for the arguments and the results of the functions below.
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

py::tuple hit_arrays(const std::vector<std::vector<PairHit>>& by_search) {
  py::ssize_t count = 0;
  for (const auto& hits : by_search) count += hits.size();
  Ids pairs(count), keys(count);
  Table<Arrival> roots({count});
  Table<RuleFeatures> rules({count});
  int64_t *pair = pairs.mutable_data(), *key = keys.mutable_data();
  for (const auto& hits : by_search) {
    for (const PairHit& hit : hits)
      *pair++ = hit.pair, *key++ = hit.key, *roots.rows++ = hit.roots, *rules.rows++ = hit.rule;
  }
  return py::make_tuple(pairs, keys, roots.array, rules.array);
}

py::tuple gather_pairs(const RelationProfile& profile, const Ids& anchors, const Ids& wanted,
                       bool by_rank, const std::optional<Ids>& hidden, float cutoff, int threads) {
  const py::ssize_t count = anchors.size();
  require(wanted.size() == count, "Each anchor needs one answer.");
  const HiddenFacts hidden_facts(hidden, count);
  Ids answer_array(count, wanted.data());
  Table<PairRow> table({count});
  const int64_t* anchor_ids = anchors.data();
  int64_t* answers = answer_array.mutable_data();
  std::vector<std::vector<PairHit>> hits;
  {
    py::gil_scoped_release no_gil;
    // Pairs in a row share one search if they have the same anchor and hide the same facts.
    std::vector<int64_t> starts;
    std::vector<bool> is_fact(count);
    for (int64_t i = 0; i < count; ++i) {
      require_entity(anchor_ids[i], profile.index->num_entities());
      require_entity(answers[i], by_rank ? kMostIds : profile.index->num_entities());
      is_fact[i] = !by_rank && has_answer(&profile, anchor_ids[i], answers[i]);
      const bool goes_on = i > 0 && anchor_ids[i] == anchor_ids[i - 1] && !is_fact[i] &&
                           !is_fact[i - 1] && hidden_facts.is_as_before(i);
      if (!goes_on) starts.push_back(i);
    }
    const int64_t searches = starts.size();
    starts.push_back(count);
    hits.resize(searches);
    threads = cpu::threads_for(searches * kWorkPerQuery, threads);
    cpu::parallel_for(searches, threads, [&](int64_t search) {
      static thread_local PairGatherer gatherer;
      const int64_t first = starts[search], last = starts[search + 1];
      std::vector<Triple> facts = hidden_facts.of(first);
      if (is_fact[first]) {
        facts.push_back({anchor_ids[first], profile.relation / 2, answers[first]});
        if (profile.relation % 2) std::swap(facts.back().head, facts.back().tail);
      }
      without(profile, facts, [&](const GraphView& graph) {
        const Query query{profile, graph, static_cast<Id>(anchor_ids[first]), true};
        gatherer.start(query, cutoff);
        if (by_rank) gatherer.choose_by_rank(answers + first, last - first);
        gatherer.describe(answers, first, last, table.rows, hits[search]);
      });
    });
  }
  return py::make_tuple(answer_array, table.array, hit_arrays(hits));
}

std::vector<Metapath> surest_rules(const RelationProfile& profile, size_t count) {
  std::vector<Weighted> order;
  for (const Rule& rule : profile.rules.rules) {
    const float trust = rule.measures.supported / (rule.measures.supported + 1);
    order.push_back({static_cast<Id>(order.size()), trust * rule.measures.confidence});
  }
  keep_heaviest(order, count);
  std::vector<Metapath> metapaths;
  for (const Weighted& rule : order) metapaths.push_back(profile.rules.rules[rule.id].metapath);
  return metapaths;
}

py::tuple count_rules(const RelationProfile& profile, const std::vector<Metapath>& metapaths,
                      const std::vector<std::array<Id, 2>>& counter_examples,
                      const std::optional<std::vector<Id>>& entities, int threads) {
  std::vector<uint64_t> keys;
  for (const auto& [anchor, answer] : counter_examples) {
    require_entity(answer, profile.index->num_entities());
    keys.push_back(key_of(anchor, answer));
  }
  std::sort(keys.begin(), keys.end());
  for (const Metapath& metapath : metapaths) {
    require(metapath[0] >= 0 && metapath[0] < profile.index->num_directed_relations(),
            "A relation's id is not in the graph.");
  }
  const py::ssize_t count = metapaths.size();
  Table<RuleCounts> table({count});
  Ids example_array(Shape{count, kLongestPath + 1});
  ExamplePath* examples = reinterpret_cast<ExamplePath*>(example_array.mutable_data());
  {
    py::gil_scoped_release no_gil;
    cpu::parallel_for(count, threads, [&](int64_t i) {
      table.rows[i] = count_rule(profile.graph, profile.relation, metapaths[i], keys,
                                 entities ? &*entities : nullptr, examples[i]);
    });
  }
  return py::make_tuple(table.array, example_array);
}

template <class T>
py::array_t<T> as_array(const std::vector<T>& items) {
  return py::array_t<T>(items.size(), items.data());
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
  py::class_<RelationProfile>(module, "RelationProfile")
      .def(py::init(&make_profile))
      .def("features", &relation_features)
      .def("describe_entities", &describe_entities)
      .def("has_answers", py::vectorize(has_answer))
      .def("best_paths", &facts_of_best_paths)
      .def("likely_anchors", [](const RelationProfile& profile,
                                int64_t most) { return as_array(likely_anchors(profile, most)); })
      .def("surest_rules", &surest_rules)
      .def("count_rules", &count_rules)
      .def("gather", &gather)
      .def("gather_pairs", &gather_pairs);
}

}  // namespace kgzl::evidence
