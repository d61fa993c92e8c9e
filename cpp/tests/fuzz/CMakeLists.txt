# Needs Clang, with -fsanitize=fuzzer-no-link in CMAKE_CXX_FLAGS so that the core is instrumented.
add_executable(dafast_fuzz_seeds seeds.cpp)
target_link_libraries(dafast_fuzz_seeds PRIVATE dafast_samples)

add_executable(dafast_fuzz load.cpp)
target_link_libraries(dafast_fuzz PRIVATE dafast_samples)
target_link_options(dafast_fuzz PRIVATE -fsanitize=fuzzer)
