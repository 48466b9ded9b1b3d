#include "run_pipeline.hpp"

namespace rlverif::cli {

analysis<dynamic> run_pipeline(const dynamic_pipeline<squared_euclidean>& settings, std::string_view metric_name,
                               const rollouts<>& data, std::size_t threads) {
  thread_pool workers{threads};
  const auto run = [&]<class Metric>(const Metric& measure) {
    return dynamic_pipeline<Metric>{settings.options, measure, settings.clusterer, settings.estimator}.run(data,
                                                                                                           workers);
  };
  if (metric_name == "manhattan") return run(manhattan{});
  return run(metric_name == "standardised" ? weighted_euclidean::standardised(data.states())
                                           : weighted_euclidean{Eigen::VectorXd::Ones(data.dimension())});
}

}  // namespace rlverif::cli
