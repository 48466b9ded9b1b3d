#pragma once

#include <cmath>

// `std::sin(x)` cannot find our functions of sets, and the compiler would list every overload that it tried. These
// overloads, which are never a better match than ours, stop the build with the cure instead. No valid program calls
// one.
namespace rlverif::detail {

template <class T>
inline constexpr bool stands_for_a_set = false;

/// A second argument, if there is one. It needs a conversion, so that it matches no better than a number does a set.
struct any_argument {
  any_argument() = default;
  any_argument(const auto& /*given*/) noexcept {}  // NOLINT(*-explicit-*)
};

template <class Set>
[[nodiscard]] Set qualified_with_std(const Set& x) {
  static_assert(!stands_for_a_set<Set>,
                "std::sin and the other functions of <cmath> take only numbers, but a proof runs this code on sets. "
                "Write sin(x) without std::, after using namespace rlverif or using std::sin");
  return x;
}

}  // namespace rlverif::detail

// NOLINTBEGIN(bugprone-std-namespace-modification,bugprone-macro-parentheses): a qualified call looks nowhere else
#define RLVERIF_REFUSE_STD(name)                                         \
  template <class Set>                                                   \
    requires rlverif::detail::stands_for_a_set<Set>                      \
  Set name(const Set& x, rlverif::detail::any_argument /*other*/ = {}) { \
    return rlverif::detail::qualified_with_std(x);                       \
  }
namespace std {
RLVERIF_REFUSE_STD(abs)
RLVERIF_REFUSE_STD(acos)
RLVERIF_REFUSE_STD(asin)
RLVERIF_REFUSE_STD(atan)
RLVERIF_REFUSE_STD(atan2)
RLVERIF_REFUSE_STD(cos)
RLVERIF_REFUSE_STD(exp)
RLVERIF_REFUSE_STD(floor)
RLVERIF_REFUSE_STD(fmod)
RLVERIF_REFUSE_STD(hypot)
RLVERIF_REFUSE_STD(log)
RLVERIF_REFUSE_STD(pow)
RLVERIF_REFUSE_STD(sin)
RLVERIF_REFUSE_STD(sqrt)
RLVERIF_REFUSE_STD(tan)
RLVERIF_REFUSE_STD(tanh)
}  // namespace std
#undef RLVERIF_REFUSE_STD
// NOLINTEND(bugprone-std-namespace-modification,bugprone-macro-parentheses)
