#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <rlverif/cluster/kmeans.hpp>
#include <rlverif/core/detail/spread.hpp>
#include <rlverif/core/thread_pool.hpp>
#include <rlverif/markov/default_checker.hpp>
#include <rlverif/markov/estimator.hpp>
#include <rlverif/pipeline/analysis.hpp>
#include <rlverif/pipeline/detail/checked_model.hpp>
#include <rlverif/pipeline/detail/label_clustering.hpp>
#include <rlverif/pipeline/detail/warnings.hpp>
#include <rlverif/risk/fit.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {

/// From rollouts to a checked failure model: cluster each label, count the steps between clusters, check the chain, and
/// repeat at each multiplier; and beside that `fit_risk`. Every part is a template parameter, so the verifier is
/// compiled for one environment.
///
///     const analysis<8> result = pipeline<8>{.options = {.horizon = 200}}.run(data);
template <int Dim = dynamic, class Metric = squared_euclidean, class Clusterer = kmeans,
          class Estimator = frequency_estimator, class Checker = default_checker>
struct pipeline {
  static_assert(Dim == dynamic || Dim > 0, "Dim must be positive, or rlverif::dynamic");
  static_assert(rlverif::metric<Metric, Dim>,
                "Metric is not an rlverif::metric: it needs distance(a, b) and centre(points)");
  static_assert(!rlverif::metric<Metric, Dim> || rlverif::clusterer<Clusterer, Dim, Metric>,
                "Clusterer is not an rlverif::clusterer: it needs fit(points, metric, request, executor), "
                "returning a partition with size() and cell_of(x)");
  static_assert(transition_estimator<Estimator>,
                "Estimator is not an rlverif::transition_estimator: it needs estimate(counts), returning a dtmc");
  static_assert(
      rlverif::checker<Checker>,
      "Checker is not an rlverif::checker: it needs check(chain, property, budget), returning a reachability_result");

  analysis_options options{};
  Metric metric{};
  Clusterer clusterer{};
  Estimator estimator{};
  Checker checker{};

  /// Runs on all cores. After `extern template struct rlverif::pipeline<8>;` a file calls it without compiling it.
  [[nodiscard]] analysis<Dim> run(const rollouts<Dim>& data) const;

  /// The result depends on the seed, but not on the executor.
  template <executor Executor>
  [[nodiscard]] analysis<Dim> run(const rollouts<Dim>& data, Executor& workers) const {
    const observed_outcomes observed = observe(data, options.confidence);
    if (observed.episodes == 0) throw input_error{"there are no episodes to analyse"};
    const std::vector<std::size_t> multipliers = sorted_multipliers();
    const detail::course_table courses{data};
    std::optional<risk_result> risk = fit_risk_model(courses, workers);
    const detail::label_clustering<Dim, Metric, Clusterer, Executor> clusters{data, metric, clusterer, options,
                                                                              workers};
    if (options.progress) options.progress("chose the base numbers of clusters");

    auto [rows, model] = sweep(clusters, multipliers, data.size(), workers);
    detail::add_paths(model, data, options);
    analysis<Dim> result{.feature_names = data.feature_names(),
                         .observed = observed,
                         .base_clusters = clusters.base(),
                         .sweep = std::move(rows),
                         .start = options.start,
                         .select = options.select,
                         .weights = options.weights,
                         .model = std::move(model),
                         .risk = std::move(risk),
                         .no_risk_because = {},
                         .answers = {},
                         .complete = !detail::in_any(workers, options.time.spent()),
                         .warnings = {}};
    result.answers = detail::answers_of(result, checker, options, checking_time());
    result.complete = result.complete && (!result.risk || result.risk->complete);
    result.warnings = detail::warnings_for(result, data, options);
    if (options.with_risk && !result.risk) result.no_risk_because = detail::risk_obstacle(courses);
    return result;
  }

 private:
  [[nodiscard]] std::vector<std::size_t> sorted_multipliers() const {
    std::vector<std::size_t> multipliers = options.multipliers;
    std::ranges::sort(multipliers);
    multipliers.erase(std::ranges::unique(multipliers).begin(), multipliers.end());
    if (multipliers.empty() || multipliers.front() == 0)
      throw input_error{"the sweep needs multipliers, each at least 1"};
    return multipliers;
  }

