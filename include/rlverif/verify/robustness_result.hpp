#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/verify/result.hpp>
#include <vector>

namespace rlverif {

/// Input k may be off by `radius * scales[k]`, all at once. Integers move in whole steps within their type.
/// Without `scales`, those of more than 16 bits, Booleans, masks and indices are never off.
struct robustness_options {
  double radius = 0;
  vec<dynamic> scales{};       ///< One for each input, which may be 0. Empty means 1 for all.
  bool in_deviations = false;  ///< Each scale is also multiplied by that input's standard deviation over the states.

  /// How far each output may move: one number, or one for each. Give it or `discrete`, unless the network ends in
  /// ArgMax or has `choices`.
  std::vector<double> tolerance{};
  bool discrete = false;  ///< The outputs are scores, and the best of each choice must stay the best.

  double max_factor = 16;  ///< Radii are searched up to so many times `radius`. At least 1.

  /// The regions of branch and bound that the states share, once bounds and an attack have left them open. Without it
  /// that is a second or two's worth, by the network's size; or, if `time` has a limit, any number.
  std::optional<std::size_t> max_leaves{};
  budget time{};
  std::uint64_t seed = 0;
  bool exact_flags = false;  ///< An input that is 0 or 1 at every state, as a mask of floats is, is never off.
};

/// How far an output moves from what the policy gives at the state itself.
struct action_change {
  double found = 0;                 ///< At an input that was replayed, so the worst is at least this.
  double bound = detail::infinity;  ///< Proved, so the worst is at most this.
};

/// The answer for one state. Radii are in the units of `robustness_options::radius`.
struct state_robustness {
  static constexpr guarantee rests_on = guarantee::proved;  ///< Of `safe` and `violated`, and of both radii.

  verdict answer = verdict::timeout;
  std::optional<witness> counterexample{};  ///< Within the radius that was asked about.
  double certified_radius = 0;              ///< Proved to be safe. It is 0 if nothing was proved.
  std::optional<double> refuted_radius{};   ///< A replayed input this near changes the action, if one was found.
  std::optional<action_change> change{};    ///< The greatest of any output within the radius. Not for scores.
  stop_reason stopped_by = stop_reason::time;
};

/// What one input's error does, as seen by moving it alone.
struct sensor_influence {
  static constexpr guarantee rests_on = guarantee::sampled;

  std::size_t input = 0;
  double radius = 0;      ///< How far it may be off, in its own units.
  double share = 0;       ///< Its part in the worst change, to first order, averaged over the states.
  std::size_t alone = 0;  ///< The states at which it changes the action by itself.
  bool flag = false;      ///< It is 0 or 1 at every state, so it may be no sensor at all.
};

/// What `robustness` returns. It speaks of the states that were given, and of no others.
struct robustness_result {
  double radius = 0;
  bool in_deviations = false;
  bool scaled = false;              ///< The options had `scales`, so a radius is a multiple of each input's own.
  std::vector<double> tolerance{};  ///< For each output. Empty if the choice had to stay the same.
  arithmetic covers = arithmetic::reals;
  std::vector<action_change> changes{};     ///< For each output, the worst over the states. Empty for scores.
  std::vector<sensor_influence> sensors{};  ///< Those that may be off, the greatest share first.
  std::vector<state_robustness> states{};
  stop_reason stopped_by = stop_reason::method;

  /// How many states have this answer.
  [[nodiscard]] std::size_t count(verdict answer) const noexcept {
    return static_cast<std::size_t>(std::ranges::count(states, answer, &state_robustness::answer));
  }

  /// The share of the states that are proved. The share that is truly robust is at least this.
  [[nodiscard]] double proved_share() const noexcept {
    return states.empty() ? 0 : static_cast<double>(count(verdict::safe)) / static_cast<double>(states.size());
  }

  /// Whether every state is proved.
  [[nodiscard]] bool safe() const noexcept { return proved_share() == 1; }
};

}  // namespace rlverif
