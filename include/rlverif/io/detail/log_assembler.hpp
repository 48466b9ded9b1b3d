#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/io/detail/column_roles.hpp>
#include <rlverif/io/detail/episode_finder.hpp>
#include <rlverif/io/detail/step_log.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Turns a log into labelled episodes of states.
///
/// A log has a row for each state or, if it has next states, for each transition. A transition's flags, reward and
/// label describe the state that it leads to, so such an episode has one state more than rows, and its first has no
/// row.
class log_assembler {
  using row_list = std::span<const std::uint32_t>;

 public:
  /// Takes the states out of the log, and adds to its warnings.
  [[nodiscard]] static rollout_storage assemble(step_log& log) {
    log_assembler assembler{log};
    assembler.arrange_states();
    assembler.mark_time_limits();
    assembler.find_outcome_column();
    for (std::size_t index = 0; index < assembler.episodes_.rows.size(); ++index) assembler.add_episode(index);
    assembler.infer_endings();
    assembler.data_.feature_names = log.feature_names;
    assembler.data_.labels = log.labels;
    return std::move(assembler.data_);
  }

 private:
  /// A state that is being labelled.
  struct place {
    row_list rows;
    std::size_t step;
    bool last;
    std::uint8_t flags;
  };

  explicit log_assembler(step_log& log)
      : log_{&log},
        episodes_{episode_finder::find(log)},
        shift_{log.has_next_states() ? 1U : 0U},
        undecided_(log.rules.size()) {}

  void arrange_states() {
    if (shift_ == 0) {
      permute_in_place();
      data_.states = std::move(log_->states);
      return;
    }
    data_.states.resize(log_->states.rows(), static_cast<Eigen::Index>(log_->size() + episodes_.rows.size()));
    Eigen::Index next = 0;
    for (std::size_t index = 0; index < episodes_.rows.size(); ++index) {
      data_.states.col(next++) = log_->states.col(episodes_.rows[index].front());
      for (const std::uint32_t row : episodes_.rows[index]) data_.states.col(next++) = log_->next_states.col(row);
    }
  }

  void permute_in_place() {
    std::vector<std::uint32_t> target(log_->size());
    std::uint32_t next = 0;
    for (std::size_t index = 0; index < episodes_.rows.size(); ++index) {
      for (const std::uint32_t row : episodes_.rows[index]) target[row] = next++;
    }
    for (std::uint32_t row = 0; row < target.size(); ++row) {
      while (target[row] != row) {
        log_->states.col(row).swap(log_->states.col(target[row]));
        std::swap(target[row], target[target[row]]);
      }
    }
  }

  void mark_time_limits() {
    label_set& labels = log_->labels;
    for (std::size_t label = 0; label < labels.size(); ++label) {
      const bool time_limit =
          is_one_of("timeout timedout timelimit truncated truncation cutoff maxsteps", name_key(labels.name(label)));
      if (time_limit && !labels.meaning(label)) labels.mark(labels.name(label), outcome::cut_off);
    }
  }

  /// Notices a label column that repeats each episode's outcome on all of its rows.
  void find_outcome_column() {
    const auto& label = log_->label_of_row;
    if (label.empty() || episodes_.rows.size() == log_->size()) return;
    for (std::size_t index = 0; index < episodes_.rows.size(); ++index) {
      const row_list rows = episodes_.rows[index];
      if (std::ranges::any_of(rows, [&](std::uint32_t row) { return label[row] != label[rows[0]]; })) return;
    }
    outcome_column_ = std::ranges::any_of(label, [&](label_set::id id) { return log_->labels.is_failure(id); });
    if (outcome_column_)
      log_->warnings.emplace_back(
          "each episode has one label throughout, so it is taken as the outcome and given to the last state only");
  }

  void add_episode(std::size_t index) {
    const row_list rows = episodes_.rows[index];
    std::uint8_t flags = 0;
    for (const std::uint32_t row : rows) flags |= log_->flags_of(row);
    if ((flags & step_log::terminated) != 0)
      flags = step_log::terminated;  // A crash on the last allowed step is a crash.
    flagged_.push_back(flags != 0);
    const std::size_t first = data_.label_of_row.size();
    const std::size_t states = rows.size() + shift_;
    const ending end = flags == step_log::terminated ? ending::terminated : ending::truncated;
    data_.episodes.push_back({std::move(episodes_.names[index]), first, first + states, end});

    for (std::size_t step = 0; step < states; ++step) {
      place here{rows, step, step + 1 == states, step < shift_ ? std::uint8_t{0} : log_->flags_of(rows[step - shift_])};
      label_set::id label = recorded_label(here);
      if (here.last && flags != 0 && log_->labels.name(label) == running_label && !log_->labels.meaning(label))
        label = log_->labels.add(ending_label(end));
      if (here.last) here.flags |= flags;
      // Without flags, a last state is terminated unless its label says that time ran out.
      if (here.last && log_->flags.empty())
        here.flags = log_->labels.meaning(label) == outcome::cut_off ? step_log::truncated : step_log::terminated;
      data_.label_of_row.push_back(apply_rules(label, here));
    }
  }

