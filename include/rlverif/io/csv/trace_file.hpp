#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <rlverif/core/error.hpp>
#include <rlverif/io/csv/clock_time.hpp>
#include <rlverif/io/logs/text_table.hpp>
#include <rlverif/io/logs/usual_names.hpp>
#include <rlverif/io/read_options.hpp>
#include <rlverif/monitor/merge_signals.hpp>
#include <rlverif/monitor/trace.hpp>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Watches a trace's actions and rewards for whether each row was written before its step.
class step_cells {
 public:
  explicit step_cells(const log_table& table) {
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      if (names_step(table.columns()[column].name)) cells_.push_back({.column = column});
    }
  }

  [[nodiscard]] static bool names_step(std::string_view column) {
    const std::string key = name_key(column);
    return is_one_of(usual::reward, key) || is_one_of(usual::action, stem(key));
  }

  void add_row(const log_table& table, bool first) {
    for (watched& cell : cells_) {
      cell.in_last = !std::isnan(table.try_number(cell.column).value_or(0));  // An action may be a word.
      cell.in_any = cell.in_any || cell.in_last;
      if (first) cell.in_first = cell.in_last;
    }
  }

  /// Rows that were written after their steps show in a first row that no step led to.
  [[nodiscard]] bool step_follows_last_row() const {
    return std::ranges::any_of(cells_, &watched::in_last) &&
           std::ranges::all_of(cells_, [](const watched& cell) { return cell.in_first || !cell.in_any; });
  }

 private:
  struct watched {
    std::size_t column = 0;
    bool in_first = false, in_last = false, in_any = false;
  };

  std::vector<watched> cells_;
};

/// A table of samples, of which only the header has been read.
class trace_file {
 public:
  using index = std::optional<std::size_t>;

  trace_file(line_reader lines, const trace_options& options)
      : name_{printable(lines.name())},
        options_{options},
        table_{open_text_table(std::move(lines), [&](std::string_view name) {
          const auto same = [&](const std::string& wanted) {
            return alike(name, wanted) || alike(without_unit(name), wanted);
          };
          return has_usual_role(name) || names_time(name) || same(options.time_column) ||
                 std::ranges::any_of(options.signals, same);
        })} {}

  trace_file(std::unique_ptr<log_table> table, trace_options options)
      : name_{printable(table->where(0))}, options_{std::move(options)}, table_{std::move(table)} {}

  [[nodiscard]] const std::string& name(std::size_t column) const noexcept { return table_->columns()[column].name; }

  /// What the file calls a signal.
  [[nodiscard]] const std::string& name_of(const std::string& signal) const { return name(require(signal)); }

  /// Whether `read` met dates or times of day, and took them as the seconds since the first.
  [[nodiscard]] bool has_clock_times() const noexcept { return start_.has_value(); }

  /// Whether a column begins with whole numbers only.
  [[nodiscard]] bool is_whole(const std::string& column) const { return table_->columns()[require(column)].whole; }

  /// Whether a column says where episodes begin or end.
  [[nodiscard]] bool has_episodes() const {
    return std::ranges::any_of(table_->columns(), [](const table_column& column) {
      const auto among = [key = name_key(column.name)](std::string_view words) { return is_one_of(words, key); };
      return among(usual::episode) || among(usual::terminated) || among(usual::truncated) || among(usual::done) ||
             among(usual::first);
    });
  }

  /// The column that holds the next value of a column, if any.
  [[nodiscard]] index next_of(std::string_view column) const {
    const std::string key = pairing_key(name_key(column));
    for (std::size_t other = 0; other < table_->columns().size(); ++other) {
      if (next_pairing_key(name_key(name(other))) == key) return other;
    }
    return std::nullopt;
  }

  /// Whether any column holds the next value of another.
  [[nodiscard]] bool has_next_states() const {
    std::set<std::string> keys;
    for (const table_column& column : table_->columns()) keys.insert(pairing_key(name_key(column.name)));
    return std::ranges::any_of(table_->columns(), [&](const table_column& column) {
      const auto key = next_pairing_key(name_key(column.name));
      return key && keys.contains(*key);
    });
  }

  /// The column that was chosen, or else the one that is named like a time.
  [[nodiscard]] index time_column() const {
    if (options_.time_column == "none") return std::nullopt;
    if (!options_.time_column.empty()) return require(options_.time_column);
    return only("the time", [](const std::string& column) { return names_time(column); });
  }

  /// A column that counts steps. "t" gives way to any other, and a "T" that the formula reads is a quantity.
  [[nodiscard]] index step_column() const {
    if (!options_.time_column.empty()) return std::nullopt;
    const index named = only("the time", [](const std::string& column) {
      return name_key(column) != "t" &&
             (is_one_of(usual::step, name_key(column)) || is_one_of("frame tick sample", name_key(column)));
    });
    const index letter = only("the time", [&](const std::string& column) {
      return column == "t" || (column == "T" && !named && std::ranges::count(options_.signals, "T") == 0);
    });
    return letter ? letter : named;
  }

