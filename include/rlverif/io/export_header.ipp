#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/io/detail/region_text.hpp>
#include <rlverif/io/export/c_entry.hpp>
#include <rlverif/io/export/graph_steps.hpp>
#include <rlverif/io/export/system_text.hpp>
#include <rlverif/io/export_header.hpp>
#include <rlverif/nn/detail/chain_form.hpp>
#include <rlverif/nn/detail/mlp_parts.hpp>
#include <rlverif/risk/detail/risk_arrays.hpp>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace rlverif {
namespace detail {

template <class Scalar>
void add_layers(header_writer& out, const chain_form& chain) {
  bool rounded = false;
  out.result.type = std::is_same_v<Scalar, float> ? "rlverif::mlp<float" : "rlverif::mlp<double";
  for (std::size_t index = 0; const layer& next : chain.layers) {
    const auto& given = std::get<dense_sums>(next.sums);
    out.count((given.columns() + 1) * next.size(), sizeof(Scalar));
    const vec<dynamic, Scalar> weights = narrowed<Scalar>(given.weights.reshaped());
    const vec<dynamic, Scalar> bias = narrowed<Scalar>(next.bias);
    rounded = rounded || next.roundings > 0 || weights.template cast<double>() != given.weights.reshaped() ||
              bias.template cast<double>() != next.bias;
    out.result.type += fmt::format(", rlverif::dense<{}, {}>", given.columns(), next.size());
    out.add(fmt::format("{{{},\n   {}}}", cpp_list(weights), cpp_list(bias)));
    if (const auto pairs = chain.selections.find(index++); pairs != chain.selections.end()) {
      out.result.type += fmt::format(", rlverif::larger_of<{}>", pairs->second);
      out.add("{}");
    }
    if (std::holds_alternative<identity>(next.function)) continue;
    out.result.type += fmt::format(", rlverif::{}", name_of(next.function));
    out.add('{' + cpp_parameters(next.function) + '}');
  }
  if (chain.ends_in_softmax || chain.ends_in_log_softmax) {
    out.result.type += chain.ends_in_softmax ? ", rlverif::softmax" : ", rlverif::log_softmax";
    out.add("{}");
  }
  out.result.type += '>';
  if (!rounded) return;
  out.result.warnings.emplace_back(
      "some weights were computed, as for a division or a batch norm, and are rounded; for a proof about the header, "
      "give its mlp to verify in C++");
}

/// Nothing, and a warning, if the network has no such form, or if its zeros would take much of a board's memory.
[[nodiscard]] inline std::optional<chain_form> as_chain(const network& net, std::vector<std::string>& warnings) try {
  constexpr std::size_t always_worth_it = std::size_t{1} << 18U;
  std::size_t weights = 0;
  for (const layer& next : net.layers()) weights += std::holds_alternative<dense_sums>(next.sums) ? work_of(next) : 0;
  return chain_form{net, std::clamp(weights + weights / 2, always_worth_it, limits::exported_weights / 8 * 7)};
} catch (const input_error& why) {
  warnings.push_back(fmt::format("the header runs the policy, but has no bounds for a robust_guard: {}", why.what()));
  return std::nullopt;
}

/// Makes the constant a network that computes in this type. Returns whether it is an `mlp`.
inline bool add_network(header_writer& out, const network& net, precision scalar) {
  if (const output_masks& masks = net.source.masks; masks.value < 0) {
    out.result.warnings.push_back(fmt::format(
        "where a mask makes an output {:g}, the header gives a number below {:g}; it chooses the same action",
        masks.value, masks.least_real));
  }
  const std::optional<chain_form> chain = as_chain(net, out.result.warnings);
  out.add(net.ties == tie_rule::last ? "rlverif::tie_rule::last" : "rlverif::tie_rule::first");
  const auto add_in = [&]<class Scalar>() {
    if (chain) return add_layers<Scalar>(out, *chain);
    const graph_steps<Scalar> steps{net, out};
    out.result.type = fmt::format("rlverif::fixed_graph<{}steps>", out.scope());
  };
  scalar == precision::float32 ? add_in.operator()<float>() : add_in.operator()<double>();
  return chain.has_value();
}

[[nodiscard]] constexpr std::string_view network_header(bool is_chain) noexcept {
  return is_chain ? "nn/mlp.hpp" : "nn/fixed_graph.hpp";
}

/// The two arrays of a `region_table`, with `prefix` before their names.
inline void add_polytope_arrays(header_writer& out, const std::string& prefix, const std::vector<polytope>& all,
                                std::size_t dimension) {
  std::vector<std::uint32_t> rows;
  std::vector<double> numbers;
  const auto take = [&](const auto& part) { numbers.insert(numbers.end(), part.data(), part.data() + part.size()); };
  for (const polytope& region : all) {
    if (region.bounds.size() != dimension ||
        static_cast<std::size_t>(region.a.size()) != static_cast<std::size_t>(region.b.size()) * dimension)
      throw input_error{fmt::format("region {} does not have the set's {} dimensions", rows.size(), dimension)};
    rows.push_back(static_cast<std::uint32_t>(region.b.size()));
    take(region.bounds.lower);
    take(region.bounds.upper);
    take(region.a);
    take(region.b);
    if (numbers.size() > limits::exported_numbers) {
      throw input_error{fmt::format("the regions are past the limit of {} numbers in a header; ask for less coverage",
                                    limits::exported_numbers)};
    }
  }
  out.array<std::uint32_t>(prefix + "rows", "std::uint32_t", rows);
  out.array<double>(prefix + "numbers", "double", numbers);
}

}  // namespace detail

