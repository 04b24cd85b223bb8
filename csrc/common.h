// Types that every op uses on every device.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

#ifdef __CUDACC__
#define KGZL_HOST_DEVICE __host__ __device__ inline
#else
#define KGZL_HOST_DEVICE inline
#endif

namespace kgzl {

// One row of a contiguous [T, 3] int64 tensor.
struct Triple {
  int64_t head, relation, tail;
};

// The missing head or tail of a query pair.
constexpr int64_t kOpenEnd = -1;

enum Side { kHead, kTail };

KGZL_HOST_DEVICE int64_t entity_on(const Triple& triple, int side) {
  return side == kHead ? triple.head : triple.tail;
}

// Spreads an id's information into the high bits, for hash tables.
KGZL_HOST_DEVICE uint64_t scramble(uint64_t id) {
  id *= 0x9e3779b97f4a7c15ull;
  return (id ^ id >> 32) * 0xbf58476d1ce4e5b9ull;
}

// `size` rows cut into graphs: graph g owns rows ptr[g] .. ptr[g + 1] - 1.
template <class Row>
struct Batch {
  const Row* rows;
  int64_t size;
  const int64_t* ptr;
  int64_t num_graphs;

  KGZL_HOST_DEVICE const Row* rows_of(int64_t graph) const { return rows + ptr[graph]; }
  KGZL_HOST_DEVICE int64_t size_of(int64_t graph) const { return ptr[graph + 1] - ptr[graph]; }
};

// The name of memory that is needed only during the call.
constexpr const char* kScratch = "";

// What the caller lends to one call.
struct Context {
  int num_threads;
  int device;  // the CUDA device and its stream; -1 and null on the CPU
  void* stream;
  // Returns the memory of a new torch tensor, which Python keeps under `name`.
  std::function<void*(const char* name, int64_t bytes)> allocate_bytes;

  template <class T>
  T* allocate(const char* name, int64_t count) const {
    return static_cast<T*>(allocate_bytes(name, count * static_cast<int64_t>(sizeof(T))));
  }
};

}  // namespace kgzl
