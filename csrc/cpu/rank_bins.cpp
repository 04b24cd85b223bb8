#include "cpu/rank_binner.h"

#include <algorithm>

#include "cpu/ops.h"
#include "cpu/parallel.h"
#include "rank_bins.h"

namespace kgzl::cpu {

void RankBinner::assign(const float* weights, int64_t size, int64_t num_bins, int64_t* bins) {
  constexpr int64_t kMaxBuckets = 1 << 14;
  constexpr int32_t kUnsettled = -1;
  if (size == 0) return;

  uint32_t lowest = UINT32_MAX, highest = 0;
  int has_nan = 0;
  for (int64_t i = 0; i < size; ++i) {
    lowest = std::min(lowest, descending_key(weights[i]));
    highest = std::max(highest, descending_key(weights[i]));
    has_nan |= weights[i] != weights[i];
  }
  if (has_nan) raise_if(Fault::kNanWeight);
  int shift = 0;
  while (((highest - lowest) >> shift) > std::min(size, kMaxBuckets)) ++shift;
  buckets_.assign(((highest - lowest) >> shift) + 1, {0, UINT32_MAX, 0, 0, 0});
  const auto bucket_of = [&](uint32_t key) -> Bucket& { return buckets_[(key - lowest) >> shift]; };

  for (int64_t i = 0; i < size; ++i) {
    const uint32_t key = descending_key(weights[i]);
    Bucket& bucket = bucket_of(key);
    ++bucket.count;
    bucket.lowest = std::min(bucket.lowest, key);
    bucket.highest = std::max(bucket.highest, key);
  }

  int64_t num_larger = 0, bin = 0, bin_end = 0;
  for (Bucket& bucket : buckets_) {
    if (num_larger >= bin_end) {
      bin = bin_of(num_larger, size, num_bins);
      bin_end = end_of_bin(bin, size, num_bins);
    }
    bucket.num_larger = static_cast<int32_t>(num_larger);
    num_larger += bucket.count;
    const bool straddles = num_larger > bin_end && bucket.lowest != bucket.highest;
    bucket.bin = straddles ? kUnsettled : static_cast<int32_t>(bin);
  }

  unsettled_.clear();
  for (int64_t i = 0; i < size; ++i) {
    const uint32_t key = descending_key(weights[i]);
    bins[i] = bucket_of(key).bin;
    if (bins[i] == kUnsettled) unsettled_.push_back(uint64_t{key} << 32 | i);
  }

  std::sort(unsettled_.begin(), unsettled_.end());
  for (size_t i = 0; i < unsettled_.size(); ++i) {
    const auto key = static_cast<uint32_t>(unsettled_[i] >> 32);
    const int64_t place = bucket_of(key).num_larger++;
    if (i == 0 || key != unsettled_[i - 1] >> 32) bin = bin_of(place, size, num_bins);
    bins[static_cast<uint32_t>(unsettled_[i])] = bin;
  }
}

void rank_bins(const Batch<float>& weights, int64_t num_bins, const Context& context) {
  check_ptr(weights);
  auto* bins = context.allocate<int64_t>("bin", weights.size);
  parallel_for<RankBinner>(weights.num_graphs, threads_for(weights.size, context.num_threads),
                           [&](int64_t g, RankBinner& binner) {
                             binner.assign(weights.rows_of(g), weights.size_of(g), num_bins,
                                           bins + weights.ptr[g]);
                           });
}

}  // namespace kgzl::cpu
