#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <rlverif/core/detail/output_file.hpp>
#include <rlverif/io/read_points.hpp>
#include <rlverif/io/read_scores.hpp>
#include <rlverif/io/region_file.hpp>
#include <rlverif/report/preimage_html.hpp>
#include <rlverif/report/ranking.hpp>
#include <rlverif/report/ranking_html.hpp>
#include <rlverif/report/rate_html.hpp>
#include <string>
#include <vector>

#include "command.hpp"
#include "load_problem.hpp"
#include "run_verifier.hpp"

// `rate`, `rank` and `preimage`: the commands that grow a tree of boxes.
namespace rlverif::cli {
namespace {

/// The rows of the states that are the property's inputs: by name if the header has the names, and otherwise in order.
Eigen::MatrixXd inputs_among(const point_table& states, const std::vector<std::string>& inputs) {
  Eigen::MatrixXd chosen{inputs.size(), states.points.cols()};
  std::vector<std::string> missing;
  bool moved = false;
  for (Eigen::Index i = 0; const std::string& name : inputs) {
    const auto row = std::ranges::find(states.names, detail::name_key(name), detail::name_key) - states.names.begin();
    if (row == std::ssize(states.names)) {
      missing.push_back(name);
    } else {
      chosen.row(i) = states.points.row(row);
      moved = moved || row != i;
    }
    ++i;
  }
  if (!inputs.empty() && missing.empty()) return chosen;
  if (moved) throw input_error{"the states have no column " + detail::quote_all(missing)};
  return states.points;
}

/// Shows the present value as the default.
template <class Choice>
void add_method(CLI::App& arguments, const char* name, Choice& value, const std::vector<std::string>& words,
                const char* help) {
  add_words(arguments, name, value, words, help)->default_str(words[static_cast<std::size_t>(value)]);
}

template <class Options>
struct tree_flags {
  common_flags common;
  Options options;
  std::string output, report;

