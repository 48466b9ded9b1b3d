#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <rlverif/abstraction/abstraction.hpp>
#include <rlverif/abstraction/counterexample.hpp>
#include <rlverif/cluster/elbow.hpp>
#include <rlverif/core/budget.hpp>
#include <rlverif/markov/checker.hpp>
#include <rlverif/pipeline/objectives.hpp>
#include <rlverif/pipeline/observed.hpp>
#include <rlverif/pipeline/sweep.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif {

/// Where the chain starts.
enum class start_from : std::uint8_t {
  recorded,  ///< Where the episodes did.
  uniform,   ///< In every cluster alike, final ones included.
};

/// A label's number of clusters at multiplier 1.
struct label_clusters {
  std::string label;
  std::size_t clusters = 1;
};

struct analysis_options {
  std::vector<label_clusters> clusters{};  ///< A label that is not listed gets its elbow.
  elbow_options elbow{};
  std::vector<std::size_t> multipliers{1, 2, 4, 8, 16, 32, 64, 128};
  start_from start = start_from::recorded;
  selection select = selection::largest;
  objective_weights weights{};
  std::optional<std::size_t> horizon{};  ///< If set, also find the probability of failing within this many steps.
  std::size_t max_path_steps = std::numeric_limits<std::size_t>::max();  ///< The bound on counterexamples.
  double confidence = 0.95;
  std::uint64_t seed = 0;
  /// When it is spent, the sweep keeps the rows that were finished, or else a rough first row.
  budget time{};
  /// If set, it is told of each finished stage, by one thread at a time.
  std::function<void(std::string_view)> progress{};
};

/// The reported chain and what was proved of it. None of this is a claim about the real system.
template <int Dim>
struct failure_model {
  static constexpr guarantee rests_on = guarantee::learned_model;
  std::size_t multiplier = 1;
  abstraction<Dim> clusters;
  dtmc chain;
  bracket p_fail{};             ///< P(F fail).
  bracket p_fail_or_cut_off{};  ///< The same if every cut-off episode had gone on to fail.
  std::optional<std::size_t> horizon{};
  bracket p_fail_within_horizon{};  ///< P(F<=horizon fail), if a horizon was given.
  bool invariant_holds = false;     ///< A [ G !fail ]. True only says that no failure was recorded.
  /// Paths begin in clusters where episodes did, also under a uniform start. Empty if none is within the bound.
  std::optional<counterexample<Dim>> likeliest{}, shortest{};
};

template <int Dim>
struct analysis {
  std::vector<std::string> feature_names;
  observed_outcomes observed;
  std::vector<label_clusters> base_clusters;  ///< For each label that occurs, in order of appearance.
  std::vector<sweep_row> sweep;               ///< By ascending multiplier.
  start_from start = start_from::recorded;
  selection select = selection::largest;
  objective_weights weights;
  failure_model<Dim> model;
  bool complete = true;  ///< False if the time budget ran out.
  std::vector<std::string> warnings;
};

}  // namespace rlverif
