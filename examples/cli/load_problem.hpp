#pragma once

#include <rlverif/core/budget.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/verify/property.hpp>
#include <string>

#include "load_network.hpp"

namespace rlverif::cli {

/// A network, with any scaling that a property file states in front of it, and that property.
struct problem {
  network net;
  property required;
  std::string files;
  std::string graph_output;  ///< The one that was read, or all of them with commas between.

  /// Calls `work(net, required)`, and names the files if they do not fit each other.
  template <class Work>
  [[nodiscard]] auto solve(const Work& work) const {
    try {
      return work(net, required);
    } catch (const input_error& error) {
      throw input_error{files + ": " + error.what()};
    }
  }
};

/// Throws `reading_timeout` if the network is not read within the budget. Small files are read even if that is spent.
[[nodiscard]] problem load_problem(const std::string& model, const std::string& requirement, const std::string& output,
                                   const budget& time);

/// The same for a property of which only the inputs count, so that it need not require anything.
[[nodiscard]] problem load_inputs(const std::string& model, const std::string& inputs, const std::string& output);

/// Whether the two files fit each other if the model's last inputs are a memory, which the property leaves out.
[[nodiscard]] bool fit_with_memory(const std::string& model, const std::string& requirement, const std::string& output);

}  // namespace rlverif::cli
