#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/falsify/detail/local_search.hpp>
#include <rlverif/falsify/detail/plateau_edges.hpp>
#include <rlverif/falsify/strategy.hpp>

namespace rlverif {

/// The default: corners, and then rounds of simple shapes, each followed by a local search from its best. If many
/// shapes have the same robustness, a round also bisects to the edge of that plateau.
///
/// Rounds are led by the guide and by plain robustness in turn. Unless another is chosen the guide is the averaged
/// robustness, which still tells a near miss from a far one where the plain one is flat. The local search sets, shifts
/// and nudges stretches of the input, and takes turns with Nelder and Mead's method on the levels that are not extreme.
struct portfolio_search {
  static constexpr bool prefers_averaged = true;

  template <class Search>
  static void run(Search& search, random_stream& random) {
    // Bisecting so many edges takes about as long as trying so many shapes.
    constexpr int shapes_a_turn = 20;
    constexpr int edges_a_turn = 3;
    detail::signal_shapes shapes{search.space(), random};
    detail::plateau_edges edges;
    std::optional<std::size_t> settled;
    for (std::size_t round = 0; !search.done(); ++round) {
      detail::local_search best{search, round % 2 == 0};
      const auto explore = [&](const vec<dynamic>& shares) {
        const std::size_t before = search.simulations();
        best.offer(shares);
        if (search.simulations() == before) return;
        edges.note(shares, best.last().robustness);
        if (!settled) settled = detail::settled_segments(search);
      };
      const auto explore_shapes = [&] {
        for (int shape = 0; shape < shapes_a_turn; ++shape) explore(shapes.fresh());
      };
      for (const vec<dynamic>& corner : shapes.corners(round == 0 ? 8 : 0)) explore(corner);
      int bisected = 0;
      for (int turn = 0; turn < 2 && bisected == 0; ++turn) {
        explore_shapes();
        while (bisected < edges_a_turn && edges.bisect(best)) ++bisected;
      }
      if (bisected > 0 && edges.helped()) best.expect_jumps();
      if (bisected > 0 && !edges.helped()) explore_shapes();
      best.heed_first(settled.value_or(search.space().segments));
      best.descend(shapes, random);
      while (best.polish(random)) best.descend(shapes, random);
    }
  }
};

}  // namespace rlverif
