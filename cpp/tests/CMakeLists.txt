add_library(dafast_samples STATIC samples.cpp)
target_include_directories(dafast_samples PUBLIC .)
target_link_libraries(dafast_samples PUBLIC dafast::dafast)

if(DAFAST_BUILD_FUZZER)
  add_subdirectory(fuzz)
endif()
