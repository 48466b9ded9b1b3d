// Scores reachability on ARCH-COMP's benchmarks and the double integrator, one JSON object a line.
#include <CLI/CLI.hpp>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <rlverif/io/read_system.hpp>
#include <rlverif/pipeline/system_proofs.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace rlverif::arch_comp {
namespace {

struct instance {
  std::string name;
  std::string system = name;  ///< Its file in bench/systems.
  std::string policy{};       ///< In place of the file's.
  std::map<std::string, double> starts{};
  std::optional<double> tolerance{};
};

std::vector<instance> all_instances() {
  std::vector<instance> all{{.name = "double_integrator", .tolerance = 0.002},
                            {"single_pendulum"},
                            {"acc"},
                            {"tora_relu", "tora_remain"},
                            {"tora_tanh", "tora_reach"},
                            {"tora_sigmoid", "tora_reach", "tora_sigmoid.onnx"},
                            {"unicycle"},
                            {"attitude"},
                            {"nav_point", "nav"},
                            {"nav_set", "nav", "nav_set.onnx"}};
  for (const bool worst : {false, true}) {
    for (const std::string speed : {"19.5", "22.5", "25.5", "28.5"}) {
      all.push_back({(worst ? "vcas_worst_" : "vcas_middle_") + speed, "vcas"});
      all.back().starts = {{"climb", -std::stod(speed)}, {"worst_pilot", worst ? 1 : 0}};
    }
  }
  return all;
}

struct scorer {
  std::filesystem::path networks = "../shared/data/closed-loop";
  std::filesystem::path systems = "bench/systems";
  bool stricter = false;
  bool float32 = false;
  std::size_t threads = 0;

  /// The competition asks about the networks over the reals.
  [[nodiscard]] described_system read(const instance& asked) const {
    const std::filesystem::path path = systems / (asked.system + ".toml");
    std::ostringstream text;
    if (!(text << std::ifstream{path}.rdbuf())) throw input_error{path.string() + " cannot be read"};
    system_options options{.reals = !float32, .folder = networks, .policy = asked.policy};
    options.requirements.emplace_back(stricter ? "stricter" : "published");
    described_system system = parse_system(text.str(), path.string(), options);
    for (system_quantity& variable : system.variables) {
      if (!asked.starts.contains(variable.name)) continue;
      variable.value = asked.starts.at(variable.name);
      std::visit([&](auto& loop) { loop.initial.terms.at(variable.term.value()).value = variable.value; }, system.loop);
    }
    return system;
  }

  /// Files are read before the clock starts.
  void score(const instance& asked) const {
    const described_system system = read(asked);
    const auto start = std::chrono::steady_clock::now();
    thread_pool workers{threads};
    const reach::result found = verify_system(system, {.tolerance = asked.tolerance}, workers).found;
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    const box<> last = found.sets.size() > found.horizon ? found.sets.back() : box<>{};
    const char* const otherwise = found.counterexample ? "fails" : "unknown";
    const nlohmann::ordered_json line{{"benchmark", asked.name},
                                      {"result", found.safe() ? "holds" : otherwise},
                                      {"seconds", taken.count()},
                                      {"cells", found.cells},
                                      {"final_lower", std::vector(last.lower.begin(), last.lower.end())},
                                      {"final_upper", std::vector(last.upper.begin(), last.upper.end())},
                                      {"reason", found.reason},
                                      {"rests_on", to_string(reach::result::rests_on)}};
    std::cout << line << '\n' << std::flush;
  }
};

}  // namespace
}  // namespace rlverif::arch_comp

int main(int count, char** words) try {
  const std::vector instances = rlverif::arch_comp::all_instances();
  std::vector<std::string> names(instances.size());
  std::ranges::transform(instances, names.begin(), &rlverif::arch_comp::instance::name);
  rlverif::arch_comp::scorer scorer;
  CLI::App program{"Scores reachability on ARCH-COMP's benchmarks and the double integrator."};
  program.add_option("NAME", names, "The benchmarks")->check(CLI::IsMember{names});
  program.add_option("--networks", scorer.networks, "The folder of their ONNX files")->capture_default_str();
  program.add_option("--systems", scorer.systems, "The folder of their system files")->capture_default_str();
  program.add_flag("--stricter", scorer.stricter, "Change each requirement so that it is just violated");
  program.add_flag("--float32", scorer.float32, "Cover the networks' own arithmetic, as the library does by default");
  program.add_option("--threads", scorer.threads);
  CLI11_PARSE(program, count, words);
  for (const auto& each : instances) {
    if (std::ranges::find(names, each.name) != names.end()) scorer.score(each);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
