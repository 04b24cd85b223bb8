// Stands in for csrc/cuda/sort.cu. Like a radix sort, it reads only the bits that it is told of.
#include "cuda/sort.cuh"

#include <vector>

namespace kgzl::cuda {

const Word* sort_keys(const Context& context, Word* keys, int64_t size, int num_bits) {
  std::vector<Word> values(size);
  harness::copy(values.data(), keys, size * sizeof(Word));
  const int unread = 64 - num_bits;
  std::stable_sort(values.begin(), values.end(),
                   [=](Word a, Word b) { return a << unread < b << unread; });
  Word* sorted = scratch<Word>(context, size);
  harness::copy(sorted, values.data(), size * sizeof(Word));
  if (size) check(cudaMemsetAsync(keys, 0xa5, size * sizeof(Word), stream_of(context)));
  return sorted;
}

}  // namespace kgzl::cuda
