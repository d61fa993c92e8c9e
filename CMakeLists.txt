cmake_minimum_required(VERSION 3.21)
project(dafast VERSION 0.1.0 LANGUAGES CXX)

option(DAFAST_OPENMP "Use OpenMP where the compiler has it" ON)
option(DAFAST_BUILD_PYTHON "Build the Python extension module" OFF)
option(DAFAST_BUILD_TESTS "Build the C++ tests" OFF)
option(DAFAST_BUILD_BENCHMARKS "Build the C++ benchmarks" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

add_subdirectory(cpp)

if(DAFAST_BUILD_PYTHON)
  add_subdirectory(cpp/bindings)
endif()
if(DAFAST_BUILD_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
if(DAFAST_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks/cpp)
endif()
