#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <rlverif/core/detail/output_file.hpp>
#include <rlverif/io/read_points.hpp>
#include <rlverif/io/read_scores.hpp>
#include <rlverif/report/ranking.hpp>
#include <rlverif/report/ranking_html.hpp>
#include <rlverif/report/rate_html.hpp>
#include <string>
#include <vector>

#include "command.hpp"
#include "load_problem.hpp"
#include "run_verifier.hpp"
#include "tree_flags.hpp"

// `rate`, and `rank`, which is `rate` on several checkpoints.
namespace rlverif::cli {
namespace {

/// The columns of the file that are the property's inputs: by name if the header has any of the names, else in order.
Eigen::MatrixXd states_for(const std::string& path, const std::vector<std::string>& inputs) {
  point_table states = read_points(path, {.columns = inputs});
  if (!inputs.empty() && !states.names.empty() && states.names != inputs)
    note("warning", path + " names none of the property's inputs, so its columns are taken in order");
  return std::move(states.points);
}

bool mixes_inputs(const condition& part) {
  return part.term.multiples().size() > 1 || std::ranges::any_of(part.parts, mixes_inputs);
}

struct rate_flags {
  tree_flags<rate_options> tree;
  std::vector<std::string> models, requirements;
  std::string states, scores, csv;

