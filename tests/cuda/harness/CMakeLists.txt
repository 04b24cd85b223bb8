# Builds the CUDA kernels as plain C++ against cuda_runtime.h in this folder, with sanitizers.
cmake_minimum_required(VERSION 3.24)
project(kgzl_harness LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)

set(csrc ${CMAKE_CURRENT_SOURCE_DIR}/../../../csrc)
file(GLOB cpu_sources ${csrc}/cpu/*.cpp)
file(GLOB cuda_sources ${csrc}/cuda/*.cu)
list(FILTER cuda_sources EXCLUDE REGEX "/sort\\.cu$")
set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -xc++)

add_executable(compare compare.cpp runtime.cpp sort.cpp ${cpu_sources} ${cuda_sources})
target_include_directories(compare PRIVATE . ${csrc})
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(compare PRIVATE -O1 -g1 -ffp-contract=off -fcf-protection=none ${sanitizers})
target_link_options(compare PRIVATE ${sanitizers})
