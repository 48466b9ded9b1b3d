#pragma once

#include <concepts>
#include <rlverif/falsify/detail/counted_search.hpp>
#include <rlverif/falsify/falsify_result.hpp>
#include <rlverif/falsify/portfolio_search.hpp>
#include <rlverif/monitor/stl.hpp>
#include <utility>

namespace rlverif {

/// Any callable from an input to a trace.
///
/// Law: the same input, with its seed, gives the same trace. Models: `disturbed_loop`, `ode_simulator`, a lambda.
template <class S>
concept simulator = requires(const S& simulate, const input_signal& input) {
  { simulate(input) } -> std::convertible_to<trace>;
};

/// Searches for an input whose run violates the requirement, in as few simulations as it can.
///
/// A violation is a verdict of false, so a trace that ends too early to decide is none. It is replayed, simplified and
/// replayed again before it is reported. Throws for a space without inputs, no budget, or a requirement that does
/// not fit the traces; whatever goes wrong in the simulator is a result.
template <simulator Simulator, stl::specification Requirement, search_strategy Strategy = portfolio_search>
[[nodiscard]] falsify_result falsify(const Simulator& simulate, const input_space& inputs,
                                     const Requirement& requirement, const falsify_options& options = {},
                                     const Strategy& strategy = {}) {
  inputs.check();
  if (options.simulations == 0) throw input_error{"a search needs at least 1 simulation"};
  detail::counted_search search{simulate, inputs, requirement, options, detail::prefers_averaged<Strategy>};
  // The simulator draws from the seed's own stream, so the search takes another.
  for (random_stream random = random_stream{options.seed}.split(0); !search.done(); search.restart())
    strategy.run(search, random);
  return std::move(search).finish();
}

}  // namespace rlverif
