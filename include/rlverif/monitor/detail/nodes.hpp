#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <rlverif/monitor/detail/program.hpp>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

// The nodes of a formula in C++. Each has its `code`, the `size` of its subtree, and `write(steps)` for its postfix
// form. A term has `value(columns, sample)`, where `columns` begins at the first step of its own subtree.
namespace rlverif::stl::detail {

/// A name held in place, so that a formula needs no heap and cannot outlive its names.
class short_name {
 public:
  constexpr explicit short_name(std::string_view text) noexcept : size_{std::min(text.size(), text_.size())} {
    std::copy_n(text.begin(), size_, text_.begin());
    // A name that is too long must not match a signal that is named as it begins.
    if (size_ < text.size()) std::ranges::copy(cut, text_.end() - cut.size());
  }
  [[nodiscard]] constexpr std::string_view view() const noexcept { return {text_.data(), size_}; }

 private:
  static constexpr std::string_view cut = "... (over 64 bytes)";
  std::array<char, 64> text_{};
  std::size_t size_;
};

template <class T>
concept term = is_term(T::code);

template <class T>
concept compiled = !is_term(T::code);

template <class T>
concept operand = term<T> || std::is_arithmetic_v<T>;

template <class A, class B>
concept operands = operand<A> && operand<B> && (term<A> || term<B>);

struct constant_node {
  static constexpr op code = op::constant;
  static constexpr std::size_t size = 1;
  double number;

  constexpr void write(step* out) const noexcept { *out = {.code = code, .value = number}; }
  [[nodiscard]] double value(columns /*signals*/, std::size_t /*sample*/) const noexcept { return number; }
};

template <operand T>
[[nodiscard]] constexpr auto as_term(const T& x) noexcept {
  if constexpr (term<T>) {
    return x;
  } else {
    return constant_node{static_cast<double>(x)};
  }
}

/// The argument that an operator does not have.
struct no_node {
  static constexpr std::size_t size = 0;

  constexpr void write(step* /*out*/) const noexcept {}
  [[nodiscard]] static double value(columns /*signals*/, std::size_t /*sample*/) noexcept { return 0; }
  void margins(std::size_t /*atom*/, columns /*signals*/, std::size_t /*count*/, double* /*out*/) const noexcept {}
};

}  // namespace rlverif::stl::detail

namespace rlverif::stl {

/// A term or a formula, as the operators of stl.hpp build it. Keep one in `auto`: it owns all its parts.
template <detail::op Code, class A = detail::no_node, class B = detail::no_node, class C = detail::no_node>
struct expression {
  static constexpr detail::op code = Code;
  static constexpr std::size_t size = A::size + B::size + C::size + 1;
  A first;
  B second;
  C third;
  window within;

  // Default member values would be a hard error when a tuple asks whether it can do without arguments.
  constexpr explicit expression(A a, B b = {}, window w = {}, C c = {})
      : first{std::move(a)}, second{std::move(b)}, third{std::move(c)}, within{w} {}

  constexpr void write(detail::step* out) const noexcept {
    first.write(out);
    second.write(out + A::size);
    third.write(out + A::size + B::size);
    out[size - 1] = {.code = code, .size = size, .within = within};
    if constexpr (detail::is_shift(Code)) detail::shift_signals({out, size});
  }

  [[nodiscard]] double value(detail::columns signals, std::size_t sample) const noexcept {
    return detail::calculate<Code>(first.value(signals, sample), second.value(signals + A::size, sample),
                                   third.value(signals + A::size + B::size, sample));
  }

  [[nodiscard]] constexpr std::array<detail::step, size> steps() const noexcept
    requires(!detail::is_term(Code))
  {
    std::array<detail::step, size> out{};
    write(out.data());
    return out;
  }

  void margins([[maybe_unused]] std::size_t atom, detail::columns signals, std::size_t count,
               double* out) const noexcept {
    if constexpr (detail::is_atom(Code)) {
      for (std::size_t i = 0; i < count; ++i) out[i] = value(signals, i);
    } else if (atom + 1 <= A::size) {
      first.margins(atom, signals, count, out);
    } else {
      second.margins(atom - A::size, signals + A::size, count, out);
    }
  }
};

/// A C++ function of terms; see `call`.
template <class Function, class... Arguments>
struct call_expression {
  static constexpr detail::op code = detail::op::call;
  static constexpr std::size_t size = (Arguments::size + ... + 1);
  detail::short_name name;
  Function function;
  std::tuple<Arguments...> arguments;

  constexpr void write(detail::step* out) const noexcept {
    std::apply([&](const Arguments&... each) { ((each.write(out), out += Arguments::size), ...); }, arguments);
    *out = {.code = code, .size = size, .name = name.view()};
  }

  [[nodiscard]] double value(detail::columns signals, std::size_t sample) const noexcept {
    const auto next = [&]<class Term>(const Term& argument) {
      signals += Term::size;
      return argument.value(signals - Term::size, sample);
    };
    const auto values = std::apply([&](const Arguments&... each) { return std::array{next(each)...}; }, arguments);
    for (const double x : values) {
      if (std::isnan(x)) return x;
    }
    return static_cast<double>(std::apply(function, values));
  }
};

namespace detail {

template <op Code, class A, class B>
[[nodiscard]] constexpr auto combine(const A& a, const B& b) {
  return expression<Code, decltype(as_term(a)), decltype(as_term(b))>{as_term(a), as_term(b)};
}

}  // namespace detail
}  // namespace rlverif::stl
