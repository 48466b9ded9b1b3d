#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <rlverif/system/detail/equation_lanes.hpp>
#include <rlverif/system/detail/tape_on_sets.hpp>
#include <rlverif/system/loop.hpp>
#include <span>
#include <string>
#include <vector>

// Plants and controllers whose equations are read at run time, as by `read_system`. Copies share the equations.
namespace rlverif {

/// What `equation_flow` and `equation_step` have in common.
struct equation_plant {
  static constexpr int state_dim = dynamic;

  std::vector<std::string> feature_names;
  std::vector<std::string> observation_names;  ///< The state's, and then one for each noise that the controller reads.
  std::vector<std::string> action_names;
  std::vector<std::string> disturbance_names;
  std::shared_ptr<const detail::tape_program> program;  ///< From the state, the action and the disturbances.

  template <class S>
  [[nodiscard]] vec<dynamic, S> observation(const vec<dynamic, S>& x) const {
    vec<dynamic, S> seen;
    observe(x, seen);
    return seen;
  }

  /// The same in place.
  template <class S>
  void observe(const vec<dynamic, S>& x, vec<dynamic, S>& seen) const {
    detail::check_state_size(x.size(), feature_names.size());
    seen.resize(std::ssize(observation_names));
    std::fill(std::copy_n(x.data(), x.size(), seen.data()), seen.data() + seen.size(), S{0.0});
  }

  /// Takes one step in place or, for a flow, one Runge-Kutta step of a `length` above 0. It does not allocate.
  void advance(vec<dynamic>& x, const vec<dynamic>& u, const vec<dynamic>& w, double length) const {
    if (std::cmp_not_equal(x.size() + u.size() + w.size(), program->input_count()))
      throw input_error{"the plant's names do not fit its equations"};
    detail::small_buffer<double, detail::stacked_slots> room{detail::slots_to_advance(*program)};
    std::copy_n(w.data(), w.size(), std::copy_n(u.data(), u.size(), room.data() + x.size()));
    program->load_constants<1>(room.data());
    detail::advance_lanes<1>(*program, room.data(), {x.data(), static_cast<std::size_t>(x.size())}, length);
  }
};

/// Its equations give the derivative.
struct equation_flow : equation_plant {
  template <class S>
  [[nodiscard]] vec<dynamic, S> flow(const vec<dynamic, S>& x, const vec<dynamic, S>& u,
                                     const vec<dynamic, S>& w) const {
    return detail::outputs_from<S>(*program, x, u, w);
  }
};

/// Its equations give the next state.
struct equation_step : equation_plant {
  template <class S>
  [[nodiscard]] vec<dynamic, S> step(const vec<dynamic, S>& x, const vec<dynamic, S>& u,
                                     const vec<dynamic, S>& w) const {
    return detail::outputs_from<S>(*program, x, u, w);
  }
};

/// All that is computed once a period. Its action is all that the plant or a requirement reads of that.
struct equation_controller {
  vec<dynamic> initial_memory;
  /// From the observation and the memory to the action and the next memory.
  std::shared_ptr<const detail::tape_program> program;

  template <class S>
  [[nodiscard]] vec<dynamic, S> operator()(const vec<dynamic, S>& seen, vec<dynamic, S>& memory) const {
    vec<dynamic, S> action = detail::outputs_from<S>(*program, seen, memory);
    const Eigen::Index size = action.size() - memory.size();
    std::move(action.data() + size, action.data() + action.size(), memory.data());
    action.conservativeResize(size);
    return action;
  }

  /// The same in place, without allocating.
  void decide(const vec<dynamic>& seen, vec<dynamic>& memory, vec<dynamic>& action) const {
    if (std::cmp_not_equal(seen.size() + memory.size(), program->input_count()))
      throw input_error{"the observation or the memory does not fit the controller's equations"};
    const auto remembered = static_cast<std::size_t>(memory.size());
    const std::size_t size = program->outputs().size() - remembered;
    detail::small_buffer<double, detail::stacked_slots> room{program->slots()};
    std::copy_n(memory.data(), remembered, std::copy_n(seen.data(), seen.size(), room.data()));
    program->load_constants<1>(room.data());
    program->run<1>(room.data());
    action.resize(static_cast<Eigen::Index>(size));
    detail::copy_outputs<1>(*program, room.data(), 0, {action.data(), size});
    detail::copy_outputs<1>(*program, room.data(), size, {memory.data(), remembered});
  }
};

/// A number that is computed from the plant's state, such as a candidate for a certificate.
struct equation_function {
  std::shared_ptr<const detail::tape_program> program;

  /// A controller's memory may follow the state in `x`.
  template <class S>
  [[nodiscard]] S operator()(const vec<dynamic, S>& x) const {
    const Eigen::Index size = std::min(x.size(), static_cast<Eigen::Index>(program->input_count()));
    return detail::outputs_from<S>(*program, x.head(size))[0];
  }
};

/// The loop of a system with a `[flow]`.
using flow_loop = reach::loop<equation_flow, equation_controller>;

/// The loop of a system with a `[step]` alone.
using step_loop = reach::loop<equation_step, equation_controller>;

}  // namespace rlverif
