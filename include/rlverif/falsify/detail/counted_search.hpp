#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <limits>
#include <optional>
#include <rlverif/core/detail/memory_check.hpp>
#include <rlverif/falsify/detail/pair_coverage.hpp>
#include <rlverif/falsify/detail/simplifier.hpp>
#include <rlverif/falsify/falsify_result.hpp>
#include <rlverif/falsify/strategy.hpp>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Stands between a strategy and the simulator: it counts, judges, and keeps the best run. See `search_outline`.
template <class Simulator, class Requirement>
class counted_search {
 public:
  counted_search(const Simulator& simulate, const input_space& space, const Requirement& requirement,
                 const falsify_options& options, bool prefers_averaged)
      : simulate_{&simulate},
        requirement_{&requirement},
        options_{options},
        guide_{options.guide.value_or(options.reading)},
        input_{space, std::vector<double>(space.size()), options.seed},
        coverage_{space.size()} {
    options_.reading.kind = stl::robustness_kind::space;
    if (!options.guide && prefers_averaged) {
      guide_.kind = stl::robustness_kind::averaged;
      guide_.interpolation = stl::interpolation::sampled;  // Which every formula allows.
    } else if (!options.guide) {
      guide_.kind = stl::robustness_kind::space;
    }
    result_.requirement = stl::to_string(requirement);
  }

  [[nodiscard]] const input_space& space() const noexcept { return input_.space; }
  [[nodiscard]] std::size_t simulations() const noexcept { return result_.simulations; }
  [[nodiscard]] std::size_t simulations_left() const noexcept { return options_.simulations - result_.simulations; }

  /// A strategy that only repeats itself has used up the inputs that it can tell apart.
  [[nodiscard]] bool done() const noexcept {
    constexpr std::size_t most_repeats = 10'000;
    return result_.status != falsify_status::not_falsified || simulations_left() == 0 || repeats_ > most_repeats ||
           (simulations() > 0 && options_.time.spent()) || simulations() >= give_up_at_;
  }

  search_score evaluate(const vec<dynamic>& shares) {
    if (done()) return {infinity, infinity};
    if (std::cmp_not_equal(shares.size(), input_.values.size()) || !(shares.array() >= 0 && shares.array() <= 1).all())
      throw input_error{"the strategy asked for an input outside the space"};
    random_stream hash{0};
    for (std::size_t i = 0; i < input_.values.size(); ++i) {
      const input_range& range = space().range(i);
      input_.values[i] = std::lerp(range.lower, range.upper, shares[static_cast<Eigen::Index>(i)]);
      hash = hash.split(std::bit_cast<std::uint64_t>(input_.values[i]));
    }
    const auto [known, fresh] = scores_.try_emplace(hash(), search_score{infinity, infinity});
    repeats_ = fresh ? 0 : repeats_ + 1;
    if (!fresh) return known->second;
    coverage_.add(shares);
    ++result_.searched;
    if (!run()) {
      // A violation that is in hand counts for more than a later failure.
      if (result_.unconfirmed > 0) give_up_at_ = 0;
      if (result_.unconfirmed == 0) fail();
      return known->second;
    }
    if (!first_) first_ = {input_.values, *run_};
    const double robustness = judged_.robustness;
    result_.history.push_back(robustness);
    result_.inconclusive += judged_.verdict ? 0U : 1U;
    if (violated()) {
      take_violation();
    } else if (!result_.judged || (result_.unconfirmed == 0 && robustness < result_.judged->robustness)) {
      keep();
    }
    return known->second = {robustness, guided_};
  }

  /// After a repeat, which has no run, it is the whole line.
  [[nodiscard]] interval prefix_robustness(std::size_t segments) const {
    if (!run_ || repeats_ > 0 || done()) return interval::whole();
    trace prefix{run_->names()};
    std::vector<double> sample(run_->names().size());
    for (std::size_t k = 0; k < run_->size() && run_->times()[k] < space().start_of(segments); ++k) {
      for (std::size_t signal = 0; signal < sample.size(); ++signal) sample[signal] = run_->values(signal)[k];
      prefix.add(run_->times()[k], sample);
    }
    if (prefix.size() == 0) return interval::whole();
    const auto [lower, upper] =
        stl::detail::robustness_range({*requirement_, requirement_->steps()}, prefix, options_.reading);
    return {lower, upper};
  }

  /// Counts a start of the strategy as a repeat, so that one that never simulates still ends.
  void restart() noexcept { ++repeats_; }