  void add_to(CLI::App& arguments) {
    arguments.add_option("--confidence", options.confidence, "Of statistical claims")->capture_default_str();
    add_method(arguments, "--split", options.split, {"sensitivity", "widest", "random"},
               "Which input a box is halved along");
    arguments.add_option("--max-leaves", options.max_leaves, "Stop at this many boxes")
        ->transform(whole_number(1, 1'000'000'000))
        ->capture_default_str();
    add_output_option(arguments, output);
    add_report_option(arguments, report);
    common.add_to(arguments);
  }

  /// Checks the page's file, and that of the command's other output if there is one.
  void check_outputs(const std::vector<std::string>& inputs, const std::string& flag, const std::string& path) const {
    if (!path.empty()) check_output(flag, path, inputs);
    if (report.empty()) return;
    check_output("--report", report, inputs);
    const auto place = [](const std::string& file) { return weakly_canonical(std::filesystem::absolute(file)); };
    if (!path.empty() && place(path) == place(report)) throw input_error{"--report and " + flag + " both name " + path};
  }

  template <class Result>
  void write_page(const Result& result, const report_subject& subject) const {
    if (!report.empty()) detail::output_file{report, to_html(result, subject, {command_line(), common.seed})}.commit();
  }

  /// The options of a run that starts now, and has a share of the time limit.
  [[nodiscard]] Options started(double seconds) const {
    Options own = options;
    own.seed = common.seed;
    own.time = budget::seconds(seconds);
    return own;
  }
};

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

/// Each checkpoint's rates. The time limit is shared evenly among the runs that are left, and so is the chance of error
/// among a checkpoint's properties. If a page is wanted, the subject gains each property's inputs.
ranking rates_of(const rate_flags& flags, report_subject& subject) {
  const budget time = budget::seconds(flags.tree.common.timeout);
  thread_pool workers{flags.tree.common.threads};
  const point_table states = flags.states.empty() ? point_table{} : read_points(flags.states);
  std::size_t left = flags.models.size() * flags.requirements.size();
  ranking ranked{.properties = flags.requirements};
  for (const std::string& model : flags.models) {
    std::vector<violation_rate> rates;
    for (const std::string& requirement : flags.requirements) {
      rate_options options = flags.tree.started(time.limited() ? time.seconds_left() / static_cast<double>(left--)
                                                               : flags.tree.common.timeout);
      if (options.confidence > 0)
        options.confidence = 1 - (1 - options.confidence) / static_cast<double>(flags.requirements.size());
      rates.push_back(
          load_problem(model, requirement, flags.tree.output).solve([&](const network& net, const property& required) {
            if (!flags.tree.report.empty() && ranked.entries.empty())
              subject.properties.push_back(inputs_of(net, required, requirement));
            return flags.states.empty() ? run_rate(net, required, options, workers)
                                        : run_rate(net, required, inputs_among(states, required.names.inputs));
          }));
    }
    ranked.entries.push_back({model, average(rates), std::move(rates), {}});
  }
  return ranked;
}

status judged(const ranking& ranked, const common_flags& common) {
  const auto safe = [](const ranking::entry& next) {
    return next.mean.rests_on == guarantee::proved && next.mean.upper == 0;
  };
  if (!common.require_safe || std::ranges::all_of(ranked.entries, safe)) return status::answered;
  note("not shown safe", "that needs a violation rate proved to be zero; `rlverif verify` decides it directly");
  return status::not_shown_safe;
}

status rate_one(const rate_flags& flags) {
  flags.check_outputs();
  report_subject subject{.policy = flags.models[0], .states = flags.states};
  const ranking ranked = rates_of(flags, subject);
  const ranking::entry& only = ranked.entries[0];
  flags.tree.write_page(only.rates, subject);
  detail::json all = detail::json_of(only.mean);
  std::string text;
  for (std::size_t i = 0; i < only.rates.size(); ++i) {
    all["rates"].push_back(detail::json_of(only.rates[i]));
    if (only.rates.size() > 1) text += detail::printable(ranked.properties[i]) + ": " + to_text(only.rates[i]);
  }
  print(flags.tree.common.json ? detail::dump(all) : text + (text.empty() ? "" : "Mean: ") + to_text(only.mean));
  return judged(ranked, flags.tree.common);
}

status rank(const rate_flags& flags) {
  flags.check_outputs();
  const std::vector<std::filesystem::path> models{flags.models.begin(), flags.models.end()};
  const checkpoint_scores scores = flags.scores.empty() ? checkpoint_scores{} : read_scores(flags.scores, models);
  report_subject subject{.states = flags.states};
  ranking ranked = rates_of(flags, subject);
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
  return judged(ranked, flags.tree.common);
}

struct preimage_flags {
  tree_flags<preimage_options> tree;
  std::string model, requirement, save;
};

status list_preimage(const preimage_flags& flags) {
  const common_flags& common = flags.tree.common;
  const preimage_options options = flags.tree.started(common.timeout);
  flags.tree.check_outputs({flags.model, flags.requirement}, "--save", flags.save);
  report_subject subject{.policy = flags.model};
  thread_pool workers{common.threads};
  const preimage_result result = load_problem(flags.model, flags.requirement, flags.tree.output)
                                     .solve([&](const network& net, const property& required) {
                                       if (!flags.tree.report.empty())
                                         subject.properties.push_back(inputs_of(net, required, flags.requirement));
                                       return run_preimage(net, required, options, workers);
                                     });
  if (!flags.save.empty()) save_regions(result.found, flags.save);
  flags.tree.write_page(result, subject);
  print(common.json ? to_json(result) : to_text(result));
  return common.require_safe && !result.empty ? status::not_shown_safe : status::answered;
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

command add_preimage(CLI::App& program) {
  CLI::App& arguments = *program.add_subcommand("preimage", "The regions in which a network violates a property");
  const auto flags = std::make_shared<preimage_flags>();
  preimage_options& options = flags->tree.options;
  arguments.add_option("NET", flags->model, "An ONNX model")->required();
  arguments.add_option("PROPERTY", flags->requirement, "A VNN-LIB or typed property")->required();
  add_method(arguments, "--method", options.method, {"formal", "outer", "exact", "sampled", "forest"},
             "Proved inner, proved outer or exact polytopes, or sampled boxes from a tree or a forest");
  arguments.add_option("--coverage", options.coverage, "The share of the preimage to cover")->capture_default_str();
  arguments.add_option("--purity", options.purity, "The share of each sampled box that must be in the preimage")
      ->capture_default_str();
  arguments.add_option("--save", flags->save, "Write the regions as JSON")->type_name("FILE");
  flags->tree.add_to(arguments);
  return {&arguments, [flags] { return list_preimage(*flags); }};
}

}  // namespace rlverif::cli
