// Threads, from the OpenMP pool that torch uses.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <memory>

#include "faults.h"

namespace kgzl::cpu {

// Waking a thread can cost more than a small job, above all on a busy machine.
inline int threads_for(int64_t work, int available) {
  constexpr int64_t kWorkPerThread = 8192;
  return static_cast<int>(std::clamp<int64_t>(work / kWorkPerThread, 1, available));
}

// Calls body(i, scratch) for i in 0 .. count - 1, with one Scratch for each thread.
template <class Scratch, class Body>
void parallel_for(int64_t count, int threads, Body body) {
  std::atomic<int64_t> next{0};
  std::exception_ptr error;
  std::atomic_flag failed = ATOMIC_FLAG_INIT;
  const auto work = [&] {
    try {
      Scratch scratch;
      for (int64_t i = next++; i < count; i = next++) body(i, scratch);
    } catch (...) {
      next = count;
      if (!failed.test_and_set()) error = std::current_exception();
    }
  };
  // A forked DataLoader worker has one thread, and must stay out of its parent's OpenMP pool.
  if (threads > 1 && count > 1) {
#pragma omp parallel num_threads(threads)
    work();
  } else {
    work();
  }
  if (error) std::rethrow_exception(error);
}

template <class Body>
void parallel_for(int64_t count, int threads, Body body) {
  struct Nothing {};
  parallel_for<Nothing>(count, threads, [&](int64_t i, Nothing&) { body(i); });
}

// Calls body(share, begin, end) for `threads` equal shares of 0 .. size - 1.
template <class Body>
void parallel_shares(int64_t size, int threads, Body body) {
  parallel_for(threads, threads, [&](int64_t share) {
    body(share, size * share / threads, size * (share + 1) / threads);
  });
}

template <class Row>
void check_ptr(const Batch<Row>& batch) {
  raise_if(check_size(batch));
  for (int64_t i = 0; i <= batch.num_graphs; ++i) raise_if(check_offset(batch, i));
}

// Calls body(graph, threads, scratch) for each graph. Small graphs run side by side on one thread
// each; a graph that would keep the other threads waiting runs alone, with all of them.
template <class Scratch, class Body>
void for_each_graph(const int64_t* ptr, int64_t num_graphs, int available, Body body) {
  const int64_t total = ptr[num_graphs];
  const int threads = threads_for(total, available);
  const auto runs_alone = [&](int64_t g) { return (ptr[g + 1] - ptr[g]) * threads > total; };
  for (int64_t g = 0; g < num_graphs; ++g) {
    if (!runs_alone(g)) continue;
    // Kept for the thread's next call, unless it is large or an exception left it half used.
    constexpr int64_t kMostRowsKept = 1 << 19;
    static thread_local std::unique_ptr<Scratch> spare;
    std::unique_ptr<Scratch> scratch = spare ? std::move(spare) : std::make_unique<Scratch>();
    body(g, threads, *scratch);
    if (total <= kMostRowsKept) spare = std::move(scratch);
  }
  parallel_for<Scratch>(num_graphs, num_graphs > 1 ? threads : 1, [&](int64_t g, Scratch& scratch) {
    if (!runs_alone(g)) body(g, 1, scratch);
  });
}

}  // namespace kgzl::cpu
