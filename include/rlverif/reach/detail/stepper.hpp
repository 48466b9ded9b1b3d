#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <mutex>
#include <optional>
#include <rlverif/reach/detail/branches.hpp>
#include <rlverif/reach/detail/problem.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::reach::detail {

inline constexpr int most_halvings = 12;
inline constexpr int most_effort = 4;
inline constexpr const char* crossing = "the sets are too large to meet the requirement";

/// A problem with its flow, which is traced when the first control shows how many numbers it has.
class traced_problem : public problem {
 public:
  explicit traced_problem(const problem& job) : problem{job} {}

  [[nodiscard]] const flow_program& flow(std::size_t controls) const {
    const std::scoped_lock held{lock_};
    if (!flow_) {
      const any_loop::equations found = system.flow(controls);
      flow_ = flow_compiler{system.size(), controls, system.process_noise.size()}(found.operations, found.rates);
    }
    return *flow_;
  }

 private:
  mutable std::mutex lock_;
  mutable std::optional<flow_program> flow_;
};

/// How runs are followed.
struct manner {
  int halvings = 0;  ///< The most that a period may have.

  /// Each level keeps twice the generators, and integrates four times as accurately. Above 0, sets are split on the
  /// way.
  int effort = 0;

  /// Under this noise it goes on after a doubt, so that it may show a violation.
  const noise_sequence* replayed = nullptr;

  /// If it has entries, it gives up once a variable's range is wider than its own.
  std::vector<double> widest{};
};

/// One step of a branch.
struct move {
  branch from;  ///< Its rows are the state, the sensor noise, and the process noise unless that varies in the step.
  std::vector<branch> to{};
  std::vector<interval> tube{};     ///< Of a flow.
  std::vector<interval> reached{};  ///< The ranges of the next state, and of a flow's control.
  std::vector<double> error{};      ///< What linearising has added to each of those.
  std::optional<std::string> obstacle{};
};

/// Takes the steps of one flowpipe, and holds their sets against the requirement.
class stepper {
 public:
  symbol_space space;
  std::size_t pinned = 0;    ///< The first so many symbols stand for the initial state.
  std::size_t substeps = 0;  ///< Of integration, so far.
  judge referee;

  stepper(const traced_problem& job, const manner& how)
      : referee{job.required, space, how.replayed != nullptr}, job_{&job}, how_{how} {}
  stepper(const stepper&) = delete;
  stepper(stepper&&) = delete;
  stepper& operator=(const stepper&) = delete;
  stepper& operator=(stepper&&) = delete;
  ~stepper() = default;

  /// Gives a branch the noise of a step.
  [[nodiscard]] branch with_noise(branch now, std::size_t step) {
    space.count = now.symbols;
    add_noise(now.rows, how_.replayed != nullptr ? how_.replayed->sensor[step] : system().sensor_noise, sensors());
    if (!varies())
      add_noise(now.rows, how_.replayed != nullptr ? how_.replayed->process[step] : system().process_noise, pushes());
    now.symbols = space.count;
    return now;
  }

  [[nodiscard]] move take(branch from, std::size_t step) {
    move made{.from = std::move(from)};
    try {
      if (job_->asked.time.spent()) throw lost_bounds{"time ran out"};
      respond(made, step);
      for (branch& each : made.to) arrive(made, each, step);
    } catch (const lost_bounds& error) {
      made.obstacle = error.what();
      space.names_errors = true;
    }
    return made;
  }

  /// Encloses a branch in one with few symbols; see `reduce`.
  void simplify(branch& now, double harmless = 0) {
    reduce(now.rows, space, pinned, room(now.rows.size()), harmless);
    now.symbols = space.count;
  }

  void judge_state(branch& now, std::size_t step, std::span<const affine> signals) {
    space.count = now.symbols;
    referee.at_step(now.seen, step, vector_in<dynamic, affine>(signals));
  }

 private:
  [[nodiscard]] const any_loop& system() const noexcept { return job_->system; }
  [[nodiscard]] std::size_t sensors() const noexcept { return system().sensor_noise.size(); }
  [[nodiscard]] std::size_t pushes() const noexcept { return system().process_noise.size(); }
  [[nodiscard]] bool varies() const noexcept { return system().has_flow && how_.replayed == nullptr && pushes() > 0; }

  [[nodiscard]] std::size_t room(std::size_t rows) const noexcept {
    const std::size_t usual = std::max<std::size_t>(40, 6 * rows);
    return std::max(usual, std::min<std::size_t>(usual << static_cast<unsigned>(how_.effort), 256));
  }

  void add_noise(std::vector<affine>& rows, const box<>& noise, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
      rows.push_back(noise[i].width() > 0 ? affine::variable(noise[i], space) : affine{noise[i]});
  }

  void stop_if_doubted(const branch& now) const {
    if (now.seen.doubted && how_.replayed == nullptr) throw lost_bounds{crossing};
  }

  static void include(std::vector<interval>& all, std::size_t i, interval more) {
    if (i == all.size()) all.push_back(more);
    all[i] = hull(all[i], more);
  }

