// Launching kernels on the caller's stream, and reading small results back.
//
// Kernels here use only thread and block indices, shared memory, barriers and atomics, so that
// tests/cuda/harness can run this very source on a CPU. Only sort.cu is exempt.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>

#include "faults.h"

namespace kgzl::cuda {

using Word = unsigned long long;  // what 64-bit atomics take

constexpr int kBlockSize = 256;

inline void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA error in kgzl: ") + cudaGetErrorString(status));
  }
}

inline cudaStream_t stream_of(const Context& context) {
  return static_cast<cudaStream_t>(context.stream);
}

// Starts up to `blocks` blocks; every kernel loops over the work that a smaller grid leaves.
template <class... Parameters, class... Arguments>
void launch(const Context& context, void (*kernel)(Parameters...), int64_t blocks, int threads,
            Arguments... arguments) {
  constexpr int64_t kBlocksPerProcessor = 32;
  if (blocks == 0) return;
  int processors = 0;
  check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, context.device));
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(std::min(blocks, processors * kBlocksPerProcessor)));
  config.blockDim = dim3(threads);
  config.stream = stream_of(context);
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

template <class Body>
__global__ void for_each_kernel(int64_t count, Body body) {
  const int64_t stride = int64_t{gridDim.x} * blockDim.x;
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) body(i);
}

// Calls body(i) on the device for i in 0 .. count - 1.
template <class Body>
void for_each(const Context& context, int64_t count, Body body) {
  launch(context, for_each_kernel<Body>, (count + kBlockSize - 1) / kBlockSize, kBlockSize, count,
         body);
}

template <class T>
T* scratch(const Context& context, int64_t count) {
  return context.allocate<T>(kScratch, count);
}

// Scratch memory with every byte set.
template <class T>
T* filled(const Context& context, int64_t count, int byte = 0) {
  T* values = scratch<T>(context, count);
  if (count) check(cudaMemsetAsync(values, byte, count * sizeof(T), stream_of(context)));
  return values;
}

// Waits for the stream.
template <class T>
T read(const Context& context, const T* source) {
  T value;
  check(cudaMemcpyAsync(&value, source, sizeof(T), cudaMemcpyDeviceToHost, stream_of(context)));
  check(cudaStreamSynchronize(stream_of(context)));
  return value;
}

// For counters that other threads are changing, where a stale value only costs time.
template <class T>
__device__ T peek(const T* address) {
  return *static_cast<const volatile T*>(address);
}

template <class T>
__device__ void raise_to(T* maximum, T value) {
  if (value > peek(maximum)) atomicMax(maximum, value);
}

}  // namespace kgzl::cuda
