#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/abstraction/detail/builder.hpp>
#include <rlverif/cluster/detail/any_clusterer.hpp>
#include <rlverif/cluster/elbow.hpp>
#include <rlverif/core/detail/spread.hpp>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/core/random.hpp>
#include <rlverif/pipeline/analysis.hpp>
#include <utility>
#include <vector>

namespace rlverif::detail {

template <>
inline constexpr std::size_t member_count<label_clusters> = 2;
template <int Dim>
inline constexpr std::size_t member_count<cell_summary<Dim>> = 3;

/// Clusters each label on its own, at any multiple of its base count. The clusters at one multiplier depend on the
/// seed, but not on which other multipliers are asked for.
template <int Dim, class Metric, class Clusterer, class Executor>
class label_clustering {
  using prepared = decltype(prepare(std::declval<const Clusterer&>(), std::declval<const point_view<Dim>&>(),
                                    std::declval<const Metric&>(), std::declval<Executor&>()));

 public:
  label_clustering(const rollouts<Dim>& data, const Metric& measure, const Clusterer& method,
                   const analysis_options& options, Executor& workers)
      : builder_{data},
        measure_{&measure},
        workers_{&workers},
        random_{options.seed},
        base_(builder_.groups()),
        prepared_(builder_.groups()) {
    for (std::size_t group = 0; group < base_.size(); ++group) base_[group] = {builder_.name(group), 0};
    for (const auto& [label, clusters] : options.clusters) {
      check_request({.cells = clusters});
      for (label_clusters& known : base_) {
        if (equal_ignoring_case(known.label, label)) known.clusters = clusters;
      }
    }
    workers.for_each(2 * base_.size(), [&](std::size_t task) {
      const std::size_t group = task / 2;
      const point_view<Dim> points = builder_.points(group);
      if (task % 2 == 0) {
        prepared_[group].emplace(prepare(method, points, measure, workers));
      } else if (base_[group].clusters == 0) {
        base_[group].clusters =
            find_elbow(points, measure, method, options.elbow, seed(group, 0), options.time, workers);
      }
    });
    base_ = agreed(workers, std::optional{base_});  // Under a time limit, processes may find different elbows.
  }

  [[nodiscard]] const std::vector<label_clusters>& base() const noexcept { return base_; }

  /// The cells of each label.
  [[nodiscard]] std::vector<cell_summary<Dim>> at(std::size_t multiplier, budget time) const {
    std::vector<cell_summary<Dim>> cells(base_.size());
    for (std::size_t group = 0; group < cells.size(); ++group) {
      const point_view<Dim> points = builder_.points(group);
      const std::size_t wanted =
          std::min(base_[group].clusters, limits::rollout_rows) * std::min(multiplier, limits::rollout_rows);
      const cluster_request request{.cells = wanted, .seed = seed(group, multiplier), .time = time};
      cells[group] = summarise(prepared_[group].value().fit(request, *workers_), points, *measure_);
    }
    return cells;
  }

  [[nodiscard]] abstraction<Dim> join(const std::vector<cell_summary<Dim>>& cells) const {
    return builder_.build(cells);
  }

 private:
  [[nodiscard]] std::uint64_t seed(std::size_t group, std::size_t multiplier) const noexcept {
    return random_.split(group).split(multiplier)();
  }

  abstraction_builder<Dim> builder_;
  const Metric* measure_;
  Executor* workers_;
  random_stream random_;
  std::vector<label_clusters> base_;
  std::vector<std::optional<prepared>> prepared_;
};

}  // namespace rlverif::detail
