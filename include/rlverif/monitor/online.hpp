#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/monitor/detail/evaluator.hpp>
#include <rlverif/monitor/detail/online_plan.hpp>
#include <rlverif/monitor/detail/sampled_domain.hpp>
#include <rlverif/monitor/specification.hpp>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace rlverif::stl {

struct online_result {
  static constexpr guarantee rests_on = guarantee::sampled;

  double lower = -detail::forever;        ///< The space robustness at the first sample is at least this,
  double upper = detail::forever;         ///< and at most this, whatever samples follow.
  std::optional<bool> verdict{};          ///< Empty while it is open.
  std::optional<std::uint64_t> sample{};  ///< Which one settled the verdict, from 0.
  std::size_t atom = 0;                   ///< With `sample`; for `online_monitor::atom_text`.

  [[nodiscard]] bool satisfied() const noexcept { return verdict == true; }
  [[nodiscard]] bool violated() const noexcept { return verdict == false; }
};

/// The `Capacity` that an `online_monitor` needs, in numbers; 0 if the formula cannot be monitored.
template <specification F>
[[nodiscard]] constexpr std::size_t online_capacity(const F& requirement, double period) noexcept {
  const auto& steps = requirement.steps();
  return detail::plan_online(steps, period).numbers;
}

/// Monitors samples that arrive at a fixed period, in memory that depends on the formula's inner windows alone.
///
/// Every window must be bounded, except that of an outermost always or eventually. With a `Capacity` and a formula
/// written in C++ it never uses the heap; otherwise only its constructor does. It throws no errors: after one,
/// `error()` says which, and `result()` claims nothing.
///
/// It keeps the atoms' recent margins. Whenever its buffer is full, the evaluator of whole traces settles half of it.
template <specification F, std::size_t Capacity = std::dynamic_extent>
class online_monitor {
 public:
  /// `names` says which signal each value of a sample is.
  online_monitor(F requirement, std::span<const std::string_view> names, double period = 1)
      : formula_{std::move(requirement)}, steps_{formula_.steps()}, width_{names.size()} {
    plan_ = detail::plan_online(steps_, period);
    if (plan_.numbers > Capacity) plan_.error = online_error::out_of_memory;
    if (error() != online_error::none) return;
    if constexpr (Capacity == std::dynamic_extent) memory_.resize(plan_.numbers);
    if constexpr (!requires { F::size; }) {
      index_.resize(steps_.size());
      signals_.resize(steps_.size());
    }
    for (std::size_t position = 0, atoms = 0; position < steps_.size(); ++position) {
      detail::step& node = steps_[position];
      node.within = detail::in_periods(node.within, period);
      if (detail::is_atom(node.code)) index_[position] = atoms++;
      if (node.code == detail::op::signal) {
        index_[position] = static_cast<std::size_t>(std::ranges::find(names, node.name) - names.begin());
        if (index_[position] == names.size()) plan_.error = online_error::unknown_signal;
      }
      node.name = {};  // It would dangle in a copy of the monitor.
    }
    for (std::size_t i = 0; i < plan_.samples; ++i) memory_[i] = static_cast<double>(i);
    reset();
  }

  [[nodiscard]] online_error error() const noexcept { return plan_.error; }

  /// Begins a new run, and forgets a bad sample.
  void reset() noexcept {
    if (error() == online_error::bad_sample) plan_.error = online_error::none;
    first_ = next_ = count_ = 0;
    settled_ = nothing();
  }

  /// Takes the next sample, in constant time on average. Returns false after any error.
  bool add(std::span<const double> values) noexcept {
    if (error() != online_error::none) return false;
    if (values.size() != width_) return reject();
    if (held() == plan_.samples) settle();
    for (std::size_t position = 0; position < steps_.size(); ++position) {
      if (steps_[position].code == detail::op::signal)
        signals_[position] = remember(position, values[index_[position]]);
      if (!detail::is_atom(steps_[position].code)) continue;
      const detail::neighbours read = plan_.lag == 0 ? detail::neighbours{} : point_back(position);
      if (count_ < read.lag()) continue;
      double* margin = history(index_[position]) + held() - read.ahead;
      formula_.margins(position, signals_.data(), 1, margin);
      if (std::isnan(*margin)) return reject();
    }
    ++count_;
    return true;
  }

  /// What the samples so far show. The time that it takes is linear in the inner windows.
  [[nodiscard]] online_result result() noexcept { return judged(false); }

  /// The answer if the run ends here.
  [[nodiscard]] online_result final_result() noexcept { return judged(true); }

  /// For logs; this allocates.
  [[nodiscard]] std::string atom_text(std::size_t atom) const {
    const auto& steps = formula_.steps();
    return detail::print(steps, atom);
  }

 private:
  struct summary {
    double lower, upper, code;
  };

