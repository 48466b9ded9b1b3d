#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/report/detail/json.hpp>
#include <rlverif/report/detail/listed.hpp>
#include <rlverif/report/members/states.hpp>
#include <rlverif/report/near_states.hpp>
#include <rlverif/report/verify.hpp>
#include <string>

namespace rlverif {

RLVERIF_ENGINE std::string to_text(const near_result& result, const states_subject& subject) {
  using namespace detail;
  if (result.verified.answer == verdict::safe) return to_text(result.verified, subject.names);
  std::string text = result.counterexamples.empty() ? to_text(result.verified, subject.names) : "Violated (sat).\n";
  text += fmt::format("Of {}, the property's box holds {}, and it is violated at {} (sampled).\n",
                      counted(result.states, "recorded state"), result.states_inside, result.states_violating);
  for (const near_counterexample& next : result.counterexamples) {
    const std::size_t row = subject.row_of(next.state);
    text += next.distance == 0 ? fmt::format("Row {}, counted from 0, violates it when replayed:\n", row)
                               : fmt::format("A replayed input within {} deviations of row {}, counted from 0:\n",
                                             bound_text(next.distance, 1), row);
    text += listed(witness{next.input, next.output}, subject.names);
  }
  return text;
}

RLVERIF_ENGINE std::string to_json(const near_result& result, const states_subject& subject) {
  using namespace detail;
  json all = json::parse(to_json(result.verified));
  all.update(members_json<"verified">(result));
  for (std::size_t i = 0; i < result.counterexamples.size(); ++i) {
    json& own = all["counterexamples"][i];
    own.erase("state");
    own["row"] = subject.row_of(result.counterexamples[i].state);
  }
  return dump(all);
}

}  // namespace rlverif
