find_package(Catch2 REQUIRED)

# Parsing the headers takes most of the build, so the files of a group are compiled as one.
set(unit_sources "")
macro(add_group group)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
  list(APPEND unit_sources ${ARGN})
endmacro()
add_group(clusters cluster/cluster_test.cpp pipeline/pipeline_test.cpp)
add_group(numbers core/core_test.cpp stats/binomial_test.cpp markov/markov_test.cpp env/cartpole_test.cpp sim/collect_test.cpp)
add_group(files logic/expression_test.cpp data/rollouts_test.cpp io/read_rollouts_test.cpp report/numbers_test.cpp)
add_group(files io/episode_ends_test.cpp io/columns_test.cpp)
if(TARGET rlverif::tbb)
  add_group(numbers external/tbb_test.cpp)
endif()

rlverif_add_program(unit_tests SOURCES ${unit_sources} support/main.cpp LIBRARIES rlverif::io
  $<TARGET_NAME_IF_EXISTS:rlverif::tbb> $<IF:$<VERSION_LESS:${Catch2_VERSION},3>,Catch2::Catch2,Catch2::Catch2WithMain>)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
foreach(source ${unit_sources})
  cmake_path(GET source PARENT_PATH folder)
  if(NOT TEST ${folder})
    add_test(NAME ${folder} COMMAND unit_tests "[${folder}]" --warn NoAssertions)
  endif()
endforeach()

# The first Python that has NumPy, which judges the program's answers.
function(has_numpy result python)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(RLVERIF_PYTHON python3 VALIDATOR has_numpy REQUIRED)

function(add_python_test name folder)
  add_test(NAME ${name} COMMAND ${RLVERIF_PYTHON} -B -m unittest ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT RLVERIF_BIN=${PROJECT_BINARY_DIR}/bin ${ARGN})
endfunction()
add_python_test(test_analyze cli)
add_python_test(test_examples cli LABELS examples)
add_python_test(test_layers structure)
# It needs Gymnasium, which `./dev test build` puts on the path.
add_test(NAME test_record COMMAND ${CMAKE_COMMAND} -E env RLVERIF_BIN=${PROJECT_BINARY_DIR}/bin python3 -B -m unittest test_record
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
set_tests_properties(test_record PROPERTIES LABELS examples)

add_subdirectory(structure)
