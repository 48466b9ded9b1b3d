#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/nn/ops/operator.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// A few terms for each neuron: work on each element, the sum of tensors, a mean, or interpolation.
struct sparse_sums {
  std::vector<value_id> sources{};
  std::vector<double> weights{};
  std::vector<std::size_t> starts{0};  ///< Of each neuron's terms, and then their end.

  /// Neuron i is `weight` times value i.
  [[nodiscard]] static sparse_sums diagonal(std::size_t count, double weight = 1) {
    sparse_sums each;
    for (std::size_t i = 0; i < count; ++i) each.add(i, weight).end_row();
    return each;
  }

  /// Adds a term to the next neuron.
  sparse_sums& add(std::size_t value, double weight) {
    sources.push_back(id_of(value));
    weights.push_back(weight);
    return *this;
  }
  void end_row() { starts.push_back(sources.size()); }

  [[nodiscard]] std::size_t size() const noexcept { return starts.size() - 1; }
  [[nodiscard]] std::size_t work() const noexcept { return sources.size(); }
  [[nodiscard]] bool whole() const noexcept {
    return weights.size() == sources.size() && starts.back() == sources.size() && std::ranges::is_sorted(starts);
  }
  [[nodiscard]] std::span<const double> numbers() const noexcept { return weights; }
  void negate() noexcept {
    for (double& weight : weights) weight = -weight;
  }

  /// Visits each list of values that go into one sum.
  template <class Visit>
  void each_list(const Visit& visit) {
    for (std::size_t i = 0; i < size(); ++i) visit(std::span{sources}.subspan(starts[i], starts[i + 1] - starts[i]));
  }

  template <class Visit>
  void each_term(std::size_t row, const Visit& visit) const {
    for (std::size_t k = starts[row]; k < starts[row + 1]; ++k) {
      if (weights[k] != 0) visit(std::size_t{sources[k]}, weights[k]);
    }
  }

  /// The bias comes last and is rounded on its own, as when a runtime runs a Mul and then an Add.
  template <class Scalar>
  static void run(std::span<const value_id> read, std::span<const std::size_t> firsts,
                  const layer_pass<Scalar>& pass) noexcept {
    for (std::size_t i = 0; i + 1 < firsts.size(); ++i) {
      Scalar* sum = pass.sums + i * pass.lanes;
      std::fill_n(sum, pass.lanes, Scalar{0});
      for (std::size_t k = firsts[i]; k < firsts[i + 1]; ++k)
        std::transform(sum, sum + pass.lanes, pass.of(read[k]), sum,
                       [w = pass.numbers[k]](Scalar a, Scalar x) { return a + w * x; });
      std::transform(sum, sum + pass.lanes, sum, [bias = pass.bias[i]](Scalar a) { return a + bias; });
    }
  }
  template <class Scalar>
  void run(const layer_pass<Scalar>& pass) const noexcept {
    run(sources, starts, pass);
  }
};

}  // namespace rlverif::detail
