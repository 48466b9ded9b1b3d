#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <rlverif/abstraction/labelled_model.hpp>
#include <rlverif/io/export_prism.hpp>
#include <rlverif/io/risk_file.hpp>
#include <rlverif/logic/parse_formula.hpp>
#include <rlverif/markov/check.hpp>
#include <rlverif/markov/interval_estimator.hpp>
#include <rlverif/report/analysis.hpp>
#include <rlverif/report/analysis_html.hpp>
#include <rlverif/report/check.hpp>
#include <rlverif/risk/alarm.hpp>
#include <rlverif/risk/fit.hpp>
#include <string>
#include <tuple>
#include <vector>

#include "analyze_property.hpp"
#include "command.hpp"
#include "outcome_flags.hpp"
#include "rollout_flags.hpp"
#include "run_pipeline.hpp"

namespace rlverif::cli {
namespace {

struct analyze_flags {
  rollout_flags input;
  common_flags common;
  cost_flags costs;
  std::optional<double> max_rate;
  analysis_options options;
  std::size_t restarts = 0;
  std::vector<std::string> clusters;
  chosen_parts parts;
  std::string recipe = "default", start, objective, export_prefix, asked;
  std::string chain, save, calibration, report;
  bool no_risk = false, intervals = false, verbose = false;
  bool tunes_risk = false;  // --folds or --false-alarms was given.
};

label_clusters parse_clusters(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  std::string count = equals == std::string::npos ? "" : text.substr(equals + 1);
  if (!whole_number(1, limits::rollout_rows)(count).empty()) {
    throw input_error{"--clusters needs LABEL=K with K at least 1, like landing=8, but was given " +
                      wording::quote(text)};
  }
  return {std::string{wording::trim(text.substr(0, equals))}, std::stoul(count)};
}

pipeline<> configure(const analyze_flags& flags, context& run) {
  const pipeline<> recipe = flags.recipe == "paper" ? paper_pipeline() : pipeline<>{};
  pipeline<> settings{.options = flags.options, .clusterer = recipe.clusterer};
  flags.parts.check(flags.options.cells > 0, flags.restarts > 0);
  if (flags.restarts > 0) settings.clusterer.options.restarts = flags.restarts;
  analysis_options& options = settings.options;
  options.elbow.max_points = recipe.options.elbow.max_points;
  options.start = recipe.options.start;
  if (!flags.start.empty()) options.start = flags.start == "uniform" ? start_from::uniform : start_from::recorded;
  options.select = recipe.options.select;
  for (const multiplier_rule rule : {multiplier_rule::weighted, multiplier_rule::penalised, multiplier_rule::fitted}) {
    if (flags.objective == to_string(rule)) options.select = rule;
  }
  for (const std::string& text : flags.clusters) options.clusters.push_back(parse_clusters(text));
  const bool needs_risk = !flags.save.empty() || !flags.calibration.empty() || flags.chain == "risk" ||
                          flags.tunes_risk || options.cells > 0;
  if (flags.no_risk && options.cells > 0) throw input_error{"--cells is for the model that --no-risk leaves out"};
  if (flags.no_risk && flags.chain == "risk")
    throw input_error{"--chain risk needs the model that --no-risk leaves out"};
  options.with_risk = needs_risk || (recipe.options.with_risk && !flags.no_risk);
  const bool about_clusters = flags.recipe == "paper" || flags.parts.smoothing > 0 || !flags.start.empty() ||
                              !flags.objective.empty() || flags.intervals;
  if (flags.chain.empty() ? about_clusters : flags.chain == "clusters") options.chain = chain_kind::clusters;
  options.seed = flags.common.seed;
  options.time = run.time_limit(flags.common.timeout);
  options.progress = [&run, quiet = budget::seconds(2)](std::string_view stage) {
    if (quiet.spent()) run.note("progress", stage);
  };
  return settings;
}

/// The answer to `--property`.
struct checked_property {
  std::string asked;
  check_result result;
  bool of_risk;

  [[nodiscard]] std::string text() const {
    return fmt::format("\n{} (in the {} chain)\n  {}", wording::printable(asked), of_risk ? "risk" : "cluster",
                       to_text(result));
  }

