find_package(doctest 2.4 REQUIRED)
find_package(Threads REQUIRED)

add_library(dafast_samples STATIC samples.cpp)
target_include_directories(dafast_samples PUBLIC .)
target_link_libraries(dafast_samples PUBLIC dafast::dafast)

add_library(dafast_test_main OBJECT main.cpp)
target_link_libraries(dafast_test_main PUBLIC dafast_samples doctest::doctest)
if(DAFAST_IMITATE_AVX512)
  target_compile_definitions(dafast_test_main PRIVATE DAFAST_IMITATE_AVX512)
endif()

add_executable(dafast_tests
  analysis.cpp bad_input.cpp c_api.cpp c_errors.cpp decode.cpp eigh.cpp execution.cpp folds.cpp
  gram.cpp kernel.cpp linear.cpp model_file.cpp plain.cpp predictor.cpp quadratic.cpp statistics.cpp
  sums.cpp views.cpp)
target_include_directories(dafast_tests SYSTEM PRIVATE ${DAFAST_EIGEN_DIR})
target_precompile_headers(dafast_tests PRIVATE <Eigen/Core> <doctest/doctest.h>)
# Optimizing the tests would take longer than running them.
target_compile_options(dafast_tests PRIVATE -O0 -Wall -Wextra -Wno-psabi)
target_link_libraries(dafast_tests PRIVATE dafast_test_main dafast_samples dafast::c Threads::Threads)
if(DAFAST_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
  target_link_libraries(dafast_tests PRIVATE $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
endif()

get_target_property(instruction_sets dafast DAFAST_INSTRUCTION_SETS)
foreach(name ${instruction_sets})
  add_test(NAME api.${name} COMMAND dafast_tests)
  set_tests_properties(api.${name} PROPERTIES ENVIRONMENT DAFAST_ISA=${name} SKIP_RETURN_CODE 77)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    continue()  # Instrumentation adds symbols of its own.
  endif()
  add_test(NAME sealed.${name} COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DTABLE=${name}
    -DOBJECT=$<TARGET_OBJECTS:dafast_${name}> -P ${CMAKE_CURRENT_SOURCE_DIR}/sealed.cmake)
endforeach()

add_test(NAME unknown_instruction_set COMMAND dafast_tests --test-case=build_info*)
set_tests_properties(unknown_instruction_set PROPERTIES ENVIRONMENT DAFAST_ISA=mmx
  PASS_REGULAR_EXPRESSION "DAFAST_ISA is 'mmx'; it must be baseline, avx2 or avx512")

add_test(NAME c_symbols COMMAND ${CMAKE_COMMAND} -DSYSTEM=${CMAKE_SYSTEM_NAME} -DNM=${CMAKE_NM}
  -DLIBRARY=$<TARGET_LINKER_FILE:dafast_c> -P ${CMAKE_CURRENT_SOURCE_DIR}/c_symbols.cmake)

# A program of its own, because it replaces glibc's malloc and must start without threads.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_executable(dafast_allocations allocations.cpp)
  target_link_libraries(dafast_allocations PRIVATE dafast_test_main dafast_samples dafast::c)
  add_test(NAME allocations COMMAND dafast_allocations)
endif()

add_executable(dafast_exit exit.cpp)
target_link_libraries(dafast_exit PRIVATE dafast_samples Threads::Threads)
add_test(NAME exit COMMAND dafast_exit)
set_tests_properties(exit PROPERTIES TIMEOUT 60
  FAIL_REGULAR_EXPRESSION ".")  # It must print nothing.

# A shared library hides these functions, so this program compiles them itself.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_executable(dafast_limits limits.cpp ../src/runtime/cgroup.cpp ../src/runtime/text_files.cpp)
  target_include_directories(dafast_limits PRIVATE ../src)
  target_link_libraries(dafast_limits PRIVATE dafast_test_main)
  add_test(NAME limits COMMAND dafast_limits)
endif()

if(DAFAST_BUILD_FUZZER)
  add_subdirectory(fuzz)
endif()
