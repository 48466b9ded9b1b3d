#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/onnx/model.hpp>
#include <rlverif/io/onnx/outputs.hpp>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Which output of a recurrent step continues which input. A file does not say, and a wrong guess is another policy.
namespace rlverif::detail::onnx {

/// The runs of letters and of digits in a name, in lower case, for `h0_in` and `hiddenOut` alike.
[[nodiscard]] inline std::vector<std::string> words_in(std::string_view name) {
  const auto is_number = [](char c) { return c >= '0' && c <= '9'; };
  std::vector<std::string> words;
  for (char before = ' '; const char c : name) {
    const bool goes_on =
        is_number(c) ? is_number(before) : is_letter(before) && (c == to_lower(c) || before != to_lower(before));
    if (is_number(c) || is_letter(c)) (goes_on ? words.back() : words.emplace_back()) += to_lower(c);
    before = c;
  }
  return words;
}

/// What a name has in common with that of its other end: `h` for `h_in`, `hx` and `next_hidden`.
[[nodiscard]] inline std::string stem_of(std::string_view name, bool with_numbers) {
  constexpr auto ends = std::to_array<std::string_view>(
      {"in", "out", "input", "output", "next", "new", "prev", "previous", "old", "initial", "final", "updated", "n"});
  if (name.find("::") != std::string_view::npos) return {};  // An exporter made it up.
  std::string stem;
  bool has_letters = false;
  for (std::string& word : words_in(name)) {
    if (std::ranges::count(ends, word) > 0 || (!with_numbers && !is_letter(word[0]))) continue;
    if (word == "hx" || word == "hn" || word == "hidden") word = "h";
    if (word == "cx" || word == "cn" || word == "cell") word = "c";
    has_letters = has_letters || is_letter(word[0]);
    stem += word;
  }
  return has_letters ? stem : std::string{};
}

/// Whether a name has a word like those in `h_in`, `hx` or `recurrent_out`. A `state` may be an observation too.
[[nodiscard]] inline bool names_memory(std::string_view name, bool state_counts = true) {
  constexpr auto known = std::to_array<std::string_view>(
      {"h", "c", "hx", "cx", "hn", "cn", "hidden", "memory", "recurrent", "rnn", "lstm", "gru", "cell"});
  return name.find("::") == std::string_view::npos && std::ranges::any_of(words_in(name), [&](const std::string& word) {
           return std::ranges::count(known, word) > 0 || (state_counts && word == "state");
         });
}

[[nodiscard]] inline bool names_observation(std::string_view name) {
  const auto observed = [](const std::string& word) { return word == "obs" || word.starts_with("observation"); };
  return std::ranges::any_of(words_in(name), observed) && !names_memory(name, false);
}

/// Pairs states with outputs by their names. Where those say nothing, it takes the last outputs in order, if no
/// other is of their size or if each is also the nearest to its input in the graph.
class state_pairing {
 public:
  using names = std::vector<std::string_view>;

  /// Both must outlive it.
  state_pairing(const model& parsed, const std::vector<tensor_port>& inputs) : model_{&parsed} {
    if (parsed.outputs.size() > most_ports || inputs.size() > most_ports)
      throw input_error{fmt::format("a recurrent policy may have at most {} inputs and as many outputs", most_ports)};
    for (const tensor_port& input : inputs) sizes_[input.name] = size_of(input.shape);
    for (const node& next : parsed.nodes) {
      for (const std::string_view name : next.outputs) producers_[name] = &next;
    }
    for (const port& output : parsed.outputs) distances_[output.name] = distances_to(output.name);
  }

  /// The only output that is named like this input and like no other, or nothing.
  [[nodiscard]] std::string_view namesake(std::string_view input) const {
    for (const bool with_numbers : {true, false}) {
      const std::string stem = stem_of(input, with_numbers);
      const auto alike = [&](std::string_view name) { return stem_of(name, with_numbers) == stem; };
      if (!stem.empty() && std::ranges::count_if(model_->outputs, alike, &port::name) == 1 &&
          std::ranges::count_if(sizes_, [&](const auto& each) { return alike(each.first); }) == 1)
        return std::ranges::find_if(model_->outputs, alike, &port::name)->name;
    }
    return {};
  }

  /// The outputs that may have the input's size.
  [[nodiscard]] names fitting(std::string_view input) const {
    names found;
    found.reserve(model_->outputs.size());
    for (const port& output : model_->outputs) {
      std::size_t left = sizes_.at(input);
      bool exact = output.has_shape;
      for (const std::int64_t dim : output.dims) {
        exact = exact && dim > 0;
        if (dim > 0) left = left % static_cast<std::size_t>(dim) == 0 ? left / static_cast<std::size_t>(dim) : 0;
      }
      if (exact ? left == 1 : left > 0) found.push_back(output.name);
    }
    return found;
  }

