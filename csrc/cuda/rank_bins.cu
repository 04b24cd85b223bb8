#include "cuda/ops.h"
#include "cuda/primitives.cuh"
#include "cuda/sort.cuh"
#include "rank_bins.h"

namespace kgzl::cuda {
namespace {

struct InspectWeight {
  __device__ void operator()(float weight, Findings* findings) const {
    if (weight != weight) findings->report(Fault::kNanWeight);
  }
};

// A weight is past a bin if the last key of that bin is below its own. Searching those few keys is
// quicker than finding its rank, since they stay in the cache.
__device__ int64_t find_bin(const Word* sorted, int64_t size, int64_t num_bins, uint32_t key) {
  int64_t low = 0, high = num_bins - 1;
  while (low < high) {
    const int64_t middle = (low + high) / 2, end = end_of_bin(middle, size, num_bins);
    if (end == 0 || static_cast<uint32_t>(sorted[end - 1]) < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace

void assign_bins(Batch<float> weights, int64_t num_bins, const Context& context) {
  auto* bins = context.allocate<int64_t>("bin", weights.size);
  auto* keys = scratch<Word>(context, weights.size);
  for_each(context, weights.size, [=] __device__(int64_t i) {
    const Word graph = segment_of(weights.ptr, weights.num_graphs, i);
    keys[i] = graph << 32 | descending_key(weights.rows[i]);
  });
  const Word* sorted = sort_keys(context, keys, weights.size, 32 + bits_below(weights.num_graphs));
  for_each(context, weights.size, [=] __device__(int64_t i) {
    const int64_t g = segment_of(weights.ptr, weights.num_graphs, i);
    bins[i] = find_bin(sorted + weights.ptr[g], weights.size_of(g), num_bins,
                       descending_key(weights.rows[i]));
  });
}

void rank_bins(const Batch<float>& weights, int64_t num_bins, const Context& context) {
  check(cudaSetDevice(context.device));
  check_batch(context, weights, InspectWeight{});
  assign_bins(weights, num_bins, context);
}

}  // namespace kgzl::cuda
