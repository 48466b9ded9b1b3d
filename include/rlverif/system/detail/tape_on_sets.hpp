#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/bounds/outputs_of.hpp>
#include <rlverif/system/detail/best_index.hpp>
#include <rlverif/system/detail/small_buffer.hpp>
#include <rlverif/system/detail/tape_program.hpp>
#include <utility>
#include <vector>

// A `tape_program` on any scalar.
namespace rlverif::detail {

/// The results of a call of a network, or of `best`, for a scalar that cannot branch.
template <class S>
[[nodiscard]] vec<dynamic, S> results_of(const tape_call& call, const vec<dynamic, S>& arguments) {
  if (call.is == tape_call::kind::network) return outputs_of(*call.net, arguments);
  return vec<dynamic, S>::Constant(1, best_index(arguments, call.net->ties));
}

/// Computes a slot only when an output needs it. On forms, a condition then forks once, and the side that is not taken
/// is not run.
template <class S>
class lazy_run {
  using slot = tape_program::slot;
  static constexpr bool forks = std::same_as<S, affine>;

 public:
  template <class... Parts>
  explicit lazy_run(const tape_program& program, const Parts&... inputs)
      : program_{&program}, values_(program.slots()), sides_(forks ? program.slots() : 0) {
    std::size_t next = 0;
    const auto take = [&](const auto& part) {
      for (Eigen::Index i = 0; i < part.size(); ++i) values_[next++] = part[i];
    };
    (take(inputs), ...);
  }

  [[nodiscard]] vec<dynamic, S> outputs() {
    vec<dynamic, S> all(std::ssize(program_->outputs()));
    for (Eigen::Index i = 0; const slot output : program_->outputs()) {
      for (wanted_.push_back(output); !wanted_.empty();) {
        const slot at = wanted_.back();
        if (values_[at] || compute(at)) wanted_.pop_back();
      }
      all[i++] = value(output);
    }
    return all;
  }

 private:
  enum class side : std::uint8_t { open, above, otherwise, both };

  [[nodiscard]] S& value(slot at) { return values_[at].value(); }

  /// If not, it is asked for.
  [[nodiscard]] bool has(slot at) {
    if (!values_[at]) wanted_.push_back(at);
    return values_[at].has_value();
  }

  /// False if it has asked for an argument instead.
  [[nodiscard]] bool compute(slot at) {
    if (at < program_->first_step()) {
      values_[at].emplace(program_->constants()[at - program_->input_count()]);
      return true;
    }
    const auto& [code, arguments] = program_->steps()[at - program_->first_step()];
    const auto [a, b, c] = arguments;
    if (code == tape_op::input) return compute(program_->calls()[a]);
    if (!has(a)) return false;
    if constexpr (forks) {
      if (const side taken = code == tape_op::if_positive ? side_of(a) : side::both; taken != side::both) {
        const slot chosen = taken == side::above ? b : c;
        if (!has(chosen)) return false;
        values_[at] = on_path(chosen);
        return true;
      }
    }
    if (!has(b) || !has(c)) return false;
    if constexpr (forks) {
      const bool has_domain = code == tape_op::sqrt || code == tape_op::log || code == tape_op::power ||
                              (code >= tape_op::tan && code <= tape_op::acos);
      if (has_domain || code == tape_op::divide) on_path(has_domain ? a : b);
    }
    values_[at] = calculate(code, value(a), value(b), value(c));
    return true;
  }

  [[nodiscard]] bool compute(const tape_call& call) {
    const std::size_t waiting = wanted_.size();
    for (const slot argument : call.arguments) static_cast<void>(has(argument));
    if (wanted_.size() > waiting) return false;
    vec<dynamic, S> arguments(std::ssize(call.arguments));
    for (Eigen::Index i = 0; const slot argument : call.arguments) arguments[i++] = value(argument);
    vec<dynamic, S> results = results_of(call, arguments);
    for (std::size_t at = call.first_result; S & result : results) values_[at++] = std::move(result);
    return true;
  }

  /// A form, narrowed to the runs that took the branches so far.
  const S& on_path(slot at) {
    if (forked_) value(at).confine(value(at).range_on_path());
    return value(at);
  }

  [[nodiscard]] side side_of(slot margin) {
    side& known = sides_[margin];
    if (known != side::open) return known;
    const interval sign = value(margin).range_on_path();
    if (sign.lower > 0 || sign.upper <= 0) return known = sign.lower > 0 ? side::above : side::otherwise;
    if (value(margin).space() == nullptr || !value(margin).space()->may_fork()) return known = side::both;
    known = value(margin) > 0 ? side::above : side::otherwise;
    forked_ = true;
    learn(margin, known == side::above);
    return known;
  }

  /// After `x > 0`, the range of x starts at 0 exactly, which the rounded path would not show.
  void learn(slot margin, bool positive) {
    const auto confine = [this](slot at, double end, bool from) {
      const interval half = from ? interval{end, infinity} : interval{-infinity, end};
      if (values_[at] && !intersection(value(at).range(), half).empty()) value(at).confine(half);
    };
    confine(margin, 0, positive);
    if (margin < program_->first_step()) return;
    const auto& [code, arguments] = program_->steps()[margin - program_->first_step()];
    if (code == tape_op::negate) confine(arguments[0], 0, !positive);
    if (code != tape_op::subtract) return;
    const slot larger = arguments[positive ? 0 : 1];
    const slot smaller = arguments[positive ? 1 : 0];
    confine(larger, value(smaller).range().lower, true);
    confine(smaller, value(larger).range().upper, false);
  }

  const tape_program* program_;
  std::vector<std::optional<S>> values_;
  std::vector<side> sides_;  ///< For each margin.
  std::vector<slot> wanted_;
  bool forked_ = false;
};

/// Slots that a program on doubles keeps on the stack.
inline constexpr std::size_t stacked_slots = 1024;

/// The outputs, for inputs that are given as vectors one after the other.
template <class S, class... Parts>
[[nodiscard]] vec<dynamic, S> outputs_from(const tape_program& program, const Parts&... inputs) {
  if (std::cmp_not_equal((inputs.size() + ...), program.input_count()))
    throw input_error{"the equations were given vectors of other sizes than they have names for"};
  if constexpr (std::same_as<S, double>) {
    small_buffer<double, stacked_slots> room{program.slots()};
    double* next = room.data();
    ((next = std::copy_n(inputs.data(), inputs.size(), next)), ...);
    program.load_constants<1>(room.data());
    program.run<1>(room.data());
    vec<dynamic> outputs(std::ssize(program.outputs()));
    for (Eigen::Index i = 0; const std::size_t slot : program.outputs()) outputs[i++] = room.data()[slot];
    return outputs;
  } else {
    return lazy_run<S>{program, inputs...}.outputs();
  }
}

}  // namespace rlverif::detail
