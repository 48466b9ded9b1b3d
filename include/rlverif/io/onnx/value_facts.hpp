#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/nn/network.hpp>
#include <span>
#include <type_traits>
#include <variant>
#include <vector>

namespace rlverif::detail::onnx {

/// What holds of a network's values on every input, over the reals and in any execution, by how they are made.
class value_facts {
 public:
  struct fact {
    interval range = interval::whole();
    bool whole = false;  ///< It is a whole number.
  };

  /// What holds of all the values.
  [[nodiscard]] fact of(const network& net, std::span<const std::size_t> values) {
    catch_up(net);
    fact all{{infinity, -infinity}, true};
    for (const std::size_t value : values)
      all = {hull(all.range, facts_.at(value).range), all.whole && facts_[value].whole};
    return all;
  }

  /// At most every sum of a layer on these sources that is not in the network yet.
  [[nodiscard]] double least_sum(const network& net, const layer& next, std::span<const std::size_t> sources) {
    catch_up(net);
    double least = infinity;
    for (std::size_t row = 0; row < next.size() && least >= 0; ++row)
      least = std::min(least, least_of(next, row, [&](std::size_t k) { return facts_[sources[k]].range.lower; }));
    return least;
  }

 private:
  /// Allows for the roundings of one layer, in float32 or to float16, and for flushing.
  [[nodiscard]] static double lowered(double least, double flushed = 0x1p-100) noexcept {
    if (least < 0) return -infinity;
    return least < flushed ? 0 : 0.99 * std::min(least, 1e30);
  }

  /// Terms that are not negative cannot cancel, so their sum is at least each of them.
  template <class Least>
  [[nodiscard]] static double least_of(const layer& of, std::size_t row, const Least& least_source) {
    if (!std::holds_alternative<sparse_sums>(of.sums) && !std::holds_alternative<quotients>(of.sums)) return -infinity;
    double least = of.bias[static_cast<Eigen::Index>(row)];
    each_term(of, row, [&](std::size_t k, double weight) {
      const double source = least_source(k);
      least = least < 0 || weight < 0 || source < 0 ? -infinity : std::max(least, weight * source);
    });
    return lowered(least);
  }

  template <class F>
  [[nodiscard]] static fact after(const F& function, double least) noexcept {
    constexpr auto is = []<class... Kinds>() { return (std::is_same_v<F, Kinds> || ...); };
    if constexpr (is.template operator()<round_activation, floor_activation, step_activation>()) {
      return {function.range({least, infinity}), true};
    } else if constexpr (is.template operator()<identity, relu, clip>()) {
      const interval range = function.range({least, infinity});
      return {{narrow_down<float>(range.lower), narrow_up<float>(range.upper)}};
    } else if constexpr (is.template operator()<half_rounding>()) {
      return {{lowered(least, least_normal_half), infinity}};
    } else if constexpr (is.template operator()<root_activation>()) {
      return {{lowered(std::sqrt(std::max(least, 0.0))), infinity}};
    } else if constexpr (is.template operator()<leaky_relu>()) {
      return {{function.slope <= 0 ? 0 : -infinity, infinity}};
    } else {
      return {
        {is.template operator()<square_activation, exponential_activation, reciprocal_root>() ? 0 : -infinity, infinity}
      };
    }
  }

  [[nodiscard]] fact of_neuron(const layer& next, std::size_t row) const {
    const auto least = [&](std::size_t value) { return facts_[value].range.lower; };
    if (const auto* best = std::get_if<extremes>(&next.sums)) {
      double ends = -infinity;
      for (const value_id rival : best->window(row)) ends = std::max(ends, best->sign * least(rival));
      return {{lowered(best->sign * ends), infinity}};
    }
    if (const auto* products = std::get_if<product_sums>(&next.sums)) {
      bool signs = false;
      products->each_pair(
          row, [&](value_id a, value_id b) { signs = signs || (a != b && std::min(least(a), least(b)) < 0); });
      return {{signs ? -infinity : 0, infinity}};
    }
    return std::visit([&](const auto& function) { return after(function, least_of(next, row, least)); }, next.function);
  }

  void catch_up(const network& net) {
    if (facts_.empty()) facts_.resize(net.input_size());
    for (const layer& next : std::span{net.layers()}.subspan(layers_)) {
      for (std::size_t row = 0, rows = next.size(); row < rows; ++row) facts_.push_back(of_neuron(next, row));
    }
    layers_ = net.layers().size();
  }

  std::vector<fact> facts_;
  std::size_t layers_ = 0;
};

}  // namespace rlverif::detail::onnx
