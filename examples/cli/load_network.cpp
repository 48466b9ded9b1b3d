#include "load_network.hpp"

#include <rlverif/io/read_network.hpp>
#include <rlverif/io/read_property.hpp>
#include <string>

#include "load_problem.hpp"
#include "print.hpp"

namespace rlverif::cli {

namespace {

network read_and_tell(const std::string& path, const onnx_options& options) {
  network net = read_network(path, options);
  if (net.source.other_outputs > 0) {
    note("note", fmt::format("{} has {} outputs, and {} is the one that is read", wording::printable(path),
                             net.source.other_outputs + 1, wording::quote(net.source.outputs[0].name)));
  }
  return net;
}

}  // namespace

network load_network(const std::string& path, const std::string& output) {
  return read_and_tell(path, {.output = output});
}

problem load_problem(const std::string& model, const std::string& requirement, const std::string& output,
                     const budget& time) {
  stated_property stated = read_property(requirement);
  const std::string files = requirement + ", on " + model;
  if (stated.needs_all_outputs() && !output.empty())
    throw input_error{files + ": the query declares several outputs, so all are read; leave out --output"};
  network policy =
      read_and_tell(model, {.output = output, .all_outputs = stated.needs_all_outputs(), .time = time.at_least(0.2)});
  std::string read;
  for (const auto& port : policy.source.outputs) read += (read.empty() ? "" : ",") + port.name;
  auto [net, required] = std::move(stated).applied_to(std::move(policy));
  return {std::move(net), std::move(required), files, read};
}

}  // namespace rlverif::cli
