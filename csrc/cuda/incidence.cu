// One thread for each triple, whatever the sizes of the graphs. A graph of n triples has 2n slots
// of every hash table to itself, so memory follows the input and not the ids.
#include "cuda/incidence.cuh"

namespace kgzl::cuda {
namespace {

struct Sizes {
  int32_t total, most;  // nodes in the batch, and in one graph
  Word num_pairs;
};

__device__ HashSet set_of(Word* table, const Batch<Triple>& triples, int64_t graph) {
  return {table + 2 * triples.ptr[graph], 2 * triples.size_of(graph)};
}

// Running sums leave each list's end. Counting it down hands out places, and leaves its beginning.
__device__ int32_t take_place(int32_t* end) { return atomicAdd(end, -1) - 1; }

}  // namespace

Nodes find_nodes(const Context& context, Batch<Triple> triples) {
  const int64_t num_graphs = triples.num_graphs;
  auto* table = filled<Word>(context, 2 * triples.size, HashSet::kFreeByte);
  auto* found = scratch<int64_t>(context, triples.size);  // each graph's, from its first row on
  auto* ptr = filled<int32_t>(context, num_graphs + 1);
  auto* counted = filled<Sizes>(context, 1);
  for_each(context, triples.size, [=] __device__(int64_t i) {
    const int64_t g = segment_of(triples.ptr, num_graphs, i), relation = triples.rows[i].relation;
    if (!set_of(table, triples, g).insert(relation).is_new) return;
    const int32_t place = atomicAdd(ptr + g + 1, 1);
    found[triples.ptr[g] + place] = relation;
    atomicAdd(&counted->total, 1);
    raise_to(&counted->most, place + 1);
    atomicAdd(&counted->num_pairs, 2 * static_cast<Word>(place) + 1);
  });
  running_sum(context, ptr, num_graphs + 1);
  const Sizes sizes = read(context, counted);

  auto* graph = scratch<int32_t>(context, sizes.total);
  auto* relation = scratch<int64_t>(context, sizes.total);
  for_each(context, sizes.total, [=] __device__(int64_t node) {
    const int64_t g = segment_of(ptr, num_graphs, node);
    graph[node] = static_cast<int32_t>(g);
    relation[node] = found[triples.ptr[g] + node - ptr[g]];
  });
  return {sizes.total, static_cast<int64_t>(sizes.num_pairs), ptr, graph,
          sort_segments(context, relation, sizes.total, ptr, num_graphs, sizes.most)};
}

Incidence build_incidence(const Context& context, Batch<Triple> triples, Nodes nodes,
                          Measure measure, Findings* findings) {
  const int64_t side_slots = 2 * triples.size, num_slots = 2 * side_slots;
  const int64_t num_columns = 2 * int64_t{nodes.size};
  auto* entities = filled<Word>(context, num_slots, HashSet::kFreeByte);
  auto* pairs = filled<Word>(context, num_slots, HashSet::kFreeByte);  // entity << 32 | column
  auto* degree = filled<int32_t>(context, num_slots);
  auto* pair_count = filled<int32_t>(context, num_slots);
  auto* entity_ptr = filled<int32_t>(context, num_slots + 1);
  auto* column_ptr = filled<int32_t>(context, num_columns + 1);
  auto* column_sum = filled<int32_t>(context, num_columns);
  auto* side_sum = filled<int32_t>(context, 2 * triples.num_graphs);

  for_each(context, 2 * triples.size, [=] __device__(int64_t item) {
    const int side = item % 2;
    const Triple& triple = triples.rows[item / 2];
    if (entity_on(triple, side) == kOpenEnd) return;
    const int64_t g = segment_of(triples.ptr, triples.num_graphs, item / 2), first = nodes.ptr[g];
    const int64_t node =
        first + count_below(nodes.relation + first, nodes.ptr[g + 1] - first, triple.relation);
    const int64_t column = 2 * node + side;

    const HashSet own_entities = set_of(entities + side * side_slots, triples, g);
    const HashSet own_pairs = set_of(pairs + side * side_slots, triples, g);
    const int64_t first_slot = own_entities.slots - entities;
    const int64_t entity = first_slot + own_entities.insert(entity_on(triple, side)).slot;
    const HashSet::Place pair = own_pairs.insert(entity << 32 | column);
    atomicAdd(degree + entity, 1);
    atomicAdd(pair_count + first_slot + pair.slot, 1);
    if (measure == Measure::kPpmi) {
      atomicAdd(column_sum + column, 1);
      atomicAdd(side_sum + 2 * g + side, 1);
    }
    if (!pair.is_new) return;
    atomicAdd(column_ptr + column, 1);
    const int64_t width = atomicAdd(entity_ptr + entity, 1) + 1;
    if (width * width > kMaxRows) findings->report(Fault::kResultTooLarge);
  });
  running_sum(context, entity_ptr, num_slots + 1);
  running_sum(context, column_ptr, num_columns + 1);

  auto* by_entity = scratch<Incidence::Entry>(context, 2 * triples.size);
  auto* by_column = scratch<Incidence::Entry>(context, 2 * triples.size);
  auto* self_dot = filled<AtomicDot>(context, num_columns);
  for_each(context, num_slots, [=] __device__(int64_t slot) {
    if (pairs[slot] == HashSet::kFree) return;
    const auto entity = static_cast<int32_t>(pairs[slot] >> 32);
    const auto column = static_cast<int32_t>(pairs[slot]), node = column / 2;
    const int64_t total = side_sum[2 * nodes.graph[node] + column % 2];
    const Loading loading =
        loading_of(measure, {pair_count[slot], degree[entity], column_sum[column], total});
    const Incidence::Entry entry{loading, entity, column};
    by_entity[take_place(entity_ptr + entity)] = entry;
    by_column[take_place(column_ptr + column)] = entry;
    if (measure != Measure::kCooccurrence) self_dot[column].add(Dot{loading} * loading);
  });
  return {entity_ptr, by_entity, column_ptr, by_column, self_dot};
}

}  // namespace kgzl::cuda
