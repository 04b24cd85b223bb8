#pragma once

#include <vector>

#include "common.h"

namespace kgzl::cpu {

// Bins one graph's weights without sorting them: a histogram settles every bucket that lies within
// one bin, and only the few that straddle a boundary are sorted. Keeps its buffers between graphs.
class RankBinner {
 public:
  void assign(const float* weights, int64_t size, int64_t num_bins, int threads, int64_t* bins);

 private:
  struct Keys {
    int32_t count = 0;
    uint32_t lowest = UINT32_MAX, highest = 0;

    void add(const Keys& other);
  };
  // One thread's share of the weights.
  struct Part {
    Keys all;
    std::vector<Keys> buckets;
    std::vector<uint64_t> unsettled;  // key << 32 | position
  };
  static constexpr int32_t kUnsettled = -1;

  void settle_buckets(int64_t size, int64_t num_bins);

  std::vector<Part> parts_;
  std::vector<int32_t> bucket_bin_, num_larger_;
};

}  // namespace kgzl::cpu
