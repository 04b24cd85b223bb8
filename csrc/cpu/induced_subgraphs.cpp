// Walks out from each graph's queries, then keeps the triples with both ends among the entities
// met.
#include <vector>

#include "cpu/memory.h"
#include "cpu/ops.h"
#include "cpu/parallel.h"

namespace kgzl::cpu {
namespace {

class SubgraphCutter {
 public:
  // The triples of one graph's subgraph, without its queries.
  std::vector<Triple> cut(const Batch<Triple>& queries, int64_t graph,
                          const SubgraphOptions& options) {
    if (queries.size_of(graph) == 0) return {};
    is_member_.resize(options.num_entities / 64 + 1);
    const int64_t hidden = hidden_relation(queries, graph);
    for (int64_t i = 0; i < queries.size_of(graph); ++i) {
      const Triple& query = queries.rows_of(graph)[i];
      raise_if(check_query(query, options.num_entities));
      if (query.head != kOpenEnd) add(query.head);
      if (query.tail != kOpenEnd) add(query.tail);
    }
    size_t expanded = 0;
    for (int64_t hop = 0; hop < options.hops && expanded < members_.size(); ++hop) {
      for (const size_t end = members_.size(); expanded < end; ++expanded) {
        for_each_neighbour(options, members_[expanded], hidden, [&](int64_t e) { add(e); });
      }
    }

    size_t size = 0;
    for (const int64_t head : members_) {
      const int64_t begin = options.facts.ptr[head], end = options.facts.ptr[head + 1];
      if (kept_.size() < size + (end - begin)) kept_.resize(2 * (size + (end - begin)));
      for (int64_t i = begin; i < end; ++i) {
        const Link link = options.facts.links[i];
        kept_[size] = {head, link.relation, link.entity};
        size += contains(link.entity) & (link.relation != hidden);  // too random to branch on
      }
    }
    for (const int64_t entity : members_) is_member_[entity >> 6] = 0;
    members_.clear();
    return {kept_.begin(), kept_.begin() + size};
  }

 private:
  bool contains(int64_t entity) const { return is_member_[entity >> 6] >> (entity & 63) & 1; }

  void add(int64_t entity) {
    if (contains(entity)) return;
    is_member_[entity >> 6] |= uint64_t{1} << (entity & 63);
    members_.push_back(entity);
  }

  std::vector<uint64_t> is_member_;
  std::vector<int64_t> members_;
  std::vector<Triple> kept_;
};

}  // namespace

void induced_subgraphs(const Batch<Triple>& queries, const SubgraphOptions& options,
                       const Context& context) {
  constexpr int64_t kTypicalTriplesPerGraph = 1024;
  check_ptr(queries);
  const int64_t num_graphs = queries.num_graphs;
  const int threads = threads_for(num_graphs * kTypicalTriplesPerGraph, context.num_threads);
  std::vector<std::vector<Triple>> subgraphs(num_graphs);
  std::atomic<int64_t> total{0};
  parallel_for<SubgraphCutter>(num_graphs, threads, [&](int64_t g, SubgraphCutter& cutter) {
    subgraphs[g] = cutter.cut(queries, g, options);
    if ((total += subgraphs[g].size()) > kMaxRows) raise_if(Fault::kResultTooLarge);
  });

  auto* ptr = context.allocate<int64_t>("ptr", num_graphs + 1);
  ptr[0] = 0;
  for (int64_t g = 0; g < num_graphs; ++g) {
    ptr[g + 1] = ptr[g] + queries.size_of(g) + subgraphs[g].size();
  }
  auto* triples = allocate_result<Triple>(context, "triples", ptr[num_graphs]);
  parallel_for(num_graphs, threads, [&](int64_t g) {
    Triple* next = std::copy_n(queries.rows_of(g), queries.size_of(g), triples + ptr[g]);
    std::copy(subgraphs[g].begin(), subgraphs[g].end(), next);
  });
}

}  // namespace kgzl::cpu
