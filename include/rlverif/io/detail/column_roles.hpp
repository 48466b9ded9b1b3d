#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <rlverif/core/error.hpp>
#include <rlverif/io/detail/cell_text.hpp>
#include <rlverif/io/detail/table_column.hpp>
#include <rlverif/io/read_options.hpp>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace rlverif::detail {

/// The usual names of the columns, as `name_key`s, the likeliest first.
namespace usual {
inline constexpr std::string_view episode =
    "episode episodeid episodeids episodes episodeindex episodeidx episodenumber episodenum episodeno ep epid epsid "
    "trajectory trajectoryid traj trajid rollout rolloutid";
inline constexpr std::string_view environment =
    "env envid envids envindex envidx environment environmentid worker workerid";
inline constexpr std::string_view step = "step steps timestep timesteps stepid stepindex stepidx episodestep t";
inline constexpr std::string_view label = "label labels outcome outcomes status result";
inline constexpr std::string_view terminated =
    "terminated terminations termination terminateds terminals terminal isterminal";
inline constexpr std::string_view truncated =
    "truncated truncations truncation truncateds timeouts timeout timelimittruncated";
inline constexpr std::string_view done = "done dones islast";
inline constexpr std::string_view reward = "reward rewards rew";
inline constexpr std::string_view action = "action actions act";
/// Bookkeeping, which is never part of a state.
inline constexpr std::string_view other =
    "index unnamed level time timestamp walltime frame seed globalstep run runid return returns episodereturn "
    "episodereward episodelength totalreward cumulativereward episodestart episodestarts isfirst info infos";
inline constexpr std::string_view observation = "obs observation observations state states";
}  // namespace usual

/// The place of `key` in a list of words, or npos.
[[nodiscard]] inline std::size_t rank_in(std::string_view words, std::string_view key) noexcept {
  for (std::size_t at = 0; at < words.size();) {
    const std::size_t end = std::min(words.find(' ', at), words.size());
    if (words.substr(at, end - at) == key) return at;
    at = end + 1;
  }
  return std::string_view::npos;
}

[[nodiscard]] inline bool is_one_of(std::string_view words, std::string_view key) noexcept {
  return rank_in(words, key) != std::string_view::npos;
}

/// A key without its trailing number.
[[nodiscard]] inline std::string_view stem(std::string_view key) noexcept {
  return key.substr(0, key.find_last_not_of("0123456789") + 1);
}

/// Whether a column of this name is, by convention, not a feature.
[[nodiscard]] inline bool has_usual_role(std::string_view name) {
  const std::string key = name_key(name);
  const auto named = [&](std::string_view words) { return is_one_of(words, key); };
  const auto numbered = [&](std::string_view words) { return is_one_of(words, stem(key)); };
  const std::string lower = lower_case(name);
  return std::ranges::any_of(std::array{usual::episode, usual::environment, usual::step, usual::label,
                                        usual::terminated, usual::truncated, usual::done, usual::other},
                             named) ||
         std::ranges::any_of(std::array{usual::reward, usual::action}, numbered) || stem(key) == "unnamed" ||
         lower.starts_with("infos/") || lower.starts_with("info.") || lower.starts_with("metadata/");
}

/// Which column of a table holds what.
class column_roles {
 public:
  using index = std::optional<std::size_t>;

  index episode, environment, step, label, terminated, truncated, done, reward, action;
  std::vector<std::size_t> features;
  std::vector<std::size_t> next_features;  ///< Empty, or each feature's column in the state that follows.
  std::vector<std::string> left_out;       ///< Named columns that are not features and have no role.

  /// `indicators` are names of labels; a column of that name says when the label holds, and is no feature.
  column_roles(const std::vector<table_column>& columns, const column_names& given,
               const std::vector<std::string>& indicators)
      : columns_{columns}, taken_(columns.size()) {
    for (const table_column& column : columns) keys_.push_back(name_key(column.name));
    for (const std::string& name : given.features) features.push_back(take(require(name)));
    const std::array roles{role{&episode, &given.episode, usual::episode},
                           role{&environment, &given.environment, usual::environment},
                           role{&step, &given.step, usual::step},
                           role{&label, &given.label, usual::label},
                           role{&terminated, &given.terminated, usual::terminated},
                           role{&truncated, &given.truncated, usual::truncated},
                           role{&reward, &given.reward, usual::reward}};
    for (const auto& [slot, name, words] : roles) {
      if (!name->empty() && *name != "none") *slot = take(require(*name));
    }
    for (const auto& [slot, name, words] : roles) {
      if (name->empty()) *slot = take_usual(words);
    }
    if (given.terminated != "none") done = take_usual(usual::done);
    action = take_usual(usual::action);
    for (const std::string& name : indicators) {
      if (const index column = parse_number(name) ? std::nullopt : find(name)) take(*column);
    }
    if (features.empty()) choose_features();
    pair_next_features();
  }

