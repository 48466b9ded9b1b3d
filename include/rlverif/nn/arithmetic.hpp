#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <rlverif/sets/interval.hpp>
#include <string_view>

namespace rlverif {

/// The floating-point type in which a network runs, and in which its counterexamples must be representable.
enum class precision : std::uint8_t { float32, float64 };

/// What an answer about a network holds for. With a floating-point type that is the network over the reals, and also
/// every execution in that type: any order of summation, fused or not, with subnormals flushed or not.
enum class arithmetic : std::uint8_t { reals, float32, float64 };

[[nodiscard]] constexpr std::string_view to_string(arithmetic covered) noexcept {
  constexpr std::array<std::string_view, 3> names{"reals", "float32", "float64"};
  return names[static_cast<std::size_t>(covered)];
}

namespace detail {

/// Holds each number of the range once it is rounded to `Scalar`, and also if a subnormal is flushed.
template <class Scalar>
[[nodiscard]] interval rounded_to(interval exact) noexcept {
  const interval held{narrow_down<Scalar>(exact.lower), narrow_up<Scalar>(exact.upper)};
  constexpr double least = std::numeric_limits<Scalar>::min();
  return held.lower < least && held.upper > -least ? hull(held, 0) : held;
}

[[nodiscard]] inline interval rounded_in(arithmetic covered, interval exact) noexcept {
  if (covered == arithmetic::reals) return exact;
  return covered == arithmetic::float32 ? rounded_to<float>(exact) : rounded_to<double>(exact);
}

/// How far so many `operations` may move a sum whose absolute terms add up to `terms`; infinite if it may overflow.
/// `flushed` counts the least normal numbers that it may lose besides.
[[nodiscard]] inline double rounding_in(arithmetic covered, std::size_t operations, double terms,
                                        double flushed) noexcept {
  const auto in = [&]<class Scalar>() {
    using type = std::numeric_limits<Scalar>;
    const double error = accumulated_error<Scalar>(operations) * terms + 4.0 * type::min() * flushed;
    return terms + error < type::max() ? error : infinity;
  };
  if (covered == arithmetic::reals) return 0;
  return covered == arithmetic::float32 ? in.operator()<float>() : in.operator()<double>();
}

}  // namespace detail
}  // namespace rlverif
