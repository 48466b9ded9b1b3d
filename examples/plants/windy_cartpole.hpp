#pragma once

#include <rlverif/core/draw_normal.hpp>
#include <rlverif/env/cartpole.hpp>

namespace rlverif::plants {

/// CartPole with a gust against the pole at every step.
struct windy_cartpole : cartpole {
  double gust = 0.1;  ///< The standard deviation of what it adds to the angular velocity.

  [[nodiscard]] vec<4> step(const vec<4>& state, int action, random_stream& random) const {
    vec<4> next = cartpole::step(state, action, random);
    next[3] += gust * draw_normal(random);
    return next;
  }
};

}  // namespace rlverif::plants
