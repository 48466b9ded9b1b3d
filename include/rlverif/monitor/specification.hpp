#pragma once

#include <concepts>
#include <cstddef>
#include <rlverif/monitor/detail/print.hpp>
#include <rlverif/monitor/detail/program.hpp>
#include <span>
#include <string>

namespace rlverif::stl {

/// A formula of signal temporal logic.
///
/// `steps()` is its postfix form, valid while the formula lives. `margins(atom, columns, count, out)` writes by how
/// much the atom at that position holds in each of `count` samples; it neither throws nor allocates. Models: the
/// expressions of stl.hpp, whose atoms are inlined, and `formula`, which `parse` returns.
template <class F>
concept specification = requires(const F& f, std::size_t index, detail::columns signals, double* out) {
  { f.steps() } -> std::convertible_to<std::span<const detail::step>>;
  f.margins(index, signals, index, out);
};

/// The formula as text. `parse` reads it back, unless it calls a C++ function.
template <specification F>
[[nodiscard]] std::string to_string(const F& requirement) {
  const auto& steps = requirement.steps();
  return detail::print(steps, steps.size() - 1);
}

}  // namespace rlverif::stl
