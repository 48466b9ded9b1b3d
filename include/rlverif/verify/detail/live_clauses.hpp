#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <rlverif/bounds/detail/dual_ascent.hpp>
#include <rlverif/verify/detail/normal_form.hpp>
#include <span>
#include <vector>

namespace rlverif::detail {

/// The clauses that may still hold on a region, each as the targets of its reduced net that must be at most zero.
/// Guards belong to every clause, and targets that are below zero throughout to none.
class live_clauses {
 public:
  void gather(const query& asked, const reduced_net& net, std::span<const std::uint32_t> candidates) {
    constexpr std::uint32_t absent = reduced_net::guard;
    const std::span targets = net.targets();
    positions_.assign(asked.comparisons.size(), absent);
    guards_.clear();
    parts_.clear();
    clauses_.clear();
    for (std::uint32_t i = 0; i < targets.size(); ++i) {
      if (targets[i].sum.upper < 0) continue;
      (targets[i].id == reduced_net::guard ? guards_.emplace_back() : positions_[targets[i].id]) = i;
    }
    for (const std::uint32_t id : candidates) {
      const std::size_t first = parts_.size();
      bool possible = true;
      const auto add = [&](std::uint32_t position) {
        const neuron& target = targets[position];
        possible = possible && !(target.sum.lower > 0);
        parts_.push_back({position, target.hint > 0 ? target.hint : 0, 1 / std::max(target.sum.width(), 1e-50)});
      };
      for (const std::uint32_t test : asked.clauses[id]) {
        if (positions_[test] != absent) add(positions_[test]);
      }
      std::ranges::for_each(guards_, add);
      if (possible) {
        clauses_.push_back({id, first, parts_.size() - first});
      } else {
        parts_.resize(first);
      }
    }
  }

  [[nodiscard]] std::size_t size() const noexcept { return clauses_.size(); }
  [[nodiscard]] std::uint32_t id(std::size_t i) const noexcept { return clauses_[i].id; }
  [[nodiscard]] std::span<weighted_target> operator[](std::size_t i) noexcept {
    return {parts_.data() + clauses_[i].first, clauses_[i].size};
  }
  [[nodiscard]] std::span<const weighted_target> operator[](std::size_t i) const noexcept {
    return {parts_.data() + clauses_[i].first, clauses_[i].size};
  }

  /// Puts the last clause in the place of this one.
  void remove(std::size_t i) noexcept {
    clauses_[i] = clauses_.back();
    clauses_.pop_back();
  }

  struct nearness {
    double loss = infinity;  ///< At most zero if a clause holds.
    std::size_t clause = 0;
  };

  /// The clause that comes nearest to holding, given each target's value.
  template <class Value>
  [[nodiscard]] nearness nearest(const Value& value_of) const noexcept {
    nearness best;
    for (std::size_t i = 0; i < size(); ++i) {
      double loss = -1;
      for (const weighted_target& part : (*this)[i]) loss = std::max(loss, part.scale * value_of(part.target));
      if (loss < best.loss) best = {loss, i};
    }
    return best;
  }

 private:
  struct entry {
    std::uint32_t id;
    std::size_t first;
    std::size_t size;
  };

  std::vector<std::uint32_t> positions_, guards_;
  std::vector<weighted_target> parts_;
  std::vector<entry> clauses_;
};

}  // namespace rlverif::detail
