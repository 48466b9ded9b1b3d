#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/ssmt/quantifier.hpp>
#include <rlverif/ssmt/real.hpp>
#include <rlverif/ssmt/result.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::ssmt::detail {

/// Adds bytes to a total while it lives.
class charge {
 public:
  charge() = default;
  charge(std::size_t& total, std::size_t bytes) noexcept : total_{&total}, bytes_{bytes + overhead} { total += bytes_; }
  charge(const charge& other) noexcept : total_{other.total_}, bytes_{other.bytes_} {
    if (total_ != nullptr) *total_ += bytes_;
  }
  charge(charge&& other) noexcept : total_{std::exchange(other.total_, nullptr)}, bytes_{other.bytes_} {}
  charge& operator=(const charge&) = delete;
  charge& operator=(charge&& other) noexcept {
    std::swap(total_, other.total_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~charge() {
    if (total_ != nullptr) *total_ -= bytes_;
  }

 private:
  static constexpr std::size_t overhead = 32;  // Of a shared pointer and the allocator.
  std::size_t* total_ = nullptr;
  std::size_t bytes_ = 0;
};

/// Which of `cells`, those of the variables from `first` on, is the coarsest of the suspects. It is `cells.size()` if
/// none of them can be halved.
[[nodiscard]] inline std::size_t coarsest(std::span<const quantifier> variables, std::size_t first,
                                          std::span<const cell> cells, variable_set suspects) noexcept {
  std::size_t chosen = cells.size();
  double most = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if ((suspects & only_variable(first + i)) == 0) continue;
    const double coarseness = variables[first + i].axis.coarseness(cells[i]);
    if (coarseness > most) chosen = i;
    most = std::max(most, coarseness);
  }
  return chosen;
}

struct rival {
  std::size_t variable;
  std::size_t decided;
};

/// The matrix, its arguments, and what has been spent on it.
template <class Matrix>
struct work {
  std::span<const quantifier> variables;
  std::size_t first_noise = 0;  ///< The random variables after the last choice begin here.
  const Matrix& matrix;
  const options& asked;
  std::vector<real> values = std::vector<real>(variables.size());
  std::size_t evaluations = 0;
  std::size_t draws = 0;
  std::size_t bytes = 0;
  bool out_of_draws = false;
  std::vector<rival> rivals{};

  [[nodiscard]] double width() const { return asked.width.value_or(asked.threshold ? 0 : 0.01); }

  [[nodiscard]] bool spent() const {
    return out_of_draws || evaluations >= asked.max_evaluations || bytes >= asked.memory_bytes || asked.time.spent();
  }

  void load(std::size_t variable, const cell& part) {
    const interval range = variables[variable].axis.range(part);
    values[variable] = access::make<real>(range, true, range.lower < range.upper ? only_variable(variable) : 0);
  }

  [[nodiscard]] truth evaluate() {
    ++evaluations;
    return matrix(std::span<const real>{values});
  }

  /// Which of the suspects to halve in the loaded `box`, or `box.size()` if none can be. `load_noise(k)` loads the k-th
  /// of some `cases` of noise on which the matrix is unknown.
  ///
  /// It is the one that decides most cases when it alone is shrunk to a point, so a variable that hardly matters is
  /// left whole. Ties go to the coarsest, and so does the choice when that is far behind, so that every cell shrinks in
  /// the end.
  template <class LoadNoise>
  [[nodiscard]] std::size_t culprit(std::span<const cell> box, variable_set suspects, std::size_t cases,
                                    const LoadNoise& load_noise) {
    const std::size_t widest = coarsest(variables, 0, box, suspects);
    if (widest == box.size()) return widest;
    const auto coarseness = [&](std::size_t i) { return variables[i].axis.coarseness(box[i]); };
    rivals.clear();
    for (std::size_t i = 0; i < box.size(); ++i) {
      if ((suspects & only_variable(i)) != 0 && coarseness(i) > coarseness(widest) * 0x1p-16) rivals.push_back({i, 0});
    }
    for (std::size_t k = 0; k < cases && rivals.size() > 1; ++k) {
      load_noise(k);
      for (rival& each : rivals) {
        if (spent()) return widest;
        const std::size_t i = each.variable;
        const real wide = std::exchange(values[i], variables[i].axis.point(box[i]));
        each.decided += evaluate().unknown() ? 0U : 1U;
        values[i] = wide;
      }
    }
    const auto merit = [&](const rival& each) { return std::pair{each.decided, coarseness(each.variable)}; };
    return std::ranges::max(rivals, {}, merit).variable;
  }
};

}  // namespace rlverif::ssmt::detail