  /// Runs the controller, and a plant that has a step, once for each way through their branches. The rows that it
  /// leaves are the state, a flow's control and held noise, and then the signals if the requirement reads the action.
  void respond(move& made, std::size_t step) {
    const std::span<const affine> rows = made.from.rows;
    const std::size_t size = system().size();
    const std::span process = rows.subspan(size + sensors());
    space.count = made.from.symbols;
    space.for_each_path([&] {
      auto [next, control] =
          system().respond(rows.first(size), rows.subspan(size, sensors()), process, step < job_->horizon);
      if (system().has_flow) next.insert(next.end(), control.begin(), control.end());
      made.error.resize(std::max(made.error.size(), next.size()));
      for (std::size_t i = 0; i < next.size(); ++i) {
        double error = next[i].offset().width() / 2;
        for (std::size_t j = made.from.symbols; j < next[i].factors().size(); ++j) error += std::abs(next[i].factor(j));
        made.error[i] = std::max(made.error[i], error);
      }
      if (system().has_flow) next.insert(next.end(), process.begin(), process.end());
      if (job_->reads_action) {
        next.insert(next.end(), rows.begin(), rows.begin() + std::ssize(system().names));
        next.insert(next.end(), control.begin(), control.end());
      }
      branch& after = made.to.emplace_back(std::move(next), space.count, made.from.seen, made.from.halvings);
      // A flow's first substep can take a few more symbols, and simplifies anyway.
      if (!system().has_flow || !space.path.empty() || space.count > pinned + 2 * room(after.rows.size()))
        simplify(after);
    });
  }

  void arrive(move& made, branch& now, std::size_t step) {
    if (job_->reads_action) {
      const std::size_t signals = system().names.size() + system().actions.size();
      judge_state(now, step, std::span{now.rows}.last(signals));
      now.rows.resize(now.rows.size() - signals);
      stop_if_doubted(now);
    }
    if (system().has_flow && step < job_->horizon) hold(made, now, step);
    for (std::size_t i = 0; i < std::min(made.error.size(), now.rows.size()); ++i)
      include(made.reached, i, now.rows[i].range());
    now.rows.resize(system().size());
    if (!job_->reads_action) judge_state(now, step + 1, now.rows);
  }

  /// Integrates one period, in steps that are halved until they are accurate.
  void hold(move& made, branch& now, std::size_t step) {
    constexpr int whole = 1 << most_halvings;
    const std::size_t kept = now.rows.size();
    const std::size_t controls = kept - system().size() - (varies() ? 0 : pushes());
    const flow_program& flow = job_->flow(controls);
    if (flow.controls != controls) throw input_error{"the controller changed the size of its action"};
    if (!flow_) flow_.emplace(flow, space, system().period, std::ldexp(1e-3, -2 * how_.effort));
    // What varying noise adds falls only with the length of a step.
    const int least = varies() ? how_.effort : 0;
    const int most = std::clamp(how_.halvings + how_.effort, least, most_halvings);
    space.names_errors = false;
    now.halvings = std::clamp(now.halvings, least, most);
    for (int done = 0; done < whole && (!now.seen.violated || how_.replayed == nullptr);) {
      if (job_->asked.time.spent()) throw lost_bounds{"time ran out"};
      space.count = now.symbols;
      if (varies()) add_noise(now.rows, system().process_noise, pushes());
      while (!flow_->step(now.rows, varies(), std::ldexp(system().period, -now.halvings), now.halvings >= most)) {
        if (now.halvings++ >= most) throw lost_bounds{"the flow cannot be enclosed"};
      }
      std::vector<affine> end = flow_->end();
      referee.after_step(now.seen, step, {*flow_, end, signal_rows()});
      stop_if_doubted(now);
      for (std::size_t i = 0; i < end.size(); ++i) {
        include(made.tube, i, flow_->tube()[i]);
        made.error[i] += end[i].offset().width() / 2;
      }
      std::ranges::move(end, now.rows.begin());
      done += whole >> now.halvings;
      now.rows.resize(kept);
      if (done == whole) {
        for (std::size_t i = 0; i < made.error.size(); ++i) include(made.reached, i, now.rows[i].range());
        now.rows.resize(system().size());
      }
      simplify(now);
      ++substeps;
      if (flow_->has_room() && now.halvings > least && done % (whole >> (now.halvings - 1)) == 0) --now.halvings;
    }
    space.names_errors = true;
  }

  /// Which of a flow's rows the requirement reads.
  [[nodiscard]] std::span<const std::size_t> signal_rows() {
    if (signal_rows_.empty()) {
      for (std::size_t i = 0; i < system().names.size(); ++i) signal_rows_.push_back(i);
      for (std::size_t i = 0; job_->reads_action && i < system().actions.size(); ++i)
        signal_rows_.push_back(system().size() + i);
    }
    return signal_rows_;
  }

  const traced_problem* job_;
  manner how_;
  std::optional<integrator> flow_;
  std::vector<std::size_t> signal_rows_;
};

}  // namespace rlverif::reach::detail
