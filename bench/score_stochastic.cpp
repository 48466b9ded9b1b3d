// Scores the SSMT solver and the rare-event methods on problems with known answers, one JSON object a line.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <nlohmann/json.hpp>
#include <rlverif/smc/splitting.hpp>
#include <rlverif/smc/subset_simulation.hpp>
#include <rlverif/stats/normal.hpp>
#include <string>
#include <vector>

#include "rare_problems.hpp"
#include "ssmt_problems.hpp"

namespace rlverif::scoring {
namespace {

nlohmann::ordered_json bounds_of(const ssmt::result& found) {
  return {{"lower", found.lower},
          {"upper", found.upper},
          {"draws", found.draws},
          {"evaluations", found.evaluations},
          {"rests_on", to_string(found.rests_on)}};
}

/// With the default options, which integrate such simple noise, and again with the noise sampled.
nlohmann::ordered_json score_formula(const std::string& name, std::uint64_t seed) {
  nlohmann::ordered_json line{{"problem", name}};
  line.update(bounds_of(ssmt::problems::score(name, seed)));
  line["sampling"] = bounds_of(ssmt::problems::score(name, seed, ssmt::noise_method::sample));
  return line;
}

nlohmann::ordered_json score_rare(const std::string& name, std::uint64_t seed) {
  const double truth = name == "R1" ? 1 / (0x1p30 - 1) : normal_cdf(-6);
  thread_pool workers;
  std::vector<double> estimates(40);
  std::size_t runs = 0;
  std::size_t covered = 0;
  double squares = 0;
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    const smc::rare_options chosen{.seed = random_stream{seed}.split(i)()};
    const smc::rare_result found = name == "R1" ? smc::splitting(falling_walk{}, chosen, workers)
                                                : smc::subset_simulation(filtered_noise{}, 20, chosen, workers);
    estimates[i] = found.estimate;
    runs = std::max(runs, found.runs);
    covered += found.approximate.contains(truth) ? 1U : 0U;
    squares += std::pow(found.estimate / truth - 1, 2);
  }
  return {{"problem", name},    {"estimates", estimates},
          {"runs", runs},       {"relative_error", std::sqrt(squares / static_cast<double>(estimates.size()))},
          {"covered", covered}, {"rests_on", to_string(smc::rare_result::rests_on)}};
}

}  // namespace
}  // namespace rlverif::scoring

int main(int count, char** words) try {
  using namespace rlverif;
  std::vector<std::string> names{"T1", "T2", "T3", "T4", "R1", "R2"};
  std::uint64_t seed = 0;
  CLI::App program{"Scores the SSMT solver and the rare-event methods on problems with known answers."};
  program.add_option("NAME", names, "The problems")->check(CLI::IsMember{names})->capture_default_str();
  program.add_option("--seed", seed);
  CLI11_PARSE(program, count, words);
  for (const std::string& name : names) {
    std::cout << (name.starts_with('R') ? scoring::score_rare(name, seed) : scoring::score_formula(name, seed)) << '\n'
              << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
