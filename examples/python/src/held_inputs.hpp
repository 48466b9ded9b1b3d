#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cli/context.hpp>
#include <deque>
#include <memory>
#include <rlverif/core/error.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "network.hpp"

namespace rlverif::python {

namespace nb = nanobind;

/// A path may hold bytes that are not UTF-8, which Python has escaped.
[[nodiscard]] inline std::string bytes_of(nb::handle text) {
  const nb::object encoded = nb::steal(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  if (!encoded.is_valid()) throw nb::python_error{};
  const auto bytes = nb::borrow<nb::bytes>(encoded);
  return {bytes.c_str(), bytes.size()};
}

[[nodiscard]] inline std::vector<std::string> words_of(nb::handle texts) {
  std::vector<std::string> words;
  words.reserve(nb::len(texts));
  for (const nb::handle text : texts) words.push_back(bytes_of(text));
  return words;
}

/// A user's names may hold bytes that are not UTF-8.
[[nodiscard]] inline nb::str text_of(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace");
  if (text == nullptr) throw nb::python_error{};
  return nb::steal<nb::str>(text);
}

/// Bound as `_core.RiskModel` and `_core.Regions`.
template <class Value>
struct shared_value {
  std::shared_ptr<const Value> value;
};

/// Python's objects as the inputs of a command. It keeps their arrays alive, so destroy it with the GIL held.
class input_holder {
 public:
  /// A value is a network, a risk model, regions, a property's text, a `_system.Text`, or a list of paths and
  /// `_columns.Log`s.
  [[nodiscard]] cli::held_inputs hold(const nb::dict& inputs) {
    cli::held_inputs held;
    for (const auto [key, value] : inputs) {
      const std::string word = bytes_of(key);
      if (nb::isinstance<nb::str>(value)) {
        held.properties[word] = bytes_of(value);
      } else if (nb::hasattr(value, "toml")) {
        held.systems[word] = {bytes_of(value.attr("toml")), bytes_of(value.attr("folder")),
                              bytes_of(value.attr("policy"))};
      } else if (nb::isinstance<loaded_network>(value)) {
        const auto& policy = nb::cast<const loaded_network&>(value);
        held.policies[word] = {policy.net, policy.memory, policy.onnx, policy.output};
      } else if (nb::isinstance<shared_value<risk_model>>(value)) {
        held.risk_models[word] = nb::cast<const shared_value<risk_model>&>(value).value;
      } else if (nb::isinstance<shared_value<region_set>>(value)) {
        held.regions[word] = nb::cast<const shared_value<region_set>&>(value).value;
      } else {
        for (const nb::handle part : value) held.logs[word].push_back(source_of(part));
      }
    }
    return held;
  }

 private:
  [[nodiscard]] log_source source_of(nb::handle part) {
    if (nb::isinstance<nb::str>(part)) return log_source{bytes_of(part)};
    memory_log& log = logs_.emplace_back();
    log.name = bytes_of(part.attr("name"));
    log.explicit_episodes = nb::cast<bool>(part.attr("explicit_episodes"));
    for (const nb::handle column : part.attr("columns")) log.arrays.push_back(array_of(column));
    return log_source{log};
  }

  [[nodiscard]] log_array array_of(nb::handle column) {
    const nb::object values = column.attr("values");
    const numbers& kept = arrays_.emplace_back(nb::cast<numbers>(values, /*convert=*/false));
    log_array array{.name = bytes_of(column.attr("name")),
                    .type = bytes_of(values.attr("dtype").attr("str")),
                    .shape = std::vector<std::size_t>(kept.ndim()),
                    .bytes = {static_cast<const char*>(kept.data()), kept.nbytes()}};
    for (std::size_t axis = 0; axis < kept.ndim(); ++axis) array.shape[axis] = kept.shape(axis);
    if (const nb::object words = column.attr("words"); !words.is_none()) array.words = words_of(words);
    return array;
  }

  using numbers = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

  std::vector<numbers> arrays_;
  std::deque<memory_log> logs_;
};

}  // namespace rlverif::python
