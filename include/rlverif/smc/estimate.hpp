#pragma once

#include <rlverif/core/thread_pool.hpp>
#include <rlverif/smc/detail/mean_tally.hpp>
#include <rlverif/smc/detail/rate_tally.hpp>
#include <rlverif/smc/detail/rounds.hpp>
#include <rlverif/smc/experiment.hpp>

// Statistical model checking. A result depends on the seed but not on the executor, and memory does not grow with the
// runs. A spent budget gives the interval so far. Options that cannot be used throw `input_error`.
namespace rlverif::smc {

/// The probability that a run fails.
///
///     smc::estimate_rate(smc::violations(cartpole{}, policy, upright), {.threshold = 1e-3}).below == true
template <experiment<bool> Experiment, executor Executor>
[[nodiscard]] rate_result estimate_rate(const Experiment& run, const options& chosen, Executor& workers) {
  detail::rate_tally tally{{chosen, {0, 1}}};
  detail::run_rounds(run, tally, chosen, workers);
  return tally.result(chosen.confidence);
}

/// The expected outcome of a run. No interval is sound without a `range` that holds every possible outcome; one that
/// falls outside it is an `input_error`.
template <experiment<double> Experiment, executor Executor>
[[nodiscard]] mean_result estimate_mean(const Experiment& run, interval range, const options& chosen,
                                        Executor& workers) {
  detail::mean_tally tally{chosen, range};
  detail::run_rounds(run, tally, chosen, workers);
  return tally.result(chosen.confidence);
}

/// The same two on all cores.
template <experiment<bool> Experiment>
[[nodiscard]] rate_result estimate_rate(const Experiment& run, const options& chosen = {}) {
  thread_pool workers;
  return estimate_rate(run, chosen, workers);
}

template <experiment<double> Experiment>
[[nodiscard]] mean_result estimate_mean(const Experiment& run, interval range, const options& chosen = {}) {
  thread_pool workers;
  return estimate_mean(run, range, chosen, workers);
}

}  // namespace rlverif::smc
