#pragma once

#include <cstddef>
#include <rlverif/monitor/robustness.hpp>
#include <rlverif/reach/detail/bounded_loop.hpp>
#include <rlverif/reach/result.hpp>
#include <rlverif/system/detail/episode_trace.hpp>
#include <utility>

// Proofs follow runs past the states in which they terminate, so a counterexample may lie beyond its run's end.
namespace rlverif::reach::detail {

/// Gives a simulation the start and the noise of a run. The loop has at most one term for each variable.
template <class Loop>
struct noise_of_run {
  const rlverif::detail::simulation<Loop>& simulate;
  const trajectory& run;

  [[nodiscard]] double start(std::size_t index, const uncertain_number& /*term*/, random_stream& /*random*/) const {
    return run.states(static_cast<Eigen::Index>(simulate.system().initial.terms[index].axis), 0);
  }
  [[nodiscard]] double noise(std::size_t step, std::size_t index, const uncertain_number& term,
                             random_stream& /*random*/) const {
    // A plant that names its actions chooses one in its last state too.
    if (std::cmp_greater_equal(step, run.sensor_noise.cols())) return term.search_range().middle();
    const std::size_t sensors = simulate.sensor_terms().size();
    const std::size_t axis =
        (index < sensors ? simulate.sensor_terms()[index] : simulate.process_terms()[index - sensors]).axis;
    return (index < sensors ? run.sensor_noise : run.process_noise)(static_cast<Eigen::Index>(axis),
                                                                    static_cast<Eigen::Index>(step));
  }
};

/// Whether the plant terminates on this run before the formula is violated.
template <class Loop, class Formula>
[[nodiscard]] bool ends_unviolated(const Loop& system, [[maybe_unused]] const Formula& formula,
                                   [[maybe_unused]] const trajectory& run) {
  if (system.ignore_terminated) return false;
  if constexpr (!rlverif::detail::has_terminated<typename Loop::plant_type>) {
    return false;
  } else if constexpr (rlverif::detail::has_flow<Loop>) {
    // It can end within a period, so the run is simulated as the other analyses would.
    const bounded_loop bounded{system};
    Loop summed = system;
    summed.sensor_noise = bounded.sensor_noise;
    summed.process_noise = bounded.process_noise;
    const rlverif::detail::simulation simulate{summed};
    random_stream unused{0};
    const trace samples = rlverif::detail::episode_trace(
        simulate, static_cast<std::size_t>(run.states.cols() - 1) * simulate.samples_a_step(), unused,
        [&](std::size_t /*step*/) -> random_stream& { return unused; }, noise_of_run<Loop>{simulate, run});
    const bool ended = samples.values(samples.names().size() - 1).back() > 0;
    return ended && !stl::monitor(formula, samples).violated();
  } else {
    for (Eigen::Index k = 0; k + 1 < run.states.cols(); ++k) {
      if (system.plant.terminated(vec<Loop::state_dim>{run.states.col(k)})) return true;
    }
    return false;
  }
}

}  // namespace rlverif::reach::detail
