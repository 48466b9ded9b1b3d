// A verifier compiled for highway-env's 25 features, with every part chosen by hand.
// Usage: example_highway examples/data/highway.csv.gz
#include <iostream>
#include <rlverif/io/read_rollouts.hpp>
#include <rlverif/pipeline/pipeline.hpp>
#include <rlverif/report/analysis.hpp>

int main(int count, char** arguments) try {
  using namespace rlverif;
  if (count != 2) throw input_error{"usage: example_highway ROLLOUTS"};
  const auto data = read_rollouts<25>(arguments[1], {.fail = {"collision"}});

  const pipeline<25, weighted_euclidean, kmeans, dirichlet_estimator, elimination> verifier{
      .options = {.clusters = {{"driving", 8}}, .multipliers = {1, 4, 16}, .with_risk = false},
      .metric = weighted_euclidean::standardised(data.states()),
      .clusterer = {{.restarts = 5}},
      .estimator = {.alpha = 0.1},
  };
  const analysis<25> result = verifier.run(data);
  std::cout << to_text(result);
  for (const auto& warning : result.warnings) std::cerr << "warning: " << warning << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
