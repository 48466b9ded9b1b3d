#pragma once

#include <fmt/ranges.h>

#include <rlverif/io/read_rollouts.hpp>
#include <string>

#include "catch.hpp"
#include "episodes.hpp"
#include "scratch.hpp"

namespace rlverif::test {

inline rollouts<> read_text(const std::string& text, const read_options& options = {.fail = {"crashed"}}) {
  return read_rollouts(scratch{}.write("log.csv", text), options);
}

inline std::string warnings_of(const rollouts<>& data) { return fmt::to_string(fmt::join(data.warnings(), "\n")); }

inline const read_options by_reward{.fail = {"crashed"}, .label_rules = {"crashed=terminated and reward <= -100"}};
inline const read_options by_state{.fail = {"crashed"}, .label_rules = {"crashed=x > 8"}};

/// The options with one of them changed.
template <class Value>
read_options with(read_options options, Value read_options::* member, Value value) {
  options.*member = std::move(value);
  return options;
}

}  // namespace rlverif::test
