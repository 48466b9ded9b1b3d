#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/system/detail/network_runner.hpp>
#include <rlverif/system/detail/tape_program.hpp>
#include <stdexcept>
#include <utility>

namespace rlverif::detail {

RLVERIF_ENGINE void tape_program::add_call(tape_call call, std::span<slot> slot_of, bool over_reals) {
  for (tape::id& argument : call.arguments) argument = slot_of[argument];
  if (call.guard) call.guard = slot_of[*call.guard];
  const tape::id first = std::exchange(call.first_result, static_cast<slot>(slots()));
  for (tape::id i = 0; i < call.results; ++i) {
    slot_of[first + i] = static_cast<slot>(slots());
    steps_.push_back({tape_op::input, {static_cast<slot>(calls_.size())}});
  }
  runners_.push_back(call.is == tape_call::kind::network ? std::make_shared<network_runner>(*call.net, over_reals)
                                                         : nullptr);
  calls_.push_back(std::move(call));
}

RLVERIF_ENGINE tape_program::tape_program(const equations& all, std::span<const tape::id> inputs,
                                          std::span<const tape::id> outputs, bool over_reals)
    : inputs_{inputs.size()} {
  constexpr slot none = std::numeric_limits<slot>::max();
  const std::vector<bool> read = all.read_by(outputs, inputs);
  std::vector<slot> slot_of(all.size(), none);
  for (slot next = 0; const tape::id input : inputs) slot_of[input] = next++;
  for (tape::id at = 0; at < all.size(); ++at) {
    const std::optional<tape_constant>& value = all.constant_at(at);
    if (!read[at] || !value) continue;
    slot_of[at] = static_cast<slot>(slots());
    numbers_.push_back(value->number);
    constants_.push_back(value->bounds);
  }
  for (tape::id at = 0; at < all.size(); ++at) {
    if (!read[at] || slot_of[at] != none) continue;
    const tape::node& node = all.node(at);
    const tape_call* call = all.call_at(at);
    if (call != nullptr && call->is == tape_call::kind::copy) {
      slot_of[at] = slot_of[call->arguments[0]];
    } else if (call != nullptr) {
      add_call(*call, slot_of, over_reals);
    } else {
      if (node.code == tape_op::input) throw std::logic_error{"a program reads a variable that it is not given"};
      step next{node.code};
      for (std::size_t i = 0; i < 3; ++i) next.arguments[i] = slot_of[node.arguments[i < arity(node.code) ? i : 0]];
      slot_of[at] = static_cast<slot>(slots());
      steps_.push_back(next);
    }
  }
  outputs_.reserve(outputs.size());
  for (const tape::id output : outputs) outputs_.push_back(slot_of[output]);
  compile();
}

/// How the steps of a program use each slot.
struct slot_uses {
  std::vector<std::size_t> count;
  /// It decides a jump. A product is rounded before it is added there, so that 0.1 * 10 <= 1 holds as it does in
  /// Python.
  std::vector<bool> decides;

