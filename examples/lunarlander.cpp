// A verifier compiled for LunarLander's 8 features. Usage: example_lunarlander examples/data/lunarlander.csv.gz
#include <iostream>
#include <rlverif/data/labelling.hpp>
#include <rlverif/io/read_rollouts.hpp>
#include <rlverif/pipeline/pipeline.hpp>
#include <rlverif/report/analysis.hpp>

int main(int count, char** arguments) try {
  using namespace rlverif;
  if (count != 2) throw input_error{"usage: example_lunarlander ROLLOUTS"};

  // Labels come from the file's column, and from predicates of our own.
  auto data = read_rollouts<8>(arguments[1], {.fail = {"crashed"}});
  apply_labels(
      data, boost::hana::make_tuple(
                failure_when("out_of_bounds", [](const auto& row) { return std::abs(row.state[0]) >= 1; }),
                label_when("tilted", [](const auto& row) { return !row.terminated && std::abs(row.state[4]) > 0.3; })));

  const pipeline<8> verifier{.options = {.horizon = 200}};
  const analysis<8> result = verifier.run(data);
  std::cout << to_text(result);
  for (const auto& warning : result.warnings) std::cerr << "warning: " << warning << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
