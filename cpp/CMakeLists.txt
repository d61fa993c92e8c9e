# The core library, target dafast::dafast, and its C API, dafast::c. They know nothing of Python.

# Eigen is header-only and private, so its directory is all that is needed: a system's or a
# prefix's, or that of the eigency package when pip builds the wheel.
find_path(DAFAST_EIGEN_DIR Eigen/Core
  HINTS ${CMAKE_PREFIX_PATH} ${EIGEN3_INCLUDE_DIR}
  PATH_SUFFIXES eigency/eigen include/eigen3 eigen3
  DOC "The directory that holds Eigen/Core, of Eigen 3.4 or later")
if(NOT EXISTS "${DAFAST_EIGEN_DIR}/Eigen/Core")
  message(FATAL_ERROR "dafast needs the headers of Eigen 3.4 or later. Install them:\n"
    "  Debian, Ubuntu   apt install libeigen3-dev\n"
    "  Fedora           dnf install eigen3-devel\n"
    "  macOS            brew install eigen\n"
    "  conda            conda install -c conda-forge eigen\n"
    "Or unpack a release of Eigen, and pass -DDAFAST_EIGEN_DIR=<the directory with Eigen/Core>. "
    "Or run `pip install .`, which fetches Eigen itself and installs the C and C++ libraries too.")
endif()

# Every source but the C API and the hot loops, which are compiled below, and another system's.
if(WIN32)
  set(other_system system.cpp)
else()
  set(other_system system_windows.cpp)
endif()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/(capi/[^/]*|kernels/instruction_set.cpp|runtime/${other_system})$")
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

# The hot loops: one source, one object for each instruction set.
function(dafast_add_kernels name)
  add_library(dafast_${name} OBJECT src/kernels/instruction_set.cpp)
  dafast_configure(dafast_${name})
  target_compile_definitions(dafast_${name} PRIVATE DAFAST_INSTRUCTION_SET=${name})
  target_compile_options(dafast_${name} PRIVATE -ffp-contract=fast -fno-lto ${ARGN})
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # There GCC spills AVX vectors to a stack that it has not aligned for them (its bug 54412).
    target_compile_options(dafast_${name} PRIVATE -Wa,-muse-unaligned-vector-move)
  endif()
  target_sources(dafast PRIVATE $<TARGET_OBJECTS:dafast_${name}>)
  set_property(TARGET dafast APPEND PROPERTY DAFAST_INSTRUCTION_SETS ${name})
endfunction()

dafast_add_kernels(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" DAFAST_X86_64)
if(DAFAST_X86_64)
  dafast_add_kernels(avx2 -mavx2 -mfma -mf16c)
  if(DAFAST_IMITATE_AVX512)
    # The compiler makes each wide vector of several of the baseline's.
    dafast_add_kernels(avx512 -DDAFAST_WIDE_VECTORS -Wno-psabi)
    target_compile_definitions(dafast PRIVATE DAFAST_IMITATE_AVX512)
  else()
    dafast_add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mf16c)
  endif()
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

# The C API is always a shared library, so that its users need no C++ to link it. It holds a
# static core inside itself, and loads a shared one.
file(GLOB c_sources CONFIGURE_DEPENDS src/capi/*.cpp)
add_library(dafast_c SHARED ${c_sources})
add_library(dafast::c ALIAS dafast_c)
target_include_directories(dafast_c PRIVATE src PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_definitions(dafast_c PRIVATE DAFAST_VERSION="${PROJECT_VERSION}")
target_compile_options(dafast_c PRIVATE -Wall -Wextra -fno-fast-math $<$<NOT:$<CONFIG:Debug>>:-O2>)
target_link_libraries(dafast_c PRIVATE dafast)
set_target_properties(dafast_c PROPERTIES EXPORT_NAME c CXX_VISIBILITY_PRESET default)
if(APPLE)
  set(DAFAST_ORIGIN @loader_path CACHE INTERNAL "In a search path, the library's own directory")
  target_link_options(dafast_c PRIVATE "LINKER:-exported_symbol,_dafast_*")
else()
  set(DAFAST_ORIGIN $ORIGIN CACHE INTERNAL "In a search path, the library's own directory")
  target_link_options(dafast_c PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/capi/exports.map")
endif()
set_property(TARGET dafast_c APPEND PROPERTY INSTALL_RPATH ${DAFAST_ORIGIN})

if(DAFAST_BUILD_PYTHON)
  # The prefix is the package's directory, and Windows looks for DLLs beside the module. The names
  # have no versions, because a wheel cannot hold symbolic links.
  set(CMAKE_INSTALL_LIBDIR lib)
  set(CMAKE_INSTALL_BINDIR .)
  set(CMAKE_INSTALL_DOCDIR .)
else()
  set_target_properties(dafast PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  set_target_properties(dafast_c PROPERTIES SOVERSION 1)  # The C API only ever grows.
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dafast)
get_target_property(core_type dafast TYPE)
configure_package_config_file(dafastConfig.cmake.in dafastConfig.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(dafastConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS dafast dafast_c EXPORT dafastTargets)
install(EXPORT dafastTargets NAMESPACE dafast:: DESTINATION ${package_dir})
install(DIRECTORY include/ DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/NOTICE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dafastConfig.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/dafastConfigVersion.cmake DESTINATION ${package_dir})

# pkg-config finds the prefix from the file's own place, so the tree can move.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_headers ${pc_dir} ${CMAKE_INSTALL_PREFIX}/include)
configure_file(dafast.pc.in dafast.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dafast.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
