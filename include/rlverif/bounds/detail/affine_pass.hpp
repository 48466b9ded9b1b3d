#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <rlverif/bounds/detail/expansion.hpp>
#include <rlverif/bounds/detail/interval_pass.hpp>
#include <rlverif/sets/detail/affine.hpp>
#include <span>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// Two parallel lines around a function: it lies in `slope` * z + `offsets`.
struct band {
  double slope = 0;
  interval offsets;
};

/// The band along the function's chord, which for ReLU is the one of least area (Singh et al., 2018).
template <activation_function F>
[[nodiscard]] band band_of(const F& function, interval z) noexcept {
  if (const auto exact = function.piece(z)) return {exact->slope, exact->offset};
  const double slope = chord_slope({z.lower, function.range(z.lower)}, {z.upper, function.range(z.upper)});
  const auto gap = [&](const std::array<linear_bound, 2>& lines) {
    // The mixture of the pair that is nearest to parallel.
    const double wanted = (slope - lines[0].slope) / (lines[1].slope - lines[0].slope);
    const interval mix = wanted > 0 ? std::min(wanted, 1.0) : 0;
    return ((1 - mix) * lines[0].slope + mix * lines[1].slope - slope) * z + (1 - mix) * lines[0].offset +
           mix * lines[1].offset;
  };
  const relaxation lines = function.relax(z);
  return {slope, {gap(lines.below).lower, gap(lines.above).upper}};
}

/// A linear layer's sums of forms, while their sources are added.
class affine_sums {
 public:
  explicit affine_sums(const layer& of) : of_{&of}, offset_{of.bias}, range_{of.bias}, terms_{offset_.abs()} {
    offset_radius_ = range_radius_ = Eigen::ArrayXd::Zero(offset_.size());
  }

  [[nodiscard]] std::vector<affine> operator()(const dense_sums& op, std::span<const affine> values) && {
    const std::span sources = values.subspan(op.first_source, op.columns());
    const std::size_t size = op.size();
    std::vector<std::size_t> varying;
    for (std::size_t k = 0; k < sources.size(); ++k) {
      if (!add(0, op.weights.col(static_cast<Eigen::Index>(k)).array(), sources[k])) continue;
      varying.push_back(k);
    }
    const std::size_t lanes = lanes_;
    std::vector<double> from(varying.size() * lanes);
    for (std::size_t k = 0; k < varying.size(); ++k) std::ranges::copy(sources[varying[k]].factors(), &from[k * lanes]);
    std::vector<std::vector<double>> factors(size, std::vector<double>(lanes));
    multiply(
        size, varying.size(), lanes, [](std::size_t, std::size_t) { return pack<double>(0.0); },
        [&](std::size_t i, std::size_t k) { return op.weights.data()[varying[k] * size + i]; },
        [&](std::size_t k, std::size_t lane) { return load(&from[k * lanes + lane]); },
        [&](std::size_t i, std::size_t lane, pack<double> sum) { sum.store_unaligned(&factors[i][lane]); });
    return finish(std::move(factors), op.columns());
  }

  template <linear_operator Op>
  [[nodiscard]] std::vector<affine> operator()(const Op& op, std::span<const affine> values) && {
    std::vector<std::vector<double>> factors(op.size());
    for (std::size_t i = 0; std::vector<double> & own : factors) {
      op.each_term(i, [&](std::size_t value, double weight) {
        if (!add(static_cast<Eigen::Index>(i), Eigen::Array<double, 1, 1>{weight}, values[value])) return;
        own.resize(std::max(own.size(), values[value].factors().size()));
        for (std::size_t j = 0; const double factor : values[value].factors()) own[j++] += weight * factor;
      });
      ++i;
    }
    return finish(std::move(factors), static_cast<std::size_t>(term_counts(op).maxCoeff()));
  }

 private:
  /// Adds a source to the neurons from `first` on, but for its factors. Returns whether it has any.
  template <class Weights>
  bool add(Eigen::Index first, const Weights& weights, const affine& source) {
    if (source.space() != nullptr) space_ = source.space();
    if (same_ends(source.range(), 0)) return false;
    lanes_ = std::max(lanes_, source.factors().size());
    const auto part = [&](Eigen::ArrayXd& all) { return all.segment(first, weights.size()); };
    part(offset_) += weights * source.offset().middle();
    part(range_) += weights * source.range().middle();
    part(offset_radius_) += weights.abs() * source.offset().radius();
    part(range_radius_) += weights.abs() * source.range().radius();
    part(terms_) += weights.abs() * (source.offset().magnitude() + source.spread());
    return !source.factors().empty();
  }

  [[nodiscard]] std::vector<affine> finish(std::vector<std::vector<double>> factors, std::size_t longest) {
    terms_ = terms_ * accumulated_error(4 * (longest + of_->roundings + 8)) + affine::negligible;
    std::vector<affine> sums;
    sums.reserve(factors.size());
    for (Eigen::Index i = 0; std::vector<double> & own : factors) {
      sums.emplace_back(space_, std::move(own), offset_[i] + plus_or_minus(offset_radius_[i] + terms_[i]),
                        intersection(of_->known, range_[i] + plus_or_minus(range_radius_[i] + terms_[i])));
      ++i;
    }
    return sums;
  }

