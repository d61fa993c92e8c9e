cmake_minimum_required(VERSION 3.21)
project(embed LANGUAGES CXX)

find_package(dafast 0.2 REQUIRED)

foreach(program project train)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE dafast::dafast)
endforeach()
