# A project that uses dafast, by each of the three routes. .ci/portability builds it.
cmake_minimum_required(VERSION 3.21)
project(caller LANGUAGES CXX)

get_filename_component(checkout ../../.. ABSOLUTE)
if(ROUTE STREQUAL "subdirectory")
  add_subdirectory(${checkout} dafast)
elseif(ROUTE STREQUAL "fetch")
  include(FetchContent)
  FetchContent_Declare(dafast GIT_REPOSITORY ${checkout} GIT_TAG origin/HEAD)
  FetchContent_MakeAvailable(dafast)
else()
  find_package(dafast 0.1 REQUIRED)
endif()

add_executable(caller caller.cpp)
target_include_directories(caller SYSTEM PRIVATE ${CALLER_EIGEN_DIR})
target_compile_options(caller PRIVATE -march=native -Wall -Wextra -Wpedantic)
target_link_libraries(caller PRIVATE dafast::dafast)
