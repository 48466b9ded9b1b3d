#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/nn/detail/dense_kernels.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace rlverif {
namespace detail {

/// `activate`, for numbers that may be NaN, as after a root or a quotient. The SIMD exponential converts to an integer,
/// which is undefined for those, so they go round it.
template <activation_function F, class Scalar>
void activate_any(const F& function, Scalar* values, std::size_t count) {
  std::vector<std::size_t> undefined;
  constexpr bool harmless = std::is_same_v<F, identity> || std::is_same_v<F, relu>;
  if (!harmless && Eigen::Map<const vec<dynamic, Scalar>>{values, static_cast<Eigen::Index>(count)}.hasNaN()) {
    undefined.resize(count);
    std::iota(undefined.begin(), undefined.end(), std::size_t{0});
    std::erase_if(undefined, [=](std::size_t i) { return !std::isnan(values[i]); });
  }
  for (const std::size_t i : undefined) values[i] = 0;
  activate(function, values, count);
  for (const std::size_t i : undefined) values[i] = function(std::numeric_limits<Scalar>::quiet_NaN());
}

}  // namespace detail

template <class Scalar>
evaluator<Scalar>::evaluator(const network& net) : net_{&net} {
  if constexpr (!std::is_same_v<Scalar, double>) {
    for (const layer& next : net.layers()) {
      rounded_layer& own = rounded_.emplace_back();
      own.bias = next.bias.cast<Scalar>();
      detail::if_linear(next, [&](const auto& op) {
        own.numbers = Eigen::Map<const vec<dynamic>>{op.numbers().data(), std::ssize(op.numbers())}.cast<Scalar>();
      });
    }
  }
}

template <class Scalar>
typename evaluator<Scalar>::matrix evaluator<Scalar>::operator()(const Eigen::Ref<const matrix>& points) const {
  if (static_cast<std::size_t>(points.rows()) != net_->input_size()) {
    detail::throw_input_error("the network has " + std::to_string(net_->input_size()) + " inputs, but a point has " +
                              std::to_string(points.rows()));
  }
  const auto lanes =
      std::min(detail::padded<Scalar>(static_cast<std::size_t>(points.cols())), 2 * detail::pack<Scalar>::size);
  const auto step = static_cast<Eigen::Index>(lanes);
  detail::pack_vector<Scalar> values(net_->value_count() * lanes);
  Eigen::Map<matrix> by_value{values.data(), step, static_cast<Eigen::Index>(net_->value_count())};
  matrix outputs{net_->output_size(), points.cols()};
  for (Eigen::Index first = 0; first < points.cols(); first += step) {
    const Eigen::Index count = std::min(step, points.cols() - first);
    by_value.topLeftCorner(count, points.rows()) = points.middleCols(first, count).transpose();
    run(values.data(), lanes);
    for (Eigen::Index row = 0; const std::size_t value : net_->outputs()) {
      for (Eigen::Index i = 0; i < count; ++i) outputs(row, first + i) = by_value(i, static_cast<Eigen::Index>(value));
      ++row;
    }
  }
  return outputs;
}

template <class Scalar>
void evaluator<Scalar>::run(Scalar* values, std::size_t lanes) const {
  Scalar* to = values + net_->input_size() * lanes;
  for (std::size_t i = 0; const layer& next : net_->layers()) {
    detail::layer_pass<Scalar> pass{nullptr, nullptr, values, to, lanes};
    if constexpr (std::is_same_v<Scalar, double>) {
      detail::if_linear(next, [&](const auto& op) { pass.numbers = op.numbers().data(); });
      pass.bias = next.bias.data();
    } else {
      pass.numbers = rounded_[i].numbers.data();
      pass.bias = rounded_[i].bias.data();
    }
    std::visit([&](const auto& op) { op.run(pass); }, next.sums);
    const std::size_t count = static_cast<std::size_t>(next.bias.size()) * lanes;
    std::visit([&](const auto& function) { detail::activate_any(function, to, count); }, next.function);
    to += count;
    ++i;
  }
}

#ifdef RLVERIF_COMPILED
template class evaluator<float>;
template class evaluator<double>;
#endif

RLVERIF_ENGINE Eigen::MatrixXd evaluate(const network& net, const Eigen::Ref<const Eigen::MatrixXd>& points) {
  if (net.scalar == precision::float64) return evaluator<double>{net}(points);
  return evaluator<float>{net}(points.cast<float>()).cast<double>();
}

}  // namespace rlverif