  [[nodiscard]] label_set::id recorded_label(const place& here) const {
    if (log_->label_of_row.empty() || (outcome_column_ && !here.last)) return log_->labels.add(running_label);
    if (here.step >= shift_) return log_->label_of_row[here.rows[here.step - shift_]];
    const label_set::id following = log_->label_of_row[here.rows[0]];
    return here.rows.size() == 1 || log_->labels.meaning(following) ? log_->labels.add(running_label) : following;
  }

  /// As in `apply_labels`: the first rule that holds wins, but a failure wins over all else and is never replaced.
  [[nodiscard]] label_set::id apply_rules(label_set::id label, const place& here) {
    bool matched = false;
    for (std::size_t index = 0; index < log_->rules.size() && !log_->labels.is_failure(label); ++index) {
      const bound_rule& rule = log_->rules[index];
      values_.clear();
      for (const operand_source& source : rule.sources) values_.push_back(value_of(source, here));
      const double result = rule.condition.evaluate(values_, stack_);
      if (std::isnan(result) && here.step > 0 && !undecided_[index]) {
        undecided_[index] = true;
        log_->warnings.push_back(fmt::format(
            "{}: the rule for {} lacks a value here, and perhaps in later rows; it does not hold there",
            log_->where(log_->positions[here.rows[here.step - shift_]]), quote(log_->labels.name(rule.label))));
      }
      if (!expression::is_true(result)) continue;
      if (!matched || log_->labels.is_failure(rule.label)) label = rule.label;
      matched = true;
    }
    return label;
  }

  [[nodiscard]] double value_of(const operand_source& source, const place& here) const {
    using kind = operand_source::kind;
    switch (source.from) {
      case kind::feature:
        return data_.states(static_cast<Eigen::Index>(source.index),
                            static_cast<Eigen::Index>(data_.label_of_row.size()));
      case kind::step: return static_cast<double>(here.step);
      case kind::terminated: return (here.flags & step_log::terminated) != 0 ? 1 : 0;
      case kind::truncated: return (here.flags & step_log::truncated) != 0 ? 1 : 0;
      case kind::done: return here.flags != 0 ? 1 : 0;
      case kind::column:
      case kind::earned: break;
    }
    if (here.step < shift_) return expression::unknown;
    const std::vector<double>& column = log_->extras[source.index];
    const std::size_t at = here.step - shift_;
    const double value = column[here.rows[at]];
    if (!std::isnan(value) || source.from == kind::column || here.step == 0) return value;
    if (!here.last || shift_ != 0)
      log_->fail(here.rows[at], "a rule reads the reward or action, which is missing or NaN here");
    return column[here.rows[at - 1]];
  }

  /// An episode that no flag ends has terminated if its last label is one after which no episode ever goes on.
  void infer_endings() {
    std::vector<bool> goes_on(log_->labels.size());
    if (const auto running = log_->labels.find(running_label)) goes_on[*running] = true;
    for (const episode& run : data_.episodes) {
      for (std::size_t row = run.first; row + 1 < run.last; ++row) goes_on[data_.label_of_row[row]] = true;
    }
    for (std::size_t index = 0; index < data_.episodes.size(); ++index) {
      episode& run = data_.episodes[index];
      const label_set::id last = data_.label_of_row[run.last - 1];
      if (!flagged_[index] && !goes_on[last] && log_->labels.meaning(last) != outcome::cut_off)
        run.end = ending::terminated;
    }
  }

  step_log* log_;
  episode_rows episodes_;
  std::size_t shift_;  // States of an episode that come before its first row.
  bool outcome_column_ = false;
  rollout_storage data_;
  std::vector<bool> flagged_;    // By episode.
  std::vector<bool> undecided_;  // By rule: it has been warned of.
  std::vector<double> values_, stack_;
};

}  // namespace rlverif::detail
