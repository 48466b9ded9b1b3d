#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/verify/detail/normal_form.hpp>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Whether the property holds an input to one number.
[[nodiscard]] inline bool is_fixed(const query& asked, std::size_t input) noexcept {
  return asked.outer[input].upper <= next_up(asked.outer[input].lower);
}

/// The inputs that a rate is a share of, and the property's boxes within them. Volumes are over the inputs that are
/// not fixed.
class domain {
 public:
  struct part {
    query asked;
    double weight;  ///< The share of the domain that its box takes.
  };

  domain(const network& net, const property& given) {
    const auto queries_of = [&](const property& of) {
      return normal_form::of(of, net.input_size(), net.output_size(), net.ties);
    };
    std::vector<query> queries = queries_of(given);
    condition bounds;
    gather_bounds(given.domain ? *given.domain : given.unwanted, bounds);
    if (bounds_every_input(bounds, net.input_size())) {
      const std::vector<query> whole = queries_of({bounds});
      if (whole.empty()) throw input_error{"the property's box of inputs is empty, so it has no share to measure"};
      boxes_.push_back(whole[0].outer);
      weigh(std::move(queries), whole[0], false);
    } else if (queries.empty()) {
      throw input_error{"the property's boxes of inputs are all empty, so it has no share to measure"};
    } else {
      for (const query& asked : queries) boxes_.push_back(asked.outer);
      const query first = queries[0];
      weigh(std::move(queries), first, true);
    }
  }

  [[nodiscard]] const std::vector<part>& parts() const noexcept { return parts_; }

  /// The share that the parts take together.
  [[nodiscard]] double weight() const noexcept { return weight_; }

  /// How far a share of the parts' boxes may be from one of the true boxes, whose ends need not be doubles.
  [[nodiscard]] double doubt() const noexcept { return doubt_; }

  [[nodiscard]] bool contains(const Eigen::Ref<const vec<dynamic>>& x) const noexcept {
    return std::ranges::any_of(boxes_, [&](const box<>& next) { return next.contains(x); });
  }

 private:
  /// The comparisons of one input with a number that are asserted outright.
  static void gather_bounds(const condition& from, condition& into) {
    if (from.is == condition::form::all || (from.is == condition::form::any && from.parts.size() == 1)) {
      for (const condition& next : from.parts) gather_bounds(next, into);
    } else if (from.term.multiples().size() == 1 && !from.term.multiples()[0].of.is_output) {
      into.parts.push_back(from);
    }
  }

  static bool bounds_every_input(const condition& bounds, std::size_t inputs) {
    std::vector<bool> bounded(2 * inputs);
    for (const condition& next : bounds.parts) {
      const auto [of, factor] = next.term.multiples()[0];
      if (of.index < inputs) bounded[2 * of.index + (factor.lower > 0 ? 1 : 0)] = true;
    }
    return std::ranges::find(bounded, false) == bounded.end();
  }

  void weigh(std::vector<query> queries, const query& whole, bool united) {
    for (query& asked : queries) {
      double weight = 1;
      double doubt = 0;
      for (std::size_t i = 0; i < asked.outer.size(); ++i) {
        if (is_fixed(whole, i) != is_fixed(asked, i) && united)
          throw input_error{
              "input X_" + std::to_string(i) +
              " is fixed in some of the property's boxes and not in others, so their volumes do not compare"};
        if (is_fixed(whole, i)) continue;
        weight *= asked.outer[i].width() / whole.outer[i].width();
        doubt += 8 * unit_roundoff<double> * (1 + asked.outer[i].magnitude() / asked.outer[i].width());
        if (is_fixed(asked, i)) doubt = infinity;
      }
      doubt_ += doubt < 1 ? 2 * doubt * weight : weight;
      if (!(doubt < infinity)) weight = 0;
      for (const part& other : parts_) {
        if (weight > 0 && other.weight > 0) check_apart(asked, other.asked);
      }
      weight_ += weight;
      parts_.push_back({std::move(asked), weight});
    }
    if (!united) return;
    for (part& next : parts_) next.weight /= weight_;
    doubt_ /= std::exchange(weight_, 1);
  }

  static void check_apart(const query& a, const query& b) {
    for (std::size_t i = 0; i < a.outer.size(); ++i) {
      const interval shared = intersection(a.outer[i], b.outer[i]);
      if (shared.empty() || (!is_fixed(a, i) && shared.upper <= next_up(shared.lower))) return;
    }
    throw input_error{
        "the property's alternatives hold on boxes of inputs that overlap without being equal; give them "
        "one box, or boxes that do not overlap, or measure each as a property of its own"};
  }

  std::vector<part> parts_;
  std::vector<box<>> boxes_;
  double weight_ = 0;
  double doubt_ = 0;
};

}  // namespace rlverif::detail