  explicit slot_uses(const tape_program& program) : count(program.slots()), decides(program.slots()) {
    for (const auto& [code, arguments] : program.steps()) {
      for (std::size_t i = 0; i < arity(code); ++i) ++count[arguments[i]];
    }
    for (std::size_t at = program.slots(); at-- > program.first_step();) {
      const auto& [code, arguments] = program.steps()[at - program.first_step()];
      const bool passes_on = decides[at] && (code == tape_op::abs || code == tape_op::negate);
      if (code == tape_op::if_positive || code == tape_op::floor || passes_on) decides[arguments[0]] = true;
    }
    for (const tape_call& call : program.calls()) {
      for (const tape::id argument : call.arguments) ++count[argument];
      if (call.guard) ++count[*call.guard];
    }
    for (const tape_program::slot output : program.outputs()) ++count[output];
  }
};

RLVERIF_ENGINE tape_program::instruction tape_program::with_product(slot sum, slot product) const {
  const auto& [code, terms] = steps_[sum - first_step()];
  const bool comes_first = product == terms[0];
  const fused difference = comes_first ? fused::product_minus : fused::minus_product;
  const std::array<slot, 3>& factors = steps_[product - first_step()].arguments;
  return {static_cast<std::uint8_t>(code == tape_op::add ? fused::product_plus : difference),
          sum,
          {factors[0], factors[1], terms[comes_first ? 1 : 0]}};
}

/// Choosing an instruction costs more than most of them do, so a sum takes in a product that nothing else reads.
RLVERIF_ENGINE void tape_program::compile() {
  const slot_uses uses{*this};
  const auto first = static_cast<slot>(first_step());
  const auto number = [](auto code) { return static_cast<std::uint8_t>(code); };
  const auto is_lone_product = [&](slot at) {
    return at >= first && uses.count[at] == 1 && steps_[at - first].code == tape_op::multiply;
  };
  std::vector<bool> left_out(slots());
  std::map<slot, std::size_t> wave_of;  // The instruction that has the sine or the cosine of a slot.
  for (slot at = first; at < slots(); ++at) {
    const auto& [code, arguments] = steps_[at - first];
    const auto [a, b, c] = arguments;
    instruction next{number(code), at, arguments};
    if (code == tape_op::input) {
      left_out[at] = calls_[a].first_result != at;
    } else if ((code == tape_op::add || code == tape_op::subtract) && !uses.decides[at] &&
               (is_lone_product(a) || is_lone_product(b))) {
      const slot product = is_lone_product(b) ? b : a;
      next = with_product(at, product);
      left_out[product] = true;
    } else if (code == tape_op::power && b >= inputs_ && b < first && numbers_[b - inputs_] == 3) {
      next.code = number(fused::cube);
    } else if ((code == tape_op::sin || code == tape_op::cos) && !wave_of.try_emplace(a, code_.size()).second) {
      instruction& other = code_[wave_of[a]];
      const auto [sine, cosine] = code == tape_op::sin ? std::pair{at, other.result} : std::pair{other.result, at};
      if (other.code != next.code && other.code != number(fused::sine_and_cosine)) {
        other = {number(fused::sine_and_cosine), sine, {a, cosine, a}};
        continue;
      }
    }
    code_.push_back(next);
  }
  std::erase_if(code_, [&](const instruction& each) { return left_out[each.result]; });
}

template <std::size_t Lanes>
[[gnu::noinline]] void tape_program::execute_call(std::size_t number, double* values) const {
  const tape_call& call = calls_[number];
  double* const results = values + std::size_t{call.first_result} * Lanes;
  if (call.is == tape_call::kind::network) {
    const auto is_zero = [](double guard) { return guard == 0; };
    const double* const guards = values + std::size_t{call.guard.value_or(0)} * Lanes;
    if (call.guard && std::all_of(guards, guards + Lanes, is_zero)) {
      std::fill_n(results, call.results * Lanes, 0.0);
    } else {
      (*runners_[number])(values, call.arguments, results, Lanes);
    }
    return;
  }
  for (std::size_t i = 0; i < Lanes; ++i) {
    const auto scores = vec<dynamic>::NullaryExpr(std::ssize(call.arguments), [&](Eigen::Index k) {
      return values[std::size_t{call.arguments[static_cast<std::size_t>(k)]} * Lanes + i];
    });
    results[i] = scores.hasNaN() ? std::numeric_limits<double>::quiet_NaN()
                                 : static_cast<double>(best_action(scores, call.net->ties));
  }
}

template <std::size_t Lanes>
void tape_program::execute(double* values) const {
  const auto lanes_of = [values](slot at) { return values + std::size_t{at} * Lanes; };
  for (const instruction& next : code_) {
    // The results go through an array of their own, so that the compiler knows that they overwrite no argument.
    const auto each = [&](auto function) {
      const double* const a = lanes_of(next.arguments[0]);
      const double* const b = lanes_of(next.arguments[1]);
      const double* const c = lanes_of(next.arguments[2]);
      std::array<double, Lanes> results;  // NOLINT(*-member-init): written before it is read
      for (std::size_t i = 0; i < Lanes; ++i) results[i] = function(a[i], b[i], c[i]);
      std::ranges::copy(results, lanes_of(next.result));
    };
    constexpr auto of = [](auto code) { return static_cast<std::uint8_t>(code); };
    // clang-format off
    switch (next.code) {
      case of(tape_op::input): execute_call<Lanes>(next.arguments[0], values); break;
      case of(tape_op::negate): each([](double a, double, double) { return -a; }); break;
      case of(tape_op::square): each([](double a, double, double) { return a * a; }); break;
      case of(tape_op::abs): each([](double a, double, double) { return std::abs(a); }); break;
      case of(tape_op::sin): each([](double a, double, double) { return std::sin(a); }); break;
      case of(tape_op::cos): each([](double a, double, double) { return std::cos(a); }); break;
      case of(tape_op::add): each([](double a, double b, double) { return a + b; }); break;
      case of(tape_op::subtract): each([](double a, double b, double) { return a - b; }); break;
      case of(tape_op::multiply): each([](double a, double b, double) { return a * b; }); break;
      case of(tape_op::divide): each([](double a, double b, double) { return a / b; }); break;
      case of(tape_op::min): each([](double a, double b, double) { return min(a, b); }); break;
      case of(tape_op::max): each([](double a, double b, double) { return max(a, b); }); break;
      case of(tape_op::if_positive): each([](double a, double b, double c) { return if_positive(a, b, c); }); break;
      case of(fused::product_plus): each([](double a, double b, double c) { return a * b + c; }); break;
      case of(fused::product_minus): each([](double a, double b, double c) { return a * b - c; }); break;
      case of(fused::minus_product): each([](double a, double b, double c) { return c - a * b; }); break;
      case of(fused::cube): each([](double a, double, double) { return a * a * a; }); break;
      // clang-format on
      case of(fused::sine_and_cosine):
        for (std::size_t i = 0; i < Lanes; ++i) {
          const double angle = lanes_of(next.arguments[0])[i];
          lanes_of(next.result)[i] = std::sin(angle);
          lanes_of(next.arguments[1])[i] = std::cos(angle);
        }
        break;
      default:
        each([code = static_cast<tape_op>(next.code)](double a, double b, double c) {
          // pow(NaN, 0) and hypot(NaN, infinity) would be numbers.
          return std::isnan(a) || std::isnan(b) ? a + b : calculate(code, a, b, c);
        });
    }
  }
}

RLVERIF_ENGINE void tape_program::run_one(double* values) const { execute<1>(values); }
RLVERIF_ENGINE void tape_program::run_lanes(double* values) const { execute<tape_lanes>(values); }

}  // namespace rlverif::detail
