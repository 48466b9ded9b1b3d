#pragma once

#include <rlverif/core/types.hpp>
#include <rlverif/sets/functions.hpp>

// Plants from generic functions.
namespace rlverif::test {

template <int Dim, class Step>
struct stepping {
  static constexpr int state_dim = Dim;
  Step next;

  template <class S, class... Control>
  [[nodiscard]] vec<Dim, S> step(const vec<Dim, S>& x, const Control&... u) const {
    return vec<Dim, S>{next(x, u...)};
  }
};

template <int Dim, class Flow>
struct flowing {
  static constexpr int state_dim = Dim;
  Flow rate;

  template <class S, class... Control>
  [[nodiscard]] vec<Dim, S> flow(const vec<Dim, S>& x, const Control&... u) const {
    return vec<Dim, S>{rate(x, u...)};
  }
};

template <int Dim, class Step>
[[nodiscard]] stepping<Dim, Step> steps_by(Step next) {
  return {next};
}

template <int Dim, class Flow>
[[nodiscard]] flowing<Dim, Flow> flows_by(Flow rate) {
  return {rate};
}

}  // namespace rlverif::test
