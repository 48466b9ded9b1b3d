#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <ranges>
#include <rlverif/bounds/detail/affine_pass.hpp>
#include <rlverif/bounds/detail/form_pass.hpp>
#include <rlverif/bounds/detail/parabola.hpp>
#include <rlverif/core/detail/engine.hpp>
#include <type_traits>
#include <utility>

namespace rlverif::detail {

/// Each value is its centre, plus a row of factors times the symbols, plus a deviation. That deviation is the neuron's
/// slope times the weighted deviations of its sources, plus an error of its own. So it is linear in all those errors.
class form_pass {
 public:
  form_pass(const network& net, symbol_space& space, bool executed)
      : net_{&net}, space_{&space}, executed_{executed}, bends_left_{bent_layers(net)} {
    stride_ = padded(space.count + (bends_left_ > 2 && space.names_errors ? most_named : 0));
    space.scratch.resize(std::max(space.scratch.size(), stride_ * net.value_count()));
    values_.reserve(net.value_count());
  }

  [[nodiscard]] std::vector<affine> operator()(std::span<const affine> inputs) && {
    for (const affine& input : inputs) {
      double* row = row_of(values_.size());
      std::fill_n(row, stride_, 0.0);
      std::copy_n(input.factors().begin(), std::min(input.factors().size(), stride_), row);
      const double rounding = executed_ ? input.range().magnitude() * unit_roundoff<float> + flushed : 0;
      const double error = add_up(input.offset().radius(), rounding);
      add({input.offset().middle(), input.spread(), error, error, 0, input.range() + plus_or_minus(rounding)});
    }
    for (const layer& next : net_->layers()) {
      if (bends(next)) --bends_left_;
      if_linear(next, [&](const auto& op) { add_sums(next, op); });
      std::visit([&](const auto& function) { activate(next, function); }, next.function);
    }
    return outputs();
  }

 private:
  static constexpr double flushed = 0x1p-124;        ///< More than a term loses if subnormal numbers count as zero.
  static constexpr double own_rounding = 0x1p-48;    ///< Of a short formula, as a share of its terms.
  static constexpr std::size_t most_named = 96;      ///< Errors of hidden neurons that get a symbol on the way.
  static constexpr double worth_a_symbol = 1. / 64;  ///< The share of a neuron's width from which its error does.

  struct value {
    double centre = 0;
    double spread = 0;     ///< At least the sum of its factors' absolute values.
    double deviation = 0;  ///< A bound from going forwards, in which nothing cancels.
    double error = 0;      ///< Its own part of that.
    double slope = 0;
    interval range;
  };

  /// Of a neuron's sources, weighted: their centres and the middles of their ranges. Then by absolute weights: their
  /// deviations, the radii and the magnitudes of their ranges, and the sizes of their forms.
  enum total : std::size_t { centres, middles, deviations, radii, magnitudes, sizes, total_count };
  template <class Number>
  using totals = std::array<Number, total_count>;

  static bool bends(const layer& of) noexcept { return !std::holds_alternative<identity>(of.function); }
  static std::size_t bent_layers(const network& net) noexcept {
    return static_cast<std::size_t>(std::ranges::count_if(net.layers(), bends));
  }

  [[nodiscard]] double* row_of(std::size_t index) const noexcept { return space_->scratch.data() + index * stride_; }

  void add(const value& next) {
    const double size = std::abs(next.centre) + next.spread + next.deviation;
    widest_ = std::max(widest_, next.range.magnitude());
    if (!std::isfinite(size) || !next.range.finite()) throw lost_bounds{"a neuron may overflow, or be undefined"};
    if (executed_ && widest_ >= std::numeric_limits<float>::max()) throw lost_bounds{overflows};
    values_.push_back(next);
    shares_.push_back({next.centre, next.range.middle(), next.deviation,
                       next.range.width() / 2 + next.range.magnitude() * own_rounding, next.range.magnitude(), size});
  }

  template <class Number>
  [[gnu::always_inline]] static void add_source(totals<Number>& to, Number weight, const totals<double>& source) {
    using std::abs;
    const Number size = abs(weight);
    for (std::size_t t = 0; t < total_count; ++t) to[t] += (t < deviations ? weight : size) * source[t];
  }

