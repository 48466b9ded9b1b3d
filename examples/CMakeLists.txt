if(RLVERIF_PROGRAM)
  find_package(CLI11 REQUIRED)
  rlverif_add_program(rlverif_program
    SOURCES cli/run_pipeline.cpp cli/analyze.cpp cli/load_network.cpp cli/eval.cpp cli/rollout_flags.cpp cli/main.cpp
    LIBRARIES rlverif::io CLI11::CLI11)
  set_target_properties(rlverif_program PROPERTIES OUTPUT_NAME rlverif)
endif()

if(RLVERIF_EXAMPLES)
  foreach(name cartpole highway lunarlander)
    rlverif_add_program(example_${name} SOURCES ${name}.cpp LIBRARIES rlverif::io)
  endforeach()
endif()
