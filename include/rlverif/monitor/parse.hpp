#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <rlverif/core/error.hpp>
#include <rlverif/monitor/specification.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif::limits {
inline constexpr std::size_t stl_length = 20'000;  ///< Bytes of a formula's text, and its operations.
inline constexpr std::size_t stl_depth = 200;      ///< Brackets and operators that are open at one time.
}  // namespace rlverif::limits

namespace rlverif::stl {

struct parse_options {
  /// How many seconds one unit of the time stamps lasts. Without it, a window such as [0,200ms] is refused.
  std::optional<double> time_unit{};
  /// Accept a named formula that the last one does not use, and which is therefore not judged.
  bool allow_unused = false;
};

/// A formula that was read from text. It never changes, so threads may share it.
class formula {
 public:
  [[nodiscard]] const std::vector<detail::step>& steps() const noexcept { return steps_; }

  /// The signals that it reads, each once, in the order of the text.
  [[nodiscard]] std::vector<std::string> signals() const {
    std::vector<std::string> names;
    for (const detail::step& node : steps_) {
      if (node.code == detail::op::signal && std::ranges::find(names, node.name) == names.end())
        names.emplace_back(node.name);
    }
    return names;
  }

  /// The named formulas of the text that are no part of it; see `parse_options::allow_unused`.
  [[nodiscard]] const std::vector<std::string>& unused() const noexcept { return unused_; }

  /// The constants and named parts that it reads, which are therefore no signals.
  [[nodiscard]] const std::vector<std::string>& defined() const noexcept { return defined_; }

  /// Runs the atom's steps on a block of samples at a time, so that choosing the operation costs next to nothing.
  void margins(std::size_t atom, detail::columns signals, std::size_t count, double* out) const noexcept {
    using detail::op;
    std::array<double, 8 * limits::stl_depth> stack;  // NOLINT(*-member-init): written before it is read
    // An atom holds at most one value for each of its leaves, and `parse` refuses one that holds more than the limit.
    const std::size_t block = stack.size() / std::min((2 * steps_[atom].size + 1) / 3, limits::stl_depth + 1);
    for (std::size_t done = 0; done < count; done += block) {
      const std::size_t size = std::min(block, count - done);
      double* end = stack.data();
      for (std::size_t position = atom + 1 - steps_[atom].size; position <= atom; ++position) {
        const detail::step& node = steps_[position];
        if (node.code == op::constant) {
          end = std::fill_n(end, size, node.value);
        } else if (node.code == op::signal) {
          end = std::copy_n(signals[position] + done, size, end);
        } else {
          end -= (detail::arity(node.code) - 1) * size;
          detail::calculate(node.code, end - size, size);
        }
      }
      std::copy_n(stack.data(), size, out + done);
    }
  }

 private:
  friend formula parse(std::string_view text, const parse_options& options);

  explicit formula(std::string_view text) : text_{std::make_shared<const std::string>(text)} {}

  std::shared_ptr<const std::string> text_;  // The steps' names point into it, in every copy.
  std::vector<detail::step> steps_;
  std::vector<std::string> unused_, defined_;
};

/// Reads a formula in RTAMT's syntax, after any constants and named parts; see docs/monitor.md. Throws `input_error`
/// with the column and the cause.
[[nodiscard]] formula parse(std::string_view text, const parse_options& options = {});

}  // namespace rlverif::stl

#ifndef RLVERIF_COMPILED
#include <rlverif/monitor/parse.ipp>
#endif
