# Checks that an instruction set's object offers the linker nothing but its table. Any other
# symbol, such as a weak copy of an inline function, could be picked for a CPU that cannot run it.

# Sets `result` to the object's symbols, each as "NAME TYPE".
function(list_symbols result)
  execute_process(COMMAND ${NM} -P ${ARGN} ${OBJECT} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "([^ \n]+ .)[^\n]*\n" "\\1;" symbols "${text}")
  list(REMOVE_ITEM symbols "")
  set(${result} ${symbols} PARENT_SCOPE)
endfunction()

list_symbols(offered --extern-only --defined-only)
string(LENGTH ${TABLE} length)
if(NOT offered MATCHES "^_?_ZN6dafast7kernels${length}${TABLE}E [DRS]$")
  message(FATAL_ERROR "${TABLE} must define its table alone, but it defines: ${offered}")
endif()

# Code that runs at start-up would run on every CPU, before the choice is made.
list_symbols(initializers)
list(FILTER initializers INCLUDE REGEX "_GLOBAL__sub_I")
if(initializers)
  message(FATAL_ERROR "${TABLE} runs code at start-up: ${initializers}")
endif()
