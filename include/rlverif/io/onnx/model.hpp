#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/io/limits.hpp>
#include <rlverif/nn/activation.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::limits {
inline constexpr std::size_t onnx_entries = std::size_t{1} << 20U;  ///< Nodes, names, attributes and their items.
}  // namespace rlverif::limits

// The messages of onnx.proto, as far as they decide what a model computes. Every view points into the file's bytes.
namespace rlverif::detail::onnx {

struct attribute {
  enum class form : std::uint8_t {
    other = 0,
    real = 1,
    integer = 2,
    text = 3,
    tensor = 4,
    graph = 5,
    reals = 6,
    integers = 7,
    texts = 8
  };

  std::string_view name;
  form is = form::other;
  float real = 0;
  std::int64_t integer = 0;
  std::string_view bytes;  ///< The text, or the message of the tensor or the graph.
  std::vector<float> reals;
  std::vector<std::int64_t> integers;
  std::vector<std::string_view> texts;
  std::string_view refers_to;  ///< In a function, the caller's attribute that gives its value.
};

/// What several nodes compute together, from one tensor: `gain` times `function`, in at least `rank` dimensions.
struct recognised_function {
  activation function;
  interval gain = 1;
  std::size_t rank = 0;
};

/// Other groups of nodes that one may stand for.
enum class compound : std::uint8_t { none, standardising, masking_log };

struct node {
  std::string_view name, operation, domain, overload;
  std::vector<std::string_view> inputs, outputs;  ///< An empty name is one left out.
  std::vector<attribute> attributes;
  std::size_t place = 0;     ///< In the file's graph, of this node or of the one that it was inlined from.
  bool conditional = false;  ///< It comes from a branch of an If, so it need not make sense unless that is taken.
  std::optional<recognised_function> stands_for;  ///< Then it has one input, and its operation only names it.
  compound joins = compound::none;

  /// Null if it has none of this name and form.
  [[nodiscard]] const attribute* given(std::string_view wanted, attribute::form is) const noexcept {
    for (const attribute& each : attributes) {
      if (each.name == wanted && each.is == is) return &each;
    }
    return nullptr;
  }
};

/// An input or an output of the graph.
struct port {
  std::string_view name;
  std::int64_t type = 0;
  bool has_shape = false;
  std::vector<std::int64_t> dims;  ///< Not positive where symbolic.
};

struct initializer {
  std::string_view name, message;
};

struct local_function {
  std::string_view name, domain, overload;
  std::vector<std::string_view> inputs, outputs;
  std::vector<attribute> defaults;
  std::vector<node> nodes;
};

struct model {
  std::int64_t opset = 0;
  std::vector<node> nodes;
  std::vector<initializer> initializers;
  std::vector<port> inputs, outputs;
  std::vector<local_function> functions;
  std::shared_ptr<const std::deque<std::string>> made_names;  ///< Those that are not in the file.
};

[[nodiscard]] constexpr bool is_standard(std::string_view domain) noexcept {
  return domain.empty() || domain == "ai.onnx";
}

/// Whether the node looks only at the shape or the type of its input `i`.
[[nodiscard]] inline bool ignores_values(const node& current, std::size_t i) noexcept {
  return current.operation == "Shape" || current.operation == "Size" || (current.operation == "CastLike" && i == 1);
}

[[nodiscard]] inline bool is_random(const node& current) noexcept {
  return current.operation.starts_with("Random") || current.operation == "Multinomial" ||
         current.operation == "Bernoulli";
}

// Keys of fields, by number and wire type. As in protobuf, a field of another wire type is an unknown one.
constexpr std::uint32_t varint_field(std::uint32_t number) noexcept { return number << 3U; }
constexpr std::uint32_t double_field(std::uint32_t number) noexcept { return number << 3U | 1U; }
constexpr std::uint32_t bytes_field(std::uint32_t number) noexcept { return number << 3U | 2U; }
constexpr std::uint32_t float_field(std::uint32_t number) noexcept { return number << 3U | 5U; }

[[nodiscard]] inline protozero::pbf_reader fields_of(std::string_view message) noexcept {
  return {message.data(), message.size()};
}

[[nodiscard]] inline std::string_view bytes_of(protozero::pbf_reader& field) {
  const auto view = field.get_view();
  return {view.data(), view.size()};
}

/// A string or a message that occurs at most once; empty if it does not. Protobuf would merge repeats, which no
/// exporter writes.
[[nodiscard]] inline std::string_view only_field(std::string_view message, std::uint32_t number) {
  auto fields = fields_of(message);
  if (!fields.next(number, protozero::pbf_wire_type::length_delimited)) return {};
  const std::string_view found = bytes_of(fields);
  if (fields.next(number, protozero::pbf_wire_type::length_delimited))
    throw input_error{"the file is malformed: a field that may occur once is repeated"};
  return found;
}

/// Zero if it is absent.
[[nodiscard]] inline std::int64_t integer_field(std::string_view message, std::uint32_t number) {
  std::int64_t value = 0;
  for (auto fields = fields_of(message); fields.next(number, protozero::pbf_wire_type::varint);)
    value = fields.get_int64();
  return value;
}

/// Throws `protozero::exception` where the bytes are no message.
class model_parser {
 public:
  [[nodiscard]] model parse(std::string_view bytes) {
    const std::string_view graph = only_field(bytes, 7);
    if (graph.empty()) throw input_error{"the file is truncated or is not an ONNX model: it holds no graph"};
    model parsed = parse_graph(graph);
    std::int64_t function_opset = 0;
    for (auto fields = fields_of(bytes); fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(8):
          if (const auto set = bytes_of(fields); is_standard(only_field(set, 1))) import(parsed, integer_field(set, 2));
          break;
        case bytes_field(25): keep(parsed.functions, parse_function(bytes_of(fields), function_opset)); break;
        default: fields.skip();
      }
    }
    // A function may import another version only if its operators mean the same in the model's.
    if (parsed.opset == 0) parsed.opset = function_opset;
    return parsed;
  }

