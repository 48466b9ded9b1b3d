#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/core/detail/sparse_rows.hpp>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/io/detail/step_log.hpp>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// The rows of each episode of a log, in time order.
struct episode_rows {
  sparse_rows<std::uint32_t> rows;
  std::vector<std::string> names;
};

/// Sorts a log's rows into episodes. Joining two episodes or splitting one would change the failure rate, so whatever
/// has two readings is refused.
class episode_finder {
 public:
  [[nodiscard]] static episode_rows find(const step_log& log) {
    episode_finder finder{log};
    const auto sources =
        sparse_rows<std::uint32_t>::gather(std::max<std::size_t>(log.source_names.size(), 1), [&](const auto& add) {
          for (std::uint32_t row = 0; row < log.size(); ++row) add(log.sources.empty() ? 0 : log.sources[row], row);
        });
    for (std::size_t source = 0; source < sources.size(); ++source) finder.split(sources[source], source);
    return std::move(finder.found_);
  }

 private:
  static constexpr const char* interleaving_hint =
      "If several environments are interleaved, name their column with --env-column";

  explicit episode_finder(const step_log& log) : log_{&log} {}

  /// Puts the rows of one id in step order, unless steps repeat: then the id was used again.
  void order_by_step(std::vector<std::uint32_t>& rows) const {
    const auto step = [this](std::uint32_t row) { return log_->steps[row]; };
    if (std::ranges::is_sorted(rows, {}, step)) return;
    std::vector<std::uint32_t> sorted = rows;
    std::ranges::sort(sorted, {}, step);
    if (std::ranges::adjacent_find(sorted, {}, step) == sorted.end()) rows = std::move(sorted);
  }

  void split(std::span<const std::uint32_t> given, std::size_t source) {
    std::vector<std::uint32_t> rows(given.begin(), given.end());
    if (log_->has_episode_ids && !log_->steps.empty()) order_by_step(rows);
    std::size_t first = 0;
    std::size_t count = 0;
    for (std::size_t i = 1; i <= rows.size(); ++i) {
      if (i < rows.size() && !starts_episode(std::span{rows}.subspan(first), i - first)) continue;
      add_episode(std::span{rows}.subspan(first, i - first), source, count++);
      first = i;
    }
  }

  /// Whether `rows[i]` begins a new episode, given that `rows[0]` began the current one.
  [[nodiscard]] bool starts_episode(std::span<const std::uint32_t> rows, std::size_t i) const {
    const bool flagged = log_->flags_of(rows[i - 1]) != 0;
    if (flagged && !log_->has_episode_ids) return !repeats_end(rows, i);
    if (!log_->steps.empty()) {
      const auto step = [&](std::size_t at) { return log_->steps[rows[at]]; };
      if (step(i) <= step(0) && (step(i) < step(i - 1) || flagged)) return true;
      // A final state is often logged with the number of the step that led to it.
      const bool final_state = log_->has_episode_ids && i + 1 == rows.size();
      if (step(i) < step(i - 1) || (step(i) == step(i - 1) && !final_state)) {
        log_->fail(rows[i],
                   fmt::format("step {} follows step {} in one episode. {}, or ignore steps with --step-column none",
                               step(i), step(i - 1), interleaving_hint));
      }
    }
    if (!log_->has_episode_ids && log_->has_next_states() && !continues(rows[i - 1], rows[i])) {
      log_->fail(
          rows[i],
          fmt::format("this state is not the next state of the row before, yet no flag ends an episode there. {}",
                      interleaving_hint));
    }
    return false;
  }

  /// Whether a flagged row is followed by its final state, with the steps counting on and then starting again.
  [[nodiscard]] bool repeats_end(std::span<const std::uint32_t> rows, std::size_t i) const {
    if (log_->steps.empty() || log_->has_next_states()) return false;
    const auto step = [&](std::size_t at) { return log_->steps[rows[at]]; };
    return step(i) > step(0) && step(i) >= step(i - 1) &&
           (i + 1 == rows.size() ? step(0) <= 1 : step(i + 1) <= step(0));
  }

  [[nodiscard]] bool continues(std::uint32_t before, std::uint32_t row) const {
    const auto state = log_->states.col(row).array();
    return ((log_->next_states.col(before).array() - state).abs() <= 1e-3 * state.abs() + 1e-5).all();
  }

  void add_episode(std::span<const std::uint32_t> rows, std::size_t source, std::size_t count) {
    // After a flag come at most more flagged rows and the final state.
    const auto flagged = [this](std::uint32_t row) { return log_->flags_of(row) != 0; };
    const auto end = std::ranges::find_if(rows, flagged);
    if (rows.end() - std::find_if_not(end, rows.end(), flagged) > 1) {
      log_->fail(*end,
                 "the row is flagged as the end of its episode, but the same episode id goes on. If the id numbers "
                 "environments, name its column with --env-column; if ids repeat, use --episode-column none");
    }
    for (const std::uint32_t row : rows) found_.rows.add(row);
    found_.rows.end_row();
    if (log_->source_names.empty()) return found_.names.push_back(std::to_string(count));
    const std::string& name = log_->source_names[source];
    if (!log_->has_episode_ids) return found_.names.push_back(fmt::format("{}/{}", name, count));
    found_.names.push_back(count == 0 ? name : fmt::format("{} (use {})", name, count + 1));
  }

  const step_log* log_;
  episode_rows found_;
};

}  // namespace rlverif::detail
