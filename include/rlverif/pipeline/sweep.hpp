#pragma once

#include <cstddef>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/markov/checker.hpp>

namespace rlverif {

/// The chain at one multiple of the base cluster counts.
struct sweep_row {
  static constexpr guarantee rests_on = guarantee::learned_model;
  std::size_t multiplier = 1;
  std::size_t states = 0;
  double sse = 0;
  bracket p_fail;
  std::size_t counterexample_length = 0;  ///< The states on the shortest path to failure; 0 if there is none.
};

}  // namespace rlverif
