#include <fmt/format.h>

#include <memory>
#include <optional>
#include <rlverif/report/comparison.hpp>
#include <rlverif/risk/gates.hpp>
#include <string>
#include <vector>

#include "command.hpp"
#include "outcome_flags.hpp"
#include "rollout_flags.hpp"

namespace rlverif::cli {
namespace {

struct compare_flags {
  rollout_flags input;
  std::vector<std::string> second;
  cost_flags costs;
  std::optional<double> no_worse;
  common_flags common;
  double confidence = comparison_options{}.confidence;
};

answer compare_rollouts(const compare_flags& flags, context& run) {
  const budget time = run.time_limit(flags.common.timeout);
  auto limit = run.guard(time, "comparing the episodes");
  rollout_flags first = flags.input;
  rollout_flags second = flags.input;
  second.paths = flags.second;
  if (flags.second.empty()) {
    if (first.paths.size() != 2)
      throw input_error{
          "compare takes two files or folders, FIRST SECOND, or several of each as FIRST... --with SECOND..."};
    second.paths = {first.paths.back()};
    first.paths.pop_back();
  }
  first = first.with_failures(run);
  second = second.with_failures(run);
  const rollouts<> before = first.read(run, time);
  const rollouts<> after =
      before.has_states() ? second.read_features(run, time, before.feature_names()) : second.read(run, time);
  policy_comparison result = compare_policies(
      before, after, {.confidence = flags.confidence, .seed = flags.common.seed, .time = run.for_reading(time)});
  result.before.cost = flags.costs.summarize(before, flags.confidence);
  result.after.cost = flags.costs.summarize(after, flags.confidence);
  limit.reset();
  for (const rollouts<>* data : {&before, &after}) {
    for (const std::string& warning : label_warnings(*data))
      run.note("warning", (data == &before ? first : second).paths[0] + ": " + warning);
  }
  answer found{.as_text = [result] { return to_text(result); }, .as_json = [result] { return to_json(result); }};
  if (flags.no_worse) add_key(found, "no_worse", *flags.no_worse);
  if (flags.no_worse && !is_no_worse(result, *flags.no_worse)) {
    found.fail_gate(
        result.shorter_time_limit
            ? "the time limits differ, so the rates cannot be compared for --no-worse"
            : fmt::format("the second policy's failure rate may pass the first's by {}, which is above --no-worse {}",
                          wording::percent(result.difference_with_cut_off.upper, 1), *flags.no_worse));
  }
  if (flags.common.require_safe) found.fail_gate("episodes bound the failure rates, but cannot show that one is zero");
  return found;
}

}  // namespace

command add_compare(CLI::App& program) {
  CLI::App& arguments = *program.add_subcommand("compare", "How the failures of a second policy differ from a first's");
  const auto flags = std::make_shared<compare_flags>();
  flags->input.add_to(arguments);
  arguments.get_option("ROLLOUTS")
      ->description("The first policy's episodes and then the second's, each a file or a folder");
  arguments.add_option("--with", flags->second, "The second policy's files, if either policy has several")
      ->type_name("PATH");
  add_rate_option(arguments, "--no-worse", flags->no_worse,
                  "Exit with 1 unless the second rate is shown to pass the first by at most this");
  flags->costs.add_to(arguments);
  flags->common.add_to(arguments);
  arguments.add_option("--confidence", flags->confidence, "Of the intervals")->capture_default_str();
  return make_command(arguments, flags, compare_rollouts);
}

}  // namespace rlverif::cli
