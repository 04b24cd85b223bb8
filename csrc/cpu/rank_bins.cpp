#include "rank_bins.h"

#include <algorithm>

#include "cpu/memory.h"
#include "cpu/ops.h"
#include "cpu/parallel.h"
#include "cpu/rank_binner.h"

namespace kgzl::cpu {

inline void RankBinner::Keys::add(const Keys& other) {
  *this = {count + other.count, std::min(lowest, other.lowest), std::max(highest, other.highest)};
}

void RankBinner::assign(const float* weights, int64_t size, int64_t num_bins, int threads,
                        int64_t* bins) {
  constexpr int64_t kMaxBuckets = 1 << 16;
  if (size == 0) return;
  parts_.resize(threads);
  const auto for_each_part = [&](auto body) {
    parallel_shares(size, threads,
                    [&](int64_t t, int64_t begin, int64_t end) { body(parts_[t], begin, end); });
  };

  for_each_part([&](Part& part, int64_t begin, int64_t end) {
    uint32_t lowest = UINT32_MAX, highest = 0;
    for (int64_t i = begin; i < end; ++i) {
      lowest = std::min(lowest, descending_key(weights[i]));
      highest = std::max(highest, descending_key(weights[i]));
    }
    part.all = {0, lowest, highest};
  });
  Keys all;
  for (const Part& part : parts_) all.add(part.all);
  if (all.lowest < descending_key(INFINITY) || all.highest > descending_key(-INFINITY)) {
    raise_if(Fault::kNanWeight);
  }
  int shift = 0;
  while (((all.highest - all.lowest) >> shift) > std::min(size, kMaxBuckets)) ++shift;
  const auto bucket_of = [lowest = all.lowest, shift](uint32_t key) {
    return (key - lowest) >> shift;
  };

  for_each_part([&, bucket_of](Part& part, int64_t begin, int64_t end) {
    part.buckets.assign(bucket_of(all.highest) + 1, {});
    for (int64_t i = begin; i < end; ++i) {
      const uint32_t key = descending_key(weights[i]);
      part.buckets[bucket_of(key)].add({1, key, key});
    }
  });
  settle_buckets(size, num_bins);

  for_each_part([&, bucket_of](Part& part, int64_t begin, int64_t end) {
    part.unsettled.clear();
    for (int64_t i = begin; i < end; ++i) {
      const uint32_t key = descending_key(weights[i]);
      bins[i] = bucket_bin_[bucket_of(key)];
      if (bins[i] == kUnsettled) part.unsettled.push_back(uint64_t{key} << 32 | i);
    }
    std::sort(part.unsettled.begin(), part.unsettled.end());
  });
  std::vector<uint64_t>& unsettled = parts_[0].unsettled;
  for (int t = 1; t < threads; ++t) {
    const std::vector<uint64_t>& more = parts_[t].unsettled;
    const auto middle = unsettled.insert(unsettled.end(), more.begin(), more.end());
    std::inplace_merge(unsettled.begin(), middle, unsettled.end());
  }
  int64_t bin = 0;
  for (size_t i = 0; i < unsettled.size(); ++i) {
    const auto key = static_cast<uint32_t>(unsettled[i] >> 32);
    const int64_t place = num_larger_[bucket_of(key)]++;
    if (i == 0 || key != unsettled[i - 1] >> 32) bin = bin_of(place, size, num_bins);
    bins[static_cast<uint32_t>(unsettled[i])] = bin;
  }
}

void RankBinner::settle_buckets(int64_t size, int64_t num_bins) {
  std::vector<Keys>& buckets = parts_[0].buckets;
  for (size_t t = 1; t < parts_.size(); ++t) {
    for (size_t b = 0; b < buckets.size(); ++b) buckets[b].add(parts_[t].buckets[b]);
  }
  bucket_bin_.resize(buckets.size());
  num_larger_.resize(buckets.size());
  int64_t num_larger = 0, bin = 0, bin_end = 0;
  for (size_t b = 0; b < buckets.size(); ++b) {
    if (num_larger >= bin_end) {
      bin = bin_of(num_larger, size, num_bins);
      bin_end = end_of_bin(bin, size, num_bins);
    }
    num_larger_[b] = static_cast<int32_t>(num_larger);
    num_larger += buckets[b].count;
    const bool straddles = num_larger > bin_end && buckets[b].lowest != buckets[b].highest;
    bucket_bin_[b] = straddles ? kUnsettled : static_cast<int32_t>(bin);
  }
}

void rank_bins(const Batch<float>& weights, int64_t num_bins, const Context& context) {
  check_ptr(weights);
  auto* bins = allocate_result<int64_t>(context, "bin", weights.size);
  for_each_graph<RankBinner>(weights.ptr, weights.num_graphs, context.num_threads,
                             [&](int64_t g, int threads, RankBinner& binner) {
                               binner.assign(weights.rows_of(g), weights.size_of(g), num_bins,
                                             threads, bins + weights.ptr[g]);
                             });
}

}  // namespace kgzl::cpu
