#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/reach/detail/flowpipe.hpp>
#include <rlverif/reach/detail/sampled_run.hpp>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

/// Looks for a violation by simulation, and replays on sets what seems to be one.
class attack {
 public:
  struct sample {
    trajectory run;
    double clearance = rlverif::detail::infinity;
  };

  std::optional<trajectory> counterexample;
  box_sequence ends;  ///< Around the last states of the runs.
  box_sequence all;   ///< Around all their states.
  int substeps = 4;   ///< To a period.

  attack(const traced_problem& job, const box<>& initial) : job_{&job}, initial_{&initial}, random_{job.asked.seed} {}

  /// From the centre or, given a stream, from a corner with extreme noise. Threads may call it at once.
  [[nodiscard]] sample sampled(const box<>& starts, random_stream* random) const {
    std::vector<double> shares(3 * static_cast<std::size_t>(most_sides(job_->system)));
    for (double& share : shares) share = random != nullptr ? static_cast<double>(random->below(2)) : 0.5;
    return played(planned(job_->system, starts, job_->steps(), [&](Eigen::Index i) { return *(shares.begin() + i); }));
  }

  /// Keeps the run if it is the closest to a violation so far, and replays it if it seems to be one.
  void consider(sample next) {
    if (const auto last = next.run.states.col(static_cast<Eigen::Index>(job_->horizon)); last.allFinite())
      ends.include(0, std::vector<interval>(last.begin(), last.end()));
    for (const auto& state : next.run.states.colwise()) {
      if (state.allFinite()) all.include(0, std::vector<interval>(state.begin(), state.end()));
    }
    if (counterexample || (best_ && !(next.clearance < best_->clearance))) return;
    best_ = std::move(next);
    if (best_->clearance > 0) return;
    const trajectory& run = best_->run;
    noise_sequence noise;
    for (Eigen::Index k = 0; k < run.sensor_noise.cols(); ++k) {
      noise.sensor.push_back(ball(run.sensor_noise.col(k), 0));
      noise.process.push_back(ball(run.process_noise.col(k), 0));
    }
    const cell_outcome replay =
        flowpipe{*job_, {.halvings = most_halvings, .replayed = &noise}, ball(run.states.col(0), 0)}.follow();
    if (replay.violated) {
      counterexample = plant_part(job_->system, run, static_cast<Eigen::Index>(replay.step));
    } else if (best_->clearance < 0 && ++failed_replays_ <= most_failed_replays) {
      best_->clearance = 0;  // A run through a pole, say, must not hide those that violate by less.
    }
  }

  /// Tries corners, random points and changes to the closest run.
  void run(std::size_t runs) {
    for (std::size_t i = 0; i < runs && !counterexample && !job_->asked.time.spent(); ++i) {
      if (i % 4 == 0 || job_->required.clauses.empty()) {
        consider(sampled(*initial_, &random_));
      } else if (i % 4 == 1) {
        consider(
            played(planned(job_->system, *initial_, job_->steps(), [&](Eigen::Index) { return random_.uniform(); })));
      } else {
        trajectory changed = best_.value().run;
        mutate(changed, job_->system, *initial_, random_);
        consider(played(std::move(changed)));
      }
    }
  }

 private:
  static constexpr int most_failed_replays = 32;

  [[nodiscard]] sample played(trajectory run) const {
    clearance seen{job_->required};
    seen.reads_action = job_->reads_action;
    job_->system.play(seen, run, substeps);
    return {std::move(run), seen.value()};
  }

  const traced_problem* job_;
  const box<>* initial_;
  random_stream random_;
  int failed_replays_ = 0;
  std::optional<sample> best_;
};

}  // namespace rlverif::reach::detail
