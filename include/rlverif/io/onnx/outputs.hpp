#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <ranges>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/onnx/model.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// Which of a graph's outputs is the policy. The order says nothing: a critic's value may well come first.
namespace rlverif::detail::onnx {

/// Finds the action among several outputs by their names, then by how they are computed, then by their shapes.
/// It needs evidence either for one output or against every other.
class output_roles {
 public:
  /// The model must outlive it.
  explicit output_roles(const model& parsed) : model_{&parsed} {
    for (const node& next : parsed.nodes) {
      for (const std::string_view name : next.outputs) producers_[name] = &next;
    }
    for (const port& input : parsed.inputs) variables_.insert(input.name);
    for (const initializer& stored : parsed.initializers) variables_.erase(stored.name);
  }

  /// Null unless one of the candidates stands out.
  [[nodiscard]] const port* operator()(std::vector<const port*> left) const {
    if (left.size() > most_outputs) return nullptr;
    const std::vector<const port*> all = left;
    std::erase_if(left, [&](const port* output) { return is_something_else(*output, all); });
    const auto only = [&](const auto& test) -> const port* {
      return std::ranges::count_if(left, test) == 1 ? *std::ranges::find_if(left, test) : nullptr;
    };
    if (left.size() < 2) return left.empty() ? nullptr : left[0];
    if (const port* found = only([](const port* output) { return says(*output, {"deterministic"}); })) {
      const auto settled = [&](const port* other) { return other == found || is_sampled(other->name); };
      if (std::ranges::all_of(left, settled)) return found;
    }
    if (const port* found = only([&](const port* output) { return has_log_probability(*output, left); })) return found;
    const port* found = only([](const port* output) { return is_called_action(*output); });
    if (std::ranges::none_of(left, [](const port* output) { return is_called_action(*output); }))
      found = only([&](const port* output) {
        return last_operation(output->name) == "ArgMax" || is_only_vector(*output, left);
      });
    // What is computed from it, such as a clipped or a masked form, may be the action instead.
    const auto later = [&](const port* other) { return other != found && feeds(*found, *other); };
    return found == nullptr || std::ranges::any_of(left, later) ? nullptr : found;
  }

  /// False if the output is the state of an RNN, a GRU or an LSTM that takes that state from elsewhere than the input.
  [[nodiscard]] bool may_continue(std::string_view output, std::string_view input) const {
    if (!is_recurrent(last_operation(output))) return true;
    const node& cell = *producers_.at(origin(output));
    const std::size_t taken = cell.outputs.size() > 2 && cell.outputs[2] == origin(output) ? 6 : 5;
    return taken >= cell.inputs.size() || ancestors(cell.inputs[taken]).contains(input);
  }

  [[nodiscard]] bool feeds(const port& source, const port& output) const {
    return ancestors(output.name).contains(origin(source.name));
  }

 private:
  using words = std::initializer_list<std::string_view>;
  static constexpr std::size_t most_outputs = 64;  // Each costs a walk of the graph.

  [[nodiscard]] static bool is_recurrent(std::string_view operation) noexcept {
    return operation == "RNN" || operation == "GRU" || operation == "LSTM";
  }

  /// The words of its name in lower case, with a space around each, for `action_mean` and `actionMean` alike.
  [[nodiscard]] static std::string words_of(const port& output) {
    std::string spaced = " ";
    for (char before = ' '; const char c : output.name) {
      if ((!is_letter(c) || (c != to_lower(c) && before == to_lower(before))) && !spaced.ends_with(' ')) spaced += ' ';
      if (is_letter(c)) spaced += to_lower(c);
      before = c;
    }
    return spaced.ends_with(' ') ? spaced : spaced + ' ';
  }

  [[nodiscard]] static bool says(const port& output, words listed) {
    const std::string spaced = words_of(output);
    return std::ranges::any_of(
        listed, [&](std::string_view word) { return spaced.find(fmt::format(" {} ", word)) != std::string::npos; });
  }

