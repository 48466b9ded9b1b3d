#pragma once

#include <cstddef>
#include <rlverif/monitor/detail/nodes.hpp>
#include <rlverif/monitor/specification.hpp>
#include <string_view>

// Signal temporal logic as C++ expressions, whose atoms compile to inlined loops. docs/monitor.md has the meanings.
//
//   const auto keeps_distance = stl::always({0, 65}, stl::eventually({0, 30}, stl::signal("gap") >= 8));
//
// Building a formula neither throws nor allocates. Its names and windows are checked when it meets a trace.
namespace rlverif::stl {

/// A signal of the trace, by a name of at most 64 bytes, which is copied.
class signal {
 public:
  static constexpr detail::op code = detail::op::signal;
  static constexpr std::size_t size = 1;

  constexpr explicit signal(std::string_view name) noexcept : name_{name} {}

  constexpr void write(detail::step* out) const noexcept { *out = {.code = code, .name = name_.view()}; }
  [[nodiscard]] static double value(detail::columns signals, std::size_t sample) noexcept { return (*signals)[sample]; }

 private:
  detail::short_name name_;
};

/// A term that a lambda computes from other terms, as in `call("range", distance, x, y) > 2`. The name is for printing.
/// The function must not throw, and its result must depend on its arguments alone.
template <class Function, detail::operand First, detail::operand... Rest>
[[nodiscard]] constexpr auto call(std::string_view name, Function function, const First& first, const Rest&... rest) {
  return call_expression<Function, decltype(detail::as_term(first)), decltype(detail::as_term(rest))...>{
      detail::short_name{name}, function, {detail::as_term(first), detail::as_term(rest)...}};
}

/// The atom `call(...) > 0`. The function returns a margin, or a bool, whose robustness is then 1 or 0.
template <class Function, detail::operand... Arguments>
[[nodiscard]] constexpr auto atom(std::string_view name, Function function, const Arguments&... arguments) {
  return detail::combine<detail::op::greater>(call(name, function, arguments...), 0);
}

/// The term `margin > 0 ? above : otherwise`.
template <detail::term Margin, detail::operand Above, detail::operand Otherwise>
[[nodiscard]] constexpr auto if_positive(const Margin& margin, const Above& above, const Otherwise& otherwise) {
  return expression<detail::op::if_positive, Margin, decltype(detail::as_term(above)),
                    decltype(detail::as_term(otherwise))>{
      margin, detail::as_term(above), {}, detail::as_term(otherwise)};
}

/// The formula that always holds.
inline constexpr expression<detail::op::truth> truth{detail::no_node{}};
/// The formula that never holds.
inline constexpr expression<detail::op::falsity> falsity{detail::no_node{}};

// clang-format off
// Terms and atoms. One side may be a number.
template <detail::term A>
[[nodiscard]] constexpr auto operator-(const A& a) { return expression<detail::op::negate, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto abs(const A& a) { return expression<detail::op::abs, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto sqrt(const A& a) { return expression<detail::op::sqrt, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto exp(const A& a) { return expression<detail::op::exp, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto ln(const A& a) { return expression<detail::op::ln, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto log(const A& a) { return expression<detail::op::ln, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto sin(const A& a) { return expression<detail::op::sin, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto cos(const A& a) { return expression<detail::op::cos, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto tan(const A& a) { return expression<detail::op::tan, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto asin(const A& a) { return expression<detail::op::asin, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto acos(const A& a) { return expression<detail::op::acos, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto atan(const A& a) { return expression<detail::op::atan, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto tanh(const A& a) { return expression<detail::op::tanh, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto floor(const A& a) { return expression<detail::op::floor, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto previous(const A& a) { return expression<detail::op::earlier, A>{a}; }
template <detail::term A>
[[nodiscard]] constexpr auto next(const A& a) { return expression<detail::op::later, A>{a}; }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto operator+(const A& a, const B& b) { return detail::combine<detail::op::add>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto operator-(const A& a, const B& b) { return detail::combine<detail::op::subtract>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto operator*(const A& a, const B& b) { return detail::combine<detail::op::multiply>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto operator/(const A& a, const B& b) { return detail::combine<detail::op::divide>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto pow(const A& a, const B& b) { return detail::combine<detail::op::power>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto atan2(const A& a, const B& b) { return detail::combine<detail::op::atan2>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto hypot(const A& a, const B& b) { return detail::combine<detail::op::hypot>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto fmod(const A& a, const B& b) { return detail::combine<detail::op::fmod>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto min(const A& a, const B& b) { return detail::combine<detail::op::min>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto max(const A& a, const B& b) { return detail::combine<detail::op::max>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto operator<(const A& a, const B& b) { return detail::combine<detail::op::less>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto operator<=(const A& a, const B& b) { return detail::combine<detail::op::less_equal>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto operator>(const A& a, const B& b) { return detail::combine<detail::op::greater>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto operator>=(const A& a, const B& b) { return detail::combine<detail::op::greater_equal>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto operator==(const A& a, const B& b) { return detail::combine<detail::op::equal>(a, b); }
template <class A, class B> requires detail::operands<A, B>
[[nodiscard]] constexpr auto operator!=(const A& a, const B& b) { return detail::combine<detail::op::not_equal>(a, b); }

// Connectives.
template <detail::compiled A>
[[nodiscard]] constexpr auto operator!(const A& a) { return expression<detail::op::negation, A>{a}; }
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto operator&&(const A& a, const B& b) { return expression<detail::op::conjunction, A, B>{a, b}; }
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto operator||(const A& a, const B& b) { return expression<detail::op::disjunction, A, B>{a, b}; }
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto implies(const A& a, const B& b) { return expression<detail::op::implies, A, B>{a, b}; }
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto iff(const A& a, const B& b) { return expression<detail::op::iff, A, B>{a, b}; }
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto operator^(const A& a, const B& b) { return expression<detail::op::exclusive_or, A, B>{a, b}; }

// The neighbouring sample. Where a run has none, the strong forms are false and the others true.
template <detail::compiled A>
[[nodiscard]] constexpr auto next(const A& a) { return expression<detail::op::next, A>{a}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto strong_next(const A& a) { return expression<detail::op::strong_next, A>{a}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto previous(const A& a) { return expression<detail::op::previous, A>{a}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto strong_previous(const A& a) { return expression<detail::op::strong_previous, A>{a}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto rise(const A& a) { return expression<detail::op::rise, A>{a}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto fall(const A& a) { return expression<detail::op::fall, A>{a}; }

// Future and past, with a window or without end. `unless` is the weak until.
template <detail::compiled A>
[[nodiscard]] constexpr auto eventually(window w, const A& a) { return expression<detail::op::eventually, A>{a, {}, w}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto eventually(const A& a) { return expression<detail::op::eventually, A>{a}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto always(window w, const A& a) { return expression<detail::op::always, A>{a, {}, w}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto always(const A& a) { return expression<detail::op::always, A>{a}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto once(window w, const A& a) { return expression<detail::op::once, A>{a, {}, w}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto once(const A& a) { return expression<detail::op::once, A>{a}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto historically(window w, const A& a) { return expression<detail::op::historically, A>{a, {}, w}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto historically(const A& a) { return expression<detail::op::historically, A>{a}; }
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto until(window w, const A& a, const B& b) {
  return expression<detail::op::until, A, B>{a, b, w};
}
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto until(const A& a, const B& b) { return expression<detail::op::until, A, B>{a, b}; }
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto release(window w, const A& a, const B& b) {
  return expression<detail::op::release, A, B>{a, b, w};
}
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto release(const A& a, const B& b) { return expression<detail::op::release, A, B>{a, b}; }
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto unless(window w, const A& a, const B& b) {
  return expression<detail::op::unless, A, B>{a, b, w};
}
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto unless(const A& a, const B& b) { return expression<detail::op::unless, A, B>{a, b}; }
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto since(window w, const A& a, const B& b) {
  return expression<detail::op::since, A, B>{a, b, w};
}
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto since(const A& a, const B& b) { return expression<detail::op::since, A, B>{a, b}; }

// AvSTL (Akazaki and Hasuo, 2015). `averaged_robustness` averages these; elsewhere they mean the plain operators.
template <detail::compiled A>
[[nodiscard]] constexpr auto averaged_eventually(window w, const A& a) { return expression<detail::op::averaged_eventually, A>{a, {}, w}; }
template <detail::compiled A>
[[nodiscard]] constexpr auto averaged_always(window w, const A& a) { return expression<detail::op::averaged_always, A>{a, {}, w}; }
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto averaged_until(window w, const A& a, const B& b) {
  return expression<detail::op::averaged_until, A, B>{a, b, w};
}
template <detail::compiled A, detail::compiled B>
[[nodiscard]] constexpr auto averaged_release(window w, const A& a, const B& b) {
  return expression<detail::op::averaged_release, A, B>{a, b, w};
}
// clang-format on

/// Expeditiousness: within `limit`, and the sooner the better.
template <detail::compiled A>
[[nodiscard]] constexpr auto expeditiously(double limit, const A& a) {
  return averaged_eventually({0, limit}, a);
}

/// A soft deadline: any time up to `soft` is as good, and from then until `hard` later is worse.
template <detail::compiled A>
[[nodiscard]] constexpr auto deadline(double soft, double hard, const A& a) {
  return eventually({0, soft}, a) || averaged_eventually({soft, hard}, a);
}

/// Persistence: at least until `least`, and from then until `most` the longer the better.
template <detail::compiled A>
[[nodiscard]] constexpr auto persistently(double least, double most, const A& a) {
  return always({0, least}, a) && averaged_always({least, most}, a);
}

}  // namespace rlverif::stl