  const layer* of_;
  // The offsets and the ranges, as centres and radii, and the sums of absolute terms.
  Eigen::ArrayXd offset_, range_, terms_, offset_radius_, range_radius_;
  std::size_t lanes_ = 0;
  symbol_space* space_ = nullptr;
};

/// The two values that a neuron adds, or with a `sign` of -1 the one that it adds and the one that it subtracts.
[[nodiscard]] inline std::optional<std::array<std::size_t, 2>> two_terms(const network& net, std::size_t value,
                                                                         double sign) {
  const auto [from, row] = origin_of(net, value);
  if (from == nullptr || from->roundings != 0 || from->bias[static_cast<Eigen::Index>(row)] != 0 ||
      !std::holds_alternative<identity>(from->function))
    return std::nullopt;
  std::vector<std::pair<double, std::size_t>> terms;
  each_term(*from, row, [&](std::size_t source, double weight) { terms.emplace_back(weight, source); });
  std::ranges::sort(terms);
  if (terms.size() != 2 || terms[0].first != sign || terms[1].first != 1) return std::nullopt;
  return std::array{terms[1].second, terms[0].second};
}

/// A gate's n + z (h - n) is (1 - z) n + z h, which is extreme at the ends of z's range. No arithmetic on ranges can
/// see that.
[[nodiscard]] inline interval mixture_range(const network& net, std::size_t value, const std::vector<affine>& values) {
  const auto sum = two_terms(net, value, 1);
  const auto [from, row] = origin_of(net, sum ? (*sum)[0] : 0);
  const auto* products = from != nullptr ? std::get_if<product_sums>(&from->sums) : nullptr;
  if (products == nullptr || products->length != 1) return interval::whole();
  std::size_t gate = products->sources[2 * row];
  std::size_t gap = products->sources[2 * row + 1];
  for (int order = 0; order < 2; ++order, std::swap(gate, gap)) {
    const auto ends = two_terms(net, gap, -1);
    if (!ends || (*ends)[1] != (*sum)[1]) continue;
    const auto mixed = [&](interval z) {
      return z * values[(*ends)[0]].range() + (1 - z) * values[(*ends)[1]].range();
    };
    return hull(mixed(values[gate].range().lower), mixed(values[gate].range().upper));
  }
  return interval::whole();
}

[[nodiscard]] inline box<> ranges_of(std::span<const affine> forms) {
  box<> ranges(forms.size());
  for (std::size_t i = 0; i < forms.size(); ++i) ranges.set(i, forms[i].range());
  return ranges;
}

/// A network's outputs as forms, with a new symbol for each neuron that is not linear on its range. The range of
/// each neuron's sum is added to `sum_ranges`, if that is given and the network has no more than sums and products.
[[nodiscard]] inline std::vector<affine> affine_outputs(const network& net, std::vector<affine> values,
                                                        std::vector<interval>* sum_ranges = nullptr) {
  if (has_more_than_products(net)) {
    const expansion simpler{net, ranges_of(values), arithmetic::reals, expansion::products::kept};
    return affine_outputs(simpler.net(), std::move(values));
  }
  values.reserve(net.value_count());
  const bool gated = !net.is_plain();
  for (const layer& next : net.layers()) {
    const auto activate = [&](const auto& function, affine sum) {
      if (sum_ranges != nullptr) sum_ranges->push_back(sum.range());
      const interval image = function.range(sum.range());
      if (!image.finite()) throw lost_bounds{"a neuron may overflow, or be undefined"};
      const band around = band_of(function, sum.range());
      const bool same = around.slope == 1 && same_ends(around.offsets, 0);
      values.push_back(same ? std::move(sum) : sum.banded(around.slope, around.offsets, image));
      if (gated) values.back().confine(mixture_range(net, values.size() - 1, values));
    };
    std::vector<affine> sums;
    if_linear(next, [&](const auto& op) { sums = affine_sums{next}(op, values); });
    if (const auto* products = std::get_if<product_sums>(&next.sums)) {
      sums.resize(products->size());
      for (std::size_t i = 0; i < sums.size(); ++i) {
        products->each_pair(i, [&](value_id a, value_id b) {
          sums[i] = products->length == 1 ? values[a] * values[b] : std::move(sums[i]) + values[a] * values[b];
        });
      }
    }
    std::visit(
        [&](const auto& function) {
          for (affine& sum : sums) activate(function, std::move(sum));
        },
        next.function);
  }
  std::vector<affine> outputs;
  outputs.reserve(net.output_size());
  for (const std::size_t value : net.outputs()) outputs.push_back(values[value]);
  return outputs;
}

}  // namespace rlverif::detail
