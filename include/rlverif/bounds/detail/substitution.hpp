#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/bounds/detail/back_substitution.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// Rewrites the sums of a parent net in the variables of a child, in which some of the parent's are linear functions of
/// earlier ones. Each variable of the parent is declared in turn, by `keep`, `drop` or `replace`.
class substitution {
 public:
  void clear() noexcept {
    fates_.clear();
    kept_.clear();
    replaced_.clear();
    blocks_.clear();
    used_ = 0;
  }

  /// The next variable is the child's next one.
  void keep(double magnitude) {
    declare(magnitude);
    kept_.push_back(static_cast<std::uint32_t>(fates_.size() - 1));
  }

  /// The next variable is exactly zero.
  void drop() { declare(0); }

  /// The next variable is `slope` times the sum in `lane` of the weights given to `end_stage`, plus `constant`, to
  /// within `noise`. Its absolute terms add up to at most `magnitude`.
  void replace(std::size_t lane, double slope, double constant, double noise, double magnitude) {
    declare(magnitude + noise);
    replaced_.push_back({fates_.size() - 1, lane, slope, constant, noise});
  }

  void end_stage(const weight_block& sums) {
    const std::size_t first = blocks_.empty() ? 0 : blocks_.back().end;
    const std::size_t count = replaced_.size() - first;
    if (count == 0) return;
    blocks_.push_back({first, replaced_.size(), sums.first_source, sums.sources, used_});
    double* to = room_for(factors_, used_ + count * sums.sources) + used_;
    used_ += count * sums.sources;
    for (std::size_t s = 0; s < count; ++s) {
      const replacement next = replaced_[first + s];
      for (std::size_t k = 0; k < sums.sources; ++k) *to++ = next.slope * sums.data[k * sums.stride + next.lane];
    }
  }

  [[nodiscard]] double magnitude(std::size_t variable) const noexcept { return fates_[variable].magnitude; }

  /// The child's variables that a stage of the parent will read: the first, and how many.
  [[nodiscard]] std::pair<std::size_t, std::size_t> reach(const stage& of) const noexcept {
    const auto [from, to] = ends(of);
    std::size_t first = from.kept < to.kept ? from.kept : kept_.size();
    std::size_t end = from.kept < to.kept ? to.kept : 0;
    for (const block& next : blocks_) {
      if (std::max(next.begin, from.replaced) >= std::min(next.end, to.replaced) || next.sources == 0) continue;
      first = std::min(first, next.first_source);
      end = std::max(end, next.first_source + next.sources);
    }
    return first < end ? std::pair{first, end - first} : std::pair<std::size_t, std::size_t>{0, 0};
  }