  /// Whether its whole name is listed, but for words that only say how it comes out.
  [[nodiscard]] static bool is_called(const port& output, words listed) {
    std::string spaced = words_of(output);
    for (const std::string_view filler :
         {" out ", " output ", " deterministic ", " greedy ", " continuous ", " discrete "}) {
      if (const std::size_t at = spaced.find(filler); at != std::string::npos) spaced.erase(at, filler.size() - 1);
    }
    return std::ranges::count(listed, trim(spaced)) > 0;
  }

  [[nodiscard]] static bool is_called_action(const port& output) {
    return is_called(output, {"action", "actions", "act"});
  }

  [[nodiscard]] bool is_something_else(const port& output, const std::vector<const port*>& all) const {
    // Under these names one number is a critic's or the chosen action's, but several may be the scores of all actions.
    if (!is_vector(output) &&
        (is_called(output,
                   {"value", "values", "v", "state value", "state values", "baseline", "q", "q value", "max q"}) ||
         says(output, {"critic", "vf", "log prob", "log probs", "logp", "logprob", "neglogp", "entropy"})))
      return true;
    if (says(output, {"std", "logstd", "stddev", "sigma", "sigmas", "var", "variance"}) ||
        is_called(output, {"hidden", "state", "hidden state", "cell state", "rnn state", "recurrent", "memory"}))
      return true;
    const std::string calm = fmt::format("deterministic_{}", output.name);
    if (std::ranges::count(all, calm, &port::name) > 0) return true;
    if (std::ranges::any_of(all, [&](const port* mean) { return is_noise_on(output, *mean); })) return true;
    const std::string_view made = origin(output.name);
    const std::string_view operation = last_operation(output.name);
    if (is_recurrent(operation)) return made != producers_.at(made)->outputs[0];
    const std::set<std::string_view> from = ancestors(output.name);
    return operation.empty() ||
           std::ranges::none_of(variables_, [&](std::string_view input) { return from.contains(input); });
  }

  /// The tensor of which this one is only another shape or type.
  [[nodiscard]] std::string_view origin(std::string_view name, bool through_branches = true) const {
    constexpr std::array<std::string_view, 6> passing{"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Cast"};
    for (std::size_t steps = 0; steps < model_->nodes.size() && producers_.contains(name); ++steps) {
      const node& last = *producers_.at(name);
      // PyTorch squeezes an axis of unknown length with an If.
      if (through_branches && last.operation == "If" && last.inputs.size() == 3 &&
          origin(last.inputs[1], false) == origin(last.inputs[2], false))
        return origin(last.inputs[1], false);
      if (last.inputs.empty() || std::ranges::count(passing, last.operation) == 0) break;
      name = last.inputs[0];
    }
    return name;
  }

  /// Empty for an input or a stored tensor.
  [[nodiscard]] std::string_view last_operation(std::string_view name) const {
    const auto found = producers_.find(origin(name));
    return found == producers_.end() ? std::string_view{} : found->second->operation;
  }

  /// The tensor, and those whose values it depends on.
  [[nodiscard]] std::set<std::string_view> ancestors(std::string_view name) const {
    std::set<std::string_view> seen{name};
    for (std::vector<std::string_view> open{name}; !open.empty();) {
      const auto found = producers_.find(open.back());
      open.pop_back();
      for (std::size_t i = 0; found != producers_.end() && i < found->second->inputs.size(); ++i) {
        const std::string_view source = found->second->inputs[i];
        if (!source.empty() && !ignores_values(*found->second, i) && seen.insert(source).second) open.push_back(source);
      }
    }
    return seen;
  }

  [[nodiscard]] bool is_sampled(std::string_view name) const {
    return std::ranges::any_of(ancestors(name), [&](std::string_view each) {
      return producers_.contains(each) && is_random(*producers_.at(each));
    });
  }

