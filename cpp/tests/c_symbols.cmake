# Checks that the C library exports the functions in c_symbols.txt, and nothing else. Programs
# depend on every line of that file, so lines are added and never changed.

if(SYSTEM STREQUAL "Linux")
  set(table --dynamic)
endif()
execute_process(COMMAND ${NM} -P --extern-only --defined-only ${table} ${LIBRARY}
  OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
if(SYSTEM STREQUAL "Windows")
  # An import library has entries of its own besides one of these for each export.
  string(REGEX MATCHALL "__imp_[^ ]+" exported "${text}")
  list(TRANSFORM exported REPLACE "^__imp_" "")
else()
  string(REGEX MATCHALL "[^\n]+" exported "${text}")
  list(TRANSFORM exported REPLACE "^_?([^ ]+) .*$" "\\1")  # macOS adds the underscore.
endif()

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/c_symbols.txt expected)
set(missing ${expected})
list(REMOVE_ITEM missing ${exported})
list(REMOVE_ITEM exported ${expected})
if(missing OR exported)
  message(FATAL_ERROR "The C library lacks [${missing}], and has [${exported}] in excess")
endif()
