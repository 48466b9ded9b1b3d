#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <rlverif/io/onnx/model.hpp>
#include <rlverif/io/onnx/step.hpp>
#include <rlverif/io/onnx/tensor.hpp>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::detail::onnx {

/// What a tensor may hold of masks; see masks.hpp.
struct mask_marks {
  double stands_for = 0;  ///< What `masked_score` means in it: minus infinity or a lowest float; 0 if it holds none.
  double reach = 0;       ///< If it holds one, no other element is larger than this in size.
  double huge = 0;        ///< A constant beyond `largest_score` that may be in it with its own value, or 0.

  explicit operator bool() const noexcept { return stands_for < 0; }

  /// One stand-in cannot keep two numbers apart, nor be ordered against a huge one.
  void include(const mask_marks& other) {
    if (other.huge != 0) huge = other.huge;
    reach = std::max(reach, other.reach);
    if (!*this) stands_for = other.stands_for;
    const double rival = other && other.stands_for != stands_for ? other.stands_for : huge;
    if (!*this || rival == 0) return;
    throw input_error{fmt::format(
        "a mask of {:.8g} meets the number {:.8g}; use one number for all masks, such as -1e9", stands_for, rival)};
  }
};

/// Which node computes each tensor of a graph, which nodes some outputs need, and in what order.
class wiring {
 public:
  struct edge {
    std::optional<std::size_t> producer;
    const initializer* stored = nullptr;
    const port* input = nullptr;
    std::size_t readers = 0;
    std::size_t value_readers = 0;  ///< Live nodes that need more than its shape.
    std::optional<tensor> value;
    bool untouched = false;  ///< It is an input that nothing has read yet.
    mask_marks masked;
    bool binary = false;        ///< Each element is 0 or 1.
    bool size_matters = false;  ///< If it is very negative, more depends on it than that it loses to real scores.
    std::string failure;        ///< Why a branch of an If could not compute it.
  };

  std::vector<node> nodes;
  std::vector<bool> live;  ///< For each node, whether more than the shape of its result matters.

