#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <rlverif/sets/functions.hpp>
#include <span>
#include <tuple>
#include <vector>

namespace rlverif::detail {

// clang-format off
enum class tape_op : std::uint8_t {
  constant, input,                                                               // No argument,
  negate, square, sqrt, exp, log, sin, cos, tan, asin, acos, atan, tanh, abs, floor,  // one,
  add, subtract, multiply, divide, power, atan2, hypot, min, max, fmod,          // two,
  if_positive,                                                                   // and three.
};
// clang-format on

[[nodiscard]] constexpr std::size_t arity(tape_op code) noexcept {
  if (code == tape_op::if_positive) return 3;
  if (code >= tape_op::add) return 2;
  return code >= tape_op::negate ? 1 : 0;
}

/// An operation on any scalar. It ignores the arguments that it does not take.
template <class S>
[[nodiscard]] S calculate(tape_op code, const S& a, const S& b, const S& c) {
  // clang-format off
  switch (code) {
    case tape_op::negate: return -a;
    case tape_op::square: return square(a);
    case tape_op::sqrt: return sqrt(a);
    case tape_op::exp: return exp(a);
    case tape_op::log: return log(a);
    case tape_op::sin: return sin(a);
    case tape_op::cos: return cos(a);
    case tape_op::tan: return tan(a);
    case tape_op::asin: return asin(a);
    case tape_op::acos: return acos(a);
    case tape_op::atan: return atan(a);
    case tape_op::tanh: return tanh(a);
    case tape_op::abs: return abs(a);
    case tape_op::floor: return floor(a);
    case tape_op::add: return a + b;
    case tape_op::subtract: return a - b;
    case tape_op::multiply: return a * b;
    case tape_op::divide: return a / b;
    case tape_op::power: return pow(a, b);
    case tape_op::atan2: return atan2(a, b);
    case tape_op::hypot: return hypot(a, b);
    case tape_op::min: return min(a, b);
    case tape_op::max: return max(a, b);
    case tape_op::fmod: return fmod(a, b);
    case tape_op::if_positive: return if_positive(a, b, c);
    default: return a;
  }
  // clang-format on
}

/// Equations as a list of operations, each of which reads earlier ones. An operation that is there already is not added
/// again.
class tape {
 public:
  using id = std::uint32_t;

  struct node {
    tape_op code = tape_op::constant;
    std::array<id, 3> arguments{};  ///< Of an input, the first is its number.
    interval value{};               ///< Of a constant. It is wider than a point if no double is exact.
  };

  [[nodiscard]] std::span<const node> nodes() const noexcept { return nodes_; }

  id constant(interval value) { return intern({tape_op::constant, {}, value}); }
  id input(std::size_t number) { return intern({tape_op::input, {static_cast<id>(number)}}); }
  id add(tape_op code, id a, id b = 0, id c = 0) {
    if (code == tape_op::multiply && a == b) return add(tape_op::square, a);
    return intern({code, {a, arity(code) > 1 ? b : 0, arity(code) > 2 ? c : 0}});
  }

 private:
  id intern(const node& next) {
    const std::tuple key{next.code, next.arguments, std::bit_cast<std::uint64_t>(next.value.lower),
                         std::bit_cast<std::uint64_t>(next.value.upper)};
    const auto [place, fresh] = known_.try_emplace(key, static_cast<id>(nodes_.size()));
    if (fresh) nodes_.push_back(next);
    return place->second;
  }

  std::vector<node> nodes_;
  std::map<std::tuple<tape_op, std::array<id, 3>, std::uint64_t, std::uint64_t>, id> known_;
};

}  // namespace rlverif::detail
