#include <cuda_runtime.h>
#include <sanitizer/asan_interface.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr size_t kStackSize = 32 * 1024, kMaxThreads = 1024;

struct Allocation {
  void* data;
  size_t size;
};
std::vector<Allocation> allocations;
int current_device = 0;
std::minstd_rand random_bits;

// Device memory is readable while one of these exists.
struct DeviceAccess {
  DeviceAccess() {
    for (const auto& [data, size] : allocations) __asan_unpoison_memory_region(data, size);
  }
  ~DeviceAccess() {
    for (const auto& [data, size] : allocations) __asan_poison_memory_region(data, size);
  }
};

enum class State { kRunning, kAtBarrier, kFinished };

// A place that execution can be suspended at. ucontext makes the stacks, and the builtin jumps
// switch between them, as swapcontext would but without a system call each time.
struct Fiber {
  void* jump[5];
  const void* stack = nullptr;
  size_t stack_size = 0;
  State state = State::kFinished;
};

Fiber scheduler, fibers[kMaxThreads];
const std::function<void()>* kernel;

[[gnu::noinline, gnu::no_sanitize_address]] void jump_to(Fiber& fiber) {
  __builtin_longjmp(fiber.jump, 1);
}

// The first switch to a fiber gives its `start`.
[[gnu::noinline, gnu::no_sanitize_address]] void switch_fiber(Fiber& from, Fiber& to,
                                                              ucontext_t* start = nullptr) {
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, to.stack, to.stack_size);
  if (__builtin_setjmp(from.jump) == 0) {
    if (start) setcontext(start);
    jump_to(to);
  }
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void suspend(State state) {
  fibers[threadIdx.x].state = state;
  switch_fiber(fibers[threadIdx.x], scheduler);
}

void fiber_main() {
  __sanitizer_finish_switch_fiber(nullptr, &scheduler.stack, &scheduler.stack_size);
  for (;;) {
    (*kernel)();
    suspend(State::kFinished);
  }
}

void resume(unsigned thread) {
  threadIdx = thread;
  Fiber& fiber = fibers[thread];
  if (fiber.stack) return switch_fiber(scheduler, fiber);
  static ucontext_t start;
  getcontext(&start);
  fiber.stack = start.uc_stack.ss_sp = std::malloc(kStackSize);
  fiber.stack_size = start.uc_stack.ss_size = kStackSize;
  makecontext(&start, fiber_main, 0);
  switch_fiber(scheduler, fiber, &start);
}

// Runs every thread to its next barrier or its end. Returns whether they wait at a barrier.
bool run_phase() {
  std::vector<unsigned> running(blockDim.x);
  std::iota(running.begin(), running.end(), 0);
  unsigned waiting = 0;
  while (!running.empty()) {
    std::swap(running[random_bits() % running.size()], running.back());
    resume(running.back());
    const State state = fibers[running.back()].state;
    waiting += state == State::kAtBarrier;
    if (state != State::kRunning) running.pop_back();
  }
  if (waiting != 0 && waiting != blockDim.x) {
    std::fputs("Only some threads of a block reached a barrier.\n", stderr);
    std::abort();
  }
  return waiting != 0;
}

cudaError_t status_of(cudaStream_t stream) {
  const bool fits = stream == harness::kStream && current_device == harness::kDevice;
  return fits ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

}  // namespace

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidConfiguration ? "bad grid or block" : "wrong device or stream";
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return cudaSuccess;
}

// One processor keeps grids small, so that kernels must loop.
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) {
  *value = 1;
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* target, int byte, size_t size, cudaStream_t stream) {
  const DeviceAccess access;
  std::memset(target, byte, size);
  return status_of(stream);
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t size, cudaMemcpyKind,
                            cudaStream_t stream) {
  harness::copy(target, source, size);
  return status_of(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return status_of(stream); }

void __syncthreads() { suspend(State::kAtBarrier); }

namespace harness {

void* device_allocate(size_t size) {
  if (size == 0) return nullptr;  // as torch does
  void* data = std::memset(std::malloc(size), 0xa5, size);
  __asan_poison_memory_region(data, size);
  allocations.push_back({data, size});
  return data;
}

void copy(void* target, const void* source, size_t size) {
  const DeviceAccess access;
  if (size) std::memcpy(target, source, size);
}

void reset() {
  for (const Allocation& allocation : allocations) std::free(allocation.data);
  allocations.clear();
  current_device = 0;
}

cudaError_t run(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  if (gridDim.x == 0 || blockDim.x == 0 || blockDim.x > kMaxThreads) {
    return cudaErrorInvalidConfiguration;
  }
  const DeviceAccess access;
  kernel = &thread;
  std::vector<unsigned> blocks(gridDim.x);
  std::iota(blocks.begin(), blocks.end(), 0);
  std::shuffle(blocks.begin(), blocks.end(), random_bits);
  for (const unsigned block : blocks) {
    blockIdx = block;
    while (run_phase()) continue;
  }
  return status_of(config.stream);
}

void maybe_switch_thread() {
  if (random_bits() % 4 == 0) suspend(State::kRunning);
}

}  // namespace harness