  void add_to(CLI::App& arguments) {
    rate_options& options = tree.options;
    add_method(arguments, "--method", options.method, {"formal", "sfv", "sample", "counting"},
               "Proved, semi-formal, statistical, or a statistical lower bound");
    arguments.add_option("--width", options.width, "How narrow the answer should be")->capture_default_str();
    arguments.add_option("--leaf-samples", options.leaf_samples, "For sfv")
        ->transform(whole_number(2, 100'000))
        ->capture_default_str();
    arguments
        .add_option("--states", states,
                    "Weigh by these recorded states, a CSV file with one a row, instead of by volume")
        ->type_name("FILE")
        ->excludes("--method");
    tree.add_to(arguments);
  }

  void check_outputs() const {
    std::vector<std::string> inputs = models;
    inputs.insert(inputs.end(), requirements.begin(), requirements.end());
    inputs.insert(inputs.end(), {states, scores});
    tree.check_outputs(inputs, "--csv", csv);
  }
};

/// Where a rate is a share of something else than a user would think.
void warn_of_denominator(const std::string& file, const property& required, const rate_result& found,
                         const Eigen::MatrixXd& states) {
  if (required.domain && mixes_inputs(*required.domain))
    note("warning", file + ": the rate is a share of the whole box, with the part that `when` rules out");
  if (std::cmp_less(found.samples, states.cols()))
    note("warning",
         fmt::format("{}: the rate is of the {} of {} states that lie in its box", file, found.samples, states.cols()));
}

struct rated {
  ranking ranked;
  bool vacuous = false;  ///< Some property is.
};

/// Each checkpoint's rates. The time limit is shared evenly among the runs that are left, and so is the chance of error
/// among a checkpoint's properties. If a page is wanted, the subject gains each property's inputs.
rated rates_of(const rate_flags& flags, report_subject& subject) {
  const budget time = budget::seconds(flags.tree.common.timeout);
  thread_pool workers{flags.tree.common.threads};
  std::map<std::string, Eigen::MatrixXd> states;  // For each property.
  bool vacuous = false;
  std::size_t left = flags.models.size() * flags.requirements.size();
  ranking ranked{.properties = flags.requirements};
  for (const std::string& model : flags.models) {
    std::vector<rate_result> rates;
    for (const std::string& requirement : flags.requirements) {
      rate_options options = flags.tree.started(time.limited() ? time.seconds_left() / static_cast<double>(left--)
                                                               : flags.tree.common.timeout);
      if (options.confidence > 0)
        options.confidence = 1 - (1 - options.confidence) / static_cast<double>(flags.requirements.size());
      const problem loaded = load_problem(model, requirement, flags.tree.output);
      const bool first = ranked.entries.empty();
      if (first && !flags.states.empty()) states[requirement] = states_for(flags.states, loaded.required.names.inputs);
      rates.push_back(loaded.solve([&](const network& net, const property& required) {
        if (first && !flags.tree.report.empty()) subject.properties.push_back(inputs_of(net, required, requirement));
        return flags.states.empty() ? run_rate(net, required, options, workers)
                                    : run_rate(net, required, states[requirement]);
      }));
      if (!first) continue;
      vacuous = warn_of_vacuity(loaded, time) || vacuous;
      warn_of_denominator(requirement, loaded.required, rates.back(), states[requirement]);
    }
    ranked.entries.push_back({model, mean_rate(rates), std::move(rates), {}});
  }
  return {std::move(ranked), vacuous};
}

status judged(const ranking& ranked, bool vacuous, const common_flags& common) {
  const auto safe = [](const ranking::entry& next) {
    return next.mean.rests_on == guarantee::proved && next.mean.upper == 0;
  };
  if (!common.require_safe || (!vacuous && std::ranges::all_of(ranked.entries, safe))) return status::answered;
  if (vacuous) return status::not_shown_safe;
  note("not shown safe", "that needs a violation rate proved to be zero; `rlverif verify` decides it directly");
  return status::not_shown_safe;
}

status rate_one(const rate_flags& flags) {
  flags.check_outputs();
  report_subject subject{.policy = flags.models[0], .states = flags.states};
  const auto [ranked, vacuous] = rates_of(flags, subject);
  const ranking::entry& only = ranked.entries[0];
  flags.tree.write_page(only.rates, subject);
  detail::json all = detail::json_of(only.mean);
  std::string text;
  for (std::size_t i = 0; i < only.rates.size(); ++i) {
    all["rates"].push_back(detail::json_of(only.rates[i]));
    if (only.rates.size() > 1) text += detail::printable(ranked.properties[i]) + ": " + to_text(only.rates[i]);
  }
  print(flags.tree.common.json ? detail::dump(all) : text + (text.empty() ? "" : "Mean: ") + to_text(only.mean));
  return judged(ranked, vacuous, flags.tree.common);
}

status rank(const rate_flags& flags) {
  flags.check_outputs();
  const std::vector<std::filesystem::path> models{flags.models.begin(), flags.models.end()};
  const checkpoint_scores scores = flags.scores.empty() ? checkpoint_scores{} : read_scores(flags.scores, models);
  report_subject subject{.states = flags.states};
  auto [ranked, vacuous] = rates_of(flags, subject);
  ranked.score_names = scores.columns;
  for (std::size_t i = 0; i < scores.rows.size(); ++i) {
    if (!scores.rows[i]) note("warning", flags.scores + " has no row for " + flags.models[i]);
    ranked.entries[i].scores = scores.rows[i].value_or(std::vector<std::string>(scores.columns.size()));
  }
  std::ranges::sort(ranked.entries, {},
                    [](const ranking::entry& next) { return std::tie(next.mean.estimate, next.checkpoint); });
  if (!flags.csv.empty()) detail::output_file{flags.csv, to_csv(ranked)}.commit();
  flags.tree.write_page(ranked, subject);
  print(flags.tree.common.json ? to_json(ranked) : to_text(ranked));
  return judged(ranked, vacuous, flags.tree.common);
}

}  // namespace

command add_rate(CLI::App& program) {
  CLI::App& arguments = *program.add_subcommand("rate", "The share of a region in which a network violates a property");
  const auto flags = std::make_shared<rate_flags>();
  flags->models.resize(1);
  arguments.add_option("NET", flags->models[0], "An ONNX model")->required();
  arguments.add_option("PROPERTY", flags->requirements, "VNN-LIB or typed properties; several are averaged")
      ->required();
  flags->add_to(arguments);
  return {&arguments, [flags] { return rate_one(*flags); }};
}

command add_rank(CLI::App& program) {
  CLI::App& arguments = *program.add_subcommand("rank", "Checkpoints in the order of their safe rates");
  const auto flags = std::make_shared<rate_flags>();
  const auto sort_files = [flags](const std::vector<std::string>& files) {
    for (const std::string& file : files) {
      const std::string name = detail::lower_case(file);
      (name.ends_with(".onnx") || name.ends_with(".onnx.gz") ? flags->models : flags->requirements).push_back(file);
    }
    if (flags->models.empty() || flags->requirements.empty())
      throw input_error{"rank needs at least one .onnx file and one property"};
  };
  arguments
      .add_option_function<std::vector<std::string>>("FILES", sort_files,
                                                     "The checkpoints, which end in .onnx, and the properties")
      ->required();
  arguments.add_option("--scores", flags->scores, "A CSV file with each checkpoint's reward or failure rate")
      ->type_name("FILE");
  arguments.add_option("--csv", flags->csv, "Also write the table here")->type_name("FILE");
  flags->add_to(arguments);
  return {&arguments, [flags] { return rank(*flags); }};
}

}  // namespace rlverif::cli