  [[nodiscard]] online_result judged(bool complete) noexcept {
    if (error() != online_error::none || count_ == 0) return {};
    summary all = fold(count_, complete);
    if (!complete && static_cast<double>(count_) <= plan_.over.upper)
      all = {pick(all.lower, -detail::forever), pick(all.upper, detail::forever), pick(all.code, 0)};
    online_result found{.lower = all.lower, .upper = all.upper};
    if (all.code == 0) return found;
    found.verdict = all.code > 0;
    if (std::isinf(all.code)) return found;
    const detail::evidence codes{steps_.size()};
    found.sample = codes.sample(all.code);
    found.atom = codes.atom(all.code);
    return found;
  }

  template <class T>
  [[nodiscard]] static auto for_each_step() {
    if constexpr (requires { F::size; }) {
      return std::array<T, F::size>{};
    } else {
      return std::vector<T>{};
    }
  }

  [[nodiscard]] std::size_t held() const noexcept { return static_cast<std::size_t>(count_ - first_); }
  [[nodiscard]] double* history(std::size_t atom) noexcept { return memory_.data() + (1 + atom) * plan_.samples; }
  [[nodiscard]] double pick(double a, double b) const noexcept { return plan_.least ? std::min(a, b) : std::max(a, b); }

  [[nodiscard]] summary nothing() const noexcept {
    const double neutral = plan_.least ? detail::forever : -detail::forever;
    return {neutral, neutral, neutral};
  }

  /// Where a signal's value is. The `lag` earlier ones follow it.
  [[nodiscard]] const double* remember(std::size_t position, const double& value) noexcept {
    if (plan_.lag == 0) return &value;
    double* recent = memory_.data() + plan_.numbers - (position + 1) * (plan_.lag + 1);
    std::copy_backward(recent, recent + plan_.lag, recent + plan_.lag + 1);
    *recent = value;
    return recent;
  }

  /// Points an atom's signals at their values for the last sample whose neighbours have all arrived.
  [[nodiscard]] detail::neighbours point_back(std::size_t atom) noexcept {
    const detail::neighbours read = detail::neighbours_of(steps_, atom);
    for (std::size_t position = atom + 1 - steps_[atom].size; position < atom; ++position) {
      if (steps_[position].code == detail::op::signal)
        signals_[position] += static_cast<std::ptrdiff_t>(read.ahead) - steps_[position].shift;
    }
    return read;
  }

  bool reject() noexcept {
    plan_.error = online_error::bad_sample;
    return false;
  }

  /// What is settled, joined with the body's values at the samples from `next_` to before `end`.
  [[nodiscard]] summary fold(std::uint64_t end, bool complete) noexcept {
    const double from = std::max(static_cast<double>(next_), plan_.over.lower) - static_cast<double>(first_);
    const double to = std::min(static_cast<double>(end), plan_.over.upper + 1) - static_cast<double>(first_);
    if (from >= to) return settled_;
    detail::sampled_domain domain{{memory_.data(), held()}, 0, history(plan_.atoms)};
    const auto run = [&](bool truths) {
      const detail::evidence codes{steps_.size()};
      detail::pass what{.open_end = !complete, .open_waits = truths, .without_root = plan_.body < steps_.size()};
      if (!truths) {
        what.lanes = 2;
        what.unseen = {-detail::forever, detail::forever};
      }
      detail::evaluator{domain, what}.run(steps_, {}, [&](std::size_t atom, std::size_t /*lane*/, std::size_t signal) {
        double* out = domain.data(signal);
        std::copy_n(history(index_[atom]), held(), out);
        if (!truths) return;
        const std::uint64_t known = first_ + detail::neighbours_of(steps_, atom).ahead;
        for (std::size_t i = 0; i < held(); ++i)
          out[i] = codes.encode(detail::holds(steps_[atom].code, out[i]), known + i, atom);
      });
    };
    const auto join = [&](std::size_t signal, double value) {
      for (auto i = static_cast<std::size_t>(from); i < static_cast<std::size_t>(to); ++i)
        value = pick(value, domain.data(signal)[i]);
      return value;
    };
    run(false);
    summary all{join(0, settled_.lower), join(1, settled_.upper), 0};
    run(true);
    all.code = join(0, settled_.code);
    return all;
  }

  void settle() noexcept {
    settled_ = fold(count_ - plan_.ahead, false);
    next_ = count_ - plan_.ahead;
    const std::size_t dropped = held() - plan_.ahead - plan_.behind;
    for (std::size_t atom = 0; atom < plan_.atoms; ++atom)
      std::copy(history(atom) + dropped, history(atom) + held(), history(atom));
    first_ += dropped;
  }

  std::remove_const_t<F> formula_;
  decltype(for_each_step<detail::step>()) steps_;   // With windows in periods.
  decltype(for_each_step<std::size_t>()) index_{};  // A signal's place in a sample, or an atom's among the atoms.
  decltype(for_each_step<const double*>()) signals_{};
  std::conditional_t<Capacity == std::dynamic_extent, std::vector<double>,
                     std::array<double, Capacity == std::dynamic_extent ? 0 : Capacity>>
      memory_{};
  detail::online_plan plan_;
  std::size_t width_;
  std::uint64_t first_ = 0;  // The oldest sample that is held.
  std::uint64_t next_ = 0;   // The first at which the body is not settled.
  std::uint64_t count_ = 0;
  summary settled_{};
};

}  // namespace rlverif::stl
