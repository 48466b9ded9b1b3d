#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <rlverif/system/detail/equations.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

class network_runner;

/// So many episodes are simulated side by side: two registers of float32 on AVX2, as the networks' kernel likes.
inline constexpr std::size_t tape_lanes = 16;

/// The part of some `equations` that leads from given nodes to others, ready to be run. Threads may share it.
///
/// Each value has a slot: first the inputs, then the constants, then the results of the steps in their order.
class tape_program {
 public:
  using slot = std::uint32_t;

  /// A result of a call has the code `input`, and its first argument numbers the call.
  struct step {
    tape_op code = tape_op::input;
    std::array<slot, 3> arguments{};
  };

  /// With `over_reals`, networks are simulated in doubles, whatever their own precision.
  tape_program(const equations& all, std::span<const tape::id> inputs, std::span<const tape::id> outputs,
               bool over_reals = false);

  [[nodiscard]] std::size_t input_count() const noexcept { return inputs_; }
  [[nodiscard]] std::size_t first_step() const noexcept { return inputs_ + numbers_.size(); }
  [[nodiscard]] std::size_t slots() const noexcept { return first_step() + steps_.size(); }
  [[nodiscard]] std::span<const interval> constants() const noexcept { return constants_; }
  [[nodiscard]] std::span<const step> steps() const noexcept { return steps_; }
  [[nodiscard]] std::span<const tape_call> calls() const noexcept { return calls_; }  ///< They name slots.
  [[nodiscard]] std::span<const slot> outputs() const noexcept { return outputs_; }

  // On doubles, `values` has `Lanes` numbers for each slot, and `Lanes` is 1 or `tape_lanes`. No lane depends on
  // another.

  template <std::size_t Lanes>
  void load_constants(double* values) const noexcept {
    values += inputs_ * Lanes;
    for (const double number : numbers_) values = std::fill_n(values, Lanes, number);
  }

  /// Fills in the outputs' slots from those of the inputs and the constants. Both sides of a condition are computed.
  template <std::size_t Lanes>
  void run(double* values) const {
    if constexpr (Lanes == 1) {
      run_one(values);
    } else {
      static_assert(Lanes == tape_lanes);
      run_lanes(values);
    }
  }

 private:
  /// What doubles have besides the tape's operations.
  enum class fused : std::uint8_t {
    product_plus = static_cast<std::uint8_t>(tape_op::if_positive) + 1,
    product_minus,
    minus_product,
    cube,
    sine_and_cosine,  ///< The cosine goes to the slot of the second argument.
  };

  struct instruction {
    std::uint8_t code = 0;  ///< A `tape_op`, or `fused`.
    slot result = 0;
    std::array<slot, 3> arguments{};
  };

  void add_call(tape_call call, std::span<slot> slot_of, bool over_reals);
  [[nodiscard]] instruction with_product(slot sum, slot product) const;
  void compile();
  void run_one(double* values) const;
  void run_lanes(double* values) const;
  template <std::size_t Lanes>
  void execute(double* values) const;
  template <std::size_t Lanes>
  void execute_call(std::size_t number, double* values) const;

  std::size_t inputs_;
  std::vector<double> numbers_;
  std::vector<interval> constants_;
  std::vector<step> steps_;
  std::vector<tape_call> calls_;
  std::vector<slot> outputs_;
  std::vector<instruction> code_;
  std::vector<std::shared_ptr<const network_runner>> runners_;  ///< For each call; null unless it is of a network.
};

}  // namespace rlverif::detail

#ifndef RLVERIF_COMPILED
#include <rlverif/system/detail/tape_program.ipp>
#endif
