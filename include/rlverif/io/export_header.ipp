#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/core/detail/packing.hpp>
#include <rlverif/core/output_file.hpp>
#include <rlverif/io/detail/cpp_text.hpp>
#include <rlverif/io/detail/region_text.hpp>
#include <rlverif/io/export_header.hpp>
#include <rlverif/io/file_kind.hpp>
#include <rlverif/nn/detail/chain_form.hpp>
#include <rlverif/nn/detail/mlp_parts.hpp>
#include <rlverif/risk/detail/risk_arrays.hpp>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace rlverif {
namespace detail {

/// One constant in the namespace `exported`, and the arrays that it points to.
class header_writer {
 public:
  explicit header_writer(std::string_view name) : name_{name} { check_cpp_name(name); }

  /// Adds a line to the constant's initialiser.
  void add(std::string_view initialiser) { members_ += fmt::format("\n  {},", initialiser); }

  template <class Value>
  void member(std::string_view name, const Value& value) {
    add(fmt::format(".{} = {}", name, cpp_literal(value)));
  }

  template <class Value>
  void array(std::string_view name, std::string_view type, std::span<const Value> values) {
    arrays_ += fmt::format("inline constexpr std::array<{}, {}> {}{};\n", type, values.size(), name, cpp_list(values));
    add(fmt::format(".{0} = ::rlverif::detail::arrays_of_{1}::{0}", name, name_));
    if constexpr (std::is_arithmetic_v<Value>) result.bytes += values.size() * sizeof(Value);
  }

  [[nodiscard]] export_result write(const std::filesystem::path& path, std::string_view header) const {
    check_replaceable(path, file_kind::header);
    std::string text = fmt::format(
        "// Written by `rlverif export`.\n#pragma once\n\n#include <array>\n#include <cstdint>\n#include <limits>\n"
        "#include <rlverif/{}>\n#include <string_view>\n\n",
        header);
    // Otherwise a linker would take two exports of one name for the same.
    const auto unique = fmt::format("inline namespace content_{:016x}", digest(result.type + arrays_ + members_));
    if (!arrays_.empty())
      text += fmt::format("namespace rlverif::detail::arrays_of_{} {{\n{} {{\n{}}}\n}}\n\n", name_, unique, arrays_);
    text += fmt::format("namespace exported {{\n{} {{\ninline constexpr {} {}{{{}\n}};\n}}\n}}\n", unique, result.type,
                        name_, members_);
    output_file{path, text}.commit();
    return result;
  }

  export_result result;

 private:
  std::string name_, arrays_, members_;
};

[[nodiscard]] inline std::string cpp_parameters(const activation& function) {
  std::string text;
  const auto list = [&](const auto& known) {
    for (const double number : known.parameters()) text += (text.empty() ? "" : ", ") + cpp_literal(number);
  };
  std::visit(list, function);
  return text;
}

template <class Scalar>
void add_layers(header_writer& out, const chain_form& chain) {
  bool rounded = false;
  for (std::size_t index = 0; const layer& next : chain.layers) {
    const dense_sums& given = std::get<dense_sums>(next.sums);
    const Eigen::Matrix<Scalar, dynamic, dynamic> weights = given.weights.cast<Scalar>();
    const vec<dynamic, Scalar> bias = next.bias.cast<Scalar>();
    if (!weights.allFinite() || !bias.allFinite()) throw input_error{"the network has a weight too large for a float"};
    rounded = rounded || next.roundings > 0 || weights.template cast<double>() != given.weights ||
              bias.template cast<double>() != next.bias;
    out.result.type += fmt::format(", rlverif::dense<{}, {}>", given.columns(), next.size());
    out.result.bytes += (given.columns() + 1) * next.size() * sizeof(Scalar);
    out.add(fmt::format("{{{},\n   {}}}", cpp_list(weights.reshaped()), cpp_list(bias)));
    if (const auto pairs = chain.selections.find(index++); pairs != chain.selections.end()) {
      out.result.type += fmt::format(", rlverif::larger_of<{}>", pairs->second);
      out.add("{}");
    }
    if (std::holds_alternative<identity>(next.function)) continue;
    out.result.type += fmt::format(", rlverif::{}", name_of(next.function));
    out.add('{' + cpp_parameters(next.function) + '}');
  }
  if (!rounded) return;
  out.result.warnings.emplace_back(
      "some weights were computed, as for a division or a batch norm, and are rounded; for a proof about the header, "
      "give its mlp to verify in C++");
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

RLVERIF_ENGINE export_result export_header(const network& net, const std::filesystem::path& path,
                                           std::string_view name) {
  detail::header_writer out{name};
  const detail::chain_form chain{net, limits::exported_weights};
  out.add(net.ties == tie_rule::last ? "rlverif::tie_rule::last" : "rlverif::tie_rule::first");
  if (net.scalar == precision::float32) {
    out.result.type = "rlverif::mlp<float";
    detail::add_layers<float>(out, chain);
  } else {
    out.result.type = "rlverif::mlp<double";
    detail::add_layers<double>(out, chain);
  }
  if (chain.ends_in_softmax || chain.ends_in_log_softmax) {
    out.result.type += chain.ends_in_softmax ? ", rlverif::softmax" : ", rlverif::log_softmax";
    out.add("{}");
  }
  out.result.type += '>';
  return out.write(path, "nn/mlp.hpp");
}

RLVERIF_ENGINE export_result export_header(const risk_model& model, const std::filesystem::path& path,
                                           std::string_view name) {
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
  return out.write(path, "risk/risk_table.hpp");
}

RLVERIF_ENGINE export_result export_header(const region_set& set, const std::filesystem::path& path,
                                           std::string_view name) {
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
  return out.write(path, "regions/region_table.hpp");
}

}  // namespace rlverif
