add_executable(dafast_benchmark main.cpp)
target_link_libraries(dafast_benchmark PRIVATE dafast::dafast dafast::c)
target_include_directories(dafast_benchmark SYSTEM PRIVATE ${DAFAST_EIGEN_DIR})
# Eigen gets every advantage. The library keeps its own flags.
target_compile_options(dafast_benchmark PRIVATE -O3 -march=native)
target_compile_definitions(dafast_benchmark PRIVATE NDEBUG)

# It calls the core's private functions, which only a static library offers.
get_target_property(library_type dafast TYPE)
if(library_type STREQUAL "STATIC_LIBRARY")
  add_executable(dafast_decompositions EXCLUDE_FROM_ALL decompositions.cpp)
  dafast_configure(dafast_decompositions)
  target_link_libraries(dafast_decompositions PRIVATE dafast::dafast)
  target_include_directories(dafast_decompositions PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
  target_include_directories(dafast_decompositions SYSTEM PRIVATE ${DAFAST_EIGEN_DIR})
  target_compile_definitions(dafast_decompositions PRIVATE
    $<TARGET_PROPERTY:dafast,COMPILE_DEFINITIONS>)
endif()
