#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <cstddef>
#include <rlverif/core/random.hpp>

namespace rlverif::training {

/// Two hidden layers of 64 ReLUs, with back-propagation and Adam (Kingma and Ba, 2015). A batch has a column a sample.
class perceptron {
 public:
  struct affine {
    Eigen::MatrixXf weights;
    Eigen::VectorXf bias;
  };
  using layer_list = std::array<affine, 3>;

  /// The inputs, both hidden layers and the outputs of one pass.
  using pass = std::array<Eigen::MatrixXf, 4>;

  perceptron(int inputs, int outputs, random_stream random) {
    const std::array sizes{inputs, 64, 64, outputs};
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      layers_[i] = {Eigen::MatrixXf::Zero(sizes[i + 1], sizes[i]), Eigen::VectorXf::Zero(sizes[i + 1])};
      slope_[i] = mean_[i] = square_[i] = layers_[i];
      const double limit = 1 / std::sqrt(sizes[i]);
      for (float& weight : layers_[i].weights.reshaped()) weight = static_cast<float>(random.uniform(-limit, limit));
    }
  }

  /// Fills the pass from its inputs, and returns its outputs.
  const Eigen::MatrixXf& forward(pass& values) const {
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      values[i + 1].noalias() = layers_[i].weights * values[i];
      values[i + 1].colwise() += layers_[i].bias;
      if (i + 1 < layers_.size()) values[i + 1] = values[i + 1].cwiseMax(0.0F);
    }
    return values.back();
  }

  /// One step down a loss whose gradient at the outputs of `values` is `errors.back()`. Fills the rest of `errors`.
  void descend(const pass& values, pass& errors, float learning_rate) {
    ++updates_;
    const auto size =
        learning_rate * static_cast<float>(std::sqrt(1 - std::pow(0.999, updates_)) / (1 - std::pow(0.9, updates_)));
    for (std::size_t i = layers_.size(); i-- > 0;) {
      slope_[i].weights.noalias() = errors[i + 1] * values[i].transpose();
      slope_[i].bias = errors[i + 1].rowwise().sum();
      if (i > 0) {
        errors[i].noalias() = layers_[i].weights.transpose() * errors[i + 1];
        // The derivative of ReLU, in a form that Eigen vectorises.
        errors[i].array() *= (values[i].array() * 1e30F).min(1.0F);
      }
      adam(layers_[i].weights, slope_[i].weights, mean_[i].weights, square_[i].weights, size);
      adam(layers_[i].bias, slope_[i].bias, mean_[i].bias, square_[i].bias, size);
    }
  }

  [[nodiscard]] const layer_list& layers() const noexcept { return layers_; }

 private:
  template <class Numbers>
  static void adam(Numbers& value, const Numbers& slope, Numbers& mean, Numbers& square, float size) {
    constexpr float least = 1e-25F;  // Keeps the moments of a dead neuron from becoming subnormal, which is slow.
    mean.array() = 0.9F * mean.array() + 0.1F * slope.array() + least;
    square.array() = 0.999F * square.array() + 0.001F * slope.array().square() + least;
    value.array() -= size * mean.array() / (square.array().sqrt() + 1e-8F);
  }

  layer_list layers_, slope_, mean_, square_;
  double updates_ = 0;
};

}  // namespace rlverif::training
