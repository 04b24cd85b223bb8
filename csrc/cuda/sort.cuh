#pragma once

#include "cuda/launch.cuh"

namespace kgzl::cuda {

// Sorts fewer than 2^31 keys, all below 2^num_bits. Overwrites them, and returns the sorted array.
const Word* sort_keys(const Context& context, Word* keys, int64_t size, int num_bits);

// How many bits the numbers below `end` need.
inline int bits_below(int64_t end) {
  int bits = 0;
  while ((int64_t{1} << bits) < end) ++bits;
  return bits;
}

}  // namespace kgzl::cuda
