#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/bounds/detail/interval_pass.hpp>
#include <rlverif/bounds/propagator.hpp>
#include <rlverif/nn/detail/dense_kernels.hpp>
#include <variant>
#include <vector>

namespace rlverif {

/// Interval arithmetic, layer by layer. On an `mlp` it neither allocates nor throws.
struct interval_bounds {
  template <network_like Net>
  [[nodiscard]] output_box<Net> operator()(const Net& net, const input_box<Net>& inputs) const {
    if constexpr (requires { net.bound(inputs); }) {
      return net.bound(inputs);
    } else {
      return detail::at_run_time_sizes(net, inputs, propagate);
    }
  }

 private:
  static box<> propagate(const network& net, const box<>& inputs) {
    constexpr std::size_t lanes =
        detail::pack<double>::size;  // A network's weights are not padded, so this is a batch.
    std::vector<interval> ranges = detail::sides_of(inputs);
    std::vector<double> lower;
    std::vector<double> upper;
    for (const layer& next : net.layers()) {
      const auto* matrix = std::get_if<detail::dense_sums>(&next.sums);
      if (matrix == nullptr) {
        if (!detail::append_ranges(next, ranges, arithmetic::reals)) return detail::unbounded_box(net.output_size());
        continue;
      }
      const std::size_t size = matrix->size();
      lower.assign((matrix->columns() + size) * lanes, 0.0);
      upper.assign(lower.size(), 0.0);
      for (std::size_t k = 0; k < matrix->columns(); ++k) {
        lower[k * lanes] = ranges[matrix->first_source + k].lower;
        upper[k * lanes] = ranges[matrix->first_source + k].upper;
      }
      const detail::box_lanes<double> from{lower.data(), upper.data()};
      const detail::box_lanes<double> to = from + matrix->columns() * lanes;
      detail::dense_boxes<double>({matrix->weights.data(), next.bias.data(), size, matrix->columns(), size}, from, to,
                                  lanes, next.roundings);
      const auto activate = [&](const auto& function) {
        for (std::size_t i = 0; i < size; ++i) {
          const interval sum = intersection(next.known, {to.lower[i * lanes], to.upper[i * lanes]});
          if (!detail::is_defined(function, sum)) return false;
          ranges.push_back(function.range(sum));
        }
        return true;
      };
      if (!std::visit(activate, next.function)) return detail::unbounded_box(net.output_size());
    }
    box<> outputs(net.output_size());
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs.set(i, ranges[net.outputs()[i]]);
    return outputs;
  }
};

}  // namespace rlverif
