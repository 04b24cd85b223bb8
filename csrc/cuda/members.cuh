// The entities of many subgraphs, in one set.
#pragma once

#include "cuda/primitives.cuh"
#include "cuda/sort.cuh"

namespace kgzl::cuda {

// A member is one entity of one graph. Members sort by graph, then entity.
constexpr int kEntityBits = 35;
static_assert(kMaxRows < int64_t{1} << (64 - kEntityBits), "a graph's number must fit a member");

__device__ inline Word member(int64_t graph, int64_t entity) {
  return static_cast<Word>(graph) << kEntityBits | entity;
}
__device__ inline int64_t graph_of(Word key) { return key >> kEntityBits; }
__device__ inline int64_t entity_of(Word key) { return key & ((Word{1} << kEntityBits) - 1); }

struct Members {
  HashSet set;
  Word* list;
  int64_t* size;

  // Returns the member's slot in the set.
  __device__ int64_t add(Word key) const {
    const HashSet::Place place = set.insert(key);
    if (place.is_new) list[atomicAdd(reinterpret_cast<Word*>(size), Word{1})] = key;
    return place.slot;
  }
};

inline Members with_room(const Context& context, int64_t room) {
  if (room > 4 * kMaxRows) raise_if(Fault::kResultTooLarge);
  const HashSet set{filled<Word>(context, 2 * room + 2, HashSet::kFreeByte), 2 * room + 2};
  return {set, scratch<Word>(context, room), filled<int64_t>(context, 1)};
}

// Overwrites the list, which holds `size` members of `num_graphs` graphs.
inline const Word* sort_members(const Context& context, Members members, int64_t size,
                                int64_t num_graphs) {
  return sort_keys(context, members.list, size, kEntityBits + bits_below(num_graphs));
}

}  // namespace kgzl::cuda
