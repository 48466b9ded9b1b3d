#pragma once

#include <rlverif/core/budget.hpp>
#include <rlverif/logic/formula.hpp>
#include <rlverif/markov/model.hpp>
#include <string>

namespace rlverif::cli {

/// The answer to a property as text or as JSON, so that other commands need not compile the checker.
[[nodiscard]] std::string answer_property(const markov_model& model, const pctl::formula& asked, budget time,
                                          bool json);

}  // namespace rlverif::cli