  /// The column that a single trace takes its times from, if any.
  [[nodiscard]] index clock() const {
    const index time = time_column();
    return time ? time : step_column();
  }

  /// Throws if a formula's own name is also a column's, since either could be meant.
  void check_not_hidden(const std::string& defined) const {
    if (!only(quote(defined), [&](const std::string& column) { return column == defined; })) return;
    throw input_error{
        fmt::format("{}: the formula defines {}, which is a column too. To read the column, remove the definition; "
                    "otherwise rename it",
                    name_, quote(defined))};
  }

  /// How many empty cells `read` filled in.
  [[nodiscard]] std::size_t filled() const noexcept { return filled_; }

  /// With interpolation, a signal need not have a value in every row.
  [[nodiscard]] trace read(stl::interpolation between = stl::interpolation::sampled) {
    const index time = clock();
    std::vector<std::string> names = options_.signals;
    for (std::size_t column = 0; options_.signals.empty() && column < table_->columns().size(); ++column) {
      if (column != time && table_->columns()[column].numeric && !name(column).empty()) names.push_back(name(column));
    }
    std::vector<std::size_t> columns(names.size());
    std::ranges::transform(names, columns.begin(), [&](const std::string& signal) { return require(signal); });
    if (!time && options_.time_column.empty()) check_no_clock(columns);
    trace samples{names};
    std::vector<timed_signal> apart;  // Takes over at the first empty cell.
    std::size_t rows = 0;
    std::vector<double> values(columns.size());
    step_cells steps{*table_};
    for (std::size_t spacing = 0; table_->next(); spacing = table_->empty_rows()) {
      // A spreadsheet saves a missing sample as an empty row. Only a file that is evenly spaced out has none.
      if (!time && rows > 0 && table_->empty_rows() != spacing) {
        fail("an empty row above may be a missing sample, since rows are counted; remove it, or add a time column");
      }
      std::ranges::transform(columns, values.begin(), [&](std::size_t column) { return value(column, between); });
      steps.add_row(*table_, rows == 0);
      const double now = time ? stamp(*time, rows == 0) : static_cast<double>(rows);
      if (++rows * (columns.size() + 1) > limits::trace_numbers)
        fail(fmt::format("there are more than the limit of {} numbers", limits::trace_numbers));
      if (apart.empty() && filled_ > 0) apart = signals_of(samples);
      apart.empty() ? add_sample(samples, now, values) : add_apart(apart, now, values);
    }
    if (rows == 0) fail("there are no rows of data below the header");
    try {
      if (!apart.empty()) samples = merge_signals(apart, between);
    } catch (const input_error& error) {
      throw input_error{name_ + ": " + error.what()};
    }
    if (loses_state(steps, columns)) samples.mark_final_state_lost();
    return samples;
  }

 private:
  void add_sample(trace& samples, double now, std::span<const double> values) const {
    try {
      samples.add(now, values);
    } catch (const input_error& error) {
      const bool restarts = samples.size() > 1 && now == samples.times()[0];
      const char* flag = time_column() ? "name the column of their ids with --episode-column" : "pass --episodes";
      fail(error.what() + (restarts ? fmt::format("; if episodes follow each other, {}", flag) : ""));
    }
  }

  [[nodiscard]] static std::vector<timed_signal> signals_of(const trace& samples) {
    std::vector<timed_signal> signals(samples.names().size());
    for (std::size_t i = 0; i < signals.size(); ++i) {
      signals[i].name = samples.names()[i];
      signals[i].times.assign(samples.times().begin(), samples.times().end());
      signals[i].values.assign(samples.values(i).begin(), samples.values(i).end());
    }
    return signals;
  }

  /// Only each signal's own times must increase, so rows for different signals may share one.
  void add_apart(std::vector<timed_signal>& signals, double now, std::span<const double> values) const {
    for (std::size_t i = 0; i < signals.size(); ++i) {
      if (std::isnan(values[i])) continue;
      timed_signal& own = signals[i];
      if (!own.times.empty() && now <= own.times.back())
        fail(fmt::format("time must increase, but for {} {} follows {}", quote(own.name), now, own.times.back()));
      own.times.push_back(now);
      own.values.push_back(values[i]);
    }
  }

  /// NaN for an empty cell that interpolation will fill. One that says NaN is a computation that failed.
  [[nodiscard]] double value(std::size_t column, stl::interpolation between) {
    const double found = table_->number(column);
    if (!std::isnan(found)) return found;
    const std::string_view text = trim(table_->text(column));
    if (!text.empty() && text != "null") return number(column);
    if (between == stl::interpolation::sampled) {
      fail(fmt::format(
          "column {} holds {}, but a missing value or NaN cannot be judged; for signals at different rates, "
          "pass --interpolation constant or linear",
          quote(name(column)), quote(text)));
    }
    ++filled_;
    return found;
  }

