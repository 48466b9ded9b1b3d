#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <rlverif/io/export/header_writer.hpp>
#include <rlverif/nn/network.hpp>
#include <string>
#include <string_view>

// The functions that firmware in C calls. In their bodies, `model` is the exported constant.
namespace rlverif::detail {

inline void add_c_policy(header_writer& out, const network& net, bool has_bounds) {
  const std::string_view type = net.scalar == precision::float32 ? "float" : "double";
  const std::string inputs = fmt::format("const {} inputs[{}]", type, net.input_size());
  const std::string x = fmt::format("Eigen::Map<const rlverif::vec<{}, {}>>{{inputs}}", net.input_size(), type);
  out.c_function("The policy's outputs.", "void",
                 fmt::format("run({}, {} outputs[{}])", inputs, type, net.output_size()),
                 fmt::format("Eigen::Map<rlverif::vec<{}, {}>>{{outputs}} = model({});", net.output_size(), type, x));
  if (net.choices.size() > 1) {
    out.c_function(
        "For each choice, the index of the best of its own scores.", "void",
        fmt::format("choose({}, int actions[{}])", inputs, net.choices.size()),
        fmt::format("for (const std::size_t action : model.choose({})) *actions++ = static_cast<int>(action);", x));
    return;
  }
  if (net.output_size() < 2) return;
  out.c_function("The index of the best output.", "int", fmt::format("act({})", inputs),
                 fmt::format("return static_cast<int>(model.act({}));", x));
  if (!has_bounds) return;
  out.c_includes += "#include <rlverif/shield/guards.hpp>\n";
  out.c_function(
      "The same if it is proved to stay so with each input off by up to its noise, and otherwise -1. In constant time.",
      "int", fmt::format("shield({}, const double noise[{}])", inputs, net.input_size()),
      fmt::format("if (!rlverif::has_default_arithmetic()) return -1;\n"
                  "  const rlverif::vec<{0}> most = Eigen::Map<const rlverif::vec<{0}>>{{noise}};\n"
                  "  rlverif::shield guarded{{model, rlverif::box<{0}>::between(-most, most), [](const auto&) {{ "
                  "return -1; }},\n"
                  "                          rlverif::robust_guard{{.constant_time = true}}}};\n"
                  "  return guarded({1}.cast<double>()).action;",
                  net.input_size(), x));
}

inline void add_c_risk(header_writer& out, std::size_t features) {
  out.c_includes += "#include <span>\n";
  out.c_function(
      "The learned model's probability of failing. At step 0, give the state as the previous one too.", "double",
      fmt::format("risk(const double state[{0}], size_t step, const double previous[{0}])", features),
      fmt::format("return model.risk(std::span{{state, {0}}}, step, std::span{{previous, {0}}});", features));
  out.c_function("1 if no recorded state was like this one, so that its risk is a guess.", "int",
                 fmt::format("far_from_data(const double state[{}], size_t step)", features),
                 fmt::format("return model.far_from_data(std::span{{state, {}}}, step) ? 1 : 0;", features));
}

inline void add_c_regions(header_writer& out, std::size_t dimension) {
  out.c_function("1 if the point lies in one of the regions.", "int",
                 fmt::format("contains(const double point[{}])", dimension),
                 fmt::format("return model.contains(Eigen::Map<const rlverif::vec<{}>>{{point}}) ? 1 : 0;", dimension));
}

}  // namespace rlverif::detail
