cmake_minimum_required(VERSION 3.21)
project(embed_c LANGUAGES C)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
find_package(dafast 0.2 REQUIRED)

foreach(program project train)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE dafast::c)
endforeach()
