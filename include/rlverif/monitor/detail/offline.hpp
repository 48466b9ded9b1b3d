#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/monitor/detail/atom_signals.hpp>
#include <rlverif/monitor/detail/dense_domain.hpp>
#include <rlverif/monitor/detail/print.hpp>
#include <rlverif/monitor/detail/sampled_domain.hpp>
#include <rlverif/monitor/options.hpp>
#include <rlverif/monitor/specification.hpp>
#include <rlverif/monitor/trace.hpp>
#include <span>
#include <string>
#include <vector>

namespace rlverif::stl::detail {

/// What stands for an atom in a pass.
enum class reading : std::uint8_t { margin, signed_parts, duration, endless_duration, evidence };

/// A formula bound to a whole trace.
class offline {
 public:
  /// The formula and the trace must outlive this.
  offline(const formula_ref& requirement, const trace& run, const options& chosen)
      : formula_{requirement}, steps_{requirement.steps()}, times_{run.times()}, options_{chosen} {
    bind(run);
  }

  [[nodiscard]] std::span<const step> steps() const noexcept { return steps_; }

  /// What an evaluation may find besides its value.
  struct findings {
    std::vector<double>* series = nullptr;            ///< The first lane's value at every sample.
    std::vector<std::size_t>* untriggered = nullptr;  ///< The premises that are never above 0 when they are asked.
  };

  /// Each lane's value at the first sample.
  [[nodiscard]] std::array<double, 2> evaluate(const pass& what, reading atoms) const {
    return evaluate(what, atoms, {});
  }

  [[nodiscard]] std::array<double, 2> evaluate(const pass& what, reading atoms, findings found) const {
    const std::size_t signals = stack_height(steps_) * what.lanes;
    const auto run = [&](auto& domain, const auto& load) {
      const auto premise = [&](std::size_t position, std::size_t signal) {
        if (found.untriggered != nullptr && !ever_positive(domain.data(signal), times_asked(steps_, position)))
          found.untriggered->push_back(position);
      };
      evaluator{domain, what}.run(steps_, found.series == nullptr ? reach_ : std::span<const double>{}, load, premise);
      for (std::size_t i = 0; found.series != nullptr && i < times_.size(); ++i)
        found.series->push_back(at_sample(domain.data(0), i) + 0.0);
      return std::array{at_sample(domain.data(0), 0), at_sample(domain.data(what.lanes - 1), 0)};
    };
    if (options_.interpolation == interpolation::sampled) {
      // NOLINTNEXTLINE(*-avoid-c-arrays): a vector would first fill it with zeros
      const auto memory = std::make_unique_for_overwrite<double[]>((sampled_domain::scratch + signals) * times_.size());
      sampled_domain domain{times_, tolerance_, memory.get()};
      return run(domain, [&](std::size_t atom, std::size_t lane, std::size_t signal) {
        load_sampled(atom, lane, atoms, domain.data(signal));
      });
    }
    dense_domain domain{signals, times_.back() - times_[0], tolerance_};
    return run(domain, [&](std::size_t atom, std::size_t lane, std::size_t signal) {
      domain.data(signal) = load_dense(atom, lane, atoms);
    });
  }

  [[nodiscard]] bool measures_time() const noexcept {
    return options_.kind != robustness_kind::space && options_.kind != robustness_kind::averaged;
  }

  [[nodiscard]] double robustness(reading durations = reading::duration, std::vector<double>* series = nullptr) const {
    const bool averaged = options_.kind == robustness_kind::averaged;
    const pass what{.lanes = margin(0) == 0 ? 1U : 2U, .averages = averaged ? averaging::all : averaging::none};
    return evaluate(what, measures_time() ? durations : reading::margin, {.series = series})[0] + 0.0;  // Never -0.
  }

