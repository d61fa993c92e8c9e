# The core library, target dafast::dafast. It knows nothing of Python.

# Eigen is header-only and private, so its directory is all that is needed: a system's or a
# prefix's, or that of the eigency package when pip builds the wheel.
find_path(DAFAST_EIGEN_DIR Eigen/Core
  HINTS ${CMAKE_PREFIX_PATH} ${EIGEN3_INCLUDE_DIR}
  PATH_SUFFIXES eigency/eigen include/eigen3 eigen3
  DOC "The directory that holds Eigen/Core, of Eigen 3.4 or later" REQUIRED)

# Every source but the hot loops, which are compiled below for each instruction set.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "kernels/instruction_set.cpp$")
add_library(dafast ${sources})
add_library(dafast::dafast ALIAS dafast)

function(dafast_configure target)
  target_compile_features(${target} PUBLIC cxx_std_17)
  target_include_directories(${target} PRIVATE src)
  # A parent project's -ffast-math would undo the compensated sums and the checks for NaN.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-psabi -fno-fast-math -fno-math-errno $<$<NOT:$<CONFIG:Debug>>:-O2>)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

dafast_configure(dafast)
target_include_directories(dafast PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_include_directories(dafast SYSTEM PRIVATE ${DAFAST_EIGEN_DIR})
target_precompile_headers(dafast PRIVATE <Eigen/Core>)
target_compile_definitions(dafast PRIVATE
  # Under its own name, the linker could swap our Eigen for a caller's, built with other flags.
  Eigen=dafast_eigen
  EIGEN_DONT_PARALLELIZE
  EIGEN_MPL2_ONLY
  DAFAST_VERSION="${PROJECT_VERSION}"
  DAFAST_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
set_target_properties(dafast PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The hot loops: one source, one object for each instruction set.
function(dafast_add_kernels name)
  add_library(dafast_${name} OBJECT src/kernels/instruction_set.cpp)
  dafast_configure(dafast_${name})
  target_compile_definitions(dafast_${name} PRIVATE DAFAST_INSTRUCTION_SET=${name})
  target_compile_options(dafast_${name} PRIVATE -ffp-contract=fast -fno-lto ${ARGN})
  target_sources(dafast PRIVATE $<TARGET_OBJECTS:dafast_${name}>)
  set_property(TARGET dafast APPEND PROPERTY DAFAST_INSTRUCTION_SETS ${name})
endfunction()

dafast_add_kernels(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" DAFAST_X86_64)
if(DAFAST_X86_64)
  dafast_add_kernels(avx2 -mavx2 -mfma -mf16c)
  dafast_add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mf16c)
endif()

find_package(Threads REQUIRED)
target_link_libraries(dafast PRIVATE Threads::Threads)
if(DAFAST_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(DAFAST_OPENMP AND OpenMP_CXX_FOUND)
  set(DAFAST_HAS_OPENMP ON)
  target_link_libraries(dafast PRIVATE OpenMP::OpenMP_CXX)
else()
  set(DAFAST_HAS_OPENMP OFF)
  message(WARNING "dafast is built without OpenMP, and will run on one thread")
endif()

if(DAFAST_BUILD_PYTHON)
  # The module exports nothing of the core.
  target_compile_definitions(dafast PUBLIC DAFAST_API=)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dafast)
configure_package_config_file(dafastConfig.cmake.in dafastConfig.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(dafastConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS dafast EXPORT dafastTargets)
install(EXPORT dafastTargets NAMESPACE dafast:: DESTINATION ${package_dir})
install(DIRECTORY include/ DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/NOTICE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dafastConfig.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/dafastConfigVersion.cmake DESTINATION ${package_dir})
