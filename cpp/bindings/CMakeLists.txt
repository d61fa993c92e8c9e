find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_core NO_EXTRAS
  arrays.cpp functions.cpp gil.cpp labels.cpp models.cpp module.cpp statistics.cpp)
target_include_directories(_core PRIVATE ../src)
target_compile_options(_core PRIVATE -Wall -Wextra $<$<NOT:$<CONFIG:Debug>>:-O2>)
target_precompile_headers(_core PRIVATE <pybind11/numpy.h> <pybind11/stl.h>)
target_link_libraries(_core PRIVATE dafast)
install(TARGETS _core LIBRARY DESTINATION dafast)
