#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/falsify/falsify_result.hpp>
#include <rlverif/monitor/trace.hpp>
#include <rlverif/reach/result.hpp>
#include <rlverif/smc/rare_events.hpp>
#include <rlverif/smc/results.hpp>
#include <rlverif/ssmt/result.hpp>
#include <string>
#include <variant>
#include <vector>

// What the analyses of a `described_system` give.
namespace rlverif {

/// One simulated run, in the file's terms.
struct system_run {
  trace signals;
  std::vector<double> start{};               ///< For each of the system's `variables`.
  std::vector<std::vector<double>> noise{};  ///< For each of its `noises`, the value in each step.
  std::vector<std::string> violated{};       ///< The requirements that its samples violate.
  std::optional<double> time{};              ///< When the first of them is decided.
};

/// How a flow was simulated.
struct integration {
  std::size_t substeps = 0;  ///< Runge-Kutta steps to a period. It is 0 without a flow.
  bool converged = true;     ///< On some runs, twice as many changed no period's end by a thousandth.
};

/// What `verify_system` finds.
struct system_proof {
  reach::result found;
  std::optional<system_run> counterexample{};
};

/// What `falsify_system` finds.
struct system_search {
  falsify_result found;
  system_run run;  ///< The witness, or else the least robust run.
  integration integrated{};
};

/// What `estimate_system` finds, by its method.
struct system_estimate {
  std::variant<smc::rate_result, smc::rare_result, ssmt::result> found;
  std::optional<system_run> counterexample{};  ///< The first run that failed, if runs were drawn plainly.
  integration integrated{};
};

}  // namespace rlverif
