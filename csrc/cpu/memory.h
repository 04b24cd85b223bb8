// Large arrays cost more to fault in and clear than to fill, so these do neither needlessly.
#pragma once

#include <sys/mman.h>

#include <memory>

#include "common.h"

namespace kgzl::cpu {

// How many items ahead a loop prefetches its scattered reads.
constexpr int kLookAhead = 12;

// Asks Linux for 2 MB pages, as NumPy does.
template <class T>
T* with_huge_pages(T* data, [[maybe_unused]] int64_t count) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kHugePage = 2 << 20;
  const auto begin = (reinterpret_cast<uintptr_t>(data) + kHugePage - 1) & -kHugePage;
  const auto end = reinterpret_cast<uintptr_t>(data + count) & -kHugePage;
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
#endif
  return data;
}

template <class T>
T* allocate_result(const Context& context, const char* name, int64_t count) {
  return with_huge_pages(context.allocate<T>(name, count), count);
}

// Uninitialised memory that is reused from one graph to the next.
template <class T>
class Buffer {
 public:
  // Room for `count` values. What was stored is lost if the buffer has to grow.
  T* reserve(int64_t count) {
    if (count > capacity_) {
      capacity_ = count > 2 * capacity_ ? count : 2 * capacity_;
      data_.reset(with_huge_pages(new T[capacity_], capacity_));
    }
    return data_.get();
  }

  T* data() const { return data_.get(); }

 private:
  std::unique_ptr<T[]> data_;
  int64_t capacity_ = 0;
};

}  // namespace kgzl::cpu
