#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <string>

// What the analyses of recorded states share.
namespace rlverif::detail {

/// Throws unless each column is an input that the network can be given.
inline void check_states(const network& net, const Eigen::Ref<const Eigen::MatrixXd>& states) {
  if (static_cast<std::size_t>(states.rows()) != net.input_size()) {
    throw input_error{"the network has " + std::to_string(net.input_size()) + " inputs, but a state has " +
                      std::to_string(states.rows())};
  }
  if (states.cols() == 0) throw input_error{"there are no states"};
  if (!states.allFinite()) throw input_error{"a state holds a number that is not finite"};
  for (const std::size_t k : net.whole_inputs) {
    for (Eigen::Index i = 0; i < states.cols(); ++i) {
      const double value = states(static_cast<Eigen::Index>(k), i);
      if (value == std::round(value)) continue;
      throw input_error{"the model takes input " + std::to_string(k) + " as an integer, but state " +
                        std::to_string(i) + " has " + shortest_text(value) + " there; check the order of the columns"};
    }
  }
}

/// Each input's standard deviation over the states. It is exactly zero for one that never varies.
[[nodiscard]] inline vec<dynamic> deviations_of(const Eigen::Ref<const Eigen::MatrixXd>& states) {
  const auto count = static_cast<double>(states.cols());
  vec<dynamic> mean = vec<dynamic>::Zero(states.rows());
  vec<dynamic> squares = mean;
  for (const auto& state : states.colwise()) mean += state - states.col(0);
  mean /= count;
  for (const auto& state : states.colwise()) squares += (state - states.col(0) - mean).cwiseAbs2();
  return (squares / count).cwiseSqrt();
}

/// Whether an input is 0 or 1 at every state.
[[nodiscard]] inline bool is_flag(const Eigen::Ref<const Eigen::MatrixXd>& states, Eigen::Index input) {
  return (states.row(input).array() == 0 || states.row(input).array() == 1).all();
}

/// Like `evaluate`, but it rounds the weights once. Threads may share it.
class executed_network {
 public:
  explicit executed_network(const network& net) : in_doubles_{net} {
    if (net.scalar == precision::float32) in_floats_.emplace(net);
  }

  [[nodiscard]] Eigen::MatrixXd operator()(const Eigen::Ref<const Eigen::MatrixXd>& points) const {
    if (!in_floats_) return in_doubles_(points);
    return (*in_floats_)(points.cast<float>()).cast<double>();
  }

 private:
  evaluator<double> in_doubles_;
  std::optional<evaluator<float>> in_floats_;
};

}  // namespace rlverif::detail