  void add_sums(const layer& of, const dense_sums& op) {
    const std::size_t size = op.size();
    std::vector<totals<double>> sums(size);
    std::vector<std::size_t> present;
    std::vector<std::size_t> varying;
    for (std::size_t k = 0; k < op.columns(); ++k) {
      if (shares_[op.first_source + k][sizes] > 0) present.push_back(k);
      if (values_[op.first_source + k].spread > 0) varying.push_back(k);
    }
    const double* weights = op.weights.data();
    const totals<double>* sources = &shares_[op.first_source];
    std::size_t i = 0;
    for (; i + pack<double>::size <= size; i += pack<double>::size) {
      totals<pack<double>> packs;  // NOLINT(*-member-init): set just below
      packs.fill(pack<double>(0.0));
      for (const std::size_t k : present) add_source(packs, load(weights + k * size + i), sources[k]);
      for (std::size_t t = 0; t < total_count; ++t) {
        std::array<double, pack<double>::size> lanes{};
        packs[t].store_unaligned(lanes.data());
        for (std::size_t lane = 0; lane < lanes.size(); ++lane) sums[i + lane][t] = lanes[lane];
      }
    }
    for (; i < size; ++i) {
      for (const std::size_t k : present) add_source(sums[i], weights[k * size + i], sources[k]);
    }
    const double* from = row_of(op.first_source);
    double* to = row_of(values_.size());
    multiply(
        size, varying.size(), padded(space_->count), [](std::size_t, std::size_t) { return pack<double>(0.0); },
        [=, which = varying.data()](std::size_t row, std::size_t k) { return weights[which[k] * size + row]; },
        [=, which = varying.data(), stride = stride_](std::size_t k, std::size_t lane) {
          return load(from + which[k] * stride + lane);
        },
        [=, stride = stride_](std::size_t row, std::size_t lane, pack<double> sum) {
          sum.store_unaligned(to + row * stride + lane);
        });
    sums_.clear();
    for (const totals<double>& each : sums) close_sum(of, each, present.size());
  }

  template <linear_operator Op>
  void add_sums(const layer& of, const Op& op) {
    sums_.clear();
    for (std::size_t i = 0; i < op.size(); ++i) {
      double* row = row_of(values_.size() + i);
      std::fill_n(row, stride_, 0.0);
      totals<double> sum{};
      std::size_t count = 0;
      op.each_term(i, [&](std::size_t source, double weight) {
        add_source(sum, weight, shares_[source]);
        ++count;
        for (std::size_t j = 0; j < space_->count; ++j) row[j] += weight * row_of(source)[j];
      });
      close_sum(of, sum, count);
    }
  }

  /// The next neuron's sum, whose factors are in its row. Its `error` is that of rounding.
  void close_sum(const layer& of, const totals<double>& sum, std::size_t count) {
    const double bias = of.bias[std::ssize(sums_)];
    double* row = row_of(values_.size() + sums_.size());
    const std::size_t lanes = padded(space_->count);
    std::fill(row + lanes, row + stride_, 0.0);
    pack<double> spread(0.0);
    for (std::size_t j = 0; j < lanes; j += pack<double>::size) spread += simd::abs(load(row + j));

    const double share = accumulated_error(4 * (count + of.roundings + lanes + 8));
    double error = share * (sum[sizes] + std::abs(bias)) + affine::negligible;
    if (executed_) {
      // The 3 are for the bias, and for rounding a weight or a limit that is no float.
      const double terms = sum[magnitudes] + std::abs(bias);
      if (of.runs == execution::rounded) error += accumulated_error<float>(count + 3 + of.roundings) * terms;
      error += flushed * (static_cast<double>(count) * (widest_ + 1) + 1);
      if (terms + error >= std::numeric_limits<float>::max()) throw lost_bounds{overflows};
    }
    value next{sum[centres] + bias, total_of(spread) * (1 + share), sum[deviations] + error, error, 1, {}};
    const auto around = [](double middle, double radius) {
      radius += (std::abs(middle) + radius) * own_rounding;
      return interval{middle - radius, middle + radius};
    };
    next.range = intersection(around(next.centre, next.spread + next.deviation),
                              around(sum[middles] + bias, sum[radii] + error));
    if (!next.range.finite() || next.range.empty()) throw lost_bounds{"a neuron may overflow, or be undefined"};
    sums_.push_back(next);
  }

