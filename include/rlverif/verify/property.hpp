#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <rlverif/nn/detail/signature.hpp>
#include <rlverif/verify/condition.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {

/// What the user calls the inputs and the outputs, for reports. Either list may be empty.
struct variable_names {
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
};

/// What must not happen: the network is safe if no input, with its outputs, meets `unwanted`.
/// The condition must bound every input from both sides.
struct property {
  condition unwanted;

  /// The sizes that the property was written for, if it says. A network of other sizes is refused.
  std::optional<std::size_t> inputs{};
  std::optional<std::size_t> outputs{};
  variable_names names{};

  /// The part of `unwanted` that says which inputs are meant; its box is what a rate is a share of. Without it that is
  /// the box which `unwanted` asserts outright or, if there is none, the union of its alternatives' boxes.
  std::optional<condition> domain{};

  /// Its inputs are in other units than the policy takes, and the network that goes with it converts them.
  bool scaled = false;

  /// If `unwanted` is the `domain` and any one of several requirements being broken: those. None may be vacuous.
  std::vector<condition> requirements{};

  /// The tensors that a VNN-LIB 2.0 query declares, which must be the network's.
  detail::signature declared{};

  /// If the policy makes several choices at once, the number of scores that each has among the outputs, in order.
  /// Empty means as `network::choices` says. A network that says otherwise is refused.
  std::vector<std::size_t> choices{};
};

/// The inputs that a requirement is about: `within(region).never(action(2))`.
class within {
 public:
  explicit within(const box<>& region) : inputs_{inside(region)}, size_{region.size()} {}
  within(std::initializer_list<interval> sides) : within(box<>(sides)) {}
  within(std::initializer_list<double>) = delete;  ///< As in `box`.

  /// Only the part of the box that meets this too, such as `input(0) <= input(1)`.
  [[nodiscard]] within where(condition also) const {
    within narrower = *this;
    narrower.inputs_ = std::move(narrower.inputs_) && std::move(also);
    return narrower;
  }

  /// The policy makes several choices, with so many scores each. After `choosing({3, 2})`, `action(3)` says that output
  /// 3 beats output 4.
  [[nodiscard]] within choosing(std::vector<std::size_t> scores) const {
    within parted = *this;
    parted.choices_ = std::move(scores);
    return parted;
  }

  [[nodiscard]] property never(condition unwanted) const {
    return {.unwanted = inputs_ && std::move(unwanted), .inputs = size_, .domain = inputs_, .choices = choices_};
  }
  [[nodiscard]] property always(condition required) const { return never(!std::move(required)); }

 private:
  condition inputs_;
  std::size_t size_;
  std::vector<std::size_t> choices_;
};

}  // namespace rlverif
