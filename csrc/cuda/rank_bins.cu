#include "cuda/ops.h"
#include "cuda/primitives.cuh"
#include "rank_bins.h"

namespace kgzl::cuda {
namespace {

struct InspectWeight {
  __device__ void operator()(float weight, Findings* findings) const {
    if (weight != weight) findings->report(Fault::kNanWeight);
  }
};

}  // namespace

void assign_bins(Batch<float> weights, int64_t longest, int64_t num_bins, const Context& context) {
  auto* bins = context.allocate<int64_t>("bin", weights.size);
  auto* keys = scratch<uint32_t>(context, weights.size);
  for_each(context, weights.size,
           [=] __device__(int64_t i) { keys[i] = descending_key(weights.rows[i]); });
  const uint32_t* sorted =
      sort_segments(context, keys, weights.size, weights.ptr, weights.num_graphs, longest);
  for_each(context, weights.size, [=] __device__(int64_t i) {
    const int64_t g = segment_of(weights.ptr, weights.num_graphs, i), size = weights.size_of(g);
    const int64_t num_larger =
        count_below(sorted + weights.ptr[g], size, descending_key(weights.rows[i]));
    bins[i] = bin_of(num_larger, size, num_bins);
  });
}

void rank_bins(const Batch<float>& weights, int64_t num_bins, const Context& context) {
  check(cudaSetDevice(context.device));
  const Findings found = check_batch(context, weights, InspectWeight{});
  assign_bins(weights, found.longest_graph, num_bins, context);
}

}  // namespace kgzl::cuda
