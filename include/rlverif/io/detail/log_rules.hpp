#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/io/detail/episode_finder.hpp>
#include <rlverif/io/detail/step_log.hpp>
#include <rlverif/io/read_options.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// Labels assembled episodes by a log's rules, and gives them the rewards and actions that those rules would see.
class log_rules {
 public:
  /// `episodes` gives the log's rows for each episode of `data`.
  static void apply(step_log& log, const episode_rows& episodes, final_reward_mode mode, rollout_storage& data) {
    log_rules rules{log, data};
    rules.find_filler(episodes, mode);
    if (log.kept_reward) data.rewards.resize(data.label_of_row.size());
    if (!log.kept_actions.empty()) data.actions.resize(std::ssize(log.kept_actions), std::ssize(data.label_of_row));
    for (std::size_t index = 0; index < data.episodes.size(); ++index) {
      for (std::size_t step = 0; step < data.episodes[index].size; ++step)
        rules.visit({&data.episodes[index], episodes.rows[index], step, rules.filler_});
    }
  }

 private:
  using kind = operand_source::kind;

  /// A state that is being labelled.
  struct place {
    const episode* run;
    std::span<const std::uint32_t> rows;
    std::size_t step;
    bool filler;  ///< A last row's zero reward, and its action, are not its own.

    [[nodiscard]] bool last() const noexcept { return step + 1 == run->size; }
    [[nodiscard]] std::size_t row() const noexcept { return run->first + step; }
  };

  log_rules(step_log& log, rollout_storage& data)
      : log_{&log}, data_{&data}, shift_{log.has_next_states() ? 1U : 0U}, undecided_(log.rules.size()) {}

  [[nodiscard]] bool reads_earnings() const {
    return log_->kept_reward || !log_->kept_actions.empty() || std::ranges::any_of(log_->rules, [](const auto& rule) {
             return std::ranges::count(rule.sources, kind::earned, &operand_source::from) > 0;
           });
  }

  /// Suspects filler if every episode that ended has a last reward of 0, and some had another just before.
  void find_filler(const episode_rows& episodes, final_reward_mode mode) {
    filler_ = mode == final_reward_mode::filler && shift_ == 0;
    if (mode != final_reward_mode::detect || shift_ != 0 || !reads_earnings()) return;
    bool matters = false;
    for (std::size_t index = 0; index < episodes.rows.size(); ++index) {
      const auto rows = episodes.rows[index];
      const ending end = data_->episodes[index].ending;
      const bool may_be_cut = end == ending::unflagged || (end == ending::unknown && rows.back() + 1 == log_->size());
      if (log_->reward_of(rows.back()) == reward_kind::other && !may_be_cut) return;
      matters = matters || (rows.size() > 1 && log_->reward_of(rows.back()) == reward_kind::zero &&
                            log_->reward_of(rows[rows.size() - 2]) == reward_kind::other);
    }
    filler_ = guessed_filler_ = matters;
    if (!matters) return;
    log_->warnings.emplace_back(
        "every episode's last reward is 0, so it is taken as filler, and the final state has the reward and action of "
        "the step before. If it is real, use --final-reward real");
  }

  void visit(const place& here) {
    const label_set::id label = label_at(here);
    if (guessed_filler_ && here.last() && !log_->labels.is_failure(label) &&
        log_->labels.is_failure(label_at({here.run, here.rows, here.step, false}))) {
      log_->fail(here.rows.back(),
                 "every episode's last reward is 0, which may be filler, and this episode fails only if it is not. Say "
                 "which with --final-reward real or --final-reward filler");
    }
    data_->label_of_row[here.row()] = label;
    place earner = here;
    if (log_->as_signals && !here.last()) earner.step += shift_;
    if (log_->kept_reward) data_->rewards[here.row()] = value_of({kind::earned, *log_->kept_reward}, earner);
    for (std::size_t i = 0; i < log_->kept_actions.size(); ++i) {
      data_->actions(static_cast<Eigen::Index>(i), static_cast<Eigen::Index>(here.row())) =
          value_of({kind::earned, log_->kept_actions[i]}, earner);
    }
  }

  [[nodiscard]] label_set::id label_at(const place& here) {
    label_choice choice{log_->labels, data_->label_of_row[here.row()]};
    for (std::size_t index = 0; index < log_->rules.size() && !choice.failed(); ++index) {
      const bound_rule& rule = log_->rules[index];
      values_.clear();
      for (const operand_source& source : rule.sources) values_.push_back(value_of(source, here));
      const double result = rule.condition.evaluate(values_, stack_);
      if (std::isnan(result) && here.step > 0 && !undecided_[index]) {
        undecided_[index] = true;
        log_->warn(here.rows[here.step - shift_],
                   fmt::format("the rule for {} lacks a value here, and perhaps in later rows; it does not hold there",
                               quote(log_->labels.name(rule.label))));
      }
      if (expression::is_true(result)) choice.offer(rule.label);
    }
    return choice.label();
  }

  [[nodiscard]] double value_of(const operand_source& source, const place& here) const {
    switch (source.from) {
      case kind::feature:
        return data_->states(static_cast<Eigen::Index>(source.index), static_cast<Eigen::Index>(here.row()));
      case kind::step: return static_cast<double>(here.step);
      case kind::terminated: return here.run->terminated_at(here.step) ? 1 : 0;
      case kind::truncated: return here.run->truncated_at(here.step) ? 1 : 0;
      case kind::done: return here.run->terminated_at(here.step) || here.run->truncated_at(here.step) ? 1 : 0;
      case kind::column:
      case kind::earned: break;
    }
    if (here.step < shift_) return expression::unknown;
    const std::vector<double>& column = log_->extras[source.index];
    const std::size_t at = here.step - shift_;
    const double value = column[here.rows[at]];
    if (source.from == kind::column || here.step == 0) return value;
    const bool filled =
        here.filler && here.last() && (!guessed_filler_ || log_->reward_of(here.rows[at]) != reward_kind::other);
    if (!std::isnan(value) && !filled) return value;
    if (!here.last() || shift_ != 0)
      log_->fail(here.rows[at], "a rule reads the reward or action, which is missing or NaN here");
    return column[here.rows[at - 1]];
  }

  step_log* log_;
  rollout_storage* data_;
  std::size_t shift_;  // States of an episode that come before its first row.
  bool filler_ = false, guessed_filler_ = false;
  std::vector<bool> undecided_;  // By rule: it has been warned of.
  std::vector<double> values_, stack_;
};

}  // namespace rlverif::detail
