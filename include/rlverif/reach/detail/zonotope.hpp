#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <rlverif/sets/detail/coordinates.hpp>
#include <span>
#include <utility>
#include <vector>

// A zonotope is a list of forms, its rows. The factors of one symbol in all rows are a generator.
namespace rlverif::reach::detail {

using rlverif::detail::accumulated_error;
using rlverif::detail::affine;
using rlverif::detail::lost_bounds;
using rlverif::detail::matrix_by_rows;
using rlverif::detail::plus_or_minus;
using rlverif::detail::symbol_space;

/// The same form over symbols that have been stretched so that [-1, 1] is what `domain(symbol)` leaves of them. Pairs
/// follow the symbols that they are made of.
template <class Domain>
[[nodiscard]] affine stretched(const affine& row, symbol_space& space, const Domain& domain) {
  if (row.factors().empty()) return row;
  const std::size_t paired = space.paired;
  const std::size_t after_pairs = symbol_space::with_pairs(paired);
  std::vector<double> factors(std::max(row.factors().size(), after_pairs));
  double shift = 0;
  for (std::size_t j = 0; j < factors.size(); j = j + 1 == paired ? after_pairs : j + 1) {
    shift += row.factor(j) * domain(j).middle();
    factors[j] = row.factor(j) * domain(j).radius();
  }
  for (std::size_t j = 0, pair = paired; j < paired; ++j) {
    const double m = domain(j).middle();
    const double r = domain(j).radius();
    for (std::size_t i = 0; i < j; ++i, ++pair) {
      shift += row.factor(pair) * domain(i).middle() * m;
      factors[i] += row.factor(pair) * domain(i).radius() * m;
      factors[j] += row.factor(pair) * domain(i).middle() * r;
      factors[pair] = row.factor(pair) * domain(i).radius() * r;
    }
    // 2 (m + r e)^2 - 1 = 2 m^2 + r^2 - 1 + 4 m r e + r^2 (2 e^2 - 1).
    shift += row.factor(pair) * (2 * m * m + r * r - 1);
    factors[j] += row.factor(pair) * 4 * m * r;
    factors[pair] = row.factor(pair) * r * r;
    ++pair;
  }
  const double rounding = row.spread() * accumulated_error(8 * factors.size() + 64) + affine::negligible;
  return {&space, std::move(factors), row.offset() + shift + plus_or_minus(rounding)};
}

/// The same for the branches taken.
[[nodiscard]] inline affine on_path(const affine& row, symbol_space& space) {
  const interval range = row.range_on_path();
  affine form = stretched(row, space, [&](std::size_t symbol) { return space.path.domain(symbol); });
  if (intersection(range, form.range()).empty()) return form;  // Nothing takes this path.
  // A form that is much wider than its range would otherwise grow at every fork.
  constexpr double least_share_in_range = 0.6;
  if (range.width() < least_share_in_range * form.range().width()) return affine{range, &space};
  form.confine(range);
  return form;
}

/// Takes generators out of a zonotope by lengthening others. Each goes into the longer one that is most nearly
/// parallel, as far as it lies along that, and the rest into those that are the zonotope's own axes. A box along the
/// variables' axes (Girard, 2005) would grow with every turn of the set.
class generator_pruner {
 public:
  generator_pruner(const matrix_by_rows& generators, const Eigen::VectorXd& weights)
      : own_{generators, weights}, lengths_{own_.sums.colwise().norm().array() + 0x1p-200} {}

  /// Gives the factor by which each generator grows, which is 0 for those that go, and adds what is left to `error`.
  /// At least `count` go, and all that widen the zonotope by less than the share `harmless`.
  [[nodiscard]] Eigen::ArrayXd remove(std::size_t count, double harmless, Eigen::VectorXd& error) const {
    std::vector<option> options = all_options();
    const auto cheap = std::ranges::count_if(options, [&](const option& each) { return each.loss < harmless; });
    count = std::max(count, harmless > 0 ? static_cast<std::size_t>(cheap) : 0);
    const auto last = options.begin() + static_cast<std::ptrdiff_t>(std::min(count, options.size()));
    std::ranges::nth_element(options, last, {}, [](const option& each) { return std::pair{each.loss, each.symbol}; });
    // The shortest go first, so that a partner that goes too takes them along.
    std::ranges::sort(options.begin(), last, {},
                      [&](const option& each) { return std::pair{lengths_[each.symbol], each.symbol}; });
    Eigen::ArrayXd growth = Eigen::ArrayXd::Ones(lengths_.size());
    Eigen::VectorXd boxed = Eigen::VectorXd::Zero(own_.sums.rows());
    double most = 1;
    for (const option& each : std::span{options.begin(), last}) {
      const double taken = std::exchange(growth[each.symbol], 0);
      boxed += taken * (own_.sums.col(each.symbol) - each.share * own_.sums.col(each.partner)).cwiseAbs();
      growth[each.partner] += taken * std::abs(each.share);
      most = std::max({most, taken, growth[each.partner]});
    }
    for (Eigen::Index k = 0; const Eigen::Index pivot : own_.pivots) {
      growth[pivot] += boxed[k] * own_.lengths[k];
      ++k;
    }
    // That of the coordinates has far more than the rounding here, and counts once for those that go and once for
    // their partners.
    error += 4 * most * own_.error;
    return (growth > 1).select(growth * (1 + accumulated_error(4 * options.size() + 8)), growth);
  }