  /// For tanh, or for the sigmoid, which is (1 + tanh(z / 2)) / 2.
  [[nodiscard]] std::vector<parabola> parabolas(bool is_sigmoid) const {
    constexpr double narrowest = 0x1p-16;  // Points that lay closer would give only noise for a slope.
    const double scale = is_sigmoid ? 0.5 : 1;
    const auto radius_of = [&](const value& sum) { return std::max(scale * sum.range.radius(), narrowest); };
    std::vector<double> points(padded(3 * sums_.size()));
    for (std::size_t i = 0; const value& sum : sums_) {
      for (const double side : {-1.0, 0.0, 1.0}) points[i++] = scale * sum.range.middle() + side * radius_of(sum);
    }
    for (std::size_t i = 0; i < points.size(); i += pack<double>::size)
      simd::tanh(load(&points[i])).store_unaligned(&points[i]);
    std::vector<parabola> all;
    all.reserve(sums_.size());
    for (const double* at = points.data(); const value& sum : sums_) {
      const parabola p = tanh_parabola(scale * sum.range.middle(), radius_of(sum), at[0], at[1], at[2]);
      all.push_back(is_sigmoid
                        ? parabola{(1 + p.value) / 2,
                                   p.slope / 4,
                                   p.bow / 8,
                                   p.error / 2 + own_rounding,
                                   {(1 + p.image.lower) / 2 - own_rounding, (1 + p.image.upper) / 2 + own_rounding}}
                        : p);
      at += 3;
    }
    return all;
  }

  template <class Function>
  void activate(const layer& of, const Function& function) {
    constexpr bool is_smooth = std::same_as<Function, tanh_activation> || std::same_as<Function, sigmoid>;
    constexpr double too_wide = 0.01;  // A parabola with so large an error may be worse than a band.
    const std::vector<parabola> curves =
        is_smooth ? parabolas(std::same_as<Function, sigmoid>) : std::vector<parabola>{};
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      const interval z = sums_[i].range;
      if (!is_defined(function, z)) throw lost_bounds{"a neuron may overflow, or be undefined"};
      const double executing = executed_ && of.runs == execution::rounded ? function.execution_error(z) : 0;
      if (is_smooth && curves[i].error < too_wide) {
        add_neuron(sums_[i], curves[i], executing);
        continue;
      }
      const interval image = function.range(z);
      band around = band_of(function, z);
      if (around.offsets.width() >= image.width()) around = {0, image};
      const interval value_at_middle = around.offsets + interval{around.slope} * z.middle();
      const parabola line{value_at_middle.middle(), around.slope, 0, value_at_middle.radius(), image};
      add_neuron(sums_[i], is_smooth && curves[i].error < line.error / 2 ? curves[i] : line, executing);
    }
  }

  void add_neuron(const value& sum, const parabola& f, double executing) {
    double* row = row_of(values_.size());
    const std::size_t paired = space_->paired;
    const double middle = sum.range.middle();
    const double width = std::abs(sum.centre - middle) + sum.spread + sum.deviation;

    // The sum less its middle is L + R, where L has the paired symbols. Its square is L^2 + R (2 L + R).
    std::array<double, symbol_space::most_paired> linear{};
    std::copy_n(row, paired, linear.begin());
    double l = 0;
    for (const double factor : linear) l += std::abs(factor);
    const double r = width - l + width * own_rounding;
    const double radius = sum.range.width() / 2 + sum.range.magnitude() * own_rounding;
    const bool pairs = f.bow != 0 && 4 * l * r + r * r < radius * radius;
    const interval squared = pairs ? interval{-2 * l * r, 2 * l * r + r * r} : interval{0, radius * radius};

    value next{.centre = f.value + f.slope * (sum.centre - middle) + f.bow * squared.middle(),
               .spread = std::abs(f.slope) * sum.spread,
               .deviation = std::abs(f.slope) * sum.deviation,
               .error = f.error + std::abs(f.bow) * squared.width() / 2 + executing,
               .slope = f.slope,
               .range = executing > 0 ? f.image + plus_or_minus(executing) : f.image};
    for (std::size_t j = 0; j < padded(space_->count); j += pack<double>::size)
      (load(row + j) * f.slope).store_unaligned(row + j);
    if (pairs) {
      for (std::size_t j = 0, pair = paired; j < paired; ++j) {
        const double part = f.bow * linear[j];
        for (std::size_t i = 0; i < j; ++i) row[pair++] += 2 * part * linear[i];
        row[pair++] += part * linear[j] / 2;
        next.centre += part * linear[j] / 2;
      }
      next.spread += std::abs(f.bow) * l * l;
    }
    const double terms = std::abs(f.value) + (std::abs(f.slope) + std::abs(f.bow) * width) * (width + std::abs(middle));
    if (terms > 0 || next.error > 0)
      next.error += (terms + next.error) * own_rounding + (executed_ ? flushed : affine::negligible);

    // Only the neurons after the next could see this error cancel.
    if (bends_left_ >= 2 && space_->names_errors && space_->count < stride_ &&
        next.error > worth_a_symbol * next.spread) {
      row[space_->count++] = next.error;
      next.spread += std::exchange(next.error, 0);
    }
    next.deviation += next.error;
    next.error += std::abs(f.slope) * sum.error;
    add(next);
  }

