#pragma once

#include <Eigen/Core>
#include <limits>
#include <rlverif/sets/detail/std_functions.hpp>

// Lets a type stand for a double in generic code. By default all its limits would be 0, Eigen would skip `abs` as
// unsigned, and a matrix of doubles could not multiply a vector of it.
// NOLINTBEGIN(bugprone-macro-parentheses,*-identifier-naming): it names a type, and uses Eigen's names
#define RLVERIF_GENERIC_SCALAR(Scalar)                                                        \
  template <>                                                                                 \
  struct std::numeric_limits<Scalar> : std::numeric_limits<double> {};                        \
  template <>                                                                                 \
  struct Eigen::NumTraits<Scalar> : Eigen::GenericNumTraits<Scalar> {                         \
    static double dummy_precision() noexcept { return NumTraits<double>::dummy_precision(); } \
  };                                                                                          \
  template <class Operation>                                                                  \
  struct Eigen::ScalarBinaryOpTraits<double, Scalar, Operation> {                             \
    using ReturnType = Scalar;                                                                \
  };                                                                                          \
  template <class Operation>                                                                  \
  struct Eigen::ScalarBinaryOpTraits<Scalar, double, Operation> {                             \
    using ReturnType = Scalar;                                                                \
  }
// NOLINTEND(bugprone-macro-parentheses,*-identifier-naming)
