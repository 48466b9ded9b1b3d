#pragma once

#include <cstddef>
#include <rlverif/core/detail/multiply.hpp>
#include <rlverif/nn/ops/operator.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// One small matrix, applied at many positions: a convolution, transposed or not, or a dense layer on each token.
///
/// At each position the kernels read a patch, which lists a value for each of their columns, or `no_value` for padding.
/// The kernels are parted into equal `groups`, each with patches of its own.
struct shared_sums {
  Eigen::MatrixXd kernels{};        ///< A row for each.
  std::vector<value_id> sources{};  ///< The patches, by group and then by position.
  std::size_t groups = 1;

  /// Neurons come in this many positions of one kernel, then of the next: an image's pixels, or 1 for tokens.
  std::size_t plane = 1;

  [[nodiscard]] std::size_t maps() const noexcept { return static_cast<std::size_t>(kernels.rows()); }
  [[nodiscard]] std::size_t depth() const noexcept { return static_cast<std::size_t>(kernels.cols()); }
  [[nodiscard]] std::size_t positions() const noexcept {
    return depth() * groups == 0 ? 0 : sources.size() / (depth() * groups);
  }
  [[nodiscard]] std::size_t size() const noexcept { return maps() * positions(); }
  [[nodiscard]] std::size_t work() const noexcept { return size() * depth(); }
  [[nodiscard]] bool whole() const noexcept {
    return size() > 0 && plane > 0 && maps() % groups == 0 && positions() % plane == 0 &&
           sources.size() == positions() * depth() * groups;
  }
  [[nodiscard]] std::span<const double> numbers() const noexcept { return {kernels.data(), maps() * depth()}; }
  void negate() { kernels = -kernels; }

  /// Visits each list of values that go into one sum.
  template <class Visit>
  void each_list(const Visit& visit) {
    for (std::size_t at = 0; at < sources.size(); at += depth()) visit(std::span{sources}.subspan(at, depth()));
  }

  template <class Visit>
  void each_term(std::size_t row, const Visit& visit) const {
    const std::size_t map = row / plane % maps();
    const value_id* read = patch(map / (maps() / groups), row / (plane * maps()) * plane + row % plane);
    for (std::size_t k = 0; k < depth(); ++k) {
      const double weight = kernels.data()[k * maps() + map];
      if (read[k] != no_value && weight != 0) visit(std::size_t{read[k]}, weight);
    }
  }

  template <class Scalar>
  void run(const layer_pass<Scalar>& pass) const noexcept {
    using scalars = pack<Scalar>;
    const std::size_t stride = maps();
    const std::size_t members = stride / groups;
    for (std::size_t at = 0; at < groups * positions(); ++at) {
      const std::size_t group = at / positions();
      const std::size_t position = at % positions();
      const std::size_t first = (position / plane * stride + group * members) * plane + position % plane;
      const value_id* read = patch(group, position);
      const Scalar* own = pass.numbers + group * members;
      multiply(
          members, depth(), pass.lanes,
          [&](std::size_t i, std::size_t) { return scalars(pass.bias[first + i * plane]); },
          [=](std::size_t i, std::size_t k) { return own[k * stride + i]; },
          [&](std::size_t k, std::size_t lane) {
            return read[k] == no_value ? scalars(Scalar{0}) : load(pass.of(read[k]) + lane);
          },
          [&](std::size_t i, std::size_t lane, scalars sum) {
            sum.store_unaligned(pass.sums + (first + i * plane) * pass.lanes + lane);
          });
    }
  }

  [[nodiscard]] const value_id* patch(std::size_t group, std::size_t position) const noexcept {
    return sources.data() + (group * positions() + position) * depth();
  }
};

}  // namespace rlverif::detail
