#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <rlverif/monitor/detail/context.hpp>
#include <rlverif/monitor/detail/program.hpp>
#include <span>

namespace rlverif::stl::detail {

enum class averaging : std::uint8_t { none, marked, all };

/// What one pass over a formula computes.
///
/// Each value has one lane or two. Negation swaps the two and everything else treats them apart, which serves AvSTL's
/// pair, the ends of an interval, and atoms that are tightened or loosened according to their polarity.
struct pass {
  std::size_t lanes = 1;
  std::array<double, 2> unseen{};  ///< For each lane, the value of a formula at a time that the trace does not show.
  bool open_end = false;           ///< The run goes on after the trace; otherwise windows stop at its end.
  bool open_gaps = false;          ///< A window that falls between two samples is unseen; otherwise it is empty.
  averaging averages = averaging::none;
  bool open_waits = false;    ///< The end is open for a window that `is_awaited`, even if the run ended.
  bool without_root = false;  ///< The outermost operator, of one argument, is left to the caller.
};

/// One application of a temporal operator.
struct sweep {
  window within;
  bool past = false;
  double beyond = -forever;  ///< Joins the supremum if the window passes the end of the trace,
  double gap = -forever;     ///< or falls between two samples.
  bool nearest = false;      ///< An empty window takes the nearest value instead.
  bool averaged = false;
  double reach = forever;  ///< The result is needed only for this long after the first sample.
};

/// What an atom is at the first and last samples, where it reads one that the trace lacks.
struct padding {
  neighbours read;
  double before = 0, after = 0;
  bool nearest = false;  ///< It takes the nearest value that it has instead.
};

/// The meaning of every operator, for every kind of trace and robustness, as a stack machine.
///
/// A `Domain` holds numbered signals, and has `fill`, `copy`, `swap`, `negate`, `meet` (minimum), `join` (maximum),
/// `shift` (by one sample), `pad`, `eventually` and `until`. Each leaves its result in its first signal.
template <class Domain>
class evaluator {
 public:
  evaluator(Domain& domain, const pass& what) noexcept : domain_{&domain}, pass_{what} {}

  /// `load(position, lane, signal)` writes an atom. The result is in signal 0, and its second lane in signal 1.
  /// `reach` is empty, or says for each step how long after the first sample its value matters.
  template <class Load>
  void run(std::span<const step> steps, std::span<const double> reach, const Load& load) {
    run(steps, reach, load, [](std::size_t /*position*/, std::size_t /*signal*/) {});
  }

  /// The same, and `premise(position, signal)` is shown the left side of each implication.
  template <class Load, class Premise>
  void run(std::span<const step> steps, std::span<const double> reach, const Load& load, const Premise& premise) {
    std::size_t height = 0;
    for (std::size_t position = 0; position + (pass_.without_root ? 1 : 0) < steps.size(); ++position) {
      const step& node = steps[position];
      if (is_term(node.code)) continue;
      reach_ = reach.empty() ? forever : reach[position];
      open_end_ = pass_.open_end || (pass_.open_waits && is_awaited(steps, position));
      if (node.code == op::implies) premise(position - 1 - steps[position - 1].size, (height - 2) * pass_.lanes);
      if (is_atom(node.code)) {
        each(height, [&](std::size_t signal, std::size_t lane) { load(position, lane, signal); });
        pad(height++, steps, position);
      } else if (node.code <= op::falsity) {
        const double value = node.code == op::truth ? forever : -forever;
        each(height++, [&](std::size_t signal, std::size_t) { domain_->fill(signal, value); });
      } else {
        if (node.code >= op::until) --height;
        apply(node, height - 1);
      }
    }
  }

 private:
  template <class Action>
  void each(std::size_t level, const Action& action) {
    for (std::size_t lane = 0; lane < pass_.lanes; ++lane) action(level * pass_.lanes + lane, lane);
  }

  void pad(std::size_t a, std::span<const step> steps, std::size_t atom) {
    const neighbours read = neighbours_of(steps, atom);
    if (read.lag() == 0) return;
    const double absent = stand_in(steps, atom) ? forever : -forever;
    each(a, [&](std::size_t signal, std::size_t lane) {
      domain_->pad(signal, {read, absent, open_end_ ? pass_.unseen[lane] : absent, pass_.averages == averaging::all});
    });
  }

