// Rank bins (Eq. 7), shared by all devices.
#pragma once

#include <cstring>

#include "common.h"

namespace kgzl {

// An integer that grows as the weight falls; equal weights, 0 and -0 included, get equal keys.
KGZL_HOST_DEVICE uint32_t descending_key(float weight) {
  weight += 0.0f;
  uint32_t bits;
  memcpy(&bits, &weight, sizeof bits);
  return bits ^ ((bits >> 31) - 1) >> 1;  // flips the magnitude of a positive weight
}

// ceil(rank * num_bins / size) - 1, where rank = num_larger + 1.
KGZL_HOST_DEVICE int64_t bin_of(int64_t num_larger, int64_t size, int64_t num_bins) {
  return ((num_larger + 1) * num_bins - 1) / size;
}

// The inverse: a weight is past `bin` once it has this many larger ones.
KGZL_HOST_DEVICE int64_t end_of_bin(int64_t bin, int64_t size, int64_t num_bins) {
  return (bin + 1) * size / num_bins;
}

}  // namespace kgzl
