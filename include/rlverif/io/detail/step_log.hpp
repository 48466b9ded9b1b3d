#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <rlverif/core/error.hpp>
#include <rlverif/data/label_set.hpp>
#include <rlverif/io/detail/label_spellings.hpp>
#include <rlverif/logic/detail/expression.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace rlverif::detail {

/// Where a rule finds one of its operands.
struct operand_source {
  enum class kind : std::uint8_t {
    feature,  ///< Of the state that is being labelled.
    column,   ///< One of `step_log::extras`.
    earned,   ///< The same for the reward or action, which a final state takes from the step that led to it.
    step,
    terminated,
    truncated,
    done,
  };
  kind from = kind::feature;
  std::size_t index = 0;
};

struct bound_rule {
  label_set::id label = 0;
  expression condition;
  std::vector<operand_source> sources;
};

/// The rows of a log in file order, before they are sorted into episodes. A vector is empty if its column is absent.
struct step_log {
  static constexpr std::uint8_t terminated = 1, truncated = 2;

  std::vector<std::string> feature_names;
  Eigen::MatrixXd states, next_states;   ///< A column for each row.
  std::vector<std::uint32_t> positions;  ///< For `where`.
  std::vector<std::uint32_t> sources;    ///< Numbers each pair of environment and episode id, by first appearance.
  std::vector<std::string> source_names;
  bool has_episode_ids = false;
  std::vector<double> steps;
  std::vector<std::uint8_t> flags;
  label_set labels;
  label_spellings spellings;
  std::vector<label_set::id> label_of_row;
  std::vector<bound_rule> rules;
  std::vector<std::vector<double>> extras;  ///< The other columns that rules read.
  std::function<std::string(std::size_t)> where;
  std::vector<std::string> warnings;

  [[nodiscard]] std::size_t size() const noexcept { return positions.size(); }
  [[nodiscard]] bool has_next_states() const noexcept { return next_states.rows() > 0; }
  [[nodiscard]] std::uint8_t flags_of(std::size_t row) const noexcept { return flags.empty() ? 0 : flags[row]; }

  [[nodiscard]] label_set::id label(std::string_view text) { return spellings.find(text, labels); }

  [[noreturn]] void fail(std::size_t row, const std::string& cause) const {
    throw input_error{where(positions[row]) + ": " + cause};
  }
};

}  // namespace rlverif::detail
