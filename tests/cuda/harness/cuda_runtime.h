// Stands in for CUDA's header, so that the real kernel source runs on a CPU.
//
// Each thread of a block is a fiber. Fibers run in a new random order after every barrier and may
// be interrupted at any atomic, so a missing barrier or a lost race gives a wrong result. Device
// memory is poisoned for AddressSanitizer whenever host code is running.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#define __global__
#define __device__
#define __shared__ static

struct dim3 {
  unsigned x;
  dim3(unsigned x = 1) : x(x) {}
};
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

using cudaStream_t = void*;
enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration, cudaErrorInvalidResourceHandle };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
enum cudaMemcpyKind { cudaMemcpyDeviceToHost };
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaMemsetAsync(void* target, int byte, size_t size, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
void __syncthreads();

namespace harness {

// The only device and stream that accept work.
constexpr int kDevice = 3;
inline const cudaStream_t kStream = &threadIdx;

// Memory full of garbage, which lasts until `reset`.
void* device_allocate(size_t size);
void copy(void* target, const void* source, size_t size);
void reset();

cudaError_t run(const cudaLaunchConfig_t& config, const std::function<void()>& thread);
void maybe_switch_thread();

template <class T, class Update>
T atomic(T* address, Update update) {
  maybe_switch_thread();
  const T old = *address;
  *address = update(old);
  maybe_switch_thread();
  return old;
}

}  // namespace harness

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
  return harness::run(*config, [&] { kernel(arguments...); });
}

template <class T>
T atomicAdd(T* address, T value) {
  return harness::atomic(address, [&](T old) { return old + value; });
}
template <class T>
T atomicMin(T* address, T value) {
  return harness::atomic(address, [&](T old) { return std::min(old, value); });
}
template <class T>
T atomicMax(T* address, T value) {
  return harness::atomic(address, [&](T old) { return std::max(old, value); });
}
template <class T>
T atomicCAS(T* address, T expected, T value) {
  return harness::atomic(address, [&](T old) { return old == expected ? value : old; });
}