  /// It has half of the time that is left.
  template <class Executor>
  [[nodiscard]] std::optional<risk_result> fit_risk_model(const detail::course_table& courses,
                                                          Executor& workers) const {
    const risk_options wanted{.folds = options.folds,
                              .false_alarms = options.false_alarms,
                              .confidence = options.confidence,
                              .seed = options.seed,
                              .time = options.time.at_most(options.time.seconds_left() / 2)};
    detail::check_options_of(wanted);
    if (!options.with_risk || !detail::risk_obstacle(courses).empty()) return std::nullopt;
    risk_result fitted = detail::fit_courses(courses, wanted, workers);
    if (options.progress) options.progress("fitted the risk model");
    return fitted;
  }

  /// A chain is checked in far less time than its clusters take, so it gets a moment even after the deadline.
  [[nodiscard]] budget checking_time() const { return options.time.at_least(0.05); }

  /// The rows that were finished in time, and the model of the selected one.
  template <class Clusters, class Executor>
  [[nodiscard]] std::pair<std::vector<sweep_row>, cluster_model<Dim>> sweep(const Clusters& clusters,
                                                                            const std::vector<std::size_t>& multipliers,
                                                                            std::size_t data_rows,
                                                                            Executor& workers) const {
    using cells = std::vector<detail::cell_summary<Dim>>;
    const auto model_of = [&](const cells& found, std::size_t multiplier) {
      return detail::make_model(clusters.join(found), multiplier, estimator, checker, options.start, checking_time());
    };
    std::map<std::size_t, cells> candidates;  // Those that this process fitted, by multiplier.
    std::mutex guard;
    const auto fit = [&](std::size_t task) -> std::optional<sweep_row> {
      // Longest first balances the threads best, but under a time limit the quick rows must come first.
      const std::size_t index = options.time.limited() ? task : multipliers.size() - 1 - task;
      if (index > 0 && options.time.spent()) return std::nullopt;
      cells found = clusters.at(multipliers[index], options.time);
      if (index > 0 && options.time.spent()) return std::nullopt;
      const sweep_row row = detail::row_of(model_of(found, multipliers[index]));
      const std::scoped_lock lock{guard};
      candidates.emplace(row.multiplier, std::move(found));
      // Cells hold a number for every recorded row, so keep few.
      if (options.select == multiplier_rule::largest) candidates.erase(candidates.begin(), std::prev(candidates.end()));
      return row;
    };
    std::size_t checked = 0;
    const auto report = [&](std::size_t /*task*/, const std::optional<sweep_row>& row) {
      if (!row || !options.progress) return;
      options.progress("checked " + std::to_string(++checked) + " of " + std::to_string(multipliers.size()) +
                       " multipliers");
    };
    serial_executor one_by_one;
    std::vector<sweep_row> rows;
    for (const auto& row : data_rows > detail::many_points && !distributed_executor<Executor>
                               ? detail::spread(one_by_one, multipliers.size(), fit, report)
                               : detail::spread(workers, multipliers.size(), fit, report)) {
      if (row) rows.push_back(*row);
    }

    std::ranges::sort(rows, {}, &sweep_row::multiplier);
    const std::size_t chosen = rows[detail::select_row(rows, options.select, options.weights)].multiplier;
    std::optional<cells> own;
    if (candidates.contains(chosen)) own = std::move(candidates[chosen]);
    return {std::move(rows), model_of(detail::agreed(workers, std::move(own)), chosen)};
  }
};

template <int Dim, class Metric, class Clusterer, class Estimator, class Checker>
analysis<Dim> pipeline<Dim, Metric, Clusterer, Estimator, Checker>::run(const rollouts<Dim>& data) const {
  thread_pool workers;
  return run(data, workers);
}

/// The published recipe as written: plain k-means++ run until the centres stand still, the elbow on all points, a
/// uniform start, and the multiplier that minimises the weighted objective.
template <int Dim = dynamic>
[[nodiscard]] pipeline<Dim> paper_pipeline() {
  return {.options = {.elbow = {.max_points = std::numeric_limits<std::size_t>::max()},
                      .start = start_from::uniform,
                      .select = multiplier_rule::weighted,
                      .with_risk = false},
          .clusterer = {{.restarts = 4, .min_gain = 0, .seed_trials = 1}}};
}

}  // namespace rlverif