RLVERIF_ENGINE export_result export_header(const network& net, const std::filesystem::path& path, std::string_view name,
                                           const export_options& options) {
  detail::header_writer out{name};
  const bool is_chain = detail::add_network(out, net, net.scalar);
  detail::add_c_policy(out, net, is_chain);
  return out.write(path, detail::network_header(is_chain), options);
}

RLVERIF_ENGINE export_result export_header(const described_system& system, const std::filesystem::path& path,
                                           std::string_view name, const export_options& options) {
  using detail::header_writer;
  detail::check_cpp_name(name);
  if (options.c_entry) throw input_error{"a system has no functions for C; export its policy's ONNX file for those"};
  check_replaceable(path, file_kind::header);
  export_result result{.type = "a namespace with plant, controller and loop()"};
  std::set<std::string_view> headers{"system/exported_equations.hpp"};
  std::string networks;
  std::size_t count = 0;
  const auto add_network = [&](const network& net, bool over_reals) {
    const std::string own = fmt::format("{}_network_{}", name, count++);
    header_writer out{own};
    headers.insert(detail::network_header(detail::add_network(out, net, over_reals ? precision::float64 : net.scalar)));
    networks += out.definitions() + '\n';
    result.bytes += out.result.bytes;
    result.warnings.insert(result.warnings.end(), out.result.warnings.begin(), out.result.warnings.end());
    return own;
  };
  const std::string body = detail::system_source{system, add_network}.text();
  output_file{path, fmt::format("{}{}namespace exported {{\n{} {{\nnamespace {} {{\n\n{}\n}}\n}}\n}}\n",
                                header_writer::preamble(headers), networks,
                                header_writer::unique_namespace(networks + body), name, body)}
      .commit();
  return result;
}

RLVERIF_ENGINE export_result export_header(const risk_model& model, const std::filesystem::path& path,
                                           std::string_view name, const export_options& options) {
  detail::header_writer out{name};
  const detail::risk_arrays arrays{model};
  const risk_table table = arrays.table();
  out.result.type = "rlverif::risk_table";
  out.result.warnings = model.caveats;
  if (table.history_trees > 0)
    out.result.warnings.emplace_back(
        "the alarm was tried with risk(x, step, previous); without the previous state it catches fewer failures");
  out.array("features", "std::string_view", table.features);
  out.add(".alarm_threshold = " + (model.alarm_threshold ? detail::cpp_literal(*model.alarm_threshold) : "{}"));
  out.member("longest_episode", table.longest_episode);
  out.array("depths", "std::uint8_t", table.depths);
  out.array("inputs", "std::uint16_t", table.inputs);
  out.array("thresholds", "double", table.thresholds);
  out.array("leaves", "std::int16_t", table.leaves);
  out.array("edges", "std::int32_t", table.edges);
  out.array("first_steps", "std::uint64_t", table.first_steps);
  out.array("risks", "double", table.risks);
  out.array("lower", "double", table.lower);
  out.array("upper", "double", table.upper);
  out.array("scale", "double", table.scale);
  out.array("anchors", "double", table.anchors);
  out.member("radius", table.radius);
  out.member("history_trees", table.history_trees);
  out.array("site_places", "double", table.site_places);
  out.array("site_scales", "double", table.site_scales);
  out.array("site_offsets", "double", table.site_offsets);
  out.array("site_cells", "std::uint32_t", table.site_cells);
  out.member("site_power", table.site_power);
  out.array("band_of_cell", "std::uint16_t", table.band_of_cell);
  detail::add_c_risk(out, table.features.size());
  return out.write(path, "risk/risk_table.hpp", options);
}

RLVERIF_ENGINE export_result export_header(const region_set& set, const std::filesystem::path& path,
                                           std::string_view name, const export_options& options) {
  detail::header_writer out{name};
  out.result.type = "rlverif::region_table";
  out.add(fmt::format(".claim = rlverif::region_claim::{}", detail::claim_names[static_cast<std::size_t>(set.claim)]));
  out.member("dimension", set.dimension);
  detail::add_polytope_arrays(out, "", set.regions, set.dimension);
  out.member("purity", set.purity);
  out.member("confidence", set.confidence);
  if (set.scaled) {
    out.add(".scaled = true");
    out.result.warnings.emplace_back(
        "these regions are in the units of their property, which differ from those that the policy takes; for a "
        "shield, find them with a property that scales nothing");
  }
  detail::add_polytope_arrays(out, "domain_", set.domain, set.dimension);
  out.add(fmt::format(".covers = rlverif::arithmetic::{}", to_string(set.covers)));
  if (!set.has_domain()) {
    out.result.warnings.emplace_back(
        "these regions do not record the inputs that they are about, so a guard proves nothing with them; find them "
        "again");
  }
  if (set.claim != region_claim::outer)
    out.result.warnings.emplace_back("these regions need not cover the preimage: an input outside them may be in it");
  detail::add_c_regions(out, set.dimension);
  return out.write(path, "regions/region_table.hpp", options);
}

}  // namespace rlverif
