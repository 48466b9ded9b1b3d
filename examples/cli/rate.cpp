#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <rlverif/core/output_file.hpp>
#include <rlverif/core/thread_pool.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/read_scores.hpp>
#include <rlverif/regions/rate.hpp>
#include <rlverif/report/ranking.hpp>
#include <rlverif/report/ranking_html.hpp>
#include <rlverif/report/rate_html.hpp>
#include <rlverif/report/regions.hpp>
#include <string>
#include <vector>

#include "command.hpp"
#include "load_problem.hpp"
#include "states_flags.hpp"
#include "tree_flags.hpp"

// `rate`, and `rank`, which is `rate` on several checkpoints.
namespace rlverif::cli {
namespace {

struct rate_flags {
  tree_flags<rate_options> tree;
  std::vector<std::string> models, requirements;
  states_flags states;
  std::string scores, csv;

  void add_to(CLI::App& arguments) {
    rate_options& options = tree.options;
    add_method(arguments, "--method", options.method, {"formal", "sfv", "sample", "counting"},
               "Proved, semi-formal, statistical, or a statistical lower bound");
    arguments.add_option("--width", options.width, "How narrow the answer should be")->capture_default_str();
    arguments.add_option("--leaf-samples", options.leaf_samples, "For sfv")
        ->transform(whole_number(2, 100'000))
        ->capture_default_str();
    states.add_to(arguments, "--states", "Weigh by these recorded states, a table or episodes, instead of by volume")
        ->excludes("--method");
    tree.add_to(arguments);
  }

  void check() const {
    const rate_method method = tree.options.method;
    if (method != rate_method::sfv) tree.refuse({"--leaf-samples"}, "without --method sfv");
    if (method == rate_method::sfv) tree.refuse({"--confidence"}, "with --method sfv, which has no guarantee");
    if (method == rate_method::sample) tree.refuse({"--split", "--max-leaves"}, "with --method sample");
    if (!states.path.empty()) tree.refuse({"--split", "--max-leaves", "--width", "--confidence"}, "with --states");
    std::vector<std::string> inputs = models;
    inputs.insert(inputs.end(), requirements.begin(), requirements.end());
    inputs.insert(inputs.end(), {states.path, scores});
    tree.check_outputs(inputs, "--csv", csv, file_kind::ranking);
  }
};

/// Gives one checkpoint's rates. The time is shared evenly among the runs that are left, and so is the chance of error
/// among the properties. With the first checkpoint, the states are read, and for a page the subject gains each
/// property's inputs.
class rater {
 public:
  rater(const rate_flags& flags, report_subject& subject)
      : flags_{&flags}, subject_{&subject}, runs_left_{flags.models.size() * flags.requirements.size()} {}

  [[nodiscard]] ranking::entry operator()(const std::string& model) {
    std::vector<rate_result> rates;
    rates.reserve(flags_->requirements.size());
    for (const std::string& requirement : flags_->requirements) rates.push_back(rate_of(model, requirement));
    first_ = false;
    return {model, mean_rate(rates), std::move(rates), {}};
  }

 private:
  rate_result rate_of(const std::string& model, const std::string& requirement) {
    const problem loaded = load_problem(model, requirement, flags_->tree.output, time_);
    const budget share =
        time_.limited() ? time_.at_most(time_.seconds_left() / static_cast<double>(runs_left_--)) : time_;
    rate_options options = flags_->tree.started(share, [&](const tree_progress& now) {
      return fmt::format(" of {}, violation rate {}", wording::printable(loaded.files),
                         wording::percent_range(now.lower, now.upper));
    });
    if (options.confidence > 0)
      options.confidence = 1 - (1 - options.confidence) / static_cast<double>(flags_->requirements.size());
    state_table& table = states_[requirement];
    if (first_ && !flags_->states.path.empty()) table = flags_->states.read(loaded.net, loaded.required);
    const Eigen::MatrixXd& states = table.states;
    rate_result found = loaded.solve([&](const network& net, const property& required) {
      if (first_ && !flags_->tree.report.empty()) subject_->properties.push_back(inputs_of(net, required, requirement));
      return flags_->states.path.empty() ? rate(net, required, options, workers_)
                                         : rate_on_states(net, required, states, options);
    });
    if (first_ && std::cmp_less(found.samples, states.cols()))
      note("warning", fmt::format("{}: the rate is of the {} of {} states that lie in its box", requirement,
                                  found.samples, states.cols()));
    for (std::size_t& state : found.violating_states) state = table.rows[state];
    return found;
  }

  const rate_flags* flags_;
  report_subject* subject_;
  std::size_t runs_left_;
  budget time_ = until_interrupted(flags_->tree.common.timeout);
  thread_pool workers_{flags_->tree.common.threads};
  std::map<std::string, state_table> states_;  // For each property.
  bool first_ = true;
};

/// Checkpoints for which there was no time even to read them are left out.
ranking rates_of(const rate_flags& flags, report_subject& subject) {
  rater rate{flags, subject};
  ranking ranked{.properties = flags.requirements};
  try {
    for (const std::string& model : flags.models) ranked.entries.push_back(rate(model));
  } catch (const reading_timeout& error) {
    if (ranked.entries.empty()) throw;
    note("warning", std::string{error.what()} + ", so it and the later checkpoints are not ranked");
  }
  return ranked;
}

status judged(const ranking& ranked, const rate_flags& flags) {
  const auto safe = [](const ranking::entry& next) {
    return next.mean.rests_on == guarantee::proved && next.mean.upper == 0;
  };
  const bool all_safe = ranked.entries.size() == flags.models.size() && std::ranges::all_of(ranked.entries, safe);
  if (!flags.tree.common.require_safe || all_safe) return status::answered;
  note("not shown safe", "that needs a violation rate proved to be zero; `rlverif verify` decides it directly");
  return status::not_shown_safe;
}

status rate_one(const rate_flags& flags) {
  flags.check();
  report_subject subject{.policy = flags.models[0], .states = flags.states.path};
  const ranking ranked = rates_of(flags, subject);
  const ranking::entry& only = ranked.entries[0];
  flags.tree.write_page(only.rates, subject);
  json all = json::parse(to_json(only.mean));
  std::string text;
  for (std::size_t i = 0; i < only.rates.size(); ++i) {
    all["rates"].push_back(json::parse(to_json(only.rates[i])));
    if (only.rates.size() > 1) text += wording::printable(ranked.properties[i]) + ": " + to_text(only.rates[i]);
  }
  print(flags.tree.common.json ? dump(all) : text + (text.empty() ? "" : "Mean: ") + to_text(only.mean));
  return judged(ranked, flags);
}

status rank(const rate_flags& flags) {
  flags.check();
  const std::vector<std::filesystem::path> models{flags.models.begin(), flags.models.end()};
  const checkpoint_scores scores = flags.scores.empty() ? checkpoint_scores{} : read_scores(flags.scores, models);
  report_subject subject{.states = flags.states.path};
  ranking ranked = rates_of(flags, subject);
  ranked.score_names = scores.columns;
  for (std::size_t i = 0; i < std::min(scores.rows.size(), ranked.entries.size()); ++i) {
    if (!scores.rows[i]) note("warning", flags.scores + " has no row for " + flags.models[i]);
    ranked.entries[i].scores = scores.rows[i].value_or(std::vector<std::string>(scores.columns.size()));
  }
  std::ranges::sort(ranked.entries, {},
                    [](const ranking::entry& next) { return std::tie(next.mean.estimate, next.checkpoint); });
  if (!flags.csv.empty()) output_file{flags.csv, to_csv(ranked)}.commit();
  flags.tree.write_page(ranked, subject);
  print(flags.tree.common.json ? to_json(ranked) : to_text(ranked));
  return judged(ranked, flags);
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
      const std::string name = wording::lower_case(file);
      (name.ends_with(".onnx") || name.ends_with(".onnx.gz") || name.ends_with(".nnet") || name.ends_with(".nnet.gz")
           ? flags->models
           : flags->requirements)
          .push_back(file);
    }
    if (flags->models.empty() || flags->requirements.empty())
      throw input_error{"rank needs at least one .onnx file and one property"};
  };
  arguments
      .add_option_function<std::vector<std::string>>("FILES", sort_files,
                                                     "The checkpoints, which end in .onnx or .nnet, and the properties")
      ->required();
  arguments.add_option("--scores", flags->scores, "A CSV file with each checkpoint's reward or failure rate")
      ->type_name("FILE");
  arguments.add_option("--csv", flags->csv, "Also write the table here")->type_name("FILE");
  flags->add_to(arguments);
  return {&arguments, [flags] { return rank(*flags); }};
}

}  // namespace rlverif::cli
