#pragma once

#include <cstddef>
#include <rlverif/falsify/detail/local_search.hpp>
#include <rlverif/falsify/strategy.hpp>

namespace rlverif {

/// The default: corners, and then rounds of simple shapes, each followed by a local search from its best.
///
/// Rounds are led by the guide and by plain robustness in turn. Unless another is chosen the guide is the averaged
/// robustness, which still tells a near miss from a far one where the plain one is flat. The local search sets, shifts
/// and nudges stretches of the input, and takes turns with Nelder and Mead's method on the levels that are not extreme.
struct portfolio_search {
  static constexpr bool prefers_averaged = true;

  template <class Search>
  static void run(Search& search, random_stream& random) {
    detail::signal_shapes shapes{search.space(), random};
    for (std::size_t round = 0; !search.done(); ++round) {
      detail::local_search best{search, round % 2 == 0};
      for (const vec<dynamic>& corner : shapes.corners(round == 0 ? 8 : 0)) best.offer(corner);
      for (int shape = 0; shape < 40; ++shape) best.offer(shapes.fresh());
      best.descend(shapes, random);
      while (best.polish(random)) best.descend(shapes, random);
    }
  }
};

}  // namespace rlverif
