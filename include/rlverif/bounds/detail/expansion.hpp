#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <rlverif/bounds/detail/value_form.hpp>
#include <rlverif/sets/box.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// A network as it is on one box, with each operator that is no weighted sum replaced by sums and activations, which
/// linear bounds can pass through. It serves bounds alone: running it would round in other places than the model does.
class expansion {
 public:
  /// Affine arithmetic multiplies better than it squares.
  enum class products : std::uint8_t { expanded, kept };

  expansion(const network& whole, const box<>& inputs, arithmetic covered, products treatment = products::expanded);

  [[nodiscard]] const network& net() const noexcept { return net_; }

  /// Forms over the original network's values, over these.
  [[nodiscard]] std::vector<value_form> renamed(std::span<const value_form> forms) const;

  // What follows is for the operators, whose sources are already values of `net()` when they expand.

  /// The number that a value is throughout the box, both over the reals and as executed, if it is known to be one.
  [[nodiscard]] std::optional<double> constant(std::size_t value) const noexcept { return known_[value].constant; }

  /// About where a value lies, and how much it varies. They come from samples, and only guide choices.
  [[nodiscard]] double centre(std::size_t value) const noexcept { return known_[value].centre; }
  [[nodiscard]] double spread(std::size_t value) const noexcept { return known_[value].spread; }

  /// Adds a layer with no bias, expanded in turn if need be, and returns its values.
  network::value_list add(operation sums, const activation& function, execution runs,
                          interval known = interval::whole());

  /// Adds neurons that are 1, and that an execution may round so many times.
  network::value_list ones(std::size_t count, std::size_t roundings);

 private:
  struct knowledge {
    std::optional<double> constant{};
    double centre = 0;
    double spread = 0;
  };

  [[nodiscard]] static std::vector<knowledge> sampled(network whole, const box<>& inputs, Eigen::Index count);
  network::value_list add(layer next);

  network net_;
  products treatment_;
  network::value_list names_;
  std::vector<knowledge> known_;
};

/// Whether an expansion that keeps products would change the network.
[[nodiscard]] inline bool has_more_than_products(const network& net) {
  return std::ranges::any_of(net.layers(), [](const layer& next) {
    return !is_linear(next) && !std::holds_alternative<product_sums>(next.sums);
  });
}

}  // namespace rlverif::detail

#ifndef RLVERIF_COMPILED
#include <rlverif/bounds/detail/expansion.ipp>
#endif
