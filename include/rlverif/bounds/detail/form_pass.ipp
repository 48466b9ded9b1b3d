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
#include <rlverif/sets/detail/coordinates.hpp>
#include <rlverif/sets/detail/form_table.hpp>
#include <type_traits>
#include <utility>

namespace rlverif::detail {

/// Each value is its centre, plus a row of factors times the columns, plus a deviation. The columns are the coordinates
/// of the inputs, the pairs of the first of those as in `symbol_space`, and errors that have been named on the way.
///
/// The deviation is the neuron's slope times the weighted deviations of its sources, plus an error of its own. So it is
/// linear in all those errors.
class form_pass {
 public:
  form_pass(const network& net, std::span<const affine> inputs, symbol_space& space, bool executed)
      : net_{&net},
        space_{&space},
        executed_{executed},
        coordinates_{generators_of(inputs, 0, space.count, padded(space.count)), weights_of_inputs(net)},
        bends_left_{static_cast<std::size_t>(std::ranges::count_if(net.layers(), bends))},
        paired_{std::ranges::any_of(net.layers(), is_smooth) ? std::min(coordinates_.size(), most_paired) : 0},
        first_named_{coordinates_.size() + symbol_space::with_pairs(paired_) - paired_},
        columns_{first_named_},
        stride_{padded(columns_ + (bends_left_ > 1 ? most_named : 0))},
        blame_(space.blame.empty() ? 0 : coordinates_.size()) {
    space.scratch.resize(std::max(space.scratch.size(), stride_ * net.value_count()));
    values_.reserve(net.value_count());
    shares_.reserve(net.value_count());
    for (Eigen::Index i = 0; const affine& input : inputs) {
      std::fill_n(row_of(values_.size()), stride_, 0.0);
      std::ranges::copy(coordinates_.axes.row(i), row_of(values_.size()));
      const double rounding = executed_ ? input.range().magnitude() * unit_roundoff<float> + flushed : 0;
      const double error = (input.offset().radius() + rounding + coordinates_.error[i]) * (1 + own_rounding);
      const double extent = coordinates_.axes.row(i++).lpNorm<1>();
      add({input.offset().middle(), extent, extent, extent, error, error, 0, input.range() + plus_or_minus(rounding)});
    }
  }

  [[nodiscard]] std::vector<affine> operator()() && {
    for (const layer& next : net_->layers()) {
      if (bends(next)) --bends_left_;
      if_linear(next, [&](const auto& op) { add_sums(next, op); });
      measure_sums();
      if (bends(next) && sums_.size() <= narrow && columns_ + sums_.size() <= stride_) settle(next);
      std::visit([&](const auto& function) { activate(next, function); }, next.function);
    }
    return outputs();
  }

 private:
  static constexpr double flushed = 0x1p-124;        ///< More than a term loses if subnormal numbers count as zero.
  static constexpr double own_rounding = 0x1p-48;    ///< Of a short formula, as a share of its terms.
  static constexpr std::size_t most_named = 96;      ///< Errors of hidden neurons that get a symbol on the way.
  static constexpr double worth_a_symbol = 1. / 64;  ///< The share of a neuron's width from which its error does.

  static constexpr std::size_t most_paired = 12;
  static constexpr std::size_t narrow = 8;  ///< A layer with so few neurons is worth a pass backwards.

  struct value {
    double centre = 0;
    double extent = 0;     ///< About the sum of its factors' absolute values.
    double spread = 0;     ///< At least how far they move it, which is less since the coordinates share symbols.
    double linear = 0;     ///< The same for the coordinates alone.
    double deviation = 0;  ///< A bound from going forwards, in which nothing cancels.
    double error = 0;      ///< Its own part of that.
    double slope = 0;
    interval range{};
  };

  /// Of a neuron's sources, weighted: their centres and the middles of their ranges. Then by absolute weights: their
  /// deviations, the radii and the magnitudes of their ranges, and the sizes of their forms.
  enum total : std::size_t { centres, middles, deviations, radii, magnitudes, sizes, total_count };
  template <class Number>
  using totals = std::array<Number, total_count>;

  static bool bends(const layer& of) noexcept { return !std::holds_alternative<identity>(of.function); }
  static bool is_smooth(const layer& of) noexcept {
    return std::holds_alternative<tanh_activation>(of.function) || std::holds_alternative<sigmoid>(of.function);
  }

