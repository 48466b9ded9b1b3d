#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/verify/detail/query.hpp>
#include <rlverif/verify/detail/sensor_errors.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// One state: the inputs near it, its action, and the ways in which that can change.
class noisy_state {
 public:
  using outputs_view = Eigen::Ref<const vec<dynamic>>;

  /// Output `rises` less output `falls` grows by more than `room`. Either may be `none`.
  struct way {
    Eigen::Index rises;
    Eigen::Index falls;
    double room;

    [[nodiscard]] double of(const outputs_view& y) const noexcept {
      return (rises == none ? 0 : y[rises]) - (falls == none ? 0 : y[falls]);
    }
  };
  static constexpr Eigen::Index none = -1;

  /// `number` is for messages.
  noisy_state(const sensor_errors& errors, vec<dynamic> state, std::size_t number)
      : errors_{&errors}, state_{std::move(state)}, received_{state_}, max_radius_{errors.max_radius} {
    if (errors.single()) received_ = state_.cast<float>().cast<double>();
    action_ = errors.run(received_);
    if (!action_.allFinite())
      throw input_error{"the network's outputs at state " + std::to_string(number) + " are not finite"};
    list_ways();
    keep_unclipped();
  }

  [[nodiscard]] const sensor_errors& errors() const noexcept { return *errors_; }
  [[nodiscard]] const vec<dynamic>& received() const noexcept { return received_; }
  [[nodiscard]] const vec<dynamic>& action() const noexcept { return action_; }
  [[nodiscard]] const std::vector<way>& ways() const noexcept { return ways_; }
  [[nodiscard]] double max_radius() const noexcept { return max_radius_; }

  /// The output that wins each choice. Empty unless the outputs are scores.
  [[nodiscard]] const std::vector<std::size_t>& chosen() const noexcept { return chosen_; }

  /// The last number of the network's type that input k reaches, `radius` away in the direction of that number's sign.
  [[nodiscard]] double moved(Eigen::Index k, double radius) const noexcept {
    if (errors_->scales[k] == 0) return received_[k];
    if (errors_->integers.whole(k)) {
      const interval side = whole_side(k, std::abs(radius));
      if (!errors_->single()) return radius > 0 ? side.upper : side.lower;
      return radius > 0 ? std::max<double>(received_[k], narrow_down<float>(side.upper))
                        : std::min<double>(received_[k], narrow_up<float>(side.lower));
    }
    const interval end = state_[k] + interval{radius} * errors_->scales[k];
    if (radius > 0) return std::max(received_[k], errors_->single() ? narrow_down<float>(end.lower) : end.lower);
    return std::min(received_[k], errors_->single() ? narrow_up<float>(end.upper) : end.upper);
  }

  /// Holds every input within the radius, before and after it is rounded to the network's type.
  [[nodiscard]] box<> around(double radius) const {
    box<> all = box<>::between(received_, received_);
    for (const Eigen::Index k : errors_->free) {
      const interval side =
          errors_->integers.whole(k) ? whole_side(k, radius) : state_[k] + plus_or_minus(radius) * errors_->scales[k];
      all.lower[k] = errors_->single() ? narrow_down<float>(side.lower) : side.lower;
      all.upper[k] = errors_->single() ? narrow_up<float>(side.upper) : side.upper;
    }
    return all;
  }

  /// How much of a way's room these outputs use. It only guides searches.
  [[nodiscard]] double used(const way& along, const outputs_view& y) const noexcept {
    const double share = (along.of(y) - along.of(action_)) / std::max(along.room, 1e-100);
    return std::isfinite(share) ? share : -infinity;
  }

  /// Whether these outputs are certainly another action.
  [[nodiscard]] bool changed(const outputs_view& y) const noexcept {
    if (!y.allFinite()) return false;
    return std::ranges::any_of(ways_, [&](const way& along) {
      if (!errors_->discrete()) return (interval{along.of(y)} - along.of(action_)).lower > along.room;
      return y[along.rises] > y[along.falls] || (y[along.rises] == y[along.falls] && tie_changes(along));
    });
  }

  /// That the action changes within the radius, with a comparison and a clause for each way.
  [[nodiscard]] query question(double radius) const {
    query asked{errors_->covered(), around(radius), box<>::between(received_, received_), {}, {}};
    for (const Eigen::Index k : errors_->free)
      asked.inner.set(static_cast<std::size_t>(k), {moved(k, -radius), moved(k, radius)});
    const auto term = [](Eigen::Index i) { return i == none ? linear_term{} : output(static_cast<std::size_t>(i)); };
    asked.comparisons.reserve(ways_.size());
    asked.clauses.reserve(ways_.size());
    for (const way& along : ways_) {
      const linear_term fall = term(along.falls) - term(along.rises);
      asked.clauses.push_back({static_cast<std::uint32_t>(asked.comparisons.size())});
      if (errors_->discrete()) {
        asked.comparisons.push_back({fall, !tie_changes(along), errors_->choices.are_the_models()});
      } else {
        asked.comparisons.push_back({fall + (interval{along.of(action_)} + along.room), true});
      }
    }
    return asked;
  }

 private:
  /// The whole numbers of input k's type within the radius.
  [[nodiscard]] interval whole_side(Eigen::Index k, double radius) const noexcept {
    const double steps = std::floor(radius * errors_->scales[k]);
    const interval held = hull(errors_->integers.range(k), interval{state_[k]});
    return {std::max(held.lower, state_[k] - steps), std::min(held.upper, state_[k] + steps)};
  }

  /// Where ties may go any way, a tie counts as a change.
  [[nodiscard]] bool tie_changes(const way& along) const noexcept {
    const tie_rule ties = errors_->net->ties;
    return ties == tie_rule::any || (ties == tie_rule::first) == (along.rises < along.falls);
  }

  void list_ways() {
    ways_.reserve(2 * static_cast<std::size_t>(action_.size()));
    for (Eigen::Index i = 0; const double most : errors_->tolerance) {
      ways_.push_back({i, none, most});
      ways_.push_back({none, i++, most});
    }
    if (!errors_->discrete()) return;
    for (const choice_layout::run among : errors_->choices.runs()) {
      const auto best =
          static_cast<Eigen::Index>(chosen_.emplace_back(choice_layout::winner(among, action_, errors_->net->ties)));
      for (auto i = static_cast<Eigen::Index>(among.first); std::cmp_less(i, among.end); ++i) {
        if (i != best) ways_.push_back({i, best, action_[best] - action_[i]});
      }
    }
  }

  /// Nothing is claimed of a radius at which a trainer may have clipped the inputs.
  void keep_unclipped() {
    const std::vector<interval>& sure = errors_->net->surely_unclipped;
    if (sure.empty()) return;
    check_unclipped(*errors_->net, around(errors_->radius), {});
    for (const Eigen::Index k : errors_->free) {
      const interval side = sure[static_cast<std::size_t>(k)];
      const double room = std::min(state_[k] - side.lower, side.upper - state_[k]) / errors_->scales[k];
      max_radius_ = std::clamp(room, errors_->radius, max_radius_);
    }
  }

  const sensor_errors* errors_;
  vec<dynamic> state_, received_, action_;
  std::vector<way> ways_;
  std::vector<std::size_t> chosen_;
  double max_radius_;
};

}  // namespace rlverif::detail