  /// The model must outlive it. `all` are its nodes, or others that compute the same.
  wiring(const model& parsed, std::vector<node> all) : nodes{std::move(all)}, live(nodes.size()) {
    for (const initializer& stored : parsed.initializers) define(stored.name).stored = &stored;
    for (const port& input : parsed.inputs) {
      if (!edges_.contains(input.name) || find(input.name).stored == nullptr) define(input.name).input = &input;
    }
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      for (const std::string_view name : nodes[i].outputs) {
        if (!name.empty()) define(name).producer = i;
      }
    }
  }

  edge& find(std::string_view name) {
    const auto found = edges_.find(name);
    if (found == edges_.end())
      throw input_error{fmt::format("the graph is malformed: nothing computes the tensor {}", quote(name))};
    return found->second;
  }

  /// The nodes that the outputs need, in an order in which they can run. It counts each tensor's readers, so call it
  /// once.
  [[nodiscard]] std::vector<std::size_t> schedule(std::span<const std::string_view> outputs) {
    std::vector<std::size_t> roots;
    for (const std::string_view name : outputs) {
      edge& last = find(name);
      last.value_readers = ++last.readers;
      if (last.producer) live[roots.emplace_back(*last.producer)] = true;
    }
    std::vector<std::size_t> order = ancestors(roots);
    count_readers(order);
    return order;
  }

  /// If the output holds nothing but the results of ArgMax with one rule for ties, those nodes and the ones that
  /// rearrange their results; otherwise none.
  [[nodiscard]] std::set<std::size_t> choosing(std::string_view output) {
    std::set<std::size_t> found;
    std::set<std::int64_t> rules;
    for (std::vector open{output}; !open.empty();) {
      const std::optional<std::size_t> from = find(open.back()).producer;
      open.pop_back();
      if (!from || !is_standard(nodes[*from].domain) || nodes[*from].inputs.empty()) return {};
      const node& last = nodes[*from];
      if (!found.insert(*from).second) continue;
      if (last.operation == "ArgMax") {
        const attribute* rule = last.given("select_last_index", attribute::form::integer);
        rules.insert(rule != nullptr ? rule->integer : 0);
      } else if (keeps_indices(last)) {
        open.insert(open.end(), last.inputs.begin(),
                    last.operation == "Concat" ? last.inputs.end() : last.inputs.begin() + 1);
      } else {
        return {};
      }
    }
    return rules.size() == 1 ? found : std::set<std::size_t>{};
  }

  /// Whether the values of those nodes matter to anything but each other and one output.
  [[nodiscard]] bool read_elsewhere(const std::set<std::size_t>& among) {
    std::size_t readers = 0;
    std::size_t within = 1;
    for (const std::size_t i : among) {
      for (const std::string_view name : nodes[i].outputs) readers += name.empty() ? 0 : find(name).value_readers;
      if (nodes[i].operation != "ArgMax") within += nodes[i].operation == "Concat" ? nodes[i].inputs.size() : 1;
    }
    return readers != within;
  }

 private:
  edge& define(std::string_view name) {
    const auto [place, added] = edges_.try_emplace(name);
    if (!added) throw input_error{fmt::format("the graph is malformed: it defines {} twice", quote(name))};
    return place->second;
  }

  [[nodiscard]] static bool keeps_indices(const node& last) {
    constexpr std::array<std::string_view, 10> moving{"Reshape", "Flatten",   "Squeeze", "Unsqueeze", "Identity",
                                                      "Concat",  "Transpose", "Slice",   "Split",     "Expand"};
    constexpr std::array wide{element::float32, element::float64, element::int32,
                              element::int64,   element::uint32,  element::uint64};
    const attribute* to = last.given("to", attribute::form::integer);
    if (last.operation != "Cast") return std::ranges::count(moving, last.operation) > 0;
    return to != nullptr && is_element(to->integer) && std::ranges::count(wide, element_of(to->integer)) > 0;
  }

  /// The nodes and all that they depend on, each after its own inputs. Files need not list them so.
  std::vector<std::size_t> ancestors(std::span<const std::size_t> roots) {
    enum class mark : std::uint8_t { unseen, open, done };
    std::vector<mark> marks(nodes.size(), mark::unseen);
    std::vector<std::size_t> order;
    std::vector<std::pair<std::size_t, std::size_t>> path;
    while (!path.empty() || !roots.empty()) {
      if (path.empty()) {
        if (marks[roots[0]] == mark::unseen) path.emplace_back(roots[0], 0);
        roots = roots.subspan(1);
        continue;
      }
      const auto [at, next] = path.back();
      const auto& inputs = nodes[at].inputs;
      marks[at] = next == inputs.size() ? mark::done : mark::open;
      if (next == inputs.size()) {
        order.push_back(at);
        path.pop_back();
        continue;
      }
      ++path.back().second;
      const auto from = inputs[next].empty() ? std::nullopt : find(inputs[next]).producer;
      if (from && marks[*from] == mark::open)
        throw input_error{fmt::format("the graph is malformed: {} depends on itself", quote(inputs[next]))};
      if (from && marks[*from] == mark::unseen) path.emplace_back(*from, 0);
    }
    return order;
  }

  void count_readers(const std::vector<std::size_t>& order) {
    for (std::size_t place = order.size(); place-- > 0;) {
      const node& current = nodes[order[place]];
      for (std::size_t i = 0; i < current.inputs.size(); ++i) {
        if (current.inputs[i].empty()) continue;
        edge& entry = find(current.inputs[i]);
        ++entry.readers;
        if (!live[order[place]] || ignores_values(current, i)) continue;
        ++entry.value_readers;
        if (entry.producer) live[*entry.producer] = true;
      }
    }
  }

  std::map<std::string_view, edge> edges_;
};

}  // namespace rlverif::detail::onnx
