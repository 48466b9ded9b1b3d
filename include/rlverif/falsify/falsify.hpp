#pragma once

#include <concepts>
#include <rlverif/core/detail/memory_check.hpp>
#include <rlverif/falsify/detail/counted_search.hpp>
#include <rlverif/falsify/falsify_result.hpp>
#include <rlverif/falsify/portfolio_search.hpp>
#include <rlverif/monitor/stl.hpp>
#include <rlverif/sim/disturbed_loop.hpp>
#include <utility>

namespace rlverif {

/// Any callable from an input to a trace.
///
/// Law: the same input, with its seed, gives the same trace. Optional: `refined()` is a more accurate simulator, and
/// the search then prefers a violation that it repeats. Models: `disturbed_loop`, `ode_simulator`, a lambda.
template <class S>
concept simulator = requires(const S& simulate, const input_signal& input) {
  { simulate(input) } -> std::convertible_to<trace>;
};

/// Searches for an input whose run violates the requirement, in as few simulations as it can.
///
/// A violation is a verdict of false, so a trace that ends too early to decide is none. It is replayed, simplified and
/// replayed again before it is reported. A search that finds none replays its first run. Throws for a space without
/// inputs, no budget, a requirement that does not fit the traces, or a `disturbed_loop` with a memory; whatever else
/// goes wrong in the simulator is a result.
template <simulator Simulator, stl::specification Requirement, search_strategy Strategy = portfolio_search>
[[nodiscard]] falsify_result falsify(const Simulator& simulate, const input_space& inputs,
                                     const Requirement& requirement, const falsify_options& options = {},
                                     const Strategy& strategy = {}) {
  inputs.check();
  if (options.simulations == 0) throw input_error{"a search needs at least 1 simulation"};
  // NOLINTNEXTLINE(misc-const-correctness): it is replaced if the simulator knows its parts
  detail::memory_check calls{"the simulator"};
  if constexpr (requires { simulate.noted_calls(options.seed, options.time); })
    calls = simulate.noted_calls(options.seed, options.time);
  detail::counted_search search{simulate, inputs, requirement, options, detail::prefers_averaged<Strategy>};
  // The simulator draws from the seed's own stream, so the search takes another.
  for (random_stream random = random_stream{options.seed}.split(0); !search.done(); search.restart())
    strategy.run(search, random);
  falsify_result found = std::move(search).finish();
  calls.repeat();
  return found;
}

/// The same over a loop's start and noise. A run ends where the loop's episodes do, so its windows stop there.
/// `disturbed_loop{system, requirement}` replays the witness.
template <class Plant, class Controller, stl::specification Requirement, search_strategy Strategy = portfolio_search>
[[nodiscard]] falsify_result falsify(const reach::loop<Plant, Controller>& system, const Requirement& requirement,
                                     falsify_options options = {}, const Strategy& strategy = {}) {
  const disturbed_loop simulate{system, requirement};
  options.reading.complete = true;
  return falsify(simulate, simulate.inputs(), requirement, options, strategy);
}

}  // namespace rlverif
