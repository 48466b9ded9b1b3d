#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <rlverif/io/onnx/model.hpp>
#include <rlverif/nn/activation.hpp>
#include <utility>

// One normal form for the many ways to write a function of x: a polynomial in x, plus another times one gate.
//
// Like terms are never joined, so nothing cancels on the way to the form, and each operation adds one rounding to terms
// that the form shows. That is why an activation's `execution_error` holds for any short spelling of it.
namespace rlverif::detail::onnx {

/// A function of x other than a power, with its constants a and b.
struct gate {
  enum class kind : std::uint8_t {
    none,
    exp,      ///< exp(a x)
    sigmoid,  ///< sigmoid(a x)
    erf,      ///< erf(a x)
    tanh,     ///< tanh(a x + b x^3)
    hard,     ///< a x + 1/2, held between 0 and 1
    elu,      ///< with an alpha of a
    softplus,
    mish,      ///< tanh(softplus(x))
    size,      ///< |x|
    softsign,  ///< 1 / (1 + |x|)
    root,
    reciprocal_root
  };

  kind is = kind::none;
  interval a{}, b{};
};

class spelling {
 public:
  using term = std::pair<int, bool>;  ///< The power of x, and whether the gate is a factor.
  static constexpr term one{0, false}, linear{1, false}, cubic{3, false}, gate_alone{0, true}, gated{1, true};

  std::map<term, interval> terms{};
  gate by{};
  int operations = 0;

  [[nodiscard]] static spelling constant(interval number) { return {{{one, number}}}; }
  [[nodiscard]] static spelling variable() { return {{{linear, 1}}}; }

  /// Whether it has these terms and no others.
  [[nodiscard]] bool is(std::initializer_list<term> wanted, gate::kind with = gate::kind::none) const {
    return by.is == with && terms.size() == wanted.size() &&
           std::ranges::all_of(wanted, [&](term each) { return terms.contains(each); });
  }
  [[nodiscard]] bool is_number(double number) const { return is({one}) && exactly(terms.at(one), number); }
  [[nodiscard]] bool is_variable() const { return is({linear}) && exactly(terms.at(linear), 1); }
  [[nodiscard]] interval operator[](term wanted) const { return terms.at(wanted); }
  [[nodiscard]] static bool exactly(interval number, double wanted) noexcept { return same_ends(number, wanted); }

  /// One more operation, whose result is `factor` times a gate.
  [[nodiscard]] std::optional<spelling> then(gate next, interval factor = 1) const {
    return spelling{{{gate_alone, factor}}, next, operations + 1}.checked();
  }

  [[nodiscard]] std::optional<spelling> plus(const spelling& other) const {
    std::optional<spelling> sum = joined(other);
    if (!sum) return sum;
    sum->terms = terms;
    for (const auto& each : other.terms) {
      if (!sum->terms.insert(each).second) return std::nullopt;
    }
    return sum->checked();
  }

  [[nodiscard]] std::optional<spelling> times(const spelling& other) const {
    std::optional<spelling> product = joined(other);
    if (!product || (terms.size() > 1 && other.terms.size() > 1)) return std::nullopt;
    for (const auto& [left, a] : terms) {
      for (const auto& [right, b] : other.terms)
        product->terms[{left.first + right.first, left.second || right.second}] = a * b;
    }
    return product->checked();
  }

  /// Negating never rounds, so it is not counted.
  [[nodiscard]] spelling negated() const {
    spelling result = *this;
    for (auto& [which, factor] : result.terms) factor = -factor;
    return result;
  }

