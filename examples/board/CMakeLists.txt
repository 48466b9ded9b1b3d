# A project of its own, for a host or, with cortex_m4/toolchain.cmake, for a board. docs/on-board.md explains it.
cmake_minimum_required(VERSION 3.25)
project(board LANGUAGES CXX)
set(POLICY ${PROJECT_SOURCE_DIR}/../data/cartpole.onnx CACHE FILEPATH "An ONNX policy with discrete actions")
set(RISK "" CACHE FILEPATH "From rlverif analyze --save")
set(REGIONS "" CACHE FILEPATH "From rlverif preimage --save")

find_package(rlverif REQUIRED)
add_executable(shield shield.cpp)
rlverif_export(shield policy ${POLICY})

set(programs shield)
if(RISK AND REGIONS)
  add_executable(kernels kernels.cpp)
  rlverif_export(kernels policy ${POLICY})
  rlverif_export(kernels risk ${RISK})
  rlverif_export(kernels regions ${REGIONS})
  list(APPEND programs kernels)
endif()

foreach(program ${programs})
  target_compile_options(${program} PRIVATE -O2 -DNDEBUG -fno-exceptions -fno-rtti)
  target_sources(${program} PRIVATE $<IF:$<PLATFORM_ID:Generic>,cortex_m4/start.cpp,host.cpp>)
endforeach()
