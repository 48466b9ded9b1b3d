#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/sets/detail/affine.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Affine forms in one block of memory, for long computations such as the Taylor series of a flow. A form is made by
/// adding multiples and products of others, and then closed, which bounds all their rounding at once. Without symbols
/// they are intervals.
class form_table {
 public:
  struct form {
    double centre = 0;
    double error = 0;
    double spread = 0;  ///< At least the sum of its factors' absolute values. At 0 its row is not read.
    double paired = 0;  ///< The same for the paired symbols alone.

    [[nodiscard]] double size() const noexcept { return std::abs(centre) + error + spread; }
    [[nodiscard]] interval range() const noexcept { return centre + plus_or_minus(add_up(error, spread)); }
  };

  void reset(std::size_t slots, std::size_t symbols, std::size_t paired) {
    lanes_ = padded(symbols);
    paired_ = paired;
    forms_.resize(slots);
    rows_.resize(std::max(rows_.size(), slots * lanes_));
  }

  [[nodiscard]] const form& operator[](std::size_t slot) const noexcept { return forms_[slot]; }

  void set(std::size_t slot, interval range) noexcept { forms_[slot] = {range.middle(), range.radius()}; }
  void set(std::size_t slot, const affine& from) noexcept {
    forms_[slot] = {from.offset().middle(), from.offset().radius()};
    if (from.factors().empty()) return;
    double* row = row_of(slot);
    std::fill_n(row, lanes_, 0.0);
    std::copy_n(from.factors().begin(), std::min(lanes_, from.factors().size()), row);
    forms_[slot].spread = from.spread();
    forms_[slot].paired = paired_part(row);
  }

  /// A sum of symbols whose factors add up to at most 1.
  void set(std::size_t slot, const double* factors) noexcept {
    std::copy_n(factors, lanes_, row_of(slot));
    forms_[slot] = {0, 0, 1, paired_part(factors)};
  }

  [[nodiscard]] std::span<const double> factors(std::size_t slot) const noexcept {
    return {rows_.data() + slot * lanes_, forms_[slot].spread > 0 ? lanes_ : 0};
  }

  /// `known` holds the value too.
  [[nodiscard]] affine as_affine(std::size_t slot, symbol_space& space, interval known = interval::whole()) const {
    const form& own = forms_[slot];
    return {&space, {factors(slot).begin(), factors(slot).end()}, own.centre + plus_or_minus(own.error), known};
  }

  void add(interval constant) noexcept { add(constant.middle(), constant.radius()); }
  void add(double centre, double error) noexcept {
    sum_.centre += centre;
    sum_.error += error;
    terms_ += std::abs(centre) + error;
    ++count_;
  }

  /// Adds a multiple, by a weight that may be off by `doubt`.
  void add_multiple(std::size_t slot, double weight, double doubt = 0) {
    const form& x = forms_[slot];
    if (x.size() == 0) return;
    add(weight * x.centre, std::abs(weight) * x.error + doubt * x.size());
    add_row(slot, weight);
  }

  /// With L the terms in the paired symbols and R the others, the product of two forms less their centres is
  /// L L' + R (L' + R') + L R'. The weight may be off by a rounding.
  void add_product(std::size_t first, std::size_t second, double weight) {
    const form& a = forms_[first];
    const form& b = forms_[second];
    if (a.size() == 0 || b.size() == 0) return;
    const double a_rest = a.spread - a.paired + a.error;
    const double b_rest = b.spread - b.paired + b.error;
    const double raised = first == second ? a_rest * a_rest / 2 : 0;  // A square is not negative.
    const double error = std::abs(a.centre) * b.error + std::abs(b.centre) * a.error + a_rest * (b.paired + b_rest) +
                         a.paired * b_rest - raised;
    add(weight * (a.centre * b.centre + raised), std::abs(weight) * error);
    terms_ += std::abs(weight) * a.size() * b.size();
    add_row(first, weight * b.centre);
    add_row(second, weight * a.centre);
    if (a.paired == 0 || b.paired == 0) return;
    if (!std::exchange(has_pairs_, true)) pairs_.fill(0);
    const double* left = row_of(first);
    const double* right = row_of(second);
    for (std::size_t i = 0; i < paired_; ++i) {
      for (std::size_t j = 0; j < paired_; j += lanes::size) {
        double* to = &pairs_[i * most_paired + j];
        xsimd::fma(lanes(weight * left[i]), load(right + j), load(to)).store_unaligned(to);
      }
    }
  }

  /// Puts all that was added in a slot, and starts a new sum.
  void close(std::size_t slot) noexcept {
    if (!sources_.empty() || has_pairs_) close_row(row_of(slot));
    if (count_ > 0) sum_.error += terms_ * accumulated_error(8 * count_ + lanes_ + 32) + affine::negligible;
    forms_[slot] = std::exchange(sum_, {});
    terms_ = 0;
    count_ = 0;
    sources_.clear();
  }

  /// A form that holds the values of both.
  void set_either(std::size_t slot, std::size_t first, std::size_t second) {
    add_multiple(first, 0.5);
    add_multiple(second, -0.5);
    close(slot);
    // Both halves of the errors are in the mean already, and only the larger needs to be whole.
    add(0, forms_[slot].size() - std::min(forms_[first].error, forms_[second].error) * (1 - 0x1p-40));
    add_multiple(first, 0.5);
    add_multiple(second, 0.5);
    close(slot);
  }

 private:
  using lanes = pack<double>;
  static constexpr std::size_t most_paired = symbol_space::most_paired;
  static_assert(most_paired % lanes::size == 0);

  [[nodiscard]] double* row_of(std::size_t slot) noexcept { return rows_.data() + slot * lanes_; }

  [[nodiscard]] double paired_part(const double* row) const noexcept {
    double total = 0;
    for (std::size_t j = 0; j < paired_; ++j) total += std::abs(row[j]);
    return total;
  }

  void add_row(std::size_t slot, double weight) {
    if (forms_[slot].spread == 0 || weight == 0) return;
    terms_ += std::abs(weight) * forms_[slot].spread;
    sources_.emplace_back(row_of(slot), weight);
  }

  void close_row(double* row) noexcept {
    for (std::size_t j = 0; j < lanes_; j += lanes::size) {
      lanes total(0.0);
      for (const auto& [from, weight] : sources_) total = xsimd::fma(lanes(weight), load(from + j), total);
      total.store_unaligned(row + j);
    }
    for (std::size_t j = 0, pair = paired_; has_pairs_ && j < paired_; ++j) {
      for (std::size_t i = 0; i < j; ++i) row[pair++] += pairs_[i * most_paired + j] + pairs_[j * most_paired + i];
      row[pair++] += pairs_[j * most_paired + j] / 2;
      sum_.centre += pairs_[j * most_paired + j] / 2;
    }
    has_pairs_ = false;
    lanes spread(0.0);
    for (std::size_t j = 0; j < lanes_; j += lanes::size) spread += xsimd::abs(load(row + j));
    sum_.spread = total_of(spread) * (1 + static_cast<double>(lanes_ + 16) * 0x1p-52);
    sum_.paired = paired_part(row);
  }

  std::size_t lanes_ = 0, paired_ = 0;
  std::vector<form> forms_;
  pack_vector<double> rows_;

  // The sum that is open.
  form sum_;
  double terms_ = 0;
  std::size_t count_ = 0;
  std::vector<std::pair<const double*, double>> sources_;
  std::array<double, most_paired * most_paired> pairs_{};
  bool has_pairs_ = false;
};

}  // namespace rlverif::detail