  /// How much each value's own error moves each output, with a column for each output.
  [[nodiscard]] Eigen::ArrayXXd weighed_errors() const {
    Eigen::ArrayXXd weighed = Eigen::ArrayXXd::Zero(std::ssize(values_), std::ssize(net_->outputs()));
    Eigen::ArrayXd through;
    for (Eigen::Index output = 0; const std::size_t index : net_->outputs()) {
      auto own = weighed.col(output++);
      own[static_cast<Eigen::Index>(index)] = 1;
      for (Eigen::Index first = own.size(); const layer& next : std::views::reverse(net_->layers())) {
        first -= next.bias.size();
        through = own.segment(first, next.bias.size());
        for (auto at = static_cast<std::size_t>(first); double& each : through) each *= values_[at++].slope;
        if_linear(next, [&](const auto& op) { add_backwards(op, std::identity{}, through, own); });
      }
      for (std::size_t at = 0; double& each : own) each *= values_[at++].error;
    }
    return weighed;
  }

  /// The errors that are large and move several outputs, whose differences might not see them.
  [[nodiscard]] std::vector<Eigen::Index> shared_errors(const Eigen::ArrayXXd& weighed) const {
    std::vector<Eigen::Index> shared;
    if (weighed.cols() == 1 || !space_->names_errors) return shared;
    const Eigen::ArrayXd moved = weighed.abs().rowwise().sum();
    const double least = moved.sum() * worth_a_symbol;
    for (Eigen::Index i = 0; i < moved.size(); ++i) {
      if (moved[i] > least && weighed.row(i).abs().maxCoeff() < moved[i]) shared.push_back(i);
    }
    return shared;
  }

  [[nodiscard]] std::vector<affine> outputs() const {
    Eigen::ArrayXXd weighed = weighed_errors();
    const std::vector<Eigen::Index> shared = shared_errors(weighed);
    const std::size_t before = std::exchange(space_->count, space_->count + shared.size());
    std::vector<affine> forms;
    forms.reserve(net_->output_size());
    for (Eigen::Index output = 0; const std::size_t index : net_->outputs()) {
      const value& own = values_[index];
      std::vector<double> factors(row_of(index), row_of(index) + before);
      factors.reserve(padded(before + shared.size()));
      for (const Eigen::Index i : shared) factors.push_back(std::exchange(weighed(i, output), 0));
      const double rest = weighed.col(output++).abs().sum() + own.deviation * accumulated_error(8 * values_.size());
      forms.emplace_back(space_, std::move(factors), own.centre + plus_or_minus(rest), own.range).name_error();
    }
    return forms;
  }

  static constexpr const char* overflows = "a network may overflow in float32";

  const network* net_;
  symbol_space* space_;
  bool executed_;
  std::size_t bends_left_;  ///< Layers still to come that are not linear.
  std::size_t stride_ = 0;
  double widest_ = 0;
  std::vector<value> values_, sums_;
  std::vector<totals<double>> shares_;  ///< What each value adds to the totals, before its weight.
};

RLVERIF_ENGINE bool has_plain_outputs(const network& net) {
  return std::ranges::all_of(
      net.layers(), [](const layer& each) { return is_linear(each) && same_ends(each.known, interval::whole()); });
}

RLVERIF_ENGINE std::vector<affine> plain_outputs(const network& net, std::span<const affine> inputs,
                                                 symbol_space& space, bool executed) {
  return form_pass{net, space, executed}(inputs);
}

}  // namespace rlverif::detail
