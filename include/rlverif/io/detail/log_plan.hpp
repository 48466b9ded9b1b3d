#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/io/detail/column_roles.hpp>
#include <rlverif/io/detail/step_log.hpp>
#include <rlverif/io/read_options.hpp>
#include <rlverif/logic/detail/expression_parser.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Decides from a table's header and the user's options what to read, and starts the `step_log`.
class log_plan {
 public:
  /// A column that a rule reads.
  struct extra_column {
    std::size_t column;
    std::optional<std::string> text;  ///< If set, the value is whether the cell holds this text.
    bool earned;
  };

  column_roles roles;
  std::vector<extra_column> extras;

  log_plan(const std::vector<table_column>& columns, const read_options& options, step_log& log)
      : roles{columns, options.columns, outcome_labels(options)} {
    if (!roles.episode && !roles.has_flags() && !roles.step) {
      throw input_error{
          fmt::format("nothing says where episodes end: there is no episode, terminated, truncated or step column. "
                      "Name one with --episode-column or --terminated-column. The columns are {}",
                      roles.listing())};
    }
    name_features(columns, options, log);
    const auto mark = [&](const std::vector<std::string>& names, outcome meaning) {
      for (const std::string& name : names) log.labels.mark(log.labels.name(log.label(name)), meaning);
    };
    mark(options.fail, outcome::failed);
    mark(options.success, outcome::finished);
    mark(options.cut_off, outcome::cut_off);
    for (const std::string_view rule : options.label_rules) {
      const std::size_t equals = rule.find('=');
      const std::string_view name = trim(rule.substr(0, equals));
      if (equals == std::string_view::npos || name.empty() || rule.substr(equals).starts_with("==") ||
          name.find_first_of("<>!") != std::string_view::npos) {
        throw input_error{fmt::format(
            "the rule {} is not NAME=CONDITION, like \"crashed=terminated and reward <= -100\"", quote(rule))};
      }
      add_rule(name, expression_parser::parse(rule.substr(equals + 1)), log);
    }
    add_indicator_rules(columns, options, log);
    if (!roles.left_out.empty())
      log.warnings.push_back("these columns are not used as features: " + quote_all(roles.left_out));
    if (roles.done && !roles.terminated && !roles.truncated) {
      log.warnings.emplace_back(
          "the file does not tell time limits from final states, so every episode that is done counts as terminated");
    }
    log.has_episode_ids = roles.episode.has_value();
    log.extras.resize(extras.size());
  }

  /// Every column that is read, the features first.
  [[nodiscard]] std::vector<std::size_t> used_columns() const {
    std::vector<std::size_t> used = roles.features;
    used.insert(used.end(), roles.next_features.begin(), roles.next_features.end());
    for (const auto& column :
         {roles.episode, roles.environment, roles.step, roles.label, roles.terminated, roles.truncated, roles.done}) {
      if (column) used.push_back(*column);
    }
    for (const extra_column& extra : extras) used.push_back(extra.column);
    return used;
  }

 private:
  /// The labels with an outcome for which no rule is given.
  [[nodiscard]] static std::vector<std::string> outcome_labels(const read_options& options) {
    std::vector<std::string> names;
    for (const auto* list : {&options.fail, &options.success, &options.cut_off}) {
      for (const std::string& name : *list) {
        const auto defines = [&](std::string_view rule) {
          return label_spellings::key(rule.substr(0, rule.find('='))) == label_spellings::key(name);
        };
        if (std::ranges::none_of(options.label_rules, defines)) names.push_back(name);
      }
    }
    return names;
  }

  void name_features(const std::vector<table_column>& columns, const read_options& options, step_log& log) const {
    for (const std::size_t column : roles.features) log.feature_names.push_back(columns[column].name);
    if (!options.feature_names.empty()) {
      if (options.feature_names.size() != roles.features.size()) {
        throw input_error{fmt::format("{} feature names were given, but the features are these {}: {}",
                                      options.feature_names.size(), roles.features.size(),
                                      quote_all(log.feature_names))};
      }
      log.feature_names = options.feature_names;
    }
    std::vector<std::string> sorted = log.feature_names;
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      throw input_error{fmt::format("more than one feature is named {}", quote(*twice))};
    }
    log.states.resize(std::ssize(roles.features), 0);
    log.next_states.resize(std::ssize(roles.next_features), 0);
  }

  /// With `--fail crashed`, a column "crashed" is the rule `crashed=crashed`.
  void add_indicator_rules(const std::vector<table_column>& columns, const read_options& options, step_log& log) {
    for (const std::string& name : outcome_labels(options)) {
      const auto column = parse_number(name) ? std::nullopt : roles.find(name);
      if (column && column != roles.label) {
        add_rule(name, {.operands = {{columns[*column].name, std::nullopt}}, .program = {{.code = opcode::load}}}, log);
      } else if (!roles.label && std::ranges::find(options.fail, name) != options.fail.end() &&
                 (!roles.has_flags() || !is_one_of("terminated truncated", name_key(name)))) {
        throw input_error{fmt::format(
            "there is no label column, so nothing says when a state is {0}. Name the column with --label-column, "
            "or give a rule like --label '{1}=terminated and reward <= -100'. The columns are {2}",
            quote(name), printable(name), roles.listing())};
      }
    }
  }

  void add_rule(std::string_view name, expression condition, step_log& log) {
    bound_rule rule{.label = log.label(name), .condition = std::move(condition), .sources = {}};
    for (const operand& input : rule.condition.operands) rule.sources.push_back(bind(input, log.feature_names));
    log.rules.push_back(std::move(rule));
  }

  [[nodiscard]] operand_source bind(const operand& input, const std::vector<std::string>& feature_names) {
    using kind = operand_source::kind;
    const std::string key = name_key(input.name);
    column_roles::index column = roles.find(input.name);
    if (!input.text) {
      auto named = std::ranges::find(feature_names, input.name);
      if (named == feature_names.end() && !column) named = std::ranges::find(feature_names, key, name_key);
      if (named != feature_names.end()) return {kind::feature, static_cast<std::size_t>(named - feature_names.begin())};
      if (!column && is_one_of(usual::observation, stem(key))) {  // obs[3] for observations_3.
        column = roles.find("observations" + key.substr(stem(key).size()));
      }
      const auto feature = std::ranges::find_if(roles.features, [&](std::size_t other) { return column == other; });
      if (feature != roles.features.end())
        return {kind::feature, static_cast<std::size_t>(feature - roles.features.begin())};
      const auto is = [&](const column_roles::index& role, std::string_view word) {
        return column ? column == role : key == word;
      };
      if (is(roles.terminated, "terminated")) return {kind::terminated};
      if (is(roles.truncated, "truncated")) return {kind::truncated};
      if (is(roles.done, "done")) return {kind::done};
      if (!column && key == "step") return {kind::step};
    }
    if (!column && key == "reward") column = roles.reward;
    if (!column && key == "action") column = roles.action;
    const std::size_t found = column ? *column : roles.require(input.name);
    const bool earned = !input.text && (found == roles.reward || is_one_of(usual::action, stem(key)) ||
                                        is_one_of(usual::reward, stem(key)));
    extras.push_back({found, input.text, earned});
    return {earned ? kind::earned : kind::column, extras.size() - 1};
  }
};

}  // namespace rlverif::detail
