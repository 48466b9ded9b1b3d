#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/guarantee.hpp>
#include <rlverif/core/stop_reason.hpp>
#include <rlverif/core/types.hpp>
#include <rlverif/core/verdict.hpp>
#include <rlverif/sets/box.hpp>
#include <string>
#include <vector>

namespace rlverif::limits {
inline constexpr std::size_t reach_steps = 100'000;  ///< The longest horizon of a proof.
}

namespace rlverif::reach {

/// How far a proof has come.
struct search_progress {
  std::size_t cells = 0;
  double proved = 0;  ///< The share of the initial set.
};

struct options {
  /// Go on splitting until the last box passes that of the simulated runs by at most this share of its width.
  /// Under noise, the sets from single initial states count as such runs.
  std::optional<double> tolerance{};
  std::size_t max_cells = 100'000;  ///< Parts of the initial set that are followed.
  std::size_t max_branches = 64;    ///< Sets that one cell may fork into before near ones are merged.
  budget time{};
  std::uint64_t seed = 0;
  std::function<void(const search_progress&)> progress{};  ///< Called after each batch of cells.
};

/// One run. Each matrix has a column for each step, and `states` one more. A flow's noise is held for the period.
struct trajectory {
  point_matrix<dynamic> states;
  point_matrix<dynamic> sensor_noise;
  point_matrix<dynamic> process_noise;
};

/// Box k holds every state at step k, and for a flow tube k every state from there to the next.
struct enclosure {
  static constexpr guarantee rests_on = guarantee::proved;

  std::vector<box<>> sets{};
  std::vector<box<>> tubes{};
  bool complete = false;                         ///< Otherwise the sets were lost, and end before the last step.
  stop_reason stopped_by = stop_reason::method;  ///< Complete sets too may be looser than the `tolerance`.
};

struct simulation_options {
  std::size_t runs = 20;
  std::uint64_t seed = 0;
};

struct result {
  /// Of `safe`, `violated`, and the boxes whatever the answer.
  static constexpr guarantee rests_on = guarantee::proved;

  verdict answer = verdict::unknown;

  /// Its start and noise were replayed with rounding and integration error enclosed, and surely violate.
  std::optional<trajectory> counterexample{};

  /// By which the counterexample violates or, without a verdict, at which the sets grew too large.
  std::optional<std::size_t> step{};
  std::string reason{};

  /// Box k holds every state at step k. They end early where a part of the initial set was not followed further.
  std::vector<box<>> sets{};
  std::vector<box<>> tubes{};  ///< Of a flow: box k holds every state from step k to the next.
  std::size_t cells = 0;
  stop_reason stopped_by = stop_reason::method;  ///< With `safe`, what kept the boxes from the `tolerance`.
  std::size_t horizon = 0;           ///< The last step that the requirement reads. Nothing is claimed of later ones.
  std::vector<std::string> names{};  ///< Of the state's variables.

  [[nodiscard]] bool safe() const noexcept { return answer == verdict::safe; }
};

}  // namespace rlverif::reach
