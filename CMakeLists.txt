cmake_minimum_required(VERSION 3.24)
project(kgzl LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(OpenMP COMPONENTS CXX)

file(GLOB cpu_sources CONFIGURE_DEPENDS csrc/cpu/*.cpp csrc/evidence/*.cpp)
pybind11_add_module(_C NO_EXTRAS csrc/bindings.cpp ${cpu_sources})
target_include_directories(_C PRIVATE csrc)
# Fused multiply-adds would make results depend on the processor. Nothing reads floating-point
# exception flags, and keeping them stops loops with a comparison from being vectorised.
target_compile_options(_C PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -ffp-contract=off -fno-trapping-math>)

# Packing small structs into vector registers lengthens the dependency chains of these loops.
set_source_files_properties(csrc/cpu/incidence.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)

if(OpenMP_CXX_FOUND)
  target_link_libraries(_C PRIVATE OpenMP::OpenMP_CXX)
else()
  message(WARNING "OpenMP was not found, so kgzl's native ops will use one thread.")
endif()

# KGZL_CUDA=1 demands the CUDA kernels and KGZL_CUDA=0 leaves them out. Otherwise nvcc decides.
set(with_cuda "$ENV{KGZL_CUDA}")
if(with_cuda STREQUAL "")
  include(CheckLanguage)
  check_language(CUDA)
  find_package(CUDAToolkit 11.8 QUIET)
  if(CMAKE_CUDA_COMPILER AND CUDAToolkit_FOUND)
    set(with_cuda ON)
  endif()
endif()

if(with_cuda)
  # Named, since "native" needs a GPU. Code for 8.0 runs on 8.x, and 9.0's PTX on anything later.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND "$ENV{CUDAARCHS}" STREQUAL "")
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  enable_language(CUDA)
  file(GLOB cuda_sources CONFIGURE_DEPENDS csrc/cuda/*.cu)
  target_sources(_C PRIVATE ${cuda_sources})
  target_compile_definitions(_C PRIVATE KGZL_WITH_CUDA)
  target_compile_options(_C PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda --fmad=false>)
  # A static runtime lets the module be imported on a machine without a driver.
  set_target_properties(_C PROPERTIES
    CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CUDA_RUNTIME_LIBRARY Static CUDA_STANDARD 17)
endif()