 private:
  void bind(const trace& run) {
    if (times_.empty()) throw input_error{"the trace has no samples"};
    if (!std::isfinite(options_.margin)) throw input_error{"the margin must be a finite number"};
    if (!(options_.time_tolerance.value_or(0) >= 0)) throw input_error{"the time tolerance must not be negative"};
    const double rounding = 0x1p-50 * std::max(std::abs(times_.front()), std::abs(times_.back()));
    if (times_.size() > 1)
      tolerance_ = std::min(options_.time_tolerance.value_or(1e-6 * run.least_step() + rounding), run.least_step() / 4);
    signals_.resize(steps_.size());
    reach_.resize(steps_.size());
    int behind = 0;  // Of the present atom, whose first margin is for that sample.
    for (std::size_t position = steps_.size(); position-- > 0;) {
      const step& node = steps_[position];
      if (!is_valid(node.within))
        throw input_error{"the window " + window_text(node.within) + " is reversed, negative or never begins"};
      if (is_atom(node.code)) behind = static_cast<int>(neighbours_of(steps_, position).behind);
      if (node.code == op::signal)
        signals_[position] =
            find_signal(run, node.name) + std::min<std::ptrdiff_t>(behind + node.shift, std::ssize(times_));
      const double reach = reach_[position] + lookahead(node);
      for_each_argument(steps_, position, [&](std::size_t argument) { reach_[argument] = reach; });
    }
  }

  /// How much later than a step's value its arguments matter. An empty window's nearest sample may lie anywhere.
  [[nodiscard]] double lookahead(const step& node) const noexcept {
    if (node.code == op::next || node.code == op::strong_next) return forever;
    if (!has_window(node.code) || looks_back(node.code)) return 0;
    const bool nearest = options_.kind == robustness_kind::averaged || is_averaged(node.code);
    if (nearest && node.within.lower > 0 && options_.interpolation == interpolation::sampled) return forever;
    return (node.within.upper + 2 * tolerance_) * (1 + 0x1p-30);
  }

  [[nodiscard]] static const double* find_signal(const trace& run, std::string_view name) {
    const auto found = std::ranges::find(run.names(), name);
    if (found != run.names().end()) return run.values(static_cast<std::size_t>(found - run.names().begin())).data();
    throw input_error{"the formula reads the signal " + rlverif::detail::quote(name) + ", but the trace has " +
                      rlverif::detail::quote_all(run.names())};
  }

  /// Lane 0 is what an atom must show to hold by the margin, and lane 1 what its negation must.
  [[nodiscard]] double margin(std::size_t lane) const noexcept {
    if (options_.kind != robustness_kind::space_time && options_.kind != robustness_kind::left_space_time) return 0;
    return lane == 0 ? options_.margin : -options_.margin;
  }

  [[nodiscard]] bool backwards() const noexcept {
    return options_.kind == robustness_kind::left_time || options_.kind == robustness_kind::left_space_time;
  }

  template <class Error = input_error>
  [[noreturn]] void refuse(std::size_t atom, const std::string& cause) const {
    throw Error{"the atom " + rlverif::detail::quote(print(steps_, atom)) + ' ' + cause};
  }

  [[nodiscard]] static double at_sample(const double* values, std::size_t sample) noexcept { return values[sample]; }
  [[nodiscard]] double at_sample(const piecewise& f, std::size_t sample) const {
    return cut_at(f, times_[sample] - times_[0], tolerance_).there.at;
  }

  [[nodiscard]] bool ever_positive(const double* values, window when) const noexcept {
    for (std::size_t i = 0; i < times_.size() && times_[i] - times_[0] <= when.upper + tolerance_; ++i) {
      if (values[i] > 0 && times_[i] - times_[0] >= when.lower - tolerance_) return true;
    }
    return false;
  }
  [[nodiscard]] bool ever_positive(const piecewise& f, window when) const {
    const double last = std::min(when.upper, f.back().time);
    if (when.lower > last + tolerance_) return false;
    const piecewise part = crop(f, std::min(when.lower, last), last, tolerance_);
    return std::ranges::any_of(part, [&](const knot& k) { return k.at > 0 || (&k != &part.back() && k.after > 0); });
  }

