// All walks step together. Every link that is taken gets a thread, so that a hub is no thread's
// alone, and the mass that meets at an entity adds up in a hash table.
#include "cuda/members.cuh"
#include "cuda/ops.h"

namespace kgzl::cuda {
namespace {

// Where the walks stand: each member is one entity of one walk.
struct Frontier {
  Members members;
  Mass* mass;  // by the member's slot

  __device__ void add(int64_t walk, int64_t entity, Mass share) const {
    atomicAdd(mass + members.add(member(walk, entity)), share);
  }

  __device__ Mass mass_of(Word key) const { return mass[members.set.find(key)]; }
};

Frontier empty_frontier(const Context& context, int64_t room) {
  const Members members = with_room(context, room);
  return {members, filled<Mass>(context, members.set.size)};
}

__device__ int64_t destination(const Step& step, int64_t index) {
  const Links* part = step.parts;
  for (; index >= part->size(); ++part) index -= part->size();
  return part->begin[index].entity;
}

Frontier advance(const Context& context, const Walk* walks, WalkOptions options, Frontier old,
                 int place) {
  const int64_t size = read(context, old.members.size);
  auto* steps = scratch<Step>(context, size);
  auto* ptr = filled<int64_t>(context, size + 1);
  for_each(context, size, [=] __device__(int64_t m) {
    const Word key = old.members.list[m];
    const int64_t role = walks[graph_of(key)].route[place];
    steps[m] = step_from(options, entity_of(key), old.mass_of(key), role, place == 0);
    ptr[m + 1] = role == kStay ? 1 : steps[m].size();
  });
  running_sum(context, ptr, size + 1);
  const int64_t num_moves = read(context, ptr + size);
  const Frontier next = empty_frontier(context, num_moves);
  for_each(context, num_moves, [=] __device__(int64_t i) {
    const int64_t m = segment_of(ptr, size, i);
    const Word key = old.members.list[m];
    const int64_t w = graph_of(key);
    if (walks[w].route[place] == kStay) return next.add(w, entity_of(key), old.mass_of(key));
    const int64_t entity = destination(steps[m], i - ptr[m]);
    if (entity != walks[w].start) next.add(w, entity, steps[m].share);
  });
  return next;
}

Frontier set_out(const Context& context, const Walk* walks, int64_t num_walks,
                 int64_t num_entities) {
  const Frontier frontier = empty_frontier(context, num_walks);
  auto* findings = filled<Findings>(context, 1);
  for_each(context, num_walks, [=] __device__(int64_t w) {
    const Fault fault = check_walk(walks[w], num_entities);
    findings->report(fault);
    if (fault == Fault::kNone) frontier.add(w, walks[w].start, kWholeMass);
  });
  raise_if(static_cast<Fault>(read(context, findings).fault));
  return frontier;
}

void write_arrivals(const Context& context, Frontier frontier, int64_t num_walks) {
  const Members members = frontier.members;
  const int64_t size = read(context, members.size);
  // Sorted, so that the rows come out by walk, and in the same order on every call.
  const Word* sorted = sort_members(context, members, size, num_walks);
  auto* arrivals = context.allocate<Arrival>("arrivals", size);
  auto* probability = context.allocate<float>("probability", size);
  for_each(context, size, [=] __device__(int64_t i) {
    arrivals[i] = {graph_of(sorted[i]), entity_of(sorted[i])};
    probability[i] = to_probability(frontier.mass_of(sorted[i]));
  });
}

}  // namespace

void random_walks(const Walk* walks, int64_t num_walks, const WalkOptions& options,
                  const Context& context) {
  check(cudaSetDevice(context.device));
  if (num_walks > kMaxRows) raise_if(Fault::kInputTooLarge);
  Frontier frontier = set_out(context, walks, num_walks, options.num_entities);
  for (int place = 0; place < kRouteLength; ++place) {
    frontier = advance(context, walks, options, frontier, place);
  }
  write_arrivals(context, frontier, num_walks);
}

}  // namespace kgzl::cuda
