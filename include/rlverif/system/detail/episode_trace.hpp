#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/monitor/trace.hpp>
#include <rlverif/system/detail/simulation.hpp>
#include <rlverif/system/detail/small_buffer.hpp>
#include <rlverif/system/detail/windows.hpp>
#include <span>
#include <string>
#include <vector>

// An episode as a formula sees it. The signals are the features, the named actions and `ended`, which is 1 in a
// terminal state. That state is held to the last sample.
namespace rlverif::detail {

inline constexpr std::size_t stacked_signals = 64;

template <class Run, int Dim = decltype(Run::x)::RowsAtCompileTime>
[[nodiscard]] auto signals_of(const Run& now) {
  if constexpr (requires { now.shown.size(); }) {
    small_buffer<double, stacked_signals> values{static_cast<std::size_t>(now.x.size() + now.shown.size() + 1)};
    double* const after_state = std::copy_n(now.x.data(), now.x.size(), values.data());
    *std::copy_n(now.shown.data(), now.shown.size(), after_state) = now.terminated ? 1 : 0;
    return values;
  } else {
    vec<Dim == dynamic ? dynamic : Dim + 1> values;
    values.resize(now.x.size() + 1);
    *std::copy(now.x.begin(), now.x.end(), values.begin()) = now.terminated ? 1 : 0;
    return values;
  }
}

template <int Dim>
[[nodiscard]] std::span<const double> span_of(const vec<Dim>& values) noexcept {
  return {values.data(), static_cast<std::size_t>(values.size())};
}

[[nodiscard]] inline std::span<const double> span_of(const small_buffer<double, stacked_signals>& values) noexcept {
  return values.span();
}

template <class Run>
void add_sample(trace& episode, const Run& now, double sample_time) {
  episode.add(static_cast<double>(episode.size()) * sample_time, span_of(signals_of(now)));
}

/// Adds what follows the last state of a run: that state again or, if the plant cut the run off, nothing that is known.
template <class Run>
void finish_trace(trace& episode, const Run& last, std::size_t last_sample, double sample_time) {
  if (last.truncated && episode.size() <= last_sample) return episode.mark_final_state_lost();
  while (episode.size() <= last_sample) add_sample(episode, last, sample_time);
}

/// One whole episode. `stream_at(step)` gives the stream of each step, and `random` is that of the start.
template <class Loop, class StreamAt, class Source>
[[nodiscard]] trace episode_trace(const simulation<Loop>& simulate, std::size_t last_sample, random_stream& random,
                                  const StreamAt& stream_at, const Source& source) {
  trace episode{simulate.signal_names()};
  typename simulation<Loop>::run now;
  simulate.start(now, random, source);
  add_sample(episode, now, simulate.sample_time());
  while (now.sample < last_sample && !now.terminated && !now.truncated) {
    simulate.advance(now, stream_at(now.sample / simulate.samples_a_step()), source);
    add_sample(episode, now, simulate.sample_time());
  }
  finish_trace(episode, now, last_sample, simulate.sample_time());
  return episode;
}

/// The last sample that a requirement reads.
template <class Loop, class Requirement>
[[nodiscard]] std::size_t last_sample_for(const simulation<Loop>& simulate, const Requirement& requirement) {
  return last_sample_read(requirement.steps(), simulate.sample_time(), simulate.samples_a_step(),
                          step_limit(simulate.system()));
}

}  // namespace rlverif::detail