  [[nodiscard]] bool has_flags() const noexcept { return terminated || truncated || done; }

  /// The column of exactly that name or, failing that, the one that differs only in case and punctuation.
  [[nodiscard]] index find(std::string_view name) const {
    index found;
    const bool exact = std::ranges::find(columns_, name, &table_column::name) != columns_.end();
    const std::string key = name_key(name);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      if (exact ? columns_[column].name != name : key.empty() || keys_[column] != key) continue;
      if (found) throw input_error{fmt::format("more than one column is named {}", quote(name))};
      found = column;
    }
    for (const char* prefix : {"info", "infos"}) {  // "crashed" also finds Gymnasium's "info.crashed".
      const auto entry = std::ranges::find(keys_, prefix + key);
      if (!found && !key.empty() && entry != keys_.end()) found = static_cast<std::size_t>(entry - keys_.begin());
    }
    return found;
  }

  [[nodiscard]] std::size_t require(std::string_view name) const {
    if (const index column = find(name)) return *column;
    throw input_error{fmt::format("there is no column {}; the columns are {}", quote(name), listing())};
  }

  [[nodiscard]] std::string listing() const {
    std::vector<std::string_view> names;
    for (const table_column& column : columns_) names.emplace_back(column.name);
    return quote_all(names);
  }

 private:
  struct role {
    index* slot;
    const std::string* name;
    std::string_view words;
  };

  std::size_t take(std::size_t column) {
    taken_[column] = true;
    return column;
  }

  [[nodiscard]] index take_usual(std::string_view words) {
    index best;
    std::size_t best_rank = std::string_view::npos;
    for (std::size_t column = 0; column < keys_.size(); ++column) {
      const std::size_t rank = taken_[column] ? std::string_view::npos : rank_in(words, keys_[column]);
      if (best && rank == best_rank)
        throw input_error{fmt::format("more than one column is named {}", quote(columns_[column].name))};
      if (rank >= best_rank) continue;
      best = column;
      best_rank = rank;
    }
    if (best) take(*best);
    return best;
  }

  /// What a feature and its value in the next state have in common: "obs3" for "observations_3" and "next_obs_3".
  [[nodiscard]] static std::string pairing_key(std::string_view key) {
    return is_one_of(usual::observation, stem(key)) ? "obs" + std::string{key.substr(stem(key).size())}
                                                    : std::string{key};
  }

  /// For each pairing key, the column that holds its next value.
  [[nodiscard]] std::unordered_map<std::string, std::size_t> next_columns() const {
    std::unordered_map<std::string, std::size_t> found;
    for (std::size_t column = 0; column < keys_.size(); ++column) {
      std::string key = keys_[column];
      const std::string_view word = stem(key);
      if (word.starts_with("next")) {
        key.erase(0, 4);
      } else if (word.starts_with("newobs")) {
        key.erase(0, 3);
      } else if (word.ends_with("next")) {
        key.erase(word.size() - 4, 4);
      } else {
        continue;
      }
      found.emplace(pairing_key(key), column);
    }
    return found;
  }

  void choose_features() {
    const auto next = next_columns();
    for (const std::string& key : keys_) {
      if (const auto found = next.find(pairing_key(key)); found != next.end()) take(found->second);
    }
    // Where a log numbers its observations, its other numbers are values, log-probabilities and the like.
    const auto observed = [&](std::size_t column) {
      const std::string_view word = stem(keys_[column]);
      return !taken_[column] && columns_[column].numeric && is_one_of(usual::observation, word) &&
             (word.size() < keys_[column].size() || word.starts_with("observation"));
    };
    bool numbered = false;
    for (std::size_t column = 0; column < keys_.size(); ++column) numbered = numbered || observed(column);
    for (std::size_t column = 0; column < keys_.size(); ++column) {
      if (taken_[column] || columns_[column].name.empty() || has_usual_role(columns_[column].name)) continue;
      if (numbered ? observed(column) : columns_[column].numeric) {
        features.push_back(column);
      } else {
        left_out.push_back(columns_[column].name);
      }
    }
    if (features.empty())
      throw input_error{fmt::format("no column of numbers is left to be the state; the columns are {}", listing())};
  }

  void pair_next_features() {
    const auto next = next_columns();
    for (const std::size_t feature : features) {
      const auto found = next.find(pairing_key(keys_[feature]));
      if (found != next.end() && std::ranges::find(features, found->second) == features.end())
        next_features.push_back(found->second);
    }
    if (next_features.empty() || next_features.size() == features.size()) return;
    throw input_error{fmt::format(
        "only {} of the {} features have a column for their next value, like {}; list the features with --features",
        next_features.size(), features.size(), quote(columns_[next_features[0]].name))};
  }

  std::vector<table_column> columns_;
  std::vector<std::string> keys_;
  std::vector<bool> taken_;
};

}  // namespace rlverif::detail
