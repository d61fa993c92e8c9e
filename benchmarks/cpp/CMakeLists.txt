add_executable(dafast_benchmark main.cpp)
target_link_libraries(dafast_benchmark PRIVATE dafast::dafast)
target_include_directories(dafast_benchmark SYSTEM PRIVATE ${DAFAST_EIGEN_DIR})
# Eigen gets every advantage. The library keeps its own flags.
target_compile_options(dafast_benchmark PRIVATE -O3 -march=native)
target_compile_definitions(dafast_benchmark PRIVATE NDEBUG)
