// Building blocks of the kernels: searches, hash sets, wide sums, scans and sorts.
#pragma once

#include <utility>

#include "cuda/launch.cuh"
#include "relation_similarity.h"

namespace kgzl::cuda {

// How many of the sorted values are below `key`.
template <class T, class Key>
__device__ int64_t count_below(const T* values, int64_t size, Key key) {
  int64_t low = 0, high = size;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (values[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// The segment s with ptr[s] <= item < ptr[s + 1].
template <class T>
__device__ int64_t segment_of(const T* ptr, int64_t num_segments, int64_t item) {
  return count_below(ptr + 1, num_segments, item + 1);
}

// A set of keys in slots that start as kFree, and of which at least half stay so.
struct HashSet {
  static constexpr Word kFree = ~Word{0};
  static constexpr int kFreeByte = 0xff;

  Word* slots;
  int64_t size;  // below 2^32

  struct Place {
    int64_t slot;
    bool is_new;
  };

  __device__ Place insert(Word key) const {
    for (int64_t slot = home(key);; slot = after(slot)) {
      // A hub's key is offered by millions of threads, and reads do not queue as atomics do.
      Word found = peek(slots + slot);
      if (found == kFree) found = atomicCAS(slots + slot, kFree, key);
      if (found == kFree || found == key) return {slot, found == kFree};
    }
  }

  // The key's slot, or a free one.
  __device__ int64_t find(Word key) const {
    int64_t slot = home(key);
    while (slots[slot] != key && slots[slot] != kFree) slot = after(slot);
    return slot;
  }

  __device__ bool contains(Word key) const { return slots[find(key)] == key; }

  __device__ int64_t home(Word key) const { return (scramble(key) >> 32) * size >> 32; }
  __device__ int64_t after(int64_t slot) const { return slot + 1 == size ? 0 : slot + 1; }
};

// A Dot that threads add to. Each carry is counted once, so the total is exact in any order.
struct AtomicDot {
  Word low, high;

  __device__ void add(Dot term) {
    const auto term_low = static_cast<Word>(term);
    const bool carries = term_low != 0 && atomicAdd(&low, term_low) + term_low < term_low;
    const Word term_high = static_cast<Word>(term >> 64) + carries;
    if (term_high != 0) atomicAdd(&high, term_high);
  }

  __device__ Dot value() const { return Dot{high} << 64 | low; }
};

template <class T>
struct BlockSum {
  T before, total;
};

// Sums one value from each thread of the block, all of which must call it.
template <int kThreads, class T>
__device__ BlockSum<T> block_sum(T value) {
  __shared__ T sums[kThreads];
  const int thread = threadIdx.x;
  T running = value;
  for (int step = 1; step < kThreads; step *= 2) {
    sums[thread] = running;
    __syncthreads();
    if (thread >= step) running += sums[thread - step];
    __syncthreads();
  }
  sums[thread] = running;
  __syncthreads();
  const T total = sums[kThreads - 1];
  __syncthreads();  // the next call overwrites the sums
  return {running - value, total};
}

constexpr int kScanItems = 8, kScanTile = kBlockSize * kScanItems;

template <class T>
__global__ void scan_tiles(T* values, int64_t size, T* tile_totals) {
  for (int64_t tile = blockIdx.x; tile * kScanTile < size; tile += gridDim.x) {
    const int64_t begin = tile * kScanTile + threadIdx.x * kScanItems;
    const int64_t end = begin + kScanItems < size ? begin + kScanItems : size;
    T own = 0;
    for (int64_t i = begin; i < end; ++i) own += values[i];
    const BlockSum<T> sum = block_sum<kBlockSize>(own);
    T running = sum.before;
    for (int64_t i = begin; i < end; ++i) values[i] = running += values[i];
    if (threadIdx.x == 0) tile_totals[tile] = sum.total;
  }
}

// Replaces each value by the sum up to and including it.
template <class T>
void running_sum(const Context& context, T* values, int64_t size) {
  const int64_t num_tiles = (size + kScanTile - 1) / kScanTile;
  T* totals = scratch<T>(context, num_tiles);
  launch(context, scan_tiles<T>, num_tiles, kBlockSize, values, size, totals);
  if (num_tiles <= 1) return;
  running_sum(context, totals, num_tiles);
  for_each(context, size - kScanTile,
           [=] __device__(int64_t i) { values[i + kScanTile] += totals[i / kScanTile]; });
}

// Sorts each segment, none longer than `longest`, by merging runs of doubling length: every key
// finds its place by a search in the other run. Overwrites `keys`, and returns the sorted array.
template <class Key, class Offset>
Key* sort_segments(const Context& context, Key* keys, int64_t size, const Offset* ptr,
                   int64_t num_segments, int64_t longest) {
  Key* merged = scratch<Key>(context, size);
  for (int64_t run = 1; run < longest; run *= 2, std::swap(keys, merged)) {
    for_each(context, size, [=] __device__(int64_t i) {
      const int64_t segment = segment_of(ptr, num_segments, i), end = ptr[segment + 1];
      const int64_t left = i - ((i - ptr[segment]) & (2 * run - 1));
      const int64_t right = left + run < end ? left + run : end;
      const Key key = keys[i];
      if (i < right) {
        merged[i + count_below(keys + right, end - right < run ? end - right : run, key)] = key;
      } else {  // after the left run's equal keys; no key is the largest of its type
        merged[left + (i - right) + count_below(keys + left, run, key + 1)] = key;
      }
    });
  }
  return keys;
}

// What the checking pass over a batch found.
struct Findings {
  int fault;
  Word num_relations;

  __device__ void report(Fault found) { raise_to(&fault, static_cast<int>(found)); }
};

// Checks `ptr`, and each row with inspect(row, findings). Raises before any offset is trusted.
template <class Row, class Inspect>
Findings check_batch(const Context& context, Batch<Row> batch, Inspect inspect) {
  raise_if(check_size(batch));
  auto* findings = filled<Findings>(context, 1);
  for_each(context, std::max(batch.size, batch.num_graphs + 1), [=] __device__(int64_t i) {
    if (i < batch.size) inspect(batch.rows[i], findings);
    if (i <= batch.num_graphs) findings->report(check_offset(batch, i));
  });
  const Findings found = read(context, findings);
  raise_if(static_cast<Fault>(found.fault));
  return found;
}

}  // namespace kgzl::cuda
