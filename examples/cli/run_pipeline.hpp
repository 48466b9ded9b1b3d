#pragma once

#include <cstddef>
#include <rlverif/cluster/kmeans.hpp>
#include <rlverif/pipeline/pipeline.hpp>
#include <string_view>

namespace rlverif::cli {

/// The pipeline at run-time sizes. Without smoothing, its estimator is the frequency estimator.
template <class Metric>
using dynamic_pipeline = pipeline<dynamic, Metric, kmeans, dirichlet_estimator>;

/// Runs `settings` with the metric of that name. It has a translation unit of its own, as it is the slowest to compile.
[[nodiscard]] analysis<dynamic> run_pipeline(const dynamic_pipeline<squared_euclidean>& settings,
                                             std::string_view metric_name, const rollouts<>& data, std::size_t threads);

}  // namespace rlverif::cli