  void negate(std::size_t a) {
    each(a, [&](std::size_t signal, std::size_t) { domain_->negate(signal); });
    if (pass_.lanes == 2) domain_->swap(2 * a, 2 * a + 1);
  }
  void copy(std::size_t to, std::size_t from) {
    each(to, [&](std::size_t signal, std::size_t lane) { domain_->copy(signal, from * pass_.lanes + lane); });
  }
  void meet(std::size_t a, std::size_t b) {
    each(a, [&](std::size_t signal, std::size_t lane) { domain_->meet(signal, b * pass_.lanes + lane); });
  }
  void join(std::size_t a, std::size_t b) {
    each(a, [&](std::size_t signal, std::size_t lane) { domain_->join(signal, b * pass_.lanes + lane); });
  }

  [[nodiscard]] sweep plan(const step& node, std::size_t lane, bool past) const noexcept {
    const bool all = pass_.averages == averaging::all;
    const bool marked = pass_.averages == averaging::marked && is_averaged(node.code) && node.within.upper < forever;
    const bool averaged = !past && (all || marked);
    return {.within = node.within,
            .past = past,
            .beyond = open_end_ && !past ? pass_.unseen[lane] : -forever,
            .gap = pass_.open_gaps ? pass_.unseen[lane] : -forever,
            .nearest = all || averaged,
            .averaged = averaged,
            .reach = past ? forever : reach_};
  }

  void shift(std::size_t a, bool past) {
    each(a, [&](std::size_t signal, std::size_t lane) { domain_->shift(signal, plan({}, lane, past)); });
  }
  void eventually(std::size_t a, const step& node) {
    each(a, [&](std::size_t signal, std::size_t lane) {
      domain_->eventually(signal, plan(node, lane, looks_back(node.code)));
    });
  }
  void always(std::size_t a, const step& node) {
    negate(a);
    eventually(a, node);
    negate(a);
  }
  void until(std::size_t a, const step& node) {
    each(a, [&](std::size_t signal, std::size_t lane) {
      domain_->until(signal, signal + pass_.lanes, plan(node, lane, looks_back(node.code)));
    });
  }

  /// The arguments are at the levels `a` and `a + 1`, and higher levels are free.
  void apply(const step& node, std::size_t a) {
    const std::size_t b = a + 1;
    switch (node.code) {
      case op::negation: return negate(a);
      case op::conjunction: return meet(a, b);
      case op::implies: negate(a); [[fallthrough]];
      case op::disjunction: return join(a, b);
      case op::iff: negate(a); [[fallthrough]];
      case op::exclusive_or:  // (a or b) and not (a and b)
        copy(b + 1, a);
        meet(b + 1, b);
        negate(b + 1);
        join(a, b);
        return meet(a, b + 1);
      case op::strong_next:
      case op::strong_previous: return shift(a, node.code == op::strong_previous);
      case op::next:
      case op::previous:
        negate(a);
        shift(a, node.code == op::previous);
        return negate(a);
      case op::fall: negate(a); [[fallthrough]];
      case op::rise:  // a and not s_prev a
        copy(b, a);
        shift(b, true);
        negate(b);
        return meet(a, b);
      case op::eventually:
      case op::averaged_eventually:
      case op::once: return eventually(a, node);
      case op::always:
      case op::averaged_always:
      case op::historically: return always(a, node);
      case op::release:
      case op::averaged_release:
        negate(a);
        negate(b);
        until(a, node);
        return negate(a);
      case op::unless:  // a until[l,u] b, or always[0,u] a
        copy(b + 1, a);
        always(b + 1, {.code = op::always, .within = {0, node.within.upper}});
        until(a, node);
        return join(a, b + 1);
      default: return until(a, node);
    }
  }

  Domain* domain_;
  pass pass_;
  double reach_ = forever;
  bool open_end_ = false;
};

}  // namespace rlverif::stl::detail
