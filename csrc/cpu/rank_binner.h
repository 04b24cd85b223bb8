#pragma once

#include <vector>

#include "common.h"

namespace kgzl::cpu {

// Bins one graph's weights without sorting them: a histogram settles every bucket that lies within
// one bin, and only the few that straddle a boundary are sorted. Keeps its buffers between graphs.
class RankBinner {
 public:
  void assign(const float* weights, int64_t size, int64_t num_bins, int64_t* bins);

 private:
  struct Bucket {
    int32_t count;
    uint32_t lowest, highest;  // keys
    int32_t num_larger, bin;
  };
  std::vector<Bucket> buckets_;
  std::vector<uint64_t> unsettled_;  // key << 32 | position
};

}  // namespace kgzl::cpu
