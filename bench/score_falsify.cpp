// Scores the search strategies on the falsification benchmarks, one JSON object a line.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <iostream>
#include <nlohmann/json.hpp>
#include <rlverif/core/thread_pool.hpp>
#include <rlverif/falsify/coverage_search.hpp>
#include <rlverif/falsify/falsify.hpp>
#include <rlverif/falsify/las_vegas_search.hpp>
#include <rlverif/falsify/sampling_search.hpp>
#include <rlverif/falsify/staged_tree_search.hpp>
#include <rlverif/io/read_onnx.hpp>
#include <rlverif/monitor/parse.hpp>
#include <rlverif/optim/annealing.hpp>
#include <rlverif/sim/ode_plant.hpp>
#include <string>
#include <variant>
#include <vector>

#include "../examples/plants/chasing_cars.hpp"
#include "falsify_plants.hpp"

namespace rlverif::scoring {
namespace {

using any_simulator = std::function<trace(const input_signal&)>;

struct falsify_problem {
  std::string name;
  std::string requirement;
  input_space inputs;
  std::variant<any_simulator, ode_simulator<plants::chasing_cars>> simulate;
  any_simulator finer{};  ///< If set, the same with a fifth of the step.
};

struct falsify_flags {
  std::vector<std::string> names{"CC1", "CC2", "CC3", "CC4", "CC5", "B2", "B3", "B4", "B5", "B6"};
  std::vector<std::string> methods{"default"};
  std::filesystem::path networks = "../shared/data/closed-loop";
  std::uint64_t seed = 0;
  std::size_t trials = 50, simulations = 300;
};

template <class Plant>
any_simulator controlled(const std::filesystem::path& file, double step) {
  return [controller = read_onnx(file), step](const input_signal& input) {
    return ode_simulator<Plant>{{&controller}, {.step = step}}(input);
  };
}

falsify_problem problem_named(const std::string& name, const std::filesystem::path& networks) {
  const auto cars = [&](const char* requirement) {
    const auto at = [](double step) {
      return ode_simulator<plants::chasing_cars>{{}, {.step = step, .sample_period = 0.1, .hold_until = 115}};
    };
    return falsify_problem{name, requirement, plants::chasing_cars::inputs(), at(0.001), at(0.0002)};
  };
  const auto signal = [](double bound, std::size_t segments, double duration) {
    return input_space{{{"u", -bound, bound}}, segments, duration};
  };
  if (name == "CC1") return cars("G[0,100] (gap5 <= 40)");
  if (name == "CC2") return cars("G[0,70] F[0,30] (gap5 >= 15)");
  if (name == "CC3") return cars("G[0,80] ((G[0,20] (gap2 <= 20)) or (F[0,20] (gap5 >= 40)))");
  if (name == "CC4") return cars("G[0,65] F[0,30] G[0,20] (gap5 >= 8)");
  if (name == "CC4s") return cars("G[0,65] F[0,30] G[0,5] (gap5 >= 8)");
  if (name == "CC5") return cars("G[0,72] F[0,8] ((G[0,5] (gap2 >= 9)) implies (G[5,20] (gap5 >= 9)))");
  if (name == "CCx") return cars("G[0,50] ((gap2 > 7.5) and (gap3 > 7.5) and (gap4 > 7.5) and (gap5 > 7.5))");
  if (name == "B2") return {name, "G[0,200] (y < 49.5)", signal(1, 200, 200), plants::sign_integrator};
  if (name == "B3")
    return {name, "G[0,30] (abs(x) < 8)", signal(1, 30, 30), ode_simulator<plants::oscillator>{{}, {.step = 0.1}}};
  if (name == "B4") return {name, "F[0,160] (p >= 0.45)", signal(0.5, 16, 160), plants::mountain_car};
  if (name == "B5")
    return {name, "G[0,5] (abs(theta) < 1)", signal(0.3, 20, 5),
            controlled<plants::pendulum>(networks / "single_pendulum.onnx", 0.05)};
  if (name == "B6") {
    return {name, "G[0,20] (distance >= 10 + 1.4 * speed)", signal(1, 20, 20),
            controlled<plants::cruise_control>(networks / "acc.onnx", 0.1)};
  }
  throw input_error{"there is no benchmark " + detail::quote(name) + "; there are CC1 to CC5, CC4s, CCx and B2 to B6"};
}

const std::vector<std::string>& method_names() {
  static const std::vector<std::string> names{"default",   "uniform",     "corner",    "cma_es",  "nelder_mead",
                                              "annealing", "staged_tree", "las_vegas", "coverage"};
  return names;
}

falsify_result one_trial(const falsify_problem& problem, const std::string& method, const falsify_options& options) {
  const auto with = [&](const auto& strategy) {
    const auto run = [&](const auto& simulate) {
      return falsify(simulate, problem.inputs, stl::parse(problem.requirement), options, strategy);
    };
    return std::visit(run, problem.simulate);
  };
  if (method == "uniform") return with(uniform_search{});
  if (method == "corner") return with(corner_search{});
  if (method == "cma_es") return with(hill_climbing<cma_es>{});
  if (method == "nelder_mead") return with(hill_climbing<nelder_mead>{});
  if (method == "annealing") return with(hill_climbing<annealing>{});
  if (method == "staged_tree") return with(staged_tree_search{});
  if (method == "las_vegas") return with(las_vegas_search{});
  if (method == "coverage") return with(coverage_search{});
  return with(portfolio_search{});
}

void score(const falsify_problem& problem, const std::string& method, const falsify_flags& flags) {
  std::vector<falsify_result> results(flags.trials);
  std::vector<int> confirmed(flags.trials);
  thread_pool{}.for_each(flags.trials, [&](std::size_t trial) {
    const std::uint64_t seed = random_stream{flags.seed}.split(trial)();
    const falsify_result& result = results[trial] =
        one_trial(problem, method, {.simulations = flags.simulations, .simplify = 0, .seed = seed});
    if (result.status == falsify_status::simulator_failed) throw input_error{result.error};
    if (result.falsified() && problem.finer)
      confirmed[trial] = stl::robustness(stl::parse(problem.requirement), problem.finer(result.input)) < 0 ? 1 : 0;
  });
  std::erase_if(results, [](const falsify_result& result) { return !result.falsified(); });
  double simulations = 0;
  for (const falsify_result& result : results) simulations += static_cast<double>(result.searched + result.unconfirmed);
  nlohmann::ordered_json line{
      {"benchmark", problem.name}, {"method", method}, {"trials", flags.trials}, {"successes", results.size()}};
  // Without a success, the mean is given as the budget.
  line["mean_simulations"] =
      results.empty() ? static_cast<double>(flags.simulations) : simulations / static_cast<double>(results.size());
  if (problem.finer) line["hold_at_finer_step"] = std::ranges::count(confirmed, 1);
  const auto robustness = [](const falsify_result& result) { return result.history.back(); };
  line["witness"] = results.empty() ? std::vector<double>{} : std::ranges::min(results, {}, robustness).input.values;
  std::cout << line << '\n' << std::flush;
}

}  // namespace
}  // namespace rlverif::scoring

int main(int count, char** words) try {
  using namespace rlverif::scoring;
  falsify_flags flags;
  CLI::App program{"Scores the search strategies on the falsification benchmarks."};
  program.add_option("NAME", flags.names, "The benchmarks")->capture_default_str();
  program.add_option("--method", flags.methods, "Strategies, or all")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember{method_names()} | CLI::IsMember{{"all"}});
  program.add_option("--networks", flags.networks, "The folder of single_pendulum.onnx and acc.onnx")
      ->capture_default_str();
  program.add_option("--seed", flags.seed);
  program.add_option("--trials", flags.trials)->check(CLI::Range(1, 100'000))->capture_default_str();
  program.add_option("--simulations", flags.simulations)->check(CLI::Range(1, 10'000'000))->capture_default_str();
  CLI11_PARSE(program, count, words);
  if (std::ranges::count(flags.methods, "all") > 0) flags.methods = method_names();
  for (const std::string& name : flags.names) {
    const falsify_problem problem = problem_named(name, flags.networks);
    for (const std::string& method : flags.methods) score(problem, method, flags);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
