#pragma once

#include <algorithm>
#include <optional>
#include <rlverif/monitor/specification.hpp>
#include <rlverif/reach/detail/bounded_loop.hpp>
#include <rlverif/reach/requirement.hpp>
#include <rlverif/system/detail/state_condition.hpp>
#include <string>
#include <utility>
#include <vector>

// Temporal formulas as the requirements and the sets that proofs take.
namespace rlverif::reach::detail {

template <class Loop>
[[nodiscard]] rlverif::detail::formula_clock clock_of(const Loop& system) {
  rlverif::detail::check_description(system);
  rlverif::detail::require_period(system);
  return {system.period > 0 ? system.period : 1, rlverif::detail::has_flow<Loop>, rlverif::detail::step_limit(system)};
}

/// Whether a formula reads one of the plant's `action_names`.
template <class Loop, stl::specification Formula>
[[nodiscard]] bool reads_action(const Loop& system, const Formula& formula) {
  const std::vector<std::string> actions = rlverif::detail::action_names(system.plant);
  return std::ranges::any_of(formula.steps(), [&](const stl::detail::step& each) {
    return each.code == stl::detail::op::signal && std::ranges::count(actions, each.name) > 0;
  });
}

/// Its sets are of the plant's state and then, if it `reads_action`, of the action.
template <class Loop, stl::specification Formula>
[[nodiscard]] requirement requirement_of(const Loop& system, const Formula& formula) {
  std::vector<std::string> signals = rlverif::detail::state_names(system.plant);
  for (std::string& name : rlverif::detail::action_names(system.plant)) signals.push_back(std::move(name));
  requirement required;
  for (auto& [condition, always, first, last] : conjuncts_of(formula.steps(), signals, clock_of(system)))
    required.clauses.push_back(
        {always ? requirement::kind::remain : requirement::kind::arrive, condition, {first, last}});
  return required;
}

/// The states that meet the condition of an `always` or, if `negated`, those that do not.
template <class Loop, stl::specification Formula>
[[nodiscard]] state_region invariant_region(const Loop& system, const Formula& formula, bool negated) {
  return rlverif::detail::invariant_of(formula.steps(), rlverif::detail::state_names(system.plant), negated);
}

}  // namespace rlverif::reach::detail
