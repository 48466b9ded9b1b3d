#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <rlverif/verify/detail/choices.hpp>
#include <rlverif/verify/detail/integer_sensors.hpp>
#include <rlverif/verify/detail/recorded_states.hpp>
#include <rlverif/verify/robustness_result.hpp>
#include <rlverif/verify/used_inputs.hpp>
#include <string>
#include <vector>

namespace rlverif::detail {

/// The question that `robustness` asks of every state, checked and with nothing left to default.
struct sensor_errors {
  const network* net;
  executed_network run;
  choice_layout choices;
  double radius;
  vec<dynamic> scales;
  std::vector<Eigen::Index> free{};  ///< The inputs whose scale is above zero.
  std::vector<double> tolerance{};   ///< For each output, unless they are scores.
  double max_radius;
  integer_sensors integers;
  std::optional<network> unrounded{};  ///< What to bound instead of `net`.
  bool in_whole_steps = false;         ///< Only whole radii differ from each other.

  sensor_errors(const network& policy, const Eigen::Ref<const Eigen::MatrixXd>& states,
                const robustness_options& options)
      : net{&policy},
        run{policy},
        choices{policy, {}, policy.output_size()},
        radius{options.radius},
        max_radius{options.radius * options.max_factor},
        integers{policy, checked(policy, states)} {
    if (!(radius > 0) || !std::isfinite(radius))
      throw input_error{"the radius must be finite and above 0, but is " + shortest_text(radius)};
    if (!(options.max_factor >= 1) || !std::isfinite(max_radius))
      throw input_error{"max_factor must be finite and at least 1, but is " + shortest_text(options.max_factor)};
    settle_scales(states, options);
    settle_tolerance(options);
    if (std::ranges::any_of(free, [&](Eigen::Index k) { return integers.whole(k); }))
      unrounded = without_input_rounding(policy);
  }

  [[nodiscard]] bool discrete() const noexcept { return tolerance.empty(); }
  [[nodiscard]] bool single() const noexcept { return net->scalar == precision::float32; }
  [[nodiscard]] arithmetic covered() const noexcept { return single() ? arithmetic::float32 : arithmetic::float64; }

 private:
  [[nodiscard]] static Eigen::Ref<const Eigen::MatrixXd> checked(const network& policy,
                                                                 const Eigen::Ref<const Eigen::MatrixXd>& states) {
    check_states(policy, states);
    return states;
  }

  void settle_scales(const Eigen::Ref<const Eigen::MatrixXd>& states, const robustness_options& options) {
    const std::vector<std::size_t> used = used_inputs(*net);
    const bool of_all = options.scales.size() == states.rows();
    if (!of_all && options.scales.size() != 0 && options.scales.size() != std::ssize(used)) {
      throw input_error{"there are " + std::to_string(options.scales.size()) + " radii, but the network has " +
                        counted(net->input_size(), "input") + "; give one for all, or one for each"};
    }
    if (!options.scales.allFinite() || (options.scales.array() < 0).any())
      throw input_error{"each input's radius must be finite and at least 0"};
    scales = vec<dynamic>::Zero(states.rows());
    for (Eigen::Index place = 0; const std::size_t input : used) {
      const auto k = static_cast<Eigen::Index>(input);
      scales[k] = options.scales.size() == 0 ? 1 : options.scales[of_all ? k : place];
      if (options.scales.size() == 0 && integers.whole(k) && !integers.measures(k)) scales[k] = 0;
      if (options.exact_flags && is_flag(states, k) && !integers.measures(k)) scales[k] = 0;
      ++place;
    }
    if (options.in_deviations) scales.array() *= deviations_of(states).array();
    const double largest = single() ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
    if (!scales.allFinite() || !(states.cwiseAbs().maxCoeff() + max_radius * scales.maxCoeff() < largest / 2))
      throw input_error{"the states and the radius pass the largest number of the network's type"};
    for (Eigen::Index k = 0; k < scales.size(); ++k) {
      if (scales[k] > 0) free.push_back(k);
    }
    in_whole_steps = std::ranges::all_of(free, [&](Eigen::Index k) { return integers.whole(k) && scales[k] == 1; });
    if (std::ranges::any_of(free, [&](Eigen::Index k) { return !integers.whole(k) || radius * scales[k] >= 1; }))
      return;
    const std::string nothing = "no input may be off, so there is nothing to check: ";
    if (!free.empty())
      throw input_error{nothing +
                        "the inputs are whole numbers, and the radius is below 1; give it in their own units"};
    throw input_error{nothing + "each is an integer or a flag, or " +
                      (options.in_deviations
                           ? "does not vary among the states; give the radius in the inputs' own units"
                           : "has a radius of 0; to move integers, give a radius for each input")};
  }

  void settle_tolerance(const robustness_options& options) {
    const bool scores = options.discrete || net->ends_in_argmax || !net->choices.empty();
    if (scores && !options.tolerance.empty()) {
      throw input_error{
          "the outputs are scores, and even a small change of those can change the choice; leave out --tolerance"};
    }
    if (scores && choices.runs().size() == net->output_size())
      throw input_error{"a choice needs at least two scores; if the outputs are the action itself, give --tolerance"};
    if (scores) return;
    if (options.tolerance.empty()) {
      throw input_error{
          "the model does not end in ArgMax, so say what its outputs are: --tolerance T if they are the action, which "
          "may move by T, or --discrete if they are scores, of which the best must stay the best"};
    }
    if (options.tolerance.size() != 1 && options.tolerance.size() != net->output_size()) {
      throw input_error{"there are " + std::to_string(options.tolerance.size()) + " tolerances, but the network has " +
                        counted(net->output_size(), "output") + "; give one for all, or one for each"};
    }
    if (!std::ranges::all_of(options.tolerance, [](double most) { return most >= 0 && std::isfinite(most); }))
      throw input_error{"a tolerance must be finite and at least 0"};
    tolerance = options.tolerance;
    tolerance.resize(net->output_size(), options.tolerance[0]);
  }
};

}  // namespace rlverif::detail
