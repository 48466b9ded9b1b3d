# The tests of rounding, for a processor that fuses multiply-adds by default and has a 128-bit long double.
# `./dev test board` runs them in an emulator. The libraries are headers, so the host's serve.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
project(soundness LANGUAGES CXX)

set(sources sets/interval sets/functions sets/affine optim/simplex nn/network bounds/bounds bounds/fixed_crown
  verify/verify shield/shield markov/markov reach/reach)
list(TRANSFORM sources REPLACE ".+" "../\\0_test.cpp")
add_executable(soundness ${sources} ../support/main.cpp)
set_target_properties(soundness PROPERTIES CXX_STANDARD 20 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 7)
set_source_files_properties(../support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
target_include_directories(soundness PRIVATE ../../include)
target_compile_options(soundness PRIVATE -O2 -Wno-psabi -idirafter/usr/include/eigen3 -idirafter/usr/include)
target_compile_definitions(soundness PRIVATE FMT_HEADER_ONLY)
target_link_options(soundness PRIVATE -static -pthread)
