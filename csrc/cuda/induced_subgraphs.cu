// The members of all subgraphs share one hash set, which is rebuilt with room for each next hop.
// Then every fact of every member gets a thread, so that a hub is no thread's alone.
#include "cuda/members.cuh"
#include "cuda/ops.h"

namespace kgzl::cuda {
namespace {

struct InspectQuery {
  int64_t num_entities;

  __device__ void operator()(const Triple& query, Findings* findings) const {
    findings->report(check_query(query, num_entities));
  }
};

// Steps from list[begin .. end - 1], the newest members. The older ones keep their places.
Members hop(const Context& context, Batch<Triple> queries, SubgraphOptions options, Members old,
            int64_t begin, int64_t end) {
  auto* steps = filled<Word>(context, 1);
  for_each(context, end - begin, [=] __device__(int64_t i) {
    const int64_t* links = options.neighbours.ptr + entity_of(old.list[begin + i]);
    const int64_t degree = links[1] - links[0];
    atomicAdd(steps, static_cast<Word>(degree < options.fanout ? degree : options.fanout));
  });
  const Members grown = with_room(context, end + read(context, steps));
  for_each(context, end, [=] __device__(int64_t i) {
    grown.set.insert(grown.list[i] = old.list[i]);
    if (i == 0) *grown.size = end;
  });
  for_each(context, end - begin, [=] __device__(int64_t i) {
    const Word from = old.list[begin + i];
    const int64_t g = graph_of(from);
    for_each_neighbour(options, entity_of(from), hidden_relation(queries, g),
                       [&](int64_t entity) { grown.add(member(g, entity)); });
  });
  return grown;
}

// The facts of all members, numbered one after another.
struct Candidates {
  Adjacency facts;
  const Word* members;
  int64_t num_members;
  const int64_t* ptr;

  struct Item {
    int64_t graph;
    Triple fact;
  };

  __device__ Item operator[](int64_t i) const {
    const int64_t m = segment_of(ptr, num_members, i), head = entity_of(members[m]);
    const Link link = facts.links[facts.ptr[head] + i - ptr[m]];
    return {graph_of(members[m]), {head, link.relation, link.entity}};
  }
};

void cut(const Context& context, Batch<Triple> queries, Adjacency facts, Members members,
         int64_t size) {
  // Sorted, so that the facts come out by graph, and in the same order on every call.
  const Word* sorted = sort_members(context, members, size, queries.num_graphs);
  auto* fact_ptr = filled<int64_t>(context, size + 1);
  for_each(context, size, [=] __device__(int64_t m) {
    const int64_t* links = facts.ptr + entity_of(sorted[m]);
    fact_ptr[m + 1] = links[1] - links[0];
  });
  running_sum(context, fact_ptr, size + 1);
  const int64_t num_candidates = read(context, fact_ptr + size);
  const Candidates candidates{facts, sorted, size, fact_ptr};

  auto* kept_before = filled<int64_t>(context, num_candidates + 1);
  for_each(context, num_candidates, [=] __device__(int64_t i) {
    const Candidates::Item item = candidates[i];
    kept_before[i + 1] = item.fact.relation != hidden_relation(queries, item.graph) &&
                         members.set.contains(member(item.graph, item.fact.tail));
  });
  running_sum(context, kept_before, num_candidates + 1);
  const int64_t num_kept = read(context, kept_before + num_candidates);
  if (num_kept > kMaxRows) raise_if(Fault::kResultTooLarge);

  auto* ptr = context.allocate<int64_t>("ptr", queries.num_graphs + 1);
  auto* triples = context.allocate<Triple>("triples", queries.size + num_kept);
  for_each(context, queries.num_graphs + 1, [=] __device__(int64_t g) {
    ptr[g] = queries.ptr[g] + kept_before[fact_ptr[count_below(sorted, size, member(g, 0))]];
  });
  for_each(context, queries.size, [=] __device__(int64_t i) {
    const int64_t g = segment_of(queries.ptr, queries.num_graphs, i);
    triples[ptr[g] + i - queries.ptr[g]] = queries.rows[i];
  });
  for_each(context, num_candidates, [=] __device__(int64_t i) {
    if (kept_before[i + 1] == kept_before[i]) return;
    const Candidates::Item item = candidates[i];
    triples[queries.ptr[item.graph + 1] + kept_before[i]] = item.fact;
  });
}

}  // namespace

void induced_subgraphs(const Batch<Triple>& batch, const SubgraphOptions& options,
                       const Context& context) {
  const Batch<Triple> queries = batch;
  check(cudaSetDevice(context.device));
  check_batch(context, queries, InspectQuery{options.num_entities});
  Members members = with_room(context, 2 * queries.size);
  for_each(context, 2 * queries.size, [=] __device__(int64_t item) {
    const int64_t entity = entity_on(queries.rows[item / 2], item % 2);
    if (entity == kOpenEnd) return;
    members.add(member(segment_of(queries.ptr, queries.num_graphs, item / 2), entity));
  });
  int64_t expanded = 0, size = read(context, members.size);
  for (int64_t step = 0; step < options.hops && expanded < size; ++step) {
    members = hop(context, queries, options, members, expanded, size);
    expanded = std::exchange(size, read(context, members.size));
  }
  cut(context, queries, options.facts, members, size);
}

}  // namespace kgzl::cuda
