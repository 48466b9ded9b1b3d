#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <rlverif/nn/ops/operator.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// Each value divided by a constant that is exactly the model's. Its weight is a reciprocal, so its layer needs
/// `roundings` of at least 2. Knowing the divisor shows that clip(x, -3, 3) / 3 is at most 1.
struct quotients {
  std::vector<value_id> sources{};
  std::vector<double> divisors{};

  [[nodiscard]] std::size_t size() const noexcept { return sources.size(); }
  [[nodiscard]] std::size_t work() const noexcept { return size(); }
  [[nodiscard]] bool whole() const noexcept {
    bool usable = divisors.size() == size();
    for (const double divisor : divisors) usable = usable && std::isnormal(static_cast<float>(1 / divisor));
    return usable;
  }
  [[nodiscard]] std::span<const double> numbers() const noexcept { return divisors; }
  void negate() noexcept {
    for (double& divisor : divisors) divisor = -divisor;
  }

  template <class Visit>
  void each_term(std::size_t row, const Visit& visit) const {
    visit(std::size_t{sources[row]}, 1 / divisors[row]);
  }

  template <class Scalar>
  static void run(std::span<const value_id> read, const layer_pass<Scalar>& pass) noexcept {
    for (std::size_t i = 0; i < read.size(); ++i) {
      for (std::size_t lane = 0; lane < pass.lanes; ++lane)
        pass.sums[i * pass.lanes + lane] = pass.of(read[i])[lane] / pass.numbers[i] + pass.bias[i];
    }
  }
  template <class Scalar>
  void run(const layer_pass<Scalar>& pass) const noexcept {
    run(sources, pass);
  }

  /// Holds a quotient with no bias, whether an execution divides or multiplies by the rounded reciprocal. Rounding to
  /// nearest keeps the order of numbers, so the ends of the range decide. Nothing if a cruder bound must do.
  [[nodiscard]] std::optional<interval> range(std::size_t row, std::span<const interval> values,
                                              arithmetic covered) const noexcept {
    const double divisor = divisors[row];
    const interval source = rounded_in(covered, values[sources[row]]);
    const interval exact = source / divisor;
    if (covered == arithmetic::reals) return exact;
    const auto executed = [&]<class Scalar>(Scalar by) -> std::optional<interval> {
      const double most = std::numeric_limits<Scalar>::max() / 2;
      if (by != divisor || !(source.magnitude() < most) || !(exact.magnitude() < most)) return std::nullopt;
      const auto product = [&](double end) { return double{static_cast<Scalar>(end) * (1 / by)}; };
      const interval both = hull(exact, hull(product(source.lower), product(source.upper)));
      return rounded_to<Scalar>(both);
    };
    return covered == arithmetic::float32 ? executed(static_cast<float>(divisor)) : executed(divisor);
  }
};

}  // namespace rlverif::detail
