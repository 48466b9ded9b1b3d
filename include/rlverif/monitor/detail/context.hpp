#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <rlverif/monitor/detail/program.hpp>
#include <span>
#include <utility>

// What the operators around a part of a formula make of it at the ends of a run. Nothing here throws or allocates.
namespace rlverif::stl::detail {

/// Calls `visit(operator, last)` from the root down to the formula at `position`, which is left out. `last` says
/// whether the way leads into the operator's last argument.
template <class Visit>
constexpr void for_each_ancestor(std::span<const step> steps, std::size_t position, const Visit& visit) {
  for (std::size_t at = steps.size() - 1; at != position;) {
    const bool last = position + steps[at - 1].size >= at;
    visit(steps[at], last);
    at -= last ? 1 : 1 + steps[at - 1].size;
  }
}

/// Whether one time in its window can make it true. The other operators with a window, one time can make false.
[[nodiscard]] constexpr bool is_existential(op code) noexcept {
  return code == op::eventually || code == op::once || code == op::until || code == op::since ||
         code == op::averaged_eventually || code == op::averaged_until;
}

[[nodiscard]] constexpr bool negates(op code, bool last) noexcept {
  return code == op::negation || code == op::fall || (code == op::implies && !last);
}

/// How many samples before and after the present an atom reads, through `prev` and `next` of numbers.
struct neighbours {
  std::size_t behind = 0, ahead = 0;
  bool one_sample = true;  ///< All its signals are read at the same one.

  [[nodiscard]] constexpr std::size_t lag() const noexcept { return behind + ahead; }
};

[[nodiscard]] constexpr neighbours neighbours_of(std::span<const step> steps, std::size_t atom) noexcept {
  neighbours read;
  const step* before = nullptr;
  for (const step& node : steps.subspan(atom + 1 - steps[atom].size, steps[atom].size)) {
    if (node.code != op::signal) continue;
    read.behind = std::max(read.behind, static_cast<std::size_t>(std::max(-node.shift, 0)));
    read.ahead = std::max(read.ahead, static_cast<std::size_t>(std::max(node.shift, 0)));
    read.one_sample = read.one_sample && (before == nullptr || before->shift == node.shift);
    before = &node;
  }
  return read;
}

/// The truth of an atom where the run lacks a sample that it reads. `next(x) > 0` is `next (x > 0)`, and so true. An
/// atom that compares samples gets the value that neither breaks the nearest always nor meets the nearest eventually.
[[nodiscard]] constexpr bool stand_in(std::span<const step> steps, std::size_t atom) noexcept {
  if (neighbours_of(steps, atom).one_sample) return true;
  bool truth = true;
  for_each_ancestor(steps, atom, [&](const step& node, bool last) {
    if (has_window(node.code)) truth = (is_existential(node.code) || node.code == op::unless) != last;
    if (negates(node.code, last)) truth = !truth;
  });
  return truth;
}

/// What a formula asks of one of its parts: nothing, a value, or a value for which it waits.
struct demand {
  enum class need : std::uint8_t { none, now, sometime };
  std::array<need, 2> needs{need::none, need::now};  ///< Of its being false, and of its being true.
  bool until_the_end = false;  ///< Then bounded windows are cut in every run, and must stop as the run does.

  /// Moves on to an argument of this operator.
  constexpr void enter(const step& node, bool last) noexcept {
    if (has_window(node.code) && !looks_back(node.code)) {
      const bool endless = node.within.upper == forever;
      const bool waits = last && (endless || (!until_the_end && node.within.lower < node.within.upper));
      need& by_one = needs[is_existential(node.code) ? 1 : 0];
      need& by_all = needs[is_existential(node.code) ? 0 : 1];
      if (waits && by_one != need::none) by_one = need::sometime;
      if (endless) by_all = std::min(by_all, need::now);
      if (endless && !last) by_one = std::min(by_one, need::now);
      until_the_end = until_the_end || endless;
    }
    if (node.code >= op::iff || node.code == op::rise || node.code == op::fall)
      needs.fill(std::max(needs[0], needs[1]));
    if (negates(node.code, last)) std::swap(needs[0], needs[1]);
  }
};

/// Whether the formula waits for this operator to hold throughout a bounded window, as `eventually always[0,5] p` does.
/// A window that the end of the run cuts down to its last sample must not end that wait.
[[nodiscard]] constexpr bool is_awaited(std::span<const step> steps, std::size_t position) noexcept {
  const step& own = steps[position];
  if (!has_window(own.code) || looks_back(own.code) || own.within.upper == forever) return false;
  demand asked;
  for_each_ancestor(steps, position, [&](const step& node, bool last) { asked.enter(node, last); });
  return asked.needs[is_existential(own.code) ? 0 : 1] == demand::need::sometime;
}

/// Holds the times after the first sample at which the formula at `position` has a say.
[[nodiscard]] constexpr window times_asked(std::span<const step> steps, std::size_t position) noexcept {
  window asked{0, 0};
  for_each_ancestor(steps, position, [&](const step& node, bool last) {
    if (!has_window(node.code) && !counts_samples(node.code)) return;
    const double nearest = last ? node.within.lower : 0;
    const bool past = looks_back(node.code) || (counts_samples(node.code) && node.code >= op::previous);
    asked = past ? window{std::max(asked.lower - node.within.upper, 0.0), asked.upper - nearest}
                 : window{asked.lower + nearest, asked.upper + node.within.upper};
  });
  return asked;
}

}  // namespace rlverif::stl::detail