  /// Writes the new weights of `lanes` neurons of a stage, from `lane` on, to rows that begin at variable `first`, and
  /// corrects their biases and noise.
  void apply(const reduced_net& parent, const stage& of, std::size_t lane, std::size_t lanes, std::size_t first,
             std::size_t rows, double* weights, std::size_t stride, double* bias, double* noise) const noexcept {
    const auto [from, to] = ends(of);
    const double* old = parent.weights_of(of) + lane;
    const auto row_of = [=, &of](std::size_t variable) { return old + (variable - of.first_source) * of.stride; };
    for (std::size_t k = 0; k < rows; ++k) {
      const bool copied = first + k >= from.kept && first + k < to.kept;
      for (std::size_t i = 0; i < lanes; i += width)
        (copied ? load(row_of(kept_[first + k]) + i) : doubles(0.0)).store_unaligned(weights + k * stride + i);
    }
    if (from.replaced == to.replaced && of.inexact == 0) return;
    for (const block& next : blocks_) {
      const std::size_t begin = std::max(next.begin, from.replaced);
      const std::size_t end = std::min(next.end, to.replaced);
      if (begin >= end || next.sources == 0) continue;
      const double* factors = factors_.data() + next.first_factor + (begin - next.begin) * next.sources;
      const replacement* which = replaced_.data() + begin;
      double* into = weights + (next.first_source - first) * stride;
      multiply(
          next.sources, end - begin, lanes, [=](std::size_t k, std::size_t i) { return load(into + k * stride + i); },
          [=, sources = next.sources](std::size_t k, std::size_t s) { return factors[s * sources + k]; },
          [=](std::size_t s, std::size_t i) { return load(row_of(which[s].variable) + i); },
          [=](std::size_t k, std::size_t i, doubles sum) { sum.store_unaligned(into + k * stride + i); });
    }
    // Each new number is a sum with a term for each replacement, of factors that were rounded at most twice before.
    const double error = accumulated_error(to.replaced - from.replaced + 4);
    for (std::size_t i = 0; i < lanes; i += width) {
      doubles constant = load(bias + i);
      doubles carried = load(noise + i);
      doubles terms = simd::abs(constant);
      for (std::size_t k = 0; k < of.sources; ++k)
        terms = simd::fma(simd::abs(load(old + k * of.stride + i)), doubles(magnitude(of.first_source + k)), terms);
      for (std::size_t s = from.replaced; s < to.replaced; ++s) {
        const doubles weight = load(row_of(replaced_[s].variable) + i);
        constant = simd::fma(weight, doubles(replaced_[s].constant), constant);
        carried = simd::fma(simd::abs(weight), doubles(replaced_[s].noise), carried);
      }
      constant.store_unaligned(bias + i);
      (carried * (1 + error) + terms * (error + of.inexact) + negligible).store_unaligned(noise + i);
    }
  }

  /// The same for one neuron of a sparse stage, whose row is added to `rows`. Only constants have been substituted
  /// then.
  void apply(const reduced_net& parent, const stage& of, std::size_t lane, sparse_rows<sparse_term>& rows, double& bias,
             double& noise) const {
    double terms = std::abs(bias);
    std::size_t constants = 0;
    for (const auto [source, weight] : parent.terms_of(of, lane)) {
      const fate own = fates_[source];
      terms += std::abs(weight) * own.magnitude;
      if (own.kept < kept_.size() && kept_[own.kept] == source) {
        rows.add({id_of(own.kept), weight});
      } else if (own.replaced < replaced_.size() && replaced_[own.replaced].variable == source) {
        bias += weight * replaced_[own.replaced].constant;
        noise += std::abs(weight) * replaced_[own.replaced].noise;
        ++constants;
      }
    }
    rows.end_row();
    if (constants == 0 && of.inexact == 0) return;
    const double error = accumulated_error(2 * constants + 4);
    noise = noise * (1 + error) + terms * (error + of.inexact) + negligible;
  }

  /// Magnitudes must stay below this. Then all the underflow of a pass comes to less than `negligible`.
  static constexpr double largest = 1e100;
  static constexpr double negligible = 1e-150;

 private:
  using doubles = pack<double>;
  static constexpr std::size_t width = doubles::size;

  /// How many variables before this one were kept and replaced.
  struct fate {
    std::size_t kept;
    std::size_t replaced;
    double magnitude;
  };
  struct replacement {
    std::size_t variable;
    std::size_t lane;
    double slope;
    double constant;
    double noise;
  };
  /// The replacements from one stage.
  struct block {
    std::size_t begin;
    std::size_t end;
    std::size_t first_source;
    std::size_t sources;
    std::size_t first_factor;
  };

  void declare(double magnitude) { fates_.push_back({kept_.size(), replaced_.size(), magnitude}); }

  [[nodiscard]] std::pair<fate, fate> ends(const stage& of) const noexcept {
    const auto at = [&](std::size_t variable) {
      return variable < fates_.size() ? fates_[variable] : fate{kept_.size(), replaced_.size(), 0};
    };
    return {at(of.first_source), at(of.first_source + of.sources)};
  }

  std::vector<fate> fates_;
  std::vector<std::uint32_t> kept_;
  std::vector<replacement> replaced_;
  std::vector<block> blocks_;
  std::vector<double> factors_;
  std::size_t used_ = 0;
};

}  // namespace rlverif::detail
