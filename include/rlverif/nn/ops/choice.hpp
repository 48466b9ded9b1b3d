#pragma once

#include <cstddef>
#include <optional>
#include <rlverif/nn/ops/product.hpp>
#include <rlverif/nn/ops/sparse.hpp>
#include <span>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// For each neuron, one value where a condition is 1 and another where it is 0, as in ONNX's Where. The condition must
/// be one of those two numbers on every input. It never rounds.
struct selections {
  std::vector<value_id> sources{};  ///< For each neuron: the condition, the value if it holds, and the other.

  [[nodiscard]] std::size_t size() const noexcept { return sources.size() / 3; }
  [[nodiscard]] std::size_t work() const noexcept { return size(); }
  [[nodiscard]] bool whole() const noexcept { return sources.size() % 3 == 0; }

  template <class Scalar>
  static void run(std::span<const value_id> read, const layer_pass<Scalar>& pass) noexcept {
    for (std::size_t i = 0; i < read.size() / 3; ++i) {
      for (std::size_t lane = 0; lane < pass.lanes; ++lane)
        pass.sums[i * pass.lanes + lane] = pass.of(read[3 * i + (pass.of(read[3 * i])[lane] != 0 ? 1 : 2)])[lane];
    }
  }
  template <class Scalar>
  void run(const layer_pass<Scalar>& pass) const noexcept {
    run(sources, pass);
  }

  [[nodiscard]] std::vector<interval> ranges(std::span<const interval> values, arithmetic covered) const {
    std::vector<interval> found(size());
    for (std::size_t i = 0; i < size(); ++i) {
      const interval condition = values[sources[3 * i]];
      const interval first = values[sources[3 * i + (condition.upper < 1 ? 2 : 1)]];
      const interval second = values[sources[3 * i + (condition.lower > 0 ? 1 : 2)]];
      found[i] = rounded_in(covered, hull(first, second));
    }
    return found;
  }

  /// A copy where the box decides the condition c, and otherwise b + c a - c b.
  template <class Expansion>
  [[nodiscard]] std::vector<std::size_t> expand(Expansion& to, execution /*runs*/) const {
    product_sums gated;
    for (std::size_t at = 0; at < sources.size(); at += 3) {
      if (!to.constant(sources[at]))
        gated.sources.insert(gated.sources.end(), {sources[at], sources[at + 1], sources[at], sources[at + 2]});
    }
    std::vector<std::size_t> products;
    if (gated.size() > 0) products = to.add(std::move(gated), identity{}, execution::exact);
    sparse_sums chosen;
    for (std::size_t at = 0, next = 0; at < sources.size(); at += 3) {
      if (const std::optional<double> condition = to.constant(sources[at])) {
        chosen.add(sources[at + (*condition != 0 ? 1 : 2)], 1).end_row();
      } else {
        chosen.add(sources[at + 2], 1).add(products[next], 1).add(products[next + 1], -1).end_row();
        next += 2;
      }
    }
    return to.add(std::move(chosen), identity{}, execution::exact);
  }
};

}  // namespace rlverif::detail
