#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <rlverif/falsify/detail/local_search.hpp>
#include <vector>

namespace rlverif::detail {

/// Looks for the edge of a plateau, on which many inputs have exactly the same robustness.
///
/// There the input does not reach the part of the system that the requirement reads. At the edge it only just does: a
/// guard is grazed, and a mode is entered that the rest of the space passes through quickly. Random inputs seldom fall
/// there, and no slope leads there, but bisection finds it in a few runs.
class plateau_edges {
 public:
  void note(const vec<dynamic>& shares, double robustness) {
    if (seen_.size() == most_seen) seen_.erase(seen_.begin());
    seen_.push_back({shares, robustness});
  }

  /// Bisects between the least robust input that has not had its turn, and the nearest one on the plateau. Returns
  /// false if there are no such two.
  template <class Search>
  bool bisect(local_search<Search>& best) {
    const std::optional<double> flat = plateau();
    if (!flat) return false;
    const auto promise = [](const sample& each) { return each.tried ? infinity : each.robustness; };
    sample& lowest = *std::ranges::min_element(seen_, {}, promise);
    if (promise(lowest) >= *flat) return false;
    lowest.tried = true;
    vec<dynamic> off = lowest.shares;
    vec<dynamic> on = std::ranges::min_element(seen_, {}, [&](const sample& each) {
                        return each.robustness == *flat ? (each.shares - off).cwiseAbs().sum() : infinity;
                      })->shares;
    for (int done = 0, wanted = least_halvings; done < std::min(wanted, most_halvings); ++done) {
      const vec<dynamic> middle = (on + off) / 2;
      const double before = best.score().robustness;
      best.offer(middle);
      helped_ = helped_ || is_gain(best.last().robustness, lowest.robustness);
      (best.last().robustness == *flat ? on : off) = middle;
      if (is_gain(best.last().robustness, before)) wanted = std::max(wanted, done + 1 + halvings_after_gain);
    }
    return true;
  }

  /// Whether a bisection has ever done better than the input that it began with. If not, the plateau is harmless.
  [[nodiscard]] bool helped() const noexcept { return helped_; }

 private:
  static constexpr std::size_t most_seen = 200;  // Keeps a long search linear.
  static constexpr int least_halvings = 4;
  static constexpr int halvings_after_gain = 2;
  static constexpr int most_halvings = 10;

  struct sample {
    vec<dynamic> shares;
    double robustness = 0;
    bool tried = false;
  };

  /// The commonest robustness, if it is too common for a symmetry to explain.
  [[nodiscard]] std::optional<double> plateau() const {
    constexpr std::size_t least_count = 5;
    constexpr double least_share = 0.2;
    std::map<double, std::size_t> counts;
    for (const sample& each : seen_) ++counts[each.robustness];
    const auto most = std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
    if (most == counts.end() || most->second < least_count) return std::nullopt;
    if (static_cast<double>(most->second) < least_share * static_cast<double>(seen_.size())) return std::nullopt;
    return most->first;
  }

  std::vector<sample> seen_;
  bool helped_ = false;
};

}  // namespace rlverif::detail
