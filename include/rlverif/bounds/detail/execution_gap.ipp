#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <ranges>
#include <rlverif/bounds/detail/execution_gap.hpp>
#include <rlverif/bounds/detail/expansion.hpp>
#include <rlverif/core/detail/engine.hpp>
#include <span>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// Goes forwards to learn what each value adds to the error, and backwards to weigh that for a form.
class rounding_sources {
 public:
  /// The network has no more than weighted sums and products.
  rounding_sources(const network& net, const box<>& inputs, std::span<const interval> sums)
      : net_{&net}, known_sums_{sums} {
    for (auto* numbers : {&middle_, &radius_, &reach_, &slope_, &slope_radius_, &error_, &gap_})
      numbers->setZero(static_cast<Eigen::Index>(net.value_count()));
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const double error = inputs[i].magnitude() * unit_roundoff<float> + flushed;
      add(inputs[i], 1, error, error);
    }
    for (const layer& next : net.layers()) {
      if (bounded_) std::visit([&](const auto& function) { add(next, function, sums_of(next)); }, next.function);
    }
  }

  [[nodiscard]] double gap_of(const value_form& form) const {
    if (!bounded_) return infinity;
    // The derivative of the form by each value.
    Eigen::ArrayXd middle = Eigen::ArrayXd::Zero(gap_.size());
    Eigen::ArrayXd radius = middle;
    double forwards = 0;
    for (const auto& [value, factor] : form.factors) {
      const auto at = static_cast<Eigen::Index>(value);
      middle[at] = factor.middle();
      radius[at] = factor.radius();
      forwards += factor.magnitude() * gap_[at];
    }
    for (Eigen::Index first = gap_.size(); const layer& next : std::views::reverse(net_->layers())) {
      first -= next.bias.size();
      const auto own = [&](const Eigen::ArrayXd& all) { return all.segment(first, next.bias.size()); };
      const Eigen::ArrayXd doubt = own(slope_radius_) + own_rounding * own(slope_).abs();
      const Eigen::ArrayXd through = own(middle) * own(slope_);
      const Eigen::ArrayXd wide = own(middle).abs() * doubt + own(radius) * (own(slope_).abs() + doubt);
      if_linear(next, [&](const auto& op) {
        add_backwards(op, same, through, middle);
        add_backwards(op, size, wide, radius);
      });
      each_product(next, [&](Eigen::Index i, Eigen::Index a, Eigen::Index b) {
        for (const auto& [by, other] : {std::pair{a, b}, std::pair{b, a}}) {
          middle[by] += through[i] * middle_[other];
          radius[by] += std::abs(through[i]) * (radius_[other] + gap_[other]) + wide[i] * reach_[other];
        }
      });
    }
    return std::min(forwards, ((middle.abs() + radius) * error_).sum()) * (1 + own_rounding);
  }

 private:
  static constexpr double flushed = 0x1p-124;      // More than a term loses if subnormal numbers count as zero.
  static constexpr double own_rounding = 0x1p-30;  // Far more than the share by which these sums of doubles are off.
  static constexpr double largest = std::numeric_limits<float>::max();
  static constexpr auto same = [](const auto& weights) { return weights; };
  static constexpr auto size = [](const auto& weights) {
    using std::abs;
    return abs(weights);
  };

  /// Each neuron's real sum as a centre and a width, its absolute terms, and the error that its sources bring.
  struct layer_sums {
    Eigen::ArrayXd centre, width, terms, carried, weights;
    Eigen::ArrayXi counts;
  };

  template <class Visit>
  static void each_product(const layer& of, const Visit& visit) {
    const auto* products = std::get_if<product_sums>(&of.sums);
    for (Eigen::Index i = 0; products != nullptr && i < of.bias.size(); ++i)
      products->each_pair(static_cast<std::size_t>(i), [&](value_id a, value_id b) { visit(i, a, b); });
  }

  [[nodiscard]] layer_sums sums_of(const layer& next) const {
    const Eigen::ArrayXd zeros = Eigen::ArrayXd::Zero(next.bias.size());
    layer_sums found{next.bias, zeros, next.bias.cwiseAbs(), zeros, zeros, Eigen::ArrayXi::Zero(zeros.size())};
    if_linear(next, [&](const auto& op) {
      add_weighted(op, same, middle_, found.centre);
      add_weighted(op, size, radius_, found.width);
      add_weighted(op, size, reach_, found.terms);
      add_weighted(op, size, gap_, found.carried);
      add_weighted(op, size, Eigen::ArrayXd::Ones(count_), found.weights);
      found.counts = term_counts(op);
    });
    each_product(next, [&](Eigen::Index i, Eigen::Index a, Eigen::Index b) {
      found.centre[i] += middle_[a] * middle_[b];
      found.width[i] += std::abs(middle_[a]) * radius_[b] + (std::abs(middle_[b]) + radius_[b]) * radius_[a];
      found.terms[i] += reach_[a] * reach_[b];
      found.carried[i] += reach_[a] * gap_[b] + reach_[b] * gap_[a];
      found.weights[i] += reach_[a];
      ++found.counts[i];
    });
    return found;
  }

  template <class Function>
  void add(const layer& next, const Function& function, const layer_sums& found) {
    const bool rounds = next.runs == execution::rounded;
    const double widest = reach_.head(count_).maxCoeff();
    for (Eigen::Index i = 0; bounded_ && i < found.terms.size(); ++i) {
      // A zero weight rounds nothing. The 3 are for the bias, and for rounding a weight or a limit that is no float.
      const std::size_t operations = static_cast<std::size_t>(found.counts[i]) + 3 + next.roundings;
      const double lost = flushed * (found.weights[i] + found.counts[i] * (widest + 1) + 1);
      const double rounded = (rounds ? accumulated_error<float>(operations) * found.terms[i] : 0) + lost;
      interval sum =
          found.centre[i] + plus_or_minus(found.width[i] + accumulated_error(4 * operations) * found.terms[i]);
      sum = intersection(sum, next.known);
      if (!known_sums_.empty())
        sum = intersection(sum, known_sums_[static_cast<std::size_t>(count_) - net_->input_size()]);
      const interval executed = sum + plus_or_minus(found.carried[i] + rounded);
      bounded_ = found.terms[i] + rounded < largest && is_defined(function, executed);
      if (!bounded_) return;
      const interval slope = function.slopes(executed);
      const double error =
          slope.magnitude() * rounded + function.jump(executed) + (rounds ? function.execution_error(executed) : 0);
      add(function.range(sum), slope, error, error + slope.magnitude() * found.carried[i]);
    }
  }

  void add(interval range, interval slope, double error, double gap) {
    middle_[count_] = range.middle();
    radius_[count_] = range.radius();
    reach_[count_] = std::abs(range.middle()) + range.radius() + gap;
    slope_[count_] = slope.middle();
    slope_radius_[count_] = slope.radius();
    error_[count_] = error;
    gap_[count_] = gap;
    bounded_ = reach_[count_++] < largest && bounded_;
  }

  const network* net_;
  std::span<const interval> known_sums_;
  Eigen::ArrayXd middle_, radius_;       // Of each value's real range.
  Eigen::ArrayXd reach_;                 // Its greatest size, as executed too.
  Eigen::ArrayXd slope_, slope_radius_;  // Of its activation, between the real sum and any executed one.
  Eigen::ArrayXd error_;                 // That it adds itself: of rounding an input, or a sum and its activation.
  Eigen::ArrayXd gap_;                   // A cruder bound on all that it is off by, from going forwards.
  Eigen::Index count_ = 0;
  bool bounded_ = true;
};

RLVERIF_ENGINE std::vector<double> float32_gaps(const network& net, const box<>& inputs,
                                                std::span<const value_form> forms, std::span<const interval> sums) {
  if (has_more_than_products(net)) {
    const expansion simpler{net, inputs, arithmetic::float32, expansion::products::kept};
    return float32_gaps(simpler.net(), inputs, simpler.renamed(forms));
  }
  const rounding_sources sources{net, inputs, sums};
  std::vector<double> gaps(forms.size());
  std::ranges::transform(forms, gaps.begin(), [&](const value_form& form) { return sources.gap_of(form); });
  return gaps;
}

RLVERIF_ENGINE std::vector<double> execution_gap(const network& net, const box<>& inputs,
                                                 std::span<const interval> sums) {
  if (net.scalar == precision::float64) return std::vector(net.output_size(), 0.0);
  std::vector<value_form> forms;
  forms.reserve(net.output_size());
  for (const std::size_t value : net.outputs()) forms.push_back({{{value, 1}}, 0});
  return float32_gaps(net, inputs, forms, sums);
}

}  // namespace rlverif::detail