  /// Whether the signals in these columns lack their values in the run's final state.
  [[nodiscard]] bool loses_state(const step_cells& steps, const std::vector<std::size_t>& columns) const {
    const bool lost = options_.final_state == final_state_mode::detect ? steps.step_follows_last_row()
                                                                       : options_.final_state == final_state_mode::lost;
    return lost &&
           !std::ranges::all_of(columns, [&](std::size_t column) { return step_cells::names_step(name(column)); });
  }

  /// Like "time", "Time (s)", "t_ms" or "sim_time".
  [[nodiscard]] static bool names_time(std::string_view column) {
    const std::string key = name_key(column);
    for (const std::string_view word : {"time", "timestamp", "simtime", "elapsed", "elapsedtime", "t"}) {
      if (!key.starts_with(word)) continue;
      const std::string_view unit = std::string_view{key}.substr(word.size());
      if (unit.empty() ? word != "t"
                       : is_one_of("s sec secs seconds ms us ns min", unit) && (word != "t" || !is_letter(column[1])))
        return true;
    }
    return key == "seconds" || key == "datetime";
  }

  /// "Gap" for "Gap (m)" or "Gap [m]". An index, as in "x[0]", is no unit, and neither is an argument, as in "abs(x)".
  [[nodiscard]] static std::string_view without_unit(std::string_view column) noexcept {
    const std::size_t open = column.find_first_of("([");
    if (open == 0 || open == std::string_view::npos || !(column.ends_with(')') || column.ends_with(']'))) return column;
    const bool indexed = column.find_first_not_of("0123456789[](), ", open) == std::string_view::npos;
    return column[open - 1] == ' ' && !indexed ? trim(column.substr(0, open)) : column;
  }

  /// Whether two names differ only in case and in what parts their words. Other marks have a meaning: x', |x| and -x
  /// are not x. And t is a time, where T is a quantity.
  [[nodiscard]] static bool alike(std::string_view column, std::string_view wanted) {
    const auto key = [](std::string_view text) {
      std::string kept = lower_case(text);
      std::erase_if(kept, [](char c) { return std::string_view{" _-./:[]()"}.find(c) != std::string_view::npos; });
      return text.starts_with('-') ? '-' + kept : kept;
    };
    if (column == "t" && wanted == "T") return false;
    return !key(wanted).empty() && key(column) == key(wanted);
  }

  [[nodiscard]] double stamp(std::size_t column, bool first) {
    if (first) start_ = parse_clock_time(table_->text(column));
    if (!start_) return number(column);
    const auto now = parse_clock_time(table_->text(column));
    if (now && now->dated == start_->dated && now->zoned == start_->zoned) return now->since(*start_);
    fail(fmt::format("column {} holds {}, which is not a time of the same form as the first", quote(name(column)),
                     quote(table_->text(column))));
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw input_error{table_->where(table_->position()) + ": " + cause};
  }

  [[nodiscard]] double number(std::size_t column) const {
    const double value = table_->number(column);
    if (!std::isnan(value)) return value;
    fail(fmt::format("column {} holds {}, but a missing value or NaN cannot be judged", quote(name(column)),
                     quote(table_->text(column))));
  }

  [[nodiscard]] std::string listing() const {
    std::vector<std::string_view> names(table_->columns().size());
    for (std::size_t column = 0; column < names.size(); ++column) names[column] = name(column);
    return quote_all(names);
  }

  template <class Matches>
  [[nodiscard]] index only(const std::string& role, const Matches& matches) const {
    index found;
    for (std::size_t column = 0; column < table_->columns().size(); ++column) {
      if (!matches(name(column))) continue;
      if (found) {
        throw input_error{fmt::format("{}: both {} and {} may be {}{}", name_, quote(name(*found)), quote(name(column)),
                                      role, role == "the time" ? "; choose with --time-column" : "")};
      }
      found = column;
    }
    return found;
  }

  /// The column of exactly that name or, failing that, the one that is named alike, or else so before its unit.
  [[nodiscard]] std::size_t require(const std::string& wanted) const {
    index found = only(quote(wanted), [&](const std::string& column) { return column == wanted; });
    if (!found) found = only(quote(wanted), [&](const std::string& column) { return alike(column, wanted); });
    if (!found)
      found = only(quote(wanted), [&](const std::string& column) { return alike(without_unit(column), wanted); });
    if (found) return *found;
    throw input_error{fmt::format("{}: there is no column {}; the columns are {}", name_, quote(wanted), listing())};
  }

  /// Rows are only counted unasked if no column is left that could be a time under another name.
  void check_no_clock(const std::vector<std::size_t>& signals) const {
    for (std::size_t column = 0; column < table_->columns().size(); ++column) {
      if (!options_.signals.empty() && std::ranges::count(signals, column) > 0) continue;
      throw input_error{fmt::format(
          "{}: no column is named like a time or a step. Name one with --time-column, or count the rows from 0 with "
          "--time-column none. The columns are {}",
          name_, listing())};
    }
  }

  std::string name_;
  trace_options options_;
  std::unique_ptr<log_table> table_;
  std::optional<clock_time> start_;
  std::size_t filled_ = 0;
};

}  // namespace rlverif::detail
