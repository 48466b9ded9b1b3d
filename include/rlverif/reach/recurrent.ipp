#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/reach/detail/hidden_states.hpp>
#include <rlverif/reach/detail/sampled_run.hpp>
#include <rlverif/reach/recurrent.hpp>
#include <string>
#include <utility>

namespace rlverif::reach {
namespace detail {

class history_search {
 public:
  history_search(const recurrent_network& policy, const box<>& observations, const property& required,
                 const recurrent_options& asked, executor_ref workers)
      : policy_{policy}, observations_{observations}, required_{required}, asked_{asked}, workers_{workers} {}

  [[nodiscard]] recurrent_result run() && {
    if (refuted_by_samples()) return std::move(found_);
    if (!required_.requirements.empty() && is_vacuous(unrolled(policy_, 0, &policy_.initial), required_, asked_.time)) {
      found_.reason = "a requirement contradicts itself or the ranges of the inputs, so every policy keeps it";
      return std::move(found_);
    }
    enclose_hidden_states();
    // Shorter histories than the depth have been decided exactly, and longer ones pass through the enclosure.
    for (std::size_t& depth = found_.depth; !asked_.time.spent(); ++depth) {
      const verify_result exact = ask(depth, &policy_.initial);
      if (exact.counterexample) refute(exact.counterexample->input, {});
      if (!exact.safe()) {
        found_.reason = exact.vacuous ? nothing_unsafe
                                      : "histories of length " + std::to_string(depth + 1) + " could not be decided";
        if (found_.history) found_.reason.clear();
        if (!decided(exact.answer)) found_.stopped_by = exact.stopped_by;
        break;
      }
      if (depth == asked_.horizon || (found_.hidden && ask(depth, nullptr).safe())) {
        found_.answer = verdict::safe;
        found_.stopped_by = stop_reason::none;
        found_.reason.clear();
        break;
      }
      if (depth == asked_.max_depth) {
        found_.stopped_by = stop_reason::depth;
        break;
      }
    }
    if (found_.answer == verdict::unknown && asked_.time.spent()) {
      found_.answer = verdict::timeout;
      found_.stopped_by = stop_reason::time;
      found_.reason = "time ran out";
    }
    return std::move(found_);
  }

 private:
  void enclose_hidden_states() {
    const std::optional<std::size_t>& horizon = asked_.horizon;
    found_.hidden = hidden_forever(policy_, observations_, asked_.time);
    if (const auto within = horizon ? hidden_within(policy_, observations_, *horizon, asked_.time) : std::nullopt) {
      if (!found_.hidden) found_.hidden = within;
      for (std::size_t i = 0; i < within->size(); ++i)
        found_.hidden->set(i, intersection((*within)[i], (*found_.hidden)[i]));
    }
    found_.reason =
        found_.hidden
            ? "some hidden state in the enclosure may violate the property, but no history was found that reaches one"
            : "the hidden states could not be bounded";
  }

  [[nodiscard]] verify_result ask(std::size_t before, const vec<dynamic>* fixed, double share = 1) {
    condition unwanted = required_.unwanted;
    std::size_t next = policy_.input_size();
    const auto bound = [&](const box<>& sides) {
      for (std::size_t i = 0; i < sides.size(); ++i)
        unwanted = std::move(unwanted) && lies_in(input(next++), sides[i].lower, sides[i].upper);
    };
    for (std::size_t step = 0; step < before; ++step) bound(observations_);
    if (fixed == nullptr) bound(found_.hidden.value());
    return rlverif::verify(unrolled(policy_, before, fixed),
                           {.unwanted = std::move(unwanted), .choices = required_.choices},
                           {.time = asked_.time.at_most(asked_.seconds_each * share), .seed = asked_.seed}, workers_);
  }

  /// `inputs` are those of an unrolled network, which came after the observations `first`.
  void refute(const vec<dynamic>& inputs, const point_matrix<dynamic>& first) {
    const auto size = static_cast<Eigen::Index>(policy_.input_size());
    point_matrix<dynamic> history{size, first.cols() + inputs.size() / size};
    std::ranges::copy(first.reshaped(), history.data());
    std::ranges::rotate_copy(inputs, inputs.begin() + size, history.data() + first.size());
    if (!violates(policy_, required_, history.rightCols(1), evaluate(policy_, history).rightCols(1))) return;
    // Its end alone is easier to read, if that violates the property too.
    for (Eigen::Index length = 1; length < history.cols(); length *= 2) {
      const point_matrix<dynamic> last = history.rightCols(length);
      if (violates(policy_, required_, last.rightCols(1), evaluate(policy_, last).rightCols(1))) history = last;
    }
    found_.answer = verdict::violated;
    found_.stopped_by = stop_reason::none;
    found_.history = std::move(history);
  }

  /// Long histories, of observations that are held for a while, each followed by the worst last observation.
  [[nodiscard]] bool refuted_by_samples() {
    const std::size_t longest = std::min<std::size_t>(asked_.horizon.value_or(200), 2000);
    random_stream random{asked_.seed};
    for (int trial = 0; trial < 64 && longest > 0 && !found_.history && !asked_.time.spent(); ++trial) {
      point_matrix<dynamic> history{policy_.input_size(), trial % 2 == 0 ? longest : 1 + random.below(longest)};
      const std::size_t patience = std::size_t{1} << (3 * random.below(5));
      for (Eigen::Index i = 0; i < history.size(); ++i) {
        const bool held = i >= history.rows() && random.below(patience) > 0;
        history(i) = held ? history(i - history.rows()) : observed(i % history.rows(), random.uniform(-1, 2));
      }
      if (!history.allFinite()) return false;
      const vec<dynamic> hidden =
          rlverif::detail::states_after(policy_, history).bottomRightCorner(policy_.initial.size(), 1);
      if (!hidden.allFinite()) continue;
      if (const verify_result last = ask(0, &hidden, 1.0 / 64); last.counterexample)
        refute(last.counterexample->input, history);
    }
    return found_.history.has_value();
  }

  /// A number of the policy's own type on that side, or NaN if there is none.
  [[nodiscard]] double observed(Eigen::Index i, double share) const {
    const interval side = noise_side(observations_, i);
    if (std::ranges::binary_search(policy_.step.whole_inputs, static_cast<std::size_t>(i))) {
      const interval whole{std::ceil(side.lower), std::floor(side.upper)};
      return whole.empty() ? std::nan("") : std::round(point_at(whole, share));
    }
    if (policy_.step.scalar == precision::float64) return point_at(side, share);
    const interval held{rlverif::detail::narrow_up<float>(side.lower), rlverif::detail::narrow_down<float>(side.upper)};
    return held.empty() ? std::nan("") : rlverif::detail::narrow_up<float>(point_at(held, share));
  }

  const recurrent_network& policy_;
  const box<>& observations_;
  const property& required_;
  const recurrent_options& asked_;
  executor_ref workers_;
  recurrent_result found_;
};

}  // namespace detail

RLVERIF_ENGINE recurrent_result verify_recurrent(const recurrent_network& policy, const box<>& observations,
                                                 const property& required, const recurrent_options& asked,
                                                 executor_ref workers) {
  detail::check_fit(required, policy);
  rlverif::detail::require_default_arithmetic();
  detail::check_sides("the box of observations", observations, policy.input_size());
  if (asked.horizon > limits::reach_steps)
    throw input_error{"the horizon is past the limit of " + std::to_string(limits::reach_steps) + "; leave it out"};
  return detail::history_search{policy, observations, required, asked, workers}.run();
}

}  // namespace rlverif::reach
