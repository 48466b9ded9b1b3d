#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <rlverif/reach/detail/series_table.hpp>
#include <span>
#include <utility>
#include <vector>

// A zonotope is a list of forms, its rows. The factors of one symbol in all rows are a generator.
namespace rlverif::reach::detail {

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

/// Takes generators out of a zonotope. Each goes into the larger one that is most nearly parallel, as far as it lies
/// along that, and the rest into a box (Girard, 2005). A box alone would grow with every turn of the set.
class generator_pruner {
 public:
  generator_pruner(std::span<const affine> rows, std::size_t first, std::size_t end)
      : generators{std::ssize(rows), static_cast<Eigen::Index>(end - first)},
        boxed{Eigen::VectorXd::Zero(generators.rows())},
        is_kept(end - first, true),
        units_{generators.rows()} {
    for (Eigen::Index i = 0; const affine& row : rows) {
      for (std::size_t j = first; j < end; ++j) generators(i, static_cast<Eigen::Index>(j - first)) = row.factor(j);
      units_[i++] = 1 / (row.spread() + row.offset().width() + affine::negligible);
    }
  }

  void remove(std::size_t count) {
    const Eigen::MatrixXd scaled = units_.asDiagonal() * generators;
    const Eigen::ArrayXd lengths = scaled.colwise().norm().array() + 0x1p-200;
    const Eigen::MatrixXd directions = (scaled * lengths.inverse().matrix().asDiagonal()).transpose();
    Eigen::ArrayXd growth = Eigen::ArrayXd::Ones(generators.cols());
    std::vector<option> options;
    options.reserve(is_kept.size());
    Eigen::ArrayXd cosines{lengths.size()};
    for (Eigen::Index j = 0; j < lengths.size(); ++j) {
      cosines.setZero();
      for (Eigen::Index i = 0; i < directions.cols(); ++i) cosines += directions.col(i).array() * directions(j, i);
      option best{scaled.col(j).lpNorm<1>() - lengths[j], j};
      const Eigen::Index partner = most_parallel(cosines, lengths, j);
      const double share = cosines[partner] * lengths[j] / lengths[partner];
      const double loss =
          (scaled.col(j) - share * scaled.col(partner)).lpNorm<1>() - (1 - std::abs(cosines[partner])) * lengths[j];
      if (partner != j && loss < best.loss) best = {loss, j, partner, share};
      options.push_back(best);
    }
    const auto last = options.begin() + static_cast<std::ptrdiff_t>(count);
    std::ranges::nth_element(options, last, {}, [](const option& each) { return std::pair{each.loss, each.symbol}; });
    // The shortest go first, so that a partner that goes too takes them along.
    std::sort(options.begin(), last, [&](const option& a, const option& b) {
      return std::pair{lengths[a.symbol], a.symbol} < std::pair{lengths[b.symbol], b.symbol};
    });
    for (const option& each : std::span{options.begin(), last}) {
      const auto own = generators.col(each.symbol);
      boxed += growth[each.symbol] * (own - each.share * generators.col(each.partner)).cwiseAbs();
      growth[each.partner] += growth[each.symbol] * std::abs(each.share);
      is_kept[static_cast<std::size_t>(each.symbol)] = false;
    }
    generators *= growth.matrix().asDiagonal();
    boxed += (generators.cwiseAbs().rowwise().sum() + boxed) * accumulated_error(4 * is_kept.size() + 16);
  }

  Eigen::MatrixXd generators;
  Eigen::VectorXd boxed;
  std::vector<bool> is_kept;

 private:
  struct option {
    double loss = 0;  ///< In the zonotope's mean width.
    Eigen::Index symbol = 0, partner = 0;
    double share = 0;  ///< Of the partner.
  };

  /// Among the longer generators, or else `own`.
  static Eigen::Index most_parallel(const Eigen::ArrayXd& cosines, const Eigen::ArrayXd& lengths, Eigen::Index own) {
    Eigen::Index best = own;
    double largest = 0;
    for (Eigen::Index k = 0; k < cosines.size(); ++k) {
      const double closeness = lengths[k] > lengths[own] ? std::abs(cosines[k]) : 0;
      best = closeness > largest ? k : best;
      largest = std::max(largest, closeness);
    }
    return best;
  }

  Eigen::VectorXd units_;
};

/// Encloses a zonotope in one whose offsets are points. Its first `pinned` symbols keep their places, and at most
/// `room` others are left besides one for each row.
inline void reduce(std::span<affine> rows, symbol_space& space, std::size_t pinned, std::size_t room) {
  if (!space.path.empty()) {
    for (affine& row : rows) row = on_path(row, space);
  }
  generator_pruner others{rows, pinned, space.count};
  if (others.is_kept.size() > room) others.remove(others.is_kept.size() - room);
  std::vector<Eigen::Index> kept;
  for (Eigen::Index j = 0; j < others.generators.cols(); ++j) {
    if (others.is_kept[static_cast<std::size_t>(j)] && !others.generators.col(j).isZero(0)) kept.push_back(j);
  }
  std::size_t count = pinned + kept.size();
  for (Eigen::Index i = 0; affine & row : rows) {
    std::vector<double> factors;
    factors.reserve(rlverif::detail::padded(count + 1));
    for (std::size_t j = 0; j < pinned; ++j) factors.push_back(row.factor(j));
    for (const Eigen::Index j : kept) factors.push_back(others.generators(i, j));
    const double boxed = others.boxed[i++];
    const interval rest = row.offset() + plus_or_minus(boxed > 0 ? boxed + affine::negligible : 0);
    if (rest.lower != rest.upper) {
      factors.resize(count++);
      factors.push_back(rest.radius());
    }
    row = affine{&space, std::move(factors), rest.middle(), row.range()};
  }
  space.count = count;
}

}  // namespace rlverif::reach::detail