  [[nodiscard]] std::optional<spelling> inverted() const {
    using enum gate::kind;
    if (is({one})) return spelling{{{one, 1 / terms.at(one)}}, {}, operations + 1}.checked();
    if (is({gate_alone}, root)) return then({reciprocal_root}, 1 / terms.at(gate_alone));
    if (!is({one, gate_alone}, by.is) || !same_ends(terms.at(one), terms.at(gate_alone))) return std::nullopt;
    if (by.is == exp) return then({sigmoid, -by.a}, 1 / terms.at(one));
    return by.is == size ? then({softsign}, 1 / terms.at(one)) : std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<spelling> joined(const spelling& other) const {
    if (by.is != gate::kind::none && other.by.is != gate::kind::none) return std::nullopt;
    return spelling{{}, by.is != gate::kind::none ? by : other.by, operations + other.operations + 1};
  }

  /// With modest factors nothing overflows or underflows much sooner than in the usual spelling.
  [[nodiscard]] std::optional<spelling> checked() const {
    const auto modest = [](const auto& each) {
      return each.first.first <= 3 && abs(each.second).lower >= 1e-3 && each.second.magnitude() <= 1e3;
    };
    return std::ranges::all_of(terms, modest) ? std::optional{*this} : std::nullopt;
  }
};

/// The activation that a whole spelling is a multiple of. A parameter that had to be computed is off by a few roundings
/// of a double, which `curve_error` covers. Each limit on operations is what that activation's error has room for.
[[nodiscard]] inline std::optional<recognised_function> activation_spelt(const spelling& f) {
  using enum gate::kind;
  constexpr auto linear = spelling::linear;
  constexpr auto gated = spelling::gated;
  constexpr auto alone = spelling::gate_alone;
  const auto as = [&](const auto& function, interval gain, int most) -> std::optional<recognised_function> {
    if (!function.valid() || f.operations > most) return std::nullopt;
    return recognised_function{function, gain};
  };
  const double a = f.by.a.middle();
  if (f.is({gated}, sigmoid)) return as(silu{a}, f[gated], 7);
  if (f.is({gated}, mish)) return as(rlverif::mish{}, f[gated], 8);
  if (f.is({gated}, hard)) return as(hard_swish{a}, f[gated], 6);
  if (f.is({gated}, softsign)) return as(rlverif::softsign{}, f[gated], 8);
  if (f.is({alone}, reciprocal_root)) return as(rlverif::reciprocal_root{}, f[alone], 8);
  if (f.is({alone}, sigmoid) && spelling::exactly(f.by.a, 1) && spelling::exactly(f[alone], 1))
    return as(rlverif::sigmoid{}, 1, 8);
  // Both gates are odd, so 1 - erf(-a x) is 1 + erf(a x).
  if (!f.is({linear, gated}, f.by.is) || !same_ends(f[linear], a > 0 ? f[gated] : -f[gated])) return std::nullopt;
  if (f.by.is == erf) return as(gelu{std::abs(a)}, 2 * f[linear], 12);
  if (f.by.is == tanh) return as(gelu_tanh{std::abs(a), (a > 0 ? f.by.b : -f.by.b).middle()}, 2 * f[linear], 14);
  return std::nullopt;
}

/// The activation that is `right` above zero and `left` below.
[[nodiscard]] inline std::optional<recognised_function> activation_spelt(const spelling& left, const spelling& right) {
  using enum gate::kind;
  constexpr auto linear = spelling::linear;
  constexpr auto one = spelling::one;
  constexpr auto alone = spelling::gate_alone;
  if (!right.is({linear}) || right[linear].width() > 0 || right.operations > 2 || left.operations > 6)
    return std::nullopt;
  const double gain = right[linear].lower;
  if (right.operations == 0 && gain == 1 && left.is({linear}) && left.operations <= 1 && left[linear].width() == 0)
    return recognised_function{leaky_relu{left[linear].lower}};
  std::optional<interval> depth;
  if (left.is({alone}, elu)) depth = left[alone] * left.by.a;
  if (left.is({one, alone}, exp) && spelling::exactly(left.by.a, 1) && same_ends(left[one], -left[alone]))
    depth = left[alone];
  const selu unit{(depth.value_or(0) / gain).middle(), gain};
  return depth && unit.valid() ? std::optional{recognised_function{unit}} : std::nullopt;
}

}  // namespace rlverif::detail::onnx
