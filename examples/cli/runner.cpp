#include "runner.hpp"

#include <algorithm>
#include <rlverif/core/error.hpp>
#include <utility>

#include "command.hpp"
#include "rollout_flags.hpp"
#include "system_flags.hpp"

namespace rlverif::cli {
namespace {

answer give_episodes(const rollout_flags& flags, context& run) {
  rollout_flags all = flags;
  all.options.as_signals = all.options.allow_one_episode = true;
  return {.episodes = shared(all.read(run, run.time_limit(common_flags{}.timeout)))};
}

answer give_columns(const rollout_flags& flags, context& run) {
  return {.columns = read_columns(logs_of(run, flags.paths), flags.options)};
}

answer describe_system(const system_flags& flags, context& run) {
  const auto system = flags.read(run, {});
  const auto names = [](const auto& all) {
    json list = json::array();
    for (const auto& each : all) list.push_back(each.name);
    return list;
  };
  const json keys{{"variables", names(system->variables)},
                  {"noises", names(system->noises)},
                  {"requirements", names(system->requirements)}};
  return {.as_json = [keys] { return dump(keys); }};
}

command add_named(CLI::App& program, std::string_view name) {
  for (const auto& [known, add] : all_commands) {
    if (known == name) return add(program);
  }
  if (name == "system") {
    CLI::App& arguments = *program.add_subcommand("system");
    const auto flags = std::make_shared<system_flags>();
    flags->add_to(arguments);
    return make_command(arguments, flags, describe_system);
  }
  if (name != "episodes" && name != "columns") throw input_error{"there is no command " + std::string{name}};
  CLI::App& arguments = *program.add_subcommand(std::string{name});
  const auto flags = std::make_shared<rollout_flags>();
  flags->add_to(arguments);
  arguments.get_option("--fail")->required(false);
  return make_command(arguments, flags, name == "episodes" ? give_episodes : give_columns);
}

}  // namespace

struct runner::parser {
  CLI::App program;
  command chosen;
};

runner::runner(std::string_view name) : parser_{std::make_shared<parser>()} {
  parser_->chosen = add_named(parser_->program, name);
}

answer runner::operator()(std::vector<std::string> words, context& run) {
  const command& chosen = parser_->chosen;
  chosen.reset();
  std::ranges::reverse(words);  // As CLI11 wants them.
  try {
    chosen.arguments->clear();
    chosen.arguments->parse(std::move(words));
  } catch (const CLI::ParseError& error) {
    throw input_error{error.what()};
  }
  return chosen.run(run);
}

}  // namespace rlverif::cli
