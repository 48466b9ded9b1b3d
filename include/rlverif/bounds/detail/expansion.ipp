#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <rlverif/bounds/detail/expansion.hpp>
#include <rlverif/bounds/detail/interval_pass.hpp>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif::detail {

RLVERIF_ENGINE expansion::expansion(const network& whole, const box<>& inputs, arithmetic covered, products treatment)
    : net_{whole.input_size()}, treatment_{treatment}, names_{net_.outputs()} {
  const bool squares = treatment == products::expanded;
  constexpr Eigen::Index samples = 32;
  std::vector<knowledge> original = sampled(whole, inputs, squares ? samples : 1);
  const auto needs_constants = [&](const layer& next) {
    return std::holds_alternative<selections>(next.sums) ||
           (squares && std::holds_alternative<product_sums>(next.sums));
  };
  if (std::ranges::any_of(whole.layers(), needs_constants)) {
    for (std::size_t value = 0; const interval range : leading_ranges(whole, inputs, covered)) {
      if (range.lower == range.upper && range.finite()) original[value].constant = range.lower;
      ++value;
    }
  }
  known_.assign(original.begin(), original.begin() + std::ssize(names_));
  for (const layer& next : whole.layers()) {
    for (const std::size_t value : add(detail::renamed(next, names_))) {
      known_[value] = original[names_.size()];
      names_.push_back(value);
    }
  }
  network::value_list outputs = whole.outputs();
  for (std::size_t& value : outputs) value = names_[value];
  net_.set_outputs(std::move(outputs));
  net_.scalar = whole.scalar;
}

RLVERIF_ENGINE std::vector<value_form> expansion::renamed(std::span<const value_form> forms) const {
  std::vector<value_form> all(forms.size());
  for (std::size_t i = 0; i < forms.size(); ++i) {
    all[i].constant = forms[i].constant;
    for (const auto& [value, factor] : forms[i].factors) all[i].factors[names_[value]] += factor;
  }
  return all;
}

RLVERIF_ENGINE std::vector<expansion::knowledge> expansion::sampled(network whole, const box<>& inputs,
                                                                    Eigen::Index count) {
  network::value_list all(whole.value_count());
  std::iota(all.begin(), all.end(), std::size_t{0});
  whole.set_outputs(std::move(all));
  random_stream random{0};
  Eigen::MatrixXd points{inputs.size(), count};
  for (Eigen::Index i = 0; i < points.size(); ++i) {
    const interval side = inputs[static_cast<std::size_t>(i % points.rows())];
    points(i) = side.finite() ? random.uniform(side.lower, side.upper) : 0;
  }
  const Eigen::MatrixXd values = evaluator<double>{whole}(points);
  const Eigen::ArrayXd centres = values.rowwise().mean();
  const Eigen::ArrayXd spreads = (values.colwise() - centres.matrix()).rowwise().norm();
  // Rounding is a share of a square, so a value is never taken to vary by less than about the root of that share.
  const double least_share = whole.scalar == precision::float32 ? 0x1p-9 : 0x1p-22;
  std::vector<knowledge> found(whole.value_count());
  for (Eigen::Index i = 0; knowledge & own : found) {
    if (std::isfinite(spreads[i]))
      own = {.centre = centres[i], .spread = spreads[i] + least_share * std::abs(centres[i])};
    ++i;
  }
  return found;
}

RLVERIF_ENGINE network::value_list expansion::add(layer next) {
  const auto place = [&]<class Op>(const Op& op) {
    if constexpr (nonlinear_operator<Op>) {
      if (treatment_ == products::expanded || !std::is_same_v<Op, product_sums>) return op.expand(*this, next.runs);
    }
    return net_.add(std::move(next));
  };
  network::value_list values = std::visit(place, next.sums);
  known_.resize(net_.value_count());
  return values;
}

RLVERIF_ENGINE network::value_list expansion::add(operation sums, const activation& function, execution runs,
                                                  interval known) {
  layer next = layer_of(std::move(sums), function);
  next.runs = runs;
  next.known = known;
  return add(std::move(next));
}

RLVERIF_ENGINE network::value_list expansion::ones(std::size_t count, std::size_t roundings) {
  return add({sparse_sums{.starts = std::vector<std::size_t>(count + 1)},
              Eigen::VectorXd::Ones(static_cast<Eigen::Index>(count)), identity{}, roundings});
}

}  // namespace rlverif::detail
