# Finds what each target needs, for this build and for find_package(rlverif).
# Each macro sets rlverif_missing to the names of the packages that it did not find.

macro(rlverif_find_packages)
  foreach(rlverif_package ${ARGN})
    find_package(${rlverif_package} QUIET)
    if(NOT ${rlverif_package}_FOUND)
      list(APPEND rlverif_missing ${rlverif_package})
    endif()
  endforeach()
endmacro()

# For C libraries whose CMake package is absent, or insists on their command-line tools.
macro(rlverif_find_library name header)
  find_path(RLVERIF_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN})
  find_library(RLVERIF_${name}_LIBRARY ${name})
  if(NOT RLVERIF_${name}_INCLUDE_DIR OR NOT RLVERIF_${name}_LIBRARY)
    list(APPEND rlverif_missing lib${name})
  elseif(NOT TARGET rlverif_dependency::${name})
    add_library(rlverif_dependency::${name} UNKNOWN IMPORTED)
    set_target_properties(rlverif_dependency::${name} PROPERTIES
      IMPORTED_LOCATION "${RLVERIF_${name}_LIBRARY}"
      INTERFACE_INCLUDE_DIRECTORIES "${RLVERIF_${name}_INCLUDE_DIR}")
  endif()
endmacro()

macro(rlverif_find_rlverif)
  set(rlverif_missing "")
  rlverif_find_packages(Eigen3 xsimd xtensor Threads)
  find_package(Boost CONFIG QUIET)
  if(NOT Boost_FOUND)
    list(APPEND rlverif_missing Boost)
  endif()
  # Eigen's package refuses a request for any other major version, so the version is checked here.
  if(Eigen3_FOUND AND Eigen3_VERSION VERSION_LESS 3.4)
    list(APPEND rlverif_missing "Eigen 3.4 or later")
  endif()
endmacro()

macro(rlverif_find_io)
  set(rlverif_missing "")
  rlverif_find_packages(ZLIB fmt nlohmann_json)
  rlverif_find_library(zip zip.h)
  rlverif_find_library(csv csv.h)
  rlverif_find_library(utf8proc utf8proc.h)
  # Headers alone, with no CMake package.
  find_path(RLVERIF_protozero_INCLUDE_DIR protozero/pbf_reader.hpp)
  if(NOT RLVERIF_protozero_INCLUDE_DIR)
    list(APPEND rlverif_missing protozero)
  elseif(NOT TARGET rlverif_dependency::protozero)
    add_library(rlverif_dependency::protozero INTERFACE IMPORTED)
    target_include_directories(rlverif_dependency::protozero INTERFACE "${RLVERIF_protozero_INCLUDE_DIR}")
  endif()
endmacro()

macro(rlverif_find_tbb)
  set(rlverif_missing "")
  rlverif_find_packages(TBB)
endmacro()

macro(rlverif_find_clp)
  set(rlverif_missing "")
  rlverif_find_library(Clp ClpSimplex.hpp coin coin-or)
  rlverif_find_library(CoinUtils CoinFinite.hpp coin coin-or)
endmacro()

macro(rlverif_find_mpi)
  set(rlverif_missing "")
  if(NOT DEFINED MPI_CXX_SKIP_MPICXX)
    set(MPI_CXX_SKIP_MPICXX ON)  # Only the C interface is used.
  endif()
  rlverif_find_packages(MPI)
endmacro()
