#pragma once

#include <cstddef>
#include <rlverif/reach/detail/bounded_loop.hpp>
#include <rlverif/reach/detail/sampled_run.hpp>
#include <rlverif/system/detail/traced.hpp>
#include <span>
#include <vector>

namespace rlverif::reach::detail {

using rlverif::detail::tape;

/// A `bounded_loop` of any type, so that the prover is compiled once. Threads may share it.
class any_loop : public loop_shape {
 public:
  /// What one step makes of a set.
  struct response {
    std::vector<affine> state;    ///< The next one. Of a flow, only the controller's memory has changed.
    std::vector<affine> control;  ///< Only if the plant flows, or names its actions.
  };

  struct equations {
    tape operations;  ///< Its inputs are the state, the control and the process noise.
    std::vector<tape::id> rates;
  };

  explicit any_loop(const loop_shape& shape) : loop_shape{shape} {}
  any_loop(const any_loop&) = delete;
  any_loop(any_loop&&) = delete;
  any_loop& operator=(const any_loop&) = delete;
  any_loop& operator=(any_loop&&) = delete;
  virtual ~any_loop() = default;

  /// Unless it `moves`, only the control is chosen.
  [[nodiscard]] virtual response respond(std::span<const affine> state, std::span<const affine> sensor,
                                         std::span<const affine> process, bool moves) const = 0;

  /// Of a flow under so many controls.
  [[nodiscard]] virtual equations flow(std::size_t controls) const = 0;

  /// See `detail::play`.
  virtual void play(clearance& seen, trajectory& run, int substeps) const = 0;
};

template <class Loop>
class erased_loop final : public any_loop {
 public:
  explicit erased_loop(const bounded_loop<Loop>& system) : any_loop{system}, system_{&system} {}

  [[nodiscard]] response respond(std::span<const affine> state, std::span<const affine> sensor,
                                 [[maybe_unused]] std::span<const affine> process,
                                 [[maybe_unused]] bool moves) const override {
    auto x = system_->state_in(state);
    const auto control = system_->control(x, sensor);
    response found;
    if constexpr (bounded::flows || rlverif::detail::has_action_names<typename bounded::plant>)
      found.control.assign(control.begin(), control.end());
    if constexpr (!bounded::flows) {
      if (moves) x = system_->response(x, control, process);
    }
    found.state.assign(std::make_move_iterator(x.begin()), std::make_move_iterator(x.end()));
    return found;
  }

  [[nodiscard]] equations flow([[maybe_unused]] std::size_t controls) const override {
    equations found;
    if constexpr (bounded::flows) {
      using rlverif::detail::traced;
      using control = decltype(system_->template control<affine>(std::declval<vec<bounded::state_dim, affine>&>(), {}));
      std::vector<traced> inputs;
      inputs.reserve(size() + controls + process_noise.size());
      while (inputs.size() < size() + controls + process_noise.size())
        inputs.emplace_back(found.operations, found.operations.input(inputs.size()));
      const auto u = vector_in<control::RowsAtCompileTime, traced>(std::span{inputs}.subspan(size(), controls));
      const auto x = vector_in<bounded::state_dim, traced>(std::span{inputs}.first(size()));
      for (const traced& rate : system_->response(x, u, std::span<const traced>{inputs}.last(process_noise.size())))
        found.rates.push_back(rate.node_on(found.operations));
    }
    return found;
  }

  void play(clearance& seen, trajectory& run, int substeps) const override {
    detail::play(*system_, seen, run, substeps);
  }

 private:
  using bounded = bounded_loop<Loop>;
  const bounded* system_;
};

}  // namespace rlverif::reach::detail
