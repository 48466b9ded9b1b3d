#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/core/stop_reason.hpp>
#include <rlverif/core/verdict.hpp>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/sim/input_signal.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif {

struct falsify_options {
  std::size_t simulations = 300;  ///< For the search.
  std::size_t simplify = 100;     ///< More of them, for simplifying a witness.
  stl::options reading{};         ///< How a trace is read, and whether it is `complete`. The kind is not used.
  /// The robustness that leads the search, if not the strategy's own choice. The verdict never depends on it.
  std::optional<stl::options> guide{};
  std::uint64_t seed = 0;  ///< Of the search, and of every input that it tries.
  budget time{};
};

enum class falsify_status : std::uint8_t {
  falsified,         ///< A run violates the requirement, and did so again when it was replayed.
  not_falsified,     ///< None of the runs did. That is no proof that none can.
  simulator_failed,  ///< It threw, gave a NaN, or did not repeat a violation.
};

[[nodiscard]] constexpr std::string_view to_string(falsify_status status) noexcept {
  switch (status) {
    case falsify_status::falsified: return "falsified";
    case falsify_status::not_falsified: return "not_falsified";
    case falsify_status::simulator_failed: break;
  }
  return "simulator_failed";
}

struct falsify_result {
  static constexpr guarantee rests_on = guarantee::sampled;
  falsify_status status = falsify_status::not_falsified;
  std::string requirement;
  /// The witness, the input that broke the simulator, or else the least robust one.
  input_signal input;
  std::optional<trace> run;                   ///< What the simulator made of that input, unless it threw.
  std::optional<stl::monitor_result> judged;  ///< And the monitor of that run.
  std::string error;                          ///< How the simulator failed.
  std::size_t simulations = 0;                ///< All of them, replays and simplification included.
  std::size_t searched = 0;                   ///< Those of the search, up to and including the violation that ended it.
  std::size_t inconclusive = 0;               ///< Runs of the search that ended before the requirement was decided.
  /// Whether the simulator's `refined()` form violates the requirement too, if it has one.
  std::optional<bool> confirmed{};
  std::size_t unconfirmed = 0;  ///< Violations that it did not repeat. Each cost one more simulation.
  /// Each range is cut in quarters. For pairs of the input's numbers, the share of the 16 combinations that was tried.
  double coverage = 0;
  std::vector<double> history;                   ///< The robustness of each run of the search.
  stop_reason stopped_by = stop_reason::method;  ///< Only a violation makes it `none`.

  [[nodiscard]] bool falsified() const noexcept { return status == falsify_status::falsified; }

  /// Never `safe`, since a search proves nothing.
  [[nodiscard]] verdict answer() const noexcept {
    if (falsified()) return verdict::violated;
    return stopped_by == stop_reason::time ? verdict::timeout : verdict::unknown;
  }
};

}  // namespace rlverif