  /// Whether one output is the other plus something random.
  [[nodiscard]] bool is_noise_on(const port& sample, const port& mean) const {
    if (last_operation(sample.name) != "Add") return false;
    const std::vector<std::string_view>& terms = producers_.at(origin(sample.name))->inputs;
    const auto is_mean = [&](std::string_view term) { return origin(term) == origin(mean.name); };
    return std::ranges::any_of(terms, is_mean) && !is_sampled(mean.name) && is_sampled(sample.name);
  }

  [[nodiscard]] static bool is_vector(const port& output) {
    return std::ranges::any_of(output.dims, [](std::int64_t dim) { return dim > 1; });
  }

  /// One number for each observation. Only the first axis may be symbolic.
  [[nodiscard]] static bool is_single(const port& output) {
    return output.has_shape && !is_vector(output) &&
           std::ranges::all_of(output.dims | std::views::drop(1), [](std::int64_t dim) { return dim == 1; });
  }

  /// An actor-critic's forward pass, as in Stable-Baselines3: an action, a value beside it, and the action's
  /// log-probability, which is a sum over the action's elements or, for a discrete action, picked by it from a table.
  [[nodiscard]] bool has_log_probability(const port& action, const std::vector<const port*>& all) const {
    if (all.size() != 3) return false;
    std::vector<const port*> others = all;
    std::erase(others, &action);
    const auto fits = [&](const port& value, const port& likelihood) {
      const std::string_view last = last_operation(likelihood.name);
      return is_single(value) && is_single(likelihood) && (last == "ReduceSum" || last == "GatherElements") &&
             feeds(action, likelihood) && !feeds(action, value) && !feeds(value, likelihood);
    };
    return fits(*others[0], *others[1]) || fits(*others[1], *others[0]);
  }

  /// Several numbers beside single ones, and not shaped like a state that is fed back. They could still be predictions
  /// beside a single action, so they must also be probabilities, or come first.
  [[nodiscard]] bool is_only_vector(const port& action, const std::vector<const port*>& all) const {
    if (&action != all[0] && !last_operation(action.name).ends_with("Softmax")) return false;
    const auto beside = [&](const port* other) {
      return other == &action || (is_single(*other) && last_operation(other->name) != "ArgMax");
    };
    const auto fed_back = [&](const port& input) {
      return variables_.contains(input.name) && input.dims == action.dims;
    };
    return is_vector(action) && std::ranges::all_of(all, beside) && std::ranges::none_of(model_->inputs, fed_back);
  }

  const model* model_;
  std::map<std::string_view, const node*> producers_;
  std::set<std::string_view> variables_;
};

/// The output that `wanted` names or numbers or, if that is empty, the action. The `states` are known not to be it.
[[nodiscard]] inline std::string_view chosen_output(const model& parsed, const std::string& wanted,
                                                    const std::vector<std::string_view>& states = {}) {
  if (parsed.outputs.empty()) throw input_error{"the graph is malformed: it has no output"};
  std::vector<std::string_view> names;
  std::vector<const port*> candidates;
  for (const port& output : parsed.outputs) {
    names.push_back(output.name);
    if (std::ranges::count(states, output.name) == 0) candidates.push_back(&output);
  }
  if (wanted.empty()) {
    if (names.size() == 1) return names[0];
    if (candidates.size() == 1) return candidates[0]->name;
    if (const port* action = output_roles{parsed}(candidates)) return action->name;
    throw input_error{
        fmt::format("the graph has the outputs {}, and nothing shows which is the action; name it with --output",
                    quote_all(names))};
  }
  if (const auto named = std::ranges::find(names, wanted); named != names.end()) return *named;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (wanted == std::to_string(i)) return names[i];
  }
  throw input_error{fmt::format("there is no output {}; the outputs are {}", quote(wanted), quote_all(names))};
}

}  // namespace rlverif::detail::onnx
