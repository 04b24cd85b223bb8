cmake_minimum_required(VERSION 3.24)
project(kgzl LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(OpenMP COMPONENTS CXX)

file(GLOB cpu_sources CONFIGURE_DEPENDS csrc/cpu/*.cpp)
pybind11_add_module(_C NO_EXTRAS csrc/bindings.cpp ${cpu_sources})
target_include_directories(_C PRIVATE csrc)
# Fused multiply-adds would make results depend on the processor. Nothing reads floating-point
# exception flags, and keeping them stops loops with a comparison from being vectorised.
target_compile_options(_C PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -ffp-contract=off -fno-trapping-math>)

if(OpenMP_CXX_FOUND)
  target_link_libraries(_C PRIVATE OpenMP::OpenMP_CXX)
else()
  message(WARNING "OpenMP was not found, so kgzl's native ops will use one thread.")
endif()
