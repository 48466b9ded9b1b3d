# rlverif_export(TARGET NAME FILE [C] [OUTPUT GRAPH_OUTPUT])
#
# Lets TARGET include "NAME.hpp", which holds FILE as the constant exported::NAME and is written again when FILE changes.
# With C, its C files can include "NAME_c.h", and the functions declared there are compiled into it.
# It runs the program of this build or installation. When cross-compiling, set RLVERIF_EXECUTABLE to one for the host.
function(rlverif_export target name file)
  cmake_parse_arguments(PARSE_ARGV 3 arg C OUTPUT "")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "rlverif_export does not understand: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(TARGET rlverif_program AND NOT CMAKE_CROSSCOMPILING AND NOT RLVERIF_EXECUTABLE)
    set(program rlverif_program)
  else()
    find_program(RLVERIF_EXECUTABLE rlverif HINTS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin NO_CMAKE_FIND_ROOT_PATH)
    if(NOT RLVERIF_EXECUTABLE)
      message(FATAL_ERROR "rlverif_export needs the rlverif program: install it, set RLVERIF_EXECUTABLE to it, "
        "or set RLVERIF_PROGRAM to ON before adding rlverif to this build")
    endif()
    set(program ${RLVERIF_EXECUTABLE})
  endif()

  cmake_path(ABSOLUTE_PATH file)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_exported)
  file(MAKE_DIRECTORY ${folder})
  if(DEFINED arg_OUTPUT)
    set(choice --output ${arg_OUTPUT})
  else()
    set(choice "")
  endif()
  set(written ${folder}/${name}.hpp)
  if(arg_C)
    list(APPEND choice --c)
    list(APPEND written ${folder}/${name}_c.h ${folder}/${name}_c.cpp)
  endif()
  add_custom_command(OUTPUT ${written}
    COMMAND ${program} export ${file} ${folder}/${name}.hpp --name ${name} ${choice}
    DEPENDS ${program} ${file} VERBATIM)
  target_sources(${target} PRIVATE ${written})
  target_include_directories(${target} PRIVATE ${folder})
  # Appending works whichever form of target_link_libraries the user has chosen.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES rlverif::rlverif)
endfunction()