 private:
  struct option {
    double loss = 0;  ///< In the zonotope's mean width.
    Eigen::Index symbol = 0, partner = 0;
    double share = 0;  ///< Of the partner.
  };

  [[nodiscard]] std::vector<option> all_options() const {
    const matrix_by_rows directions = own_.sums * lengths_.inverse().matrix().asDiagonal();
    std::vector<option> options;
    options.reserve(static_cast<std::size_t>(lengths_.size()));
    Eigen::ArrayXd cosines{lengths_.size()};
    for (Eigen::Index j = 0; j < lengths_.size(); ++j) {
      if (std::ranges::find(own_.pivots, j) != own_.pivots.end()) continue;
      option& best = options.emplace_back(own_.sums.col(j).lpNorm<1>() - lengths_[j], j, j);
      if (best.loss < 0x1p-16) continue;
      cosines.setZero();
      for (Eigen::Index i = 0; i < directions.rows(); ++i)
        cosines += directions.row(i).transpose().array() * directions(i, j);
      const Eigen::Index partner = most_parallel(cosines, j);
      const double share = cosines[partner] * lengths_[j] / lengths_[partner];
      const double loss = (own_.sums.col(j) - share * own_.sums.col(partner)).lpNorm<1>() -
                          (1 - std::abs(cosines[partner])) * lengths_[j];
      if (partner != j && loss < best.loss) best = {loss, j, partner, share};
    }
    return options;
  }

  /// Among the longer generators, or else `own`.
  [[nodiscard]] Eigen::Index most_parallel(const Eigen::ArrayXd& cosines, Eigen::Index own) const {
    Eigen::Index best = own;
    double largest = 0;
    for (Eigen::Index k = 0; k < cosines.size(); ++k) {
      if (std::abs(cosines[k]) <= largest || lengths_[k] <= lengths_[own]) continue;
      best = k;
      largest = std::abs(cosines[k]);
    }
    return best;
  }

  rlverif::detail::zonotope_coordinates own_;
  Eigen::ArrayXd lengths_;
};

/// Encloses a zonotope in one with few symbols, whose offsets are points but for rounding. Its first `pinned` symbols
/// keep their places. If there are more than `room` others, a third of those go, so that this is seldom needed.
/// Those that widen it by less than the share `harmless` always do.
inline void reduce(std::span<affine> rows, symbol_space& space, std::size_t pinned, std::size_t room,
                   double harmless = 0) {
  if (!space.path.empty()) {
    for (affine& row : rows) row = on_path(row, space);
  }
  const bool before = std::exchange(space.names_errors, true);
  for (affine& row : rows) {
    if (row.offset().width() <= row.spread() * 0x1p-30) continue;
    if (row.space() == nullptr) row = affine{row.range(), &space};
    row.name_error();
  }
  space.names_errors = before;
  const std::size_t others = space.count - pinned;
  if (others <= (harmless > 0 ? 1 : room)) return;

  const matrix_by_rows generators = rlverif::detail::generators_of(rows, pinned, space.count, others);
  const Eigen::VectorXd weights = (generators.cwiseAbs().rowwise().sum().array() + affine::negligible).inverse();
  Eigen::VectorXd error = Eigen::VectorXd::Zero(generators.rows());
  Eigen::ArrayXd growth = Eigen::ArrayXd::Zero(generators.cols());
  if ((weights.asDiagonal() * generators).cwiseAbs().maxCoeff() > 2 * affine::negligible) {
    growth = generator_pruner{generators, weights}.remove(others > room ? others - room * 2 / 3 : 0, harmless, error);
  } else {
    error = 2 * generators.cwiseAbs().rowwise().sum();  // They are zero, or too short to be axes.
  }
  space.count = pinned + static_cast<std::size_t>((growth > 0).count());
  for (Eigen::Index i = 0; affine & row : rows) {
    std::vector<double> factors;
    factors.reserve(rlverif::detail::padded(space.count));
    for (std::size_t j = 0; j < pinned; ++j) factors.push_back(row.factor(j));
    for (Eigen::Index j = 0; j < growth.size(); ++j) {
      if (growth[j] > 0) factors.push_back(generators(i, j) * growth[j]);
    }
    row = affine{&space, std::move(factors), row.offset() + plus_or_minus(error[i++]), row.range()};
  }
}

}  // namespace rlverif::reach::detail