  [[nodiscard]] std::string added_to(const std::string& object) const {
    json whole = json::parse(object);
    whole["property"] = json::parse(to_json(result));
    whole["property"]["chain"] = to_string(of_risk ? chain_kind::risk : chain_kind::clusters);
    return dump(whole);
  }
};

/// It is of the reported chain, or of the clusters if only they have its labels.
std::optional<checked_property> check_property(const analysis<dynamic>& result, const pctl::formula& asked,
                                               const analyze_flags& flags, budget time) {
  if (flags.asked.empty()) return std::nullopt;
  std::optional<markov_model> model;
  if (result.risk && result.answers.chain == chain_kind::risk) model = result.risk->model.labelled();
  const bool of_risk = model && (flags.chain == "risk" || has_labels(*model, asked));
  if (!of_risk) {
    const abstraction& clusters = result.model.clusters;
    model = labelled_model(clusters, flags.intervals
                                         ? interval_estimator{flags.options.confidence}.estimate(clusters.counts)
                                         : markov_model{result.model.chain});
  }
  return checked_property{flags.asked, check(*model, asked, {.time = time.at_least(1)}), of_risk};
}

void check_outputs(const analyze_flags& flags, const context& run) {
  std::vector<std::string> inputs = flags.input.files(run);
  inputs.push_back(flags.calibration);
  std::map<std::filesystem::path, std::string> flag_of;
  const auto claim = [&](const std::string& flag, const std::string& path, std::optional<file_kind> kind = {}) {
    check_output(flag, path, inputs, kind);
    const auto [other, added] = flag_of.try_emplace(weakly_canonical(std::filesystem::absolute(path)), flag);
    if (!added) throw input_error{other->second + " and " + flag + " both name " + path};
  };
  if (!flags.report.empty()) claim("--report", flags.report, file_kind::page);
  if (!flags.save.empty()) claim("--save", flags.save, file_kind::risk_model);
  if (!flags.export_prefix.empty()) {
    for (const std::string& file : prism_export_files(flags.export_prefix)) claim("--export", file);
  }
  if (std::error_code absent; std::filesystem::equivalent(flags.input.paths[0], flags.calibration, absent))
    throw input_error{"--calibration needs episodes that the model is not fitted to"};
  if (flags.intervals && flags.chain == "risk") throw input_error{"--intervals is for the cluster chain"};
}

/// Finds what is wrong with the flags, given the episodes, before any time goes into the fit.
void check_questions(const analyze_flags& flags, const analysis_options& options, const rollouts<>& data,
                     const pctl::formula& asked) {
  std::ignore = observe(data, options.confidence);
  for (const label_clusters& given : options.clusters) {
    if (data.labels().find(given.label)) continue;
    throw input_error{"--clusters names " + wording::quote(given.label) + ", which is no label of these episodes"};
  }
  if (!flags.calibration.empty() || !flags.save.empty() || flags.chain == "risk") {
    if (const std::string obstacle = why_no_risk_model(data); !obstacle.empty()) throw input_error{obstacle};
  }
  if (flags.asked.empty()) return;
  constexpr double trial_seconds = 0.2;  // A refusal comes at once, and the answer is of no use.
  std::ignore = check(stand_in_chain(data, flags.chain == "risk", flags.intervals), asked,
                      {.time = budget::seconds(trial_seconds)});
}

std::optional<rollouts<>> read_calibration(const analyze_flags& flags, const rollouts<>& data, context& run,
                                           const budget& time) {
  if (flags.calibration.empty()) return std::nullopt;
  rollout_flags other = flags.input;
  other.paths = {flags.calibration};
  rollouts<> unseen = other.with_failures(run).read_features(run, time, data.feature_names());
  if (const std::size_t both = shared_episodes(data, unseen); both > 0 && !flags.input.options.keep_repeats) {
    throw input_error{
        fmt::format("--calibration needs episodes that the model is not fitted to, but {} of them are in {}", both,
                    fmt::join(flags.input.paths, ", "))};
  }
  return unseen;
}

std::string next_steps(const analysis<dynamic>& result, const analyze_flags& flags) {
  std::vector<std::string> uses;
  if (flags.report.empty()) uses.emplace_back("--report FILE.html draws this");
  if (result.risk && result.risk->alarm && flags.save.empty()) uses.emplace_back("--save MODEL keeps the alarm");
  uses.emplace_back("--verbose tells more");
  std::string advice = "record more episodes, or harder ones, so that there are enough failures to learn from";
  if (2 * result.observed.failures > result.observed.episodes)
    advice = "train further, or record more episodes, so that there are enough that do not fail to learn from";
  if (result.risk && result.risk->validation.enough_data) {
    const failure_mode& mode = result.risk->modes.front();
    advice = fmt::format("replay episode {}", wording::printable(mode.example_name));
    advice += mode.definition.lead ? fmt::format(" from step {:.0f}, and train on more states like those",
                                                 mode.jump ? mode.jump->from_step : 0.0)
                                   : ", and look for what led to its failure";
  }
  return fmt::format("\nNext: {}.\n{}.\n", advice, fmt::join(uses, "; "));
}

answer answer_of(const std::shared_ptr<const analysis<dynamic>>& result, const std::shared_ptr<const rollouts<>>& data,
                 const std::optional<checked_property>& checked, const analyze_flags& flags, bool advises,
                 const provenance& origin) {
  const std::string ending = (checked ? checked->text() : "") + (advises ? next_steps(*result, flags) : "");
  answer found{
      .as_text = [result, ending, verbose = flags.verbose] { return to_text(*result, {.verbose = verbose}) + ending; },
      .as_json = [result, checked] { return checked ? checked->added_to(to_json(*result)) : to_json(*result); },
      .as_page = [result, data, origin] { return to_html(*result, *data, origin); }};
  if (result->risk) found.risk = {result, &result->risk->model};
  judge_rate(found, result->observed, flags.max_rate, flags.common.require_safe);
  return found;
}

answer analyze(const analyze_flags& flags, const CLI::App& arguments, context& run) {
  const auto settings = configure(flags, run);
  const budget& time = settings.options.time;
  const pctl::formula asked = flags.asked.empty() ? pctl::formula{} : pctl::parse(flags.asked);
  check_outputs(flags, run);
  const provenance origin{run.command_line, flags.common.seed};
  auto reading = run.guard(time, "reading the episodes");
  const auto episodes = shared(flags.input.with_failures(run).read(run, time));
  const rollouts<>& data = *episodes;
  const std::optional<cost_summary> cost = flags.costs.summarize(data, settings.options.confidence);
  if (!data.has_states()) {
    observed_outcomes seen = observe(data, settings.options.confidence);
    seen.cost = cost;
    reading.reset();
    answer found = answer_without_states(run, seen, episodes, arguments, origin);
    judge_rate(found, seen, flags.max_rate, flags.common.require_safe);
    write_page(found, flags.report);
    return found;
  }
  const std::optional<rollouts<>> unseen = read_calibration(flags, data, run, time);
  reading.reset();
  check_questions(flags, settings.options, data, asked);
  settings.options.progress(fmt::format("read {} rows in {} episodes", data.size(), data.episodes().size()));

  analysis<dynamic> result = run_pipeline(settings, flags.parts, data, flags.common.threads);
  result.observed.cost = cost;
  if (result.risk && unseen) {
    result.risk->alarm =
        calibrate_alarm(result.risk->model, *unseen,
                        {.false_alarms = flags.options.false_alarms, .confidence = flags.options.confidence});
    result.risk->model.alarm_threshold = result.risk->alarm->threshold;
  }
  if (result.risk && !flags.save.empty()) save_risk_model(result.risk->model, flags.save);
  if (2 * result.observed.cut_off > result.observed.episodes) {
    result.warnings.emplace_back(
        "most episodes count as cut off; if lasting that long is success, name their last label with --success");
  }
  for (std::size_t i = data.warnings().size(); i < result.warnings.size(); ++i) run.note("warning", result.warnings[i]);
  const std::optional<checked_property> checked = check_property(result, asked, flags, time);
  if (!flags.export_prefix.empty()) export_prism(result, flags.export_prefix);
  const bool advises = !flags.verbose && settings.options.with_risk && settings.options.chain == chain_kind::risk;
  answer found = answer_of(shared(std::move(result)), episodes, checked, flags, advises, origin);
  write_page(found, flags.report);
  return found;
}

}  // namespace

command add_analyze(CLI::App& program) {
  CLI::App& arguments = *program.add_subcommand("analyze", "How often recorded episodes fail, and where and why");
  const auto flags = std::make_shared<analyze_flags>();
  flags->input.add_to(arguments);
  flags->common.add_to(arguments);
  flags->costs.add_to(arguments);
  add_rate_option(arguments, "--max-rate", flags->max_rate,
                  "Exit with 1 unless the failure rate is shown to be at most this");
  arguments
      .add_option("--export", flags->export_prefix, "Write the chain for PRISM as PREFIX.tra, .lab and .states.csv")
      ->type_name("PREFIX");
  add_report_option(arguments, flags->report);
  arguments.add_flag("--verbose", flags->verbose,
                     "Also print the model's diagnostics, the paths to failure and the sweep");

  analysis_options& options = flags->options;
  const auto model = [&](const char* name, auto& value, const char* help) {
    return arguments.add_option(name, value, help)->group("Model");
  };
  const auto one_of = [](const std::vector<std::string>& words) { return CLI::IsMember{words, CLI::ignore_case}; };
  model("--clusters", flags->clusters, "Each label's clusters at multiplier 1 (default: its elbow)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LABEL=K,...");
  model("--multipliers", options.multipliers, "The sweep (default: 1,2,4,...,128)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(whole_number(1, limits::rollout_rows))
      ->type_name("1,2,...");
  model("--restarts", flags->restarts, "Runs of k-means, of which the best is kept (default: 1 to 4, by k)")
      ->transform(whole_number(1, 10'000));
  model("--elbow-range", options.elbow.max_cells, "The largest k that the elbow considers")
      ->transform(whole_number(1, 1000))
      ->capture_default_str();
  model("--metric", flags->parts.metric, "How states are compared; it implies --clusterer kmeans (default: euclidean)")
      ->transform(one_of({"euclidean", "standardised", "manhattan"}));
  model("--clusterer", flags->parts.clusterer, "How states are cut into cells (default: bands of the trees' risk)")
      ->transform(one_of({"bands", "kmeans", "trimmed-kmeans", "gaussian-mixture", "ward", "dbscan"}));
  model("--cells", options.cells, "How many cells that clusterer gives the risk chain (default: 16, 64 or 256)")
      ->transform(whole_number(1, 4096));
  model("--estimator", flags->parts.estimator, "How the steps between cells become a chain (default: calibrated)")
      ->transform(one_of({"calibrated", "frequency"}));
  model("--smoothing", flags->parts.smoothing,
        "A count added to every recorded transition; it implies --estimator frequency")
      ->check(CLI::NonNegativeNumber.description(""))
      ->capture_default_str();
  model("--recipe", flags->recipe, "'paper' runs the published method as written")
      ->transform(one_of({"default", "paper"}));
  model("--start", flags->start, "Where the chain starts (default: by recipe)")
      ->transform(one_of({"recorded", "uniform"}));
  model("--objective", flags->objective, "Report the multiplier that minimises this (default: by recipe)")
      ->transform(one_of({"weighted", "penalised", "fitted"}));
  model("--chain", flags->chain, "The chain to check and export (default: risk, unless a flag is about the clusters')")
      ->transform(one_of({"risk", "clusters"}));
  add_horizon_option(arguments, options.horizon, "Also give the probability of failing within this many steps")
      ->group("Model");
  CLI::Option* asked = model("--property", flags->asked, "Also check this PCTL or LTL property over the labels");
  arguments
      .add_flag("--intervals", flags->intervals, "Check it with confidence intervals on the clusters' transitions")
      ->needs(asked)
      ->group("Model");
  model("--max-path-steps", options.max_path_steps, "The longest counterexample to consider")
      ->transform(whole_number(0, limits::rollout_rows));
  model("--confidence", options.confidence, "Of the failure rate's interval")->capture_default_str();
  const auto risk = [&](const char* name, auto& value, const char* help) {
    return arguments.add_option(name, value, help)->group("Risk model");
  };
  CLI::Option* save = risk("--save", flags->save, "Write the model, for `rlverif risk`")->type_name("MODEL");
  const auto tunes = [flags](const std::string&) { flags->tunes_risk = true; };
  CLI::Option* folds = risk("--folds", options.folds, "Of the cross-validation")
                           ->transform(whole_number(2, 20))
                           ->each(tunes)
                           ->capture_default_str();
  CLI::Option* false_alarms =
      risk("--false-alarms", options.false_alarms, "The share of good episodes in which the alarm may sound")
          ->each(tunes)
          ->capture_default_str();
  CLI::Option* calibration = risk("--calibration", flags->calibration,
                                  "Set the alarm on these other episodes, which makes its rate a guarantee")
                                 ->type_name("ROLLOUTS");
  arguments.add_flag("--no-risk", flags->no_risk, "Fit no risk model")
      ->excludes(save, calibration, folds, false_alarms)
      ->group("Risk model");
  return make_command(arguments, flags, [&arguments](const analyze_flags& given, context& run) {
    return analyze(given, arguments, run);
  });
}

}  // namespace rlverif::cli