  /// Replays a witness, simplifies it, and replays what that leaves.
  [[nodiscard]] falsify_result finish() && {
    result_.coverage = coverage_.share();
    if (result_.status == falsify_status::not_falsified && result_.unconfirmed > 0)
      result_.status = falsify_status::falsified;
    if (result_.status != falsify_status::simulator_failed) result_.stopped_by = stopped_by();
    if (result_.status == falsify_status::not_falsified && result_.searched > 1) repeat_first();
    if (!result_.falsified() || !replay()) return std::move(result_);
    const std::vector<double> found = result_.input.values;
    // Half of the margin is kept, lest the witness come to rest on the simulator's own error.
    const double needed = judged_.robustness / 2;
    const auto accept = [&](const std::vector<double>& values) {
      if (options_.time.spent()) return false;
      input_.values = values;
      if (!run() || !violated() || judged_.robustness > needed) return false;
      keep();
      return true;
    };
    simplifier<decltype(accept)>::run(space(), found, options_.simplify, accept);
    if (result_.input.values == found) return std::move(result_);
    if (result_.confirmed.value_or(false) && !confirm(result_.input).value_or(false)) result_.input.values = found;
    replay();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool violated() const noexcept { return judged_.violated(); }

  /// Whether a finer simulation violates the requirement too. Nothing if there is none, or it fails.
  [[nodiscard]] std::optional<bool> confirm([[maybe_unused]] const input_signal& input) {
    if constexpr (requires { simulate_->refined(); }) {
      ++result_.simulations;
      try {
        return stl::monitor(*requirement_, simulate_->refined()(input), options_.reading).violated();
      } catch (const std::exception&) {
        return std::nullopt;
      }
    } else {
      return std::nullopt;
    }
  }

  /// A violation that a finer simulation does not repeat may be the integrator's own, so the search goes on a little
  /// for a better one. If it finds none, this one is reported all the same.
  void take_violation() {
    constexpr std::size_t patience = 200;  // In simulations.
    const std::optional<bool> confirmed = simulations_left() > 0 ? confirm(input_) : std::nullopt;
    if (confirmed.value_or(true)) {
      result_.status = falsify_status::falsified;
    } else if (++result_.unconfirmed == 1) {
      give_up_at_ = simulations() + patience;
    } else if (judged_.robustness >= result_.judged.value().robustness) {
      return;
    }
    result_.confirmed = confirmed;
    keep();
  }

  [[nodiscard]] stop_reason stopped_by() const noexcept {
    if (result_.falsified()) return stop_reason::none;
    if (simulations_left() == 0) return stop_reason::runs;
    return options_.time.spent() ? stop_reason::time : stop_reason::stalled;
  }

  void keep() {
    result_.input = input_;
    result_.run = run_;
    result_.judged = judged_;
  }

  void fail() {
    result_.status = falsify_status::simulator_failed;
    result_.stopped_by = stop_reason::error;
    result_.error = error_;
    keep();
    result_.judged.reset();
  }

  bool refuse(const char* cause) {
    error_ = cause;
    return false;
  }

  /// Simulates and judges `input_`. False if the simulator failed.
  bool run() {
    ++result_.simulations;
    run_.reset();
    try {
      run_.emplace((*simulate_)(std::as_const(input_)));
    } catch (const std::exception& error) {
      return refuse(error.what());
    } catch (...) {
      return refuse("it threw something that is not a std::exception");
    }
    // A requirement that does not fit the trace is the caller's mistake, and is thrown on.
    if (simulations() == 1) check_signals();
    try {
      judged_ = stl::monitor(*requirement_, *run_, options_.reading);
      const bool plain = guide_.kind == stl::robustness_kind::space;
      guided_ = plain ? judged_.robustness : stl::robustness(*requirement_, *run_, guide_);
    } catch (const stl::detail::unfit_formula&) {
      throw;
    } catch (const input_error& error) {
      return refuse(error.what());
    }
    if (std::isnan(guided_)) guided_ = judged_.robustness;
    return true;
  }

  void check_signals() const {
    if (run_->size() == 0) return;
    for (const stl::options& chosen : {options_.reading, guide_})
      stl::detail::check_fit({*requirement_, requirement_->steps()}, *run_, chosen);
  }

  /// A latch that one run trips may keep all later ones safe.
  void repeat_first() {
    input_.values = first_.value().first;
    const trace& before = first_->second;
    bool same = run() && run_->names() == before.names() && std::ranges::equal(run_->times(), before.times());
    for (std::size_t signal = 0; same && signal < before.names().size(); ++signal)
      same = std::ranges::equal(run_->values(signal), before.values(signal), equal_to_rounding);
    if (same) return;
    error_ =
        "the first input gave another run after the search, so the simulator keeps something between runs. Start "
        "each run afresh, and draw random numbers from the input's seed alone";
    fail();
  }

  bool replay() {
    input_ = result_.input;
    const bool again = run() && (violated() || refuse("a run violated the requirement, but its replay did not; draw "
                                                      "random numbers from the input's seed alone"));
    again ? keep() : fail();
    return again;
  }

  const Simulator* simulate_;
  const Requirement* requirement_;
  falsify_options options_;
  stl::options guide_;
  input_signal input_;  // These five are of the last simulation.
  std::optional<trace> run_;
  stl::monitor_result judged_;
  double guided_ = 0;
  std::string error_;
  std::optional<std::pair<std::vector<double>, trace>> first_;  // The first input's values, and its run.
  std::unordered_map<std::uint64_t, search_score> scores_;      // By a hash of the input. A clash only skips an input.
  std::size_t repeats_ = 0;
  std::size_t give_up_at_ = std::numeric_limits<std::size_t>::max();  // On a violation that is confirmed.
  pair_coverage coverage_;
  falsify_result result_;
};

}  // namespace rlverif::detail
