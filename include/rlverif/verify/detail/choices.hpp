#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <rlverif/core/error.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <string>
#include <vector>

namespace rlverif::detail {

/// Which outputs compete with each other: all of them, or those of each of several choices.
class choice_layout {
 public:
  struct run {
    std::size_t first;
    std::size_t end;
  };

  /// `stated` is what a property says, if anything. The scores are the network's first `outputs` outputs.
  /// Throws if the two disagree.
  choice_layout(const network& net, const std::vector<std::size_t>& stated, std::size_t outputs) {
    std::vector<std::size_t> sizes = net.choices.empty() ? std::vector{outputs} : net.choices;
    if (!stated.empty() && stated != sizes && (net.ends_in_argmax || !net.choices.empty())) {
      throw input_error{"the property chooses among " + listed(stated) + " scores, but the model among " +
                        listed(sizes) + "; in `outputs`, a semicolon ends each choice but the last"};
    }
    are_the_models_ = stated.empty() || stated == sizes;
    if (!stated.empty()) sizes = stated;
    const auto misfit = [&](std::size_t size) { return size == 0 || size > outputs; };
    if (std::ranges::any_of(sizes, misfit) || std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}) != outputs) {
      throw input_error{"the choices have " + listed(sizes) + " scores, but they need at least one each and " +
                        std::to_string(outputs) + " in all"};
    }
    runs_.reserve(sizes.size());
    for (const std::size_t size : sizes) {
      const std::size_t first = runs_.empty() ? 0 : runs_.back().end;
      runs_.push_back({first, first + size});
    }
  }

  [[nodiscard]] const std::vector<run>& runs() const noexcept { return runs_; }

  /// Whether the network itself parts its outputs so, and not only the property.
  [[nodiscard]] bool are_the_models() const noexcept { return are_the_models_; }

  /// The choice that an output belongs to.
  [[nodiscard]] run around(std::size_t output) const noexcept {
    return *std::ranges::upper_bound(runs_, output, {}, &run::end);
  }

  /// The output that wins a choice.
  [[nodiscard]] static std::size_t winner(run among, const Eigen::Ref<const vec<dynamic>>& scores,
                                          tie_rule ties) noexcept {
    const auto first = static_cast<Eigen::Index>(among.first);
    return among.first + best_action(scores.segment(first, static_cast<Eigen::Index>(among.end) - first), ties);
  }

  /// Like "3 and 2".
  [[nodiscard]] static std::string listed(const std::vector<std::size_t>& sizes) {
    std::string text;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (i > 0) text += i + 1 == sizes.size() ? " and " : ", ";
      text += std::to_string(sizes[i]);
    }
    return text;
  }

 private:
  std::vector<run> runs_;
  bool are_the_models_ = true;
};

}  // namespace rlverif::detail