  /// From a first layer that is a matrix. All are above 0.
  static Eigen::VectorXd weights_of_inputs(const network& net) {
    const auto* first = net.layers().empty() ? nullptr : std::get_if<dense_sums>(&net.layers()[0].sums);
    if (first == nullptr || first->columns() != net.input_size())
      return Eigen::VectorXd::Ones(static_cast<Eigen::Index>(net.input_size()));
    const Eigen::VectorXd sizes = first->weights.cwiseAbs().colwise().sum();
    return (sizes / (sizes.maxCoeff() + affine::negligible)).array() + 0x1p-12;
  }

  [[nodiscard]] double* row_of(std::size_t index) const noexcept { return space_->scratch.data() + index * stride_; }

  void add(const value& next) {
    const double size = std::abs(next.centre) + next.extent + next.deviation;
    widest_ = std::max(widest_, next.range.magnitude());
    if (!std::isfinite(size) || !next.range.finite()) throw lost_bounds{undefined};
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
      if (values_[op.first_source + k].extent > 0) varying.push_back(k);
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
        size, varying.size(), padded(columns_), [](std::size_t, std::size_t) { return pack<double>(0.0); },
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
        for (std::size_t j = 0; j < columns_; ++j) row[j] += weight * row_of(source)[j];
      });
      close_sum(of, sum, count);
    }
  }

  /// The next neuron's sum, whose factors are in its row. Its `error` is that of rounding.
  void close_sum(const layer& of, const totals<double>& sum, std::size_t count) {
    const double bias = of.bias[std::ssize(sums_)];
    double* row = row_of(values_.size() + sums_.size());
    const std::size_t lanes = padded(columns_);
    std::fill(row + lanes, row + stride_, 0.0);
    pack<double> extent(0.0);
    for (std::size_t j = 0; j < lanes; j += pack<double>::size) extent += simd::abs(load(row + j));

    const double share = accumulated_error(4 * (count + of.roundings + lanes + 8));
    double error = share * (sum[sizes] + std::abs(bias)) + affine::negligible;
    if (executed_) {
      // The 3 are for the bias, and for rounding a weight or a limit that is no float.
      const double terms = sum[magnitudes] + std::abs(bias);
      if (of.runs == execution::rounded) error += accumulated_error<float>(count + 3 + of.roundings) * terms;
      error += flushed * (static_cast<double>(count) * (widest_ + 1) + 1);
      if (terms + error >= std::numeric_limits<float>::max()) throw lost_bounds{overflows};
    }
    sums_.push_back({.centre = sum[centres] + bias,
                     .extent = total_of(extent),
                     .deviation = sum[deviations] + error,
                     .error = error,
                     .slope = 1,
                     .range = around(sum[middles] + bias, sum[radii] + error)});
  }

  [[nodiscard]] static interval around(double middle, double radius) noexcept {
    radius += (std::abs(middle) + radius) * own_rounding;
    return {middle - radius, middle + radius};
  }

  /// Finds the spreads of the sums, from what their coordinates give each symbol.
  void measure_sums() {
    const std::size_t size = coordinates_.size();
    const auto symbols = static_cast<std::size_t>(coordinates_.sums.cols());
    pack_vector<pack<double>> moved(sums_.size(), pack<double>(0.0));
    const double* rows = row_of(values_.size());
    multiply(
        sums_.size(), size, symbols, [](std::size_t, std::size_t) { return pack<double>(0.0); },
        [=, stride = stride_](std::size_t i, std::size_t k) { return rows[i * stride + k]; },
        [=, from = coordinates_.sums.data()](std::size_t k, std::size_t lane) {
          return load(from + k * symbols + lane);
        },
        [to = moved.data()](std::size_t i, std::size_t, pack<double> factors) { to[i] += simd::abs(factors); });
    const double share = accumulated_error(4 * (symbols + stride_));
    for (std::size_t i = 0; value & sum : sums_) {
      double others = sum.extent * (1 + share);
      for (std::size_t k = 0; k < size; ++k) others -= std::abs(rows[i * stride_ + k]);
      sum.linear = total_of(moved[i++]) + sum.extent * share;
      sum.spread = sum.linear + others;
      sum.range = intersection(sum.range, around(sum.centre, sum.spread + sum.deviation));
      if (!sum.range.finite() || sum.range.empty()) throw lost_bounds{undefined};
    }
  }

  /// The sum less its middle is L + R, where L has the paired coordinates. Its square is L^2 + R (2 L + R).
  struct square_parts {
    bool pairs = false;  ///< Whether L^2 is kept.
    interval rest{};     ///< All else.
    double paired = 0;   ///< The extent of L.
  };

  [[nodiscard]] square_parts square_of(const value& sum) const noexcept {
    const double* row = row_of(values_.size());
    double paired = 0;
    double unpaired = 0;
    for (std::size_t k = 0; k < coordinates_.size(); ++k) (k < paired_ ? paired : unpaired) += std::abs(row[k]);
    const double width = width_of(sum);
    const double l = std::min(paired, sum.linear + unpaired);
    const double r = width - paired + width * accumulated_error(2 * stride_);
    const double radius = sum.range.width() / 2 + sum.range.magnitude() * own_rounding;
    // Pairs have a wider range than the square itself. That pays where they cancel, which takes many neurons.
    const double worth_pairing = sums_.size() <= narrow ? 0.1 : 0.5;
    if (4 * l * r + r * r >= worth_pairing * radius * radius) return {false, {0, radius * radius}};
    return {true, {-2 * l * r, 2 * l * r + r * r}, paired};
  }

  [[nodiscard]] static double width_of(const value& sum) noexcept {
    return std::abs(sum.centre - sum.range.middle()) + sum.extent + sum.deviation;
  }

  template <class Function>
  [[nodiscard]] static parabola line_of(const Function& function, interval z) {
    if (!is_defined(function, z)) throw lost_bounds{undefined};
    const interval image = function.range(z);
    const band around = band_of(function, z);
    if (around.offsets.width() >= image.width()) return {image.middle(), 0, 0, image.radius(), image};
    const interval at_middle = around.offsets + interval{around.slope} * z.middle();
    return {at_middle.middle(), around.slope, 0, at_middle.radius(), image};
  }

  template <class Function>
  [[nodiscard]] double execution_error(const layer& of, const Function& function, const value& sum) const noexcept {
    return executed_ && of.runs == execution::rounded ? function.execution_error(sum.range) : 0;
  }

  template <class Function>
  void activate(const layer& of, const Function& function) {
    for (const value& sum : sums_)
      add_neuron(sum, line_of(function, sum.range), {}, execution_error(of, function, sum));
  }

  template <class Function>
    requires std::same_as<Function, tanh_activation> || std::same_as<Function, sigmoid>
  void activate(const layer& of, const Function& function) {
    constexpr double scale = std::same_as<Function, sigmoid> ? 0.5 : 1;
    constexpr double narrowest = 0x1p-16;  // Points that lay closer would give only noise for a slope.
    constexpr double widest = 3;           // Beyond this radius no parabola is of use.
    constexpr double coarse = 0.003;       // From this error on, more points are worth their time.
    const auto radius_of = [&](const value& sum) {
      return std::max(scale * (sum.range.width() / 2 + sum.range.magnitude() * own_rounding), narrowest);
    };
    std::vector<double> points(padded(3 * sums_.size()));
    for (std::size_t i = 0; const value& sum : sums_) {
      for (const double side : {-1.0, 0.0, 1.0}) points[i++] = scale * sum.range.middle() + side * radius_of(sum);
    }
    for (std::size_t i = 0; i < points.size(); i += pack<double>::size)
      simd::tanh(load(&points[i])).store_unaligned(&points[i]);
    for (const double* at = points.data(); const value& sum : sums_) {
      const double middle = scale * sum.range.middle();
      const double radius = radius_of(sum);
      const square_parts squared = square_of(sum);
      parabola f = tanh_parabola(middle, radius, at[0], at[1], at[2]);
      if (f.error > coarse && radius <= widest) {
        const auto [curve, line] = wide_tanh_fits(middle, radius);
        f = curve.error + std::abs(curve.bow) * scale * scale * squared.rest.width() / 2 < line.error ? curve : line;
      }
      if (scale != 1) f = as_sigmoid(f);
      if (radius > widest) f = line_of(function, sum.range);
      add_neuron(sum, f, squared, execution_error(of, function, sum));
      at += 3;
    }
  }

  void add_neuron(const value& sum, const parabola& f, const square_parts& parts, double executing) {
    double* row = row_of(values_.size());
    const double middle = sum.range.middle();
    const double width = width_of(sum);
    const interval squared = parts.rest;
    const double gain = std::abs(f.slope);
    value next{.centre = f.value + f.slope * (sum.centre - middle) + f.bow * squared.middle(),
               .extent = gain * sum.extent,
               .spread = gain * sum.spread,
               .deviation = gain * sum.deviation,
               .error = f.error + std::abs(f.bow) * squared.width() / 2 + executing,
               .slope = f.slope * sum.slope};
    const double margin = executing > 0 ? executing + (executing + f.image.magnitude()) * own_rounding : 0;
    next.range = {f.image.lower - margin, f.image.upper + margin};
    std::array<double, most_paired> linear;  // NOLINT(*-member-init): set just below
    std::copy_n(row, paired_, linear.begin());
    for (std::size_t j = 0; j < padded(columns_); j += pack<double>::size)
      (load(row + j) * f.slope).store_unaligned(row + j);
    if (parts.pairs && f.bow != 0) {
      for (std::size_t j = 0, pair = coordinates_.size(); j < paired_; ++j) {
        const double part = f.bow * linear[j];
        for (std::size_t i = 0; i < j; ++i) row[pair++] += 2 * part * linear[i];
        row[pair++] += part * linear[j] / 2;
        next.centre += part * linear[j] / 2;
      }
      next.extent += std::abs(f.bow) * parts.paired * parts.paired;
    }
    const double terms = std::abs(f.value) + (gain + std::abs(f.bow) * width) * (width + std::abs(middle)) + next.error;
    if (terms > 0) next.error += terms * own_rounding + (executed_ ? flushed : affine::negligible);

    // Only the neurons after the next could see this error cancel.
    if (bends_left_ >= 2 && columns_ + narrow < stride_ && next.error > worth_a_symbol * next.spread) {
      blame_neuron(values_.size(), next.error / (square(next.extent + next.error) * static_cast<double>(sums_.size())));
      row[columns_++] = next.error;
      next.extent += std::exchange(next.error, 0);
    }
    next.deviation += next.error;
    next.error += gain * sum.error;
    add(next);
  }

  /// Turns the derivatives of a sum by the values so far into how much each value's own error moves it.
  void weigh(Eigen::Ref<Eigen::ArrayXd> own) const {
    Eigen::ArrayXd through;
    auto first = static_cast<Eigen::Index>(net_->value_count());
    for (const layer& next : std::views::reverse(net_->layers())) {
      first -= next.bias.size();
      if (first >= own.size()) continue;
      through = own.segment(first, next.bias.size());
      for (auto at = static_cast<std::size_t>(first); double& each : through) each *= values_[at++].slope;
      if (!through.isZero(0))
        if_linear(next, [&](const auto& op) { add_backwards(op, std::identity{}, through, own); });
    }
    for (std::size_t at = 0; double& each : own) each *= values_[at++].error;
  }

  void blame_neuron(std::size_t at, double share) {
    for (std::size_t k = 0; k < blame_.size(); ++k) blame_[k] += share * std::abs(row_of(at)[k]);
  }

  /// Each error is laid on the coordinates that its neuron depends on, as a share of the width that it adds to.
  void blame(const Eigen::Ref<const Eigen::ArrayXd>& weighed, double width) {
    for (std::size_t at = 0; at < values_.size() && !blame_.empty(); ++at) {
      const double error = std::abs(weighed[static_cast<Eigen::Index>(at)]);
      if (error > width * 0x1p-20) blame_neuron(at, error / (width * values_[at].extent + affine::negligible));
    }
  }

  /// Gives each of the next sums a column for all its deviation, which a pass backwards bounds more tightly.
  void settle(const layer& next) {
    Eigen::ArrayXd weighed{values_.size()};
    for (std::size_t i = 0; value & sum : sums_) {
      weighed.setZero();
      each_term(next, i,
                [&](std::size_t source, double weight) { weighed[static_cast<Eigen::Index>(source)] += weight; });
      weigh(weighed);
      const double error = weighed.abs().sum() + sum.error + sum.deviation * accumulated_error(8 * values_.size() + 8);
      blame(weighed, sum.spread + error);
      row_of(values_.size() + i++)[columns_++] = error;
      const interval range = intersection(sum.range, around(sum.centre, sum.spread + error));
      sum = {sum.centre, sum.extent + error, sum.spread + error, sum.linear, 0, 0, 0, range};
    }
  }

  /// With a column for each output.
  [[nodiscard]] Eigen::ArrayXXd weighed_errors() {
    Eigen::ArrayXXd weighed = Eigen::ArrayXXd::Zero(std::ssize(values_), std::ssize(net_->outputs()));
    for (Eigen::Index output = 0; const std::size_t index : net_->outputs()) {
      auto own = weighed.col(output++);
      own[static_cast<Eigen::Index>(index)] = 1;
      weigh(own);
      blame(own, values_[index].spread + own.abs().sum());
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

  /// Adds the coordinates and their pairs of a row to the table's open sum. It has the coordinates, and a spare slot
  /// for each.
  void add_polynomial(form_table& table, const double* row) const {
    const std::size_t size = coordinates_.size();
    const auto first_pair = [&](std::size_t j) { return size + j * (j + 1) / 2; };
    for (std::size_t j = 0; j < paired_; ++j) {
      for (std::size_t i = 0; i < j; ++i) table.add_multiple(i, row[first_pair(j) + i]);
      table.close(size + j);
    }
    for (std::size_t j = 0; j < paired_; ++j) {
      table.add_product(j, size + j, 1);
      table.add_product(j, j, 2 * row[first_pair(j) + j]);
      table.add(-row[first_pair(j) + j], 0);
    }
    for (std::size_t k = 0; k < size; ++k) table.add_multiple(k, row[k]);
  }

  [[nodiscard]] std::vector<affine> outputs() {
    Eigen::ArrayXXd weighed = weighed_errors();
    for (std::size_t k = 0; k < blame_.size(); ++k) {
      for (std::size_t j = 0; j < space_->blame.size(); ++j)
        space_->blame[j] +=
            blame_[k] * std::abs(coordinates_.sums(static_cast<Eigen::Index>(k), static_cast<Eigen::Index>(j)));
    }
    // The named errors, which follow all others, are now like those.
    weighed.conservativeResize(weighed.rows() + static_cast<Eigen::Index>(columns_ - first_named_), Eigen::NoChange);
    for (Eigen::Index output = 0; const std::size_t index : net_->outputs())
      std::copy(row_of(index) + first_named_, row_of(index) + columns_, weighed.col(output++).data() + values_.size());
    const std::vector<Eigen::Index> shared = shared_errors(weighed);

    const std::size_t before = std::exchange(space_->count, space_->count + shared.size());
    const std::size_t spare = coordinates_.size() + paired_;
    form_table table;
    table.reset(spare + 1, before, space_->paired);
    for (Eigen::Index k = 0; k < coordinates_.sums.rows(); ++k)
      table.set(static_cast<std::size_t>(k), coordinates_.sums.row(k).data());
    std::vector<affine> forms;
    forms.reserve(net_->output_size());
    for (Eigen::Index output = 0; const std::size_t index : net_->outputs()) {
      const value& own = values_[index];
      add_polynomial(table, row_of(index));
      std::vector<double> factors(before);
      for (const Eigen::Index i : shared) factors.push_back(std::exchange(weighed(i, output), 0));
      table.add(own.centre, weighed.col(output++).abs().sum() +
                                (own.deviation + own.extent) * accumulated_error(8 * (values_.size() + stride_)));
      table.close(spare);
      std::copy_n(table.factors(spare).begin(), std::min(before, table.factors(spare).size()), factors.begin());
      forms.emplace_back(space_, std::move(factors), table[spare].centre + plus_or_minus(table[spare].error), own.range)
          .name_error();
    }
    return forms;
  }

  static constexpr const char* undefined = "a neuron may overflow, or be undefined";
  static constexpr const char* overflows = "a network may overflow in float32";

  const network* net_;
  symbol_space* space_;
  bool executed_;
  zonotope_coordinates coordinates_;
  std::size_t bends_left_;  ///< Layers still to come that are not linear.
  std::size_t paired_, first_named_, columns_, stride_;
  std::vector<double> blame_;  ///< For each coordinate, as in `symbol_space`.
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
  return form_pass{net, inputs, space, executed}();
}

}  // namespace rlverif::detail