  [[nodiscard]] model parse_graph(std::string_view graph) {
    model parsed;
    for (auto fields = fields_of(graph); fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(1): keep(parsed.nodes, parse_node(bytes_of(fields))); break;
        case bytes_field(5): {
          const std::string_view message = bytes_of(fields);
          keep(parsed.initializers, {only_field(message, 8), message});
          break;
        }
        case bytes_field(11): keep(parsed.inputs, parse_port(bytes_of(fields))); break;
        case bytes_field(12): keep(parsed.outputs, parse_port(bytes_of(fields))); break;
        case bytes_field(15): throw input_error{"sparse initializers are not supported; store the weights densely"};
        default: fields.skip();
      }
    }
    return parsed;
  }

  /// Counts towards the limit on entries.
  void count(std::size_t entries) {
    entries_ += entries;
    if (entries_ > limits::onnx_entries) {
      throw input_error{
          fmt::format("the graph is past the limit of {} nodes, names and attributes", limits::onnx_entries)};
    }
  }

 private:
  static void import(model& into, std::int64_t opset) {
    if (into.opset != 0 && into.opset != opset) throw input_error{"the model imports two versions of the operators"};
    into.opset = opset;
  }

  template <class Entry>
  void keep(std::vector<Entry>& list, Entry entry) {
    count(1);
    list.push_back(std::move(entry));
  }

  local_function parse_function(std::string_view message, std::int64_t& opset) {
    local_function parsed;
    for (auto fields = fields_of(message); fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(1): parsed.name = bytes_of(fields); break;
        case bytes_field(4): keep(parsed.inputs, bytes_of(fields)); break;
        case bytes_field(5): keep(parsed.outputs, bytes_of(fields)); break;
        case bytes_field(7): keep(parsed.nodes, parse_node(bytes_of(fields))); break;
        case bytes_field(9):
          if (const auto set = bytes_of(fields); is_standard(only_field(set, 1))) opset = integer_field(set, 2);
          break;
        case bytes_field(10): parsed.domain = bytes_of(fields); break;
        case bytes_field(11): keep(parsed.defaults, parse_attribute(bytes_of(fields))); break;
        case bytes_field(13): parsed.overload = bytes_of(fields); break;
        default: fields.skip();
      }
    }
    if (is_standard(parsed.domain))
      throw input_error{"the model defines a function among the standard operators; inline it with onnx.inliner"};
    return parsed;
  }

  node parse_node(std::string_view message) {
    node parsed;
    for (auto fields = fields_of(message); fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(1): keep(parsed.inputs, bytes_of(fields)); break;
        case bytes_field(2): keep(parsed.outputs, bytes_of(fields)); break;
        case bytes_field(3): parsed.name = bytes_of(fields); break;
        case bytes_field(4): parsed.operation = bytes_of(fields); break;
        case bytes_field(5): keep(parsed.attributes, parse_attribute(bytes_of(fields))); break;
        case bytes_field(7): parsed.domain = bytes_of(fields); break;
        case bytes_field(8): parsed.overload = bytes_of(fields); break;
        default: fields.skip();
      }
    }
    return parsed;
  }

  attribute parse_attribute(std::string_view message) {
    attribute parsed;
    const std::int64_t type = integer_field(message, 20);
    if (type >= 1 && type <= 8) parsed.is = static_cast<attribute::form>(type);
    const std::uint32_t nested = parsed.is == attribute::form::graph ? 6 : 5;
    const bool is_message = parsed.is == attribute::form::graph || parsed.is == attribute::form::tensor;
    parsed.bytes = only_field(message, is_message ? nested : 4);
    parsed.refers_to = only_field(message, 21);
    for (auto fields = fields_of(message); fields.next();) {
      switch (fields.tag_and_type()) {
        case bytes_field(1): parsed.name = bytes_of(fields); break;
        case float_field(2): parsed.real = fields.get_float(); break;
        case varint_field(3): parsed.integer = fields.get_int64(); break;
        case float_field(7): keep(parsed.reals, fields.get_float()); break;
        case varint_field(8): keep(parsed.integers, fields.get_int64()); break;
        case bytes_field(9): keep(parsed.texts, bytes_of(fields)); break;
        case bytes_field(7):
          for (const float item : fields.get_packed_float()) keep(parsed.reals, item);
          break;
        case bytes_field(8):
          for (const std::int64_t item : fields.get_packed_int64()) keep(parsed.integers, item);
          break;
        default: fields.skip();
      }
    }
    return parsed;
  }

  port parse_port(std::string_view message) {
    constexpr auto nested = protozero::pbf_wire_type::length_delimited;
    const std::string_view tensor_type = only_field(only_field(message, 2), 1);
    port parsed{only_field(message, 1), integer_field(tensor_type, 1), fields_of(tensor_type).next(2, nested), {}};
    for (auto dims = fields_of(only_field(tensor_type, 2)); dims.next(1, nested);)
      keep(parsed.dims, integer_field(bytes_of(dims), 1));
    return parsed;
  }

  std::size_t entries_ = 0;
};

}  // namespace rlverif::detail::onnx