  /// The margins at these times, which are all at which the trace has what the atom reads.
  void load_margins(std::size_t atom, std::span<const double> times, double* out) const {
    formula_.margins(atom, signals_.data(), times.size(), out);
    const std::span values{out, times.size()};
    const auto undefined = [](double x) { return std::isnan(x); };
    if (std::ranges::count_if(values, undefined) == 0)
      return;  // Counting has no branch, so it is faster than a search.
    const auto sample = static_cast<std::size_t>(std::ranges::find_if(values, undefined) - values.begin());
    refuse(atom, "is not a number at time " + shortest_text(times[sample]));
  }

  /// It leaves the samples that lack a neighbour to the evaluator.
  void load_sampled(std::size_t atom, std::size_t lane, reading atoms, double* out) const {
    const neighbours read = neighbours_of(steps_, atom);
    if (read.lag() >= times_.size()) return;
    const std::span times = times_.subspan(read.behind, times_.size() - read.lag());
    const std::span values{out + read.behind, times.size()};
    load_margins(atom, times, values.data());
    const op code = steps_[atom].code;
    if (atoms == reading::signed_parts) {
      for (double& x : values) x = lane == 0 ? std::max(x, 0.0) : std::min(x, 0.0);
    } else if (atoms == reading::evidence) {
      const evidence codes{steps_.size()};
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = codes.encode(holds(code, values[i]), i + read.lag(), atom);
    } else if (atoms != reading::margin) {
      for (double& x : values) x -= margin(lane);
      sampled_durations(code, times, values.data(), backwards(), atoms == reading::duration);
    }
  }

  /// The margin at every time, corners between samples included: abs(x) > 1 fails on the way from -2 to 2.
  [[nodiscard]] piecewise linear_margin(std::size_t atom) const {
    std::vector<piecewise> stack;
    for (std::size_t position = atom + 1 - steps_[atom].size; position <= atom; ++position) {
      const step& node = steps_[position];
      piecewise second{smooth_knot(0, node.value)};
      if (node.code <= op::signal) {
        stack.push_back(node.code == op::signal ? interpolate(times_, signals_[position], true) : second);
      } else {
        if (node.code >= op::add) {
          second = std::move(stack.back());
          stack.pop_back();
        }
        if (node.code == op::call || node.code == op::if_positive || !linear_step(node.code, stack.back(), second)) {
          refuse<unfit_formula>(atom,
                                "is curved between samples, so linear interpolation could miss a violation; "
                                "record its value as a signal, or do not interpolate linearly");
        }
      }
      for (const knot& k : stack.back()) {
        if (!(std::abs(k.at) <= 1e300))
          refuse(atom, "is too large to interpolate at time " + shortest_text(times_[0] + k.time));
      }
    }
    return crop(stack.back(), 0, times_.back() - times_[0], 0);
  }

  [[nodiscard]] piecewise load_dense(std::size_t atom, std::size_t lane, reading atoms) const {
    if (neighbours_of(steps_, atom).lag() > 0) dense_domain::refuse_counting();
    std::vector<double> values(times_.size());
    load_margins(atom, times_, values.data());
    const bool linear = options_.interpolation == interpolation::linear && times_.size() > 1;
    piecewise f = linear ? linear_margin(atom) : interpolate(times_, values.data(), false);
    if (atoms == reading::margin) return f;
    if (atoms == reading::signed_parts) return envelope(f, {smooth_knot(0, 0)}, 0, lane == 0 ? 1 : -1);
    if (atoms != reading::evidence) map_values(f, [&](double x) { return x - margin(lane); });
    f = truth_values(steps_[atom].code, f, times_);
    if (atoms == reading::evidence) {
      dense_evidence(f, times_, linear, {steps_.size()}, atom);
    } else {
      dense_durations(f, backwards(), atoms == reading::duration);
    }
    return f;
  }

  formula_ref formula_;
  std::span<const step> steps_;
  std::span<const double> times_;
  options options_;
  double tolerance_ = 0;
  std::vector<const double*> signals_;
  std::vector<double> reach_;
};

}  // namespace rlverif::stl::detail