  /// An output for each of the states, unless that is in doubt.
  [[nodiscard]] std::optional<names> operator()(const names& states) const {
    names paired(states.size());
    std::ranges::transform(states, paired.begin(), [&](std::string_view input) { return namesake(input); });
    const names by_name = paired;
    const names by_graph = nearest(states, names(states.size()));
    paired = nearest(states, std::move(paired));
    for (std::size_t i = 0; i < states.size(); ++i) {
      if (paired[i].empty() || std::ranges::count(paired, paired[i]) > 1) return std::nullopt;
      if (by_name[i].empty() && !stands_out(states, paired, i)) return std::nullopt;
    }
    if (paired != by_graph && std::ranges::is_permutation(paired, by_graph)) return std::nullopt;  // The names cross.
    return paired;
  }

 private:
  using distances = std::map<std::string_view, std::size_t>;
  static constexpr std::size_t most_ports = 256;   // Each costs a walk of the graph.
  static constexpr std::size_t transformed = 100;  // The length of a node that does more than add or multiply.
  static constexpr std::size_t unreached = std::numeric_limits<std::size_t>::max();

  /// A cell carries its state over by sums and products, and puts all else through weights and activations.
  [[nodiscard]] static std::size_t length_of(const node& last, std::size_t input, std::string_view result) {
    constexpr auto moving =
        std::to_array<std::string_view>({"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Cast", "Transpose",
                                         "Concat", "Slice", "Split", "Gather", "If"});
    const std::string_view does = last.operation;
    if (does == "RNN" || does == "GRU" || does == "LSTM")
      return input == (last.outputs.size() > 2 && last.outputs[2] == result ? 6U : 5U) ? 0 : transformed;
    if (does == "Add" || does == "Sub" || does == "Mul") return 1;
    return std::ranges::count(moving, does) > 0 ? 0 : transformed;
  }

  /// From each tensor that the output depends on, by Dijkstra's method.
  [[nodiscard]] distances distances_to(std::string_view output) const {
    distances found;
    for (std::set<std::pair<std::size_t, std::string_view>> open{{0, output}}; !open.empty();) {
      const auto [length, name] = *open.begin();
      open.erase(open.begin());
      if (!found.emplace(name, length).second || !producers_.contains(name)) continue;
      const node& last = *producers_.at(name);
      for (std::size_t i = 0; i < last.inputs.size(); ++i) {
        if (!last.inputs[i].empty() && !ignores_values(last, i))
          open.emplace(length + length_of(last, i, name), last.inputs[i]);
      }
    }
    std::erase_if(found, [&](const auto& each) { return !sizes_.contains(each.first); });
    return found;
  }

  [[nodiscard]] std::size_t distance(std::string_view input, std::string_view output) const {
    const distances& all = distances_.at(output);
    return all.contains(input) ? all.at(input) : unreached;
  }

  [[nodiscard]] std::string_view in_order(const names& states, std::size_t i) const {
    return model_->outputs[model_->outputs.size() - states.size() + i].name;
  }

  /// Fills the gaps in `paired`, the nearest pair first. The order breaks ties.
  [[nodiscard]] names nearest(const names& states, names paired) const {
    std::multimap<std::pair<std::size_t, bool>, std::pair<std::size_t, std::string_view>> pairs;
    for (std::size_t i = 0; i < states.size(); ++i) {
      for (const std::string_view output : fitting(states[i]))
        pairs.insert({{distance(states[i], output), output != in_order(states, i)}, {i, output}});
    }
    for (const auto& each : pairs) {
      const auto [i, output] = each.second;
      if (paired[i].empty() && std::ranges::count(paired, output) == 0) paired[i] = output;
    }
    return paired;
  }

  /// Whether there is reason enough for a pair whose names differ.
  [[nodiscard]] bool stands_out(const names& states, const names& paired, std::size_t i) const {
    if (names_observation(states[i])) return false;
    const std::string_view output = paired[i];
    const std::size_t own = distance(states[i], output);
    const bool carried = own < transformed;
    for (const auto& [other, size] : sizes_) {
      if (other == states[i] || size != sizes_.at(states[i])) continue;
      if (namesake(other) == output) return false;
      const bool observed = std::ranges::count(states, other) == 0;
      if (observed && !carried && distance(other, output) < transformed && !names_memory(states[i])) return false;
    }
    const names rivals = fitting(states[i]);
    const auto named = [](std::string_view name) { return names_memory(name, false); };
    if (!named(output) && std::ranges::any_of(rivals, [&](std::string_view rival) {
          return named(rival) && std::ranges::count(paired, rival) == 0;
        }))
      return false;
    if (states.size() == 1 && named(output) && std::ranges::count_if(rivals, named) == 1) return true;
    if (output != in_order(states, i)) return rivals.size() == 1 && carried;
    if (rivals.size() == 1 || carried) return true;
    // An action is computed from the new state, and not the other way round.
    const output_roles roles{*model_};
    return own != unreached && std::ranges::any_of(model_->outputs, [&](const port& other) {
             return std::ranges::count(paired, other.name) == 0 && roles.feeds(port{.name = output, .dims = {}}, other);
           });
  }

  const model* model_;
  std::map<std::string_view, std::size_t> sizes_;  // Of the inputs.
  std::map<std::string_view, const node*> producers_;
  std::map<std::string_view, distances> distances_;  // To each output.
};

}  // namespace rlverif::detail::onnx
