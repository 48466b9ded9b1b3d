#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <rlverif/nn/network.hpp>
#include <rlverif/system/detail/tape.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// What computes some of a tape's inputs from its earlier nodes.
struct tape_call {
  enum class kind : std::uint8_t {
    network,
    best,  ///< The index of the best of the arguments.
    copy,  ///< The argument, as a node of its own at which a program can begin.
  };

  kind is = kind::copy;
  std::vector<tape::id> arguments{};
  std::shared_ptr<const network> net{};  ///< Of `best`, the one whose rule settles ties.
  std::optional<tape::id> guard{};       ///< Where this is 0, nothing reads the results.
  tape::id first_result = 0;
  std::size_t results = 1;
};

/// A number that reads no variable: as a simulation computes it, and an interval that holds its true value.
struct tape_constant {
  double number = 0;
  interval bounds;
};

/// A tape with networks, which knows the value of each node that is constant.
class equations {
 public:
  using id = tape::id;

  [[nodiscard]] std::size_t size() const noexcept { return facts_.size(); }
  [[nodiscard]] const tape::node& node(id at) const { return tape_.nodes()[at]; }
  [[nodiscard]] const std::optional<tape_constant>& constant_at(id at) const { return facts_[at].value; }

  /// The call of which this is a result, or null.
  [[nodiscard]] const tape_call* call_at(id at) const {
    const std::optional<std::size_t>& call = facts_[at].call;
    return call ? &calls_[*call] : nullptr;
  }

  /// A simulation takes the lower end.
  id constant(interval value) { return noted(tape_.constant(value), {tape_constant{value.lower, value}}); }
  id variable() { return noted(tape_.input(size()), {}); }

  id add(tape_op code, id a, id b = 0, id c = 0) {
    if (const auto& margin = constant_at(a); code == tape_op::if_positive && margin && margin->bounds.finite()) {
      if (margin->bounds.lower > 0 || margin->bounds.upper <= 0) return margin->bounds.lower > 0 ? b : c;
    }
    const auto& first = constant_at(a);
    const auto& second = arity(code) > 1 ? constant_at(b) : first;
    const auto& third = arity(code) > 2 ? constant_at(c) : first;
    fact known;
    if (first && second && third) {
      // What is undefined must stay so, whatever it is multiplied by.
      const bool defined = first->bounds.finite() && second->bounds.finite() && third->bounds.finite();
      known.value = {calculate(code, first->number, second->number, third->number),
                     defined ? calculate(code, first->bounds, second->bounds, third->bounds) : interval::whole()};
    }
    return noted(tape_.add(code, a, b, c), known);
  }

  /// Gives the first result. The others follow it.
  id add(tape_call call) {
    call.first_result = static_cast<id>(size());
    for (std::size_t i = 0; i < call.results; ++i) noted(tape_.input(size()), {.call = calls_.size()});
    return calls_.emplace_back(std::move(call)).first_result;
  }

  /// For each node, whether computing `outputs` reads it, if the nodes `given` need not be computed.
  [[nodiscard]] std::vector<bool> read_by(std::span<const id> outputs, std::span<const id> given) const {
    std::vector<bool> read(size());
    std::vector<bool> stops(size());
    for (const id output : outputs) read[output] = true;
    for (const id input : given) stops[input] = true;
    for (auto at = static_cast<id>(size()); at-- > 0;) {
      if (!read[at] || stops[at] || constant_at(at)) continue;
      for (std::size_t i = 0; i < arity(node(at).code); ++i) read[node(at).arguments[i]] = true;
      if (const tape_call* call = call_at(at)) {
        for (const id argument : call->arguments) read[argument] = true;
        if (call->guard) read[*call->guard] = true;
      }
    }
    return read;
  }

 private:
  struct fact {
    std::optional<tape_constant> value{};
    std::optional<std::size_t> call{};
  };

  id noted(id at, const fact& known) {
    if (at == facts_.size()) facts_.push_back(known);
    return at;
  }

  tape tape_;
  std::vector<fact> facts_;
  std::vector<tape_call> calls_;
};

}  // namespace rlverif::detail
