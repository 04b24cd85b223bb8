// The methods of a profile that judge pairs and count rules. kgzl/ops/graph_index.py describes
// them.
#include "cpu/parallel.h"
#include "evidence/arrays.h"
#include "evidence/bindings.h"
#include "evidence/pair_evidence.h"
#include "evidence/rule_counts.h"

namespace kgzl::evidence {
namespace {

bool has_answer(const RelationProfile* profile, int64_t anchor, int64_t answer) {
  require_entity(anchor, profile->index->num_entities());
  return contains(profile->graph.targets(anchor, profile->relation), answer);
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

}  // namespace

void bind_review(py::class_<RelationProfile>& profile) {
  profile.def("has_answers", py::vectorize(has_answer))
      .def("likely_anchors", [](const RelationProfile& self,
                                int64_t most) { return as_array(likely_anchors(self, most)); })
      .def("gather_pairs", &gather_pairs)
      .def("surest_rules", &surest_rules)
      .def("count_rules", &count_rules);
}

}  // namespace kgzl::evidence
