// The only use of CUB, in a file of its own so that tests/cuda/harness can replace it.
#include <cub/device/device_radix_sort.cuh>

#include "cuda/sort.cuh"

namespace kgzl::cuda {

const Word* sort_keys(const Context& context, Word* keys, int64_t size, int num_bits) {
  if (size < 2) return keys;
  cub::DoubleBuffer<Word> buffers(keys, scratch<Word>(context, size));
  size_t bytes = 0;
  const auto sort = [&](void* memory) {
    check(cub::DeviceRadixSort::SortKeys(memory, bytes, buffers, static_cast<int>(size), 0,
                                         num_bits, stream_of(context)));
  };
  sort(nullptr);  // only sets `bytes`
  sort(scratch<char>(context, bytes));
  return buffers.Current();
}

}  // namespace kgzl::cuda
