#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/markov/elimination.hpp>
#include <rlverif/markov/value_iteration.hpp>
#include <utility>

namespace rlverif {

/// Value iteration, followed by elimination if the chain settles too slowly for it.
struct default_checker {
  value_iteration iterative{.max_sweeps = 20'000};
  elimination direct{};

  [[nodiscard]] reachability_result check(const dtmc& chain, const reachability& property, budget time = {}) const {
    reachability_result result = iterative.check(chain, property, time);
    const auto narrow = [&](const bracket& value) { return value.width() <= iterative.tolerance * value.upper; };
    if (property.steps || std::ranges::all_of(result.from_state, narrow)) return result;
    const reachability_result second = direct.check(chain, property, time);
    for (std::size_t state = 0; state < chain.size(); ++state) {
      bracket& value = result.from_state[state];
      value = {std::max(value.lower, second.from_state[state].lower),
               std::min(value.upper, second.from_state[state].upper)};
    }
    return detail::with_initial(chain, std::move(result.from_state));
  }
};

}  // namespace rlverif
