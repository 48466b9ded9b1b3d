#pragma once

#include <rlverif/falsify/detail/signal_shapes.hpp>
#include <rlverif/falsify/strategy.hpp>

namespace rlverif {

/// Draws every number of the input independently and uniformly.
struct uniform_search {
  template <class Search>
  static void run(Search& search, random_stream& random) {
    while (!search.done()) search.evaluate(detail::uniform_shares(search.space().size(), random));
  }
};

/// Tries constant inputs at the corners of the ranges, and then pulses, waves and switches among mostly extreme values.
/// It takes no notice of the robustness.
struct corner_search {
  template <class Search>
  static void run(Search& search, random_stream& random) {
    detail::signal_shapes shapes{search.space(), random};
    for (const vec<dynamic>& corner : shapes.corners(32)) search.evaluate(corner);
    while (!search.done()) search.evaluate(shapes.fresh());
  }
};

}  // namespace rlverif
