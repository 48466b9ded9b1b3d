#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <rlverif/bounds/detail/reducer.hpp>
#include <rlverif/regions/region_set.hpp>
#include <rlverif/verify/detail/normal_form.hpp>
#include <rlverif/verify/detail/whole_inputs.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Whether a recorded state lies in a query's box. It meets a fixed input if the two are the same float.
[[nodiscard]] inline bool holds_state(const query& asked, const Eigen::Ref<const vec<dynamic>>& x) noexcept {
  for (std::size_t i = 0; i < asked.outer.size(); ++i) {
    const interval side = asked.outer[i];
    const double value = x[static_cast<Eigen::Index>(i)];
    // An end that is a float was given exactly, so the inner box lacks it only if it is strict.
    const bool on_strict_end = narrow_up<float>(value) == value && !asked.inner[i].contains(value);
    const interval floats{narrow_down<float>(side.lower), narrow_up<float>(side.upper)};

    if (is_point(side) ? !floats.contains(value) : !side.contains(value) || on_strict_end) return false;
  }
  return true;
}

/// The boxes of inputs that a rate is a share of, and the property on each. Volumes are over the inputs that are not
/// fixed.
class domain {
 public:
  struct part {
    query asked;
    double weight = 0;  ///< The share of the domain that its box takes.
  };

  domain(const network& net, const property& given, bool reals = false)
      : covered_{arithmetic_for(net, given, reals)},
        queries_{normal_form::of(given, net, covered_)},
        choices_{given.choices} {
    for (const query& next : queries_) check_unclipped(net, next.outer, given.names.inputs);
    if (given.domain) {
      stated_ = *given.domain;
    } else {
      gather_bounds(given.unwanted, stated_);
    }
    if (given.domain || bounds_every_input(stated_, net.input_size())) {
      boxes_ = normal_form::of({.unwanted = stated_, .choices = given.choices}, net, covered_);
    } else {
      for (const query& next : queries_) boxes_.push_back({covered_, next.outer, next.inner, {}, {{}}});
    }
    if (boxes_.empty()) throw input_error{"the property's box of inputs is empty, so it has no share to measure"};
    fix_whole_inputs(net);
    if (boxes_.size() * queries_.size() > std::size_t{1} << 20U)
      throw input_error{"the property has too many boxes of inputs to measure; the limit is 1024"};
    double total = 0;
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) check_apart(boxes_[i].outer, boxes_[j].outer);
      total += relative_volume(boxes_[i].outer);
      add_part(boxes_[i], queries_);
    }
    for (part& next : parts_) next.weight /= total;
    doubt_ /= total;
  }

  [[nodiscard]] const std::vector<part>& parts() const noexcept { return parts_; }

  [[nodiscard]] arithmetic covered() const noexcept { return covered_; }

  /// Throws if shares of volume would be wrong, because integer inputs are left free.
  void check_measurable() const {
    if (measurable_) return;
    throw input_error{"the integer and Boolean inputs can be set in more than " + std::to_string(most_combinations) +
                      " ways, and a share must count each alike; fix some of them, as in `when mask = 1`, or weigh "
                      "by recorded states with `rate --states`"};
  }

  /// The whole property, not yet cut to the parts.
  [[nodiscard]] const std::vector<query>& queries() const noexcept { return queries_; }

  /// Which inputs are meant: each box, with what else they must meet there.
  [[nodiscard]] const std::vector<query>& meant() const noexcept { return boxes_; }

  /// If some of the boxes' inputs are not meant, as after `when a <= b`: a property that just the others violate.
  [[nodiscard]] std::optional<property> narrowing() const {
    const auto whole = [](const query& next) { return std::ranges::any_of(next.clauses, &conjunction::empty); };
    if (std::ranges::all_of(boxes_, whole)) return std::nullopt;
    return property{.unwanted = stated_, .domain = stated_, .choices = choices_};
  }

  /// The boxes, less what the domain rules out by comparing inputs with each other.
  [[nodiscard]] std::vector<polytope> polytopes() const {
    std::vector<polytope> all;
    for (const query& whole : boxes_) {
      for (const conjunction& clause : whole.clauses) {
        polytope& made = all.emplace_back(whole.outer);
        made.a.resize(0, whole.outer.lower.size());
        for (const std::uint32_t id : clause) {
          if (whole.comparisons[id].on_inputs_alone()) add_row(made, whole.comparisons[id]);
        }
      }
    }
    return all;
  }

  [[nodiscard]] std::vector<box<>> boxes() const {
    std::vector<box<>> all;
    std::ranges::transform(boxes_, std::back_inserter(all), &query::outer);
    return all;
  }

  /// How far a share of the parts' boxes may be from one of the true boxes, whose ends need not be doubles.
  [[nodiscard]] double doubt() const noexcept { return doubt_; }

  [[nodiscard]] bool contains(const Eigen::Ref<const vec<dynamic>>& state) const noexcept {
    return std::ranges::any_of(boxes_, [&](const query& next) { return holds_state(next, state); });
  }

 private:
  static constexpr std::size_t most_combinations = 1024;

  /// Each way to set the whole inputs gets a box. By volume, the two end values would count half.
  void fix_whole_inputs(const network& net) {
    double count = 0;
    for (const query& next : boxes_) count += combinations_of(net, next);
    if (count == static_cast<double>(boxes_.size())) return;
    measurable_ = count <= most_combinations;
    if (!measurable_) return;
    for (const query& next : std::exchange(boxes_, {}))
      std::ranges::move(each_combination(net, next), std::back_inserter(boxes_));
  }

  /// A point that meets the row meets the comparison, whichever numbers its intervals stand for.
  static void add_row(polytope& to, const comparison& test) {
    const Eigen::Index row = to.b.size();
    to.a.conservativeResize(row + 1, Eigen::NoChange);
    to.b.conservativeResize(row + 1);
    to.a.row(row).setZero();
    interval rest = test.term.constant();
    for (const auto& [of, factor] : test.term.multiples()) {
      to.a(row, static_cast<Eigen::Index>(of.index)) = factor.middle();
      rest += (factor - factor.middle()) * to.bounds[of.index];
    }
    to.b[row] = test.strict ? next_down(-rest.upper) : 0 - rest.upper;
  }

  /// The comparisons of inputs alone that are asserted outright.
  static void gather_bounds(const condition& from, condition& into) {
    if (from.is == condition::form::all || (from.is == condition::form::any && from.parts.size() == 1)) {
      for (const condition& next : from.parts) gather_bounds(next, into);
    } else if (!from.term.multiples().empty() && !from.term.multiples().back().of.is_output) {
      into.parts.push_back(from);
    }
  }

  static bool bounds_every_input(const condition& bounds, std::size_t inputs) {
    std::vector<bool> bounded(2 * inputs);
    for (const condition& next : bounds.parts) {
      const auto [of, factor] = next.term.multiples()[0];
      if (next.term.multiples().size() == 1 && of.index < inputs)
        bounded[2 * of.index + (factor.lower > 0 ? 1 : 0)] = true;
    }
    return std::ranges::find(bounded, false) == bounded.end();
  }

  static void check_apart(const box<>& a, const box<>& b) {
    bool apart = false;
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (is_point(a[i]) != is_point(b[i])) {
        throw input_error{
            "input X_" + std::to_string(i) +
            " is fixed in some of the property's boxes and not in others, so their volumes do not compare"};
      }
      const interval shared = intersection(a[i], b[i]);
      apart = apart || shared.empty() || (!is_point(a[i]) && is_point(shared));
    }
    if (!apart) throw input_error{"the property's boxes of inputs overlap; give one box, or boxes that do not"};
  }

  /// Beside that of the first box. It adds the rounding of the box's ends to the doubt.
  double relative_volume(const box<>& of) noexcept {
    double volume = 1;
    double doubt = 0;
    for (std::size_t i = 0; i < of.size(); ++i) {
      const interval unit = boxes_[0].outer[i];
      if (is_point(unit)) continue;
      volume *= is_point(of[i]) ? 0 : of[i].width() / unit.width();
      doubt +=
          0x1p-46 * (1 + unit.magnitude() / unit.width() + (is_point(of[i]) ? 0 : of[i].magnitude() / of[i].width()));
    }
    doubt_ += doubt * std::max(volume, 1.0);
    return volume;
  }

  /// The part's box is the one around the alternatives that meet `whole`. Where one of them is narrower than that, its
  /// bounds become comparisons of its clauses.
  void add_part(const query& whole, const std::vector<query>& queries) {
    std::vector<query> inside;
    for (query next : queries) {
      for (std::size_t i = 0; i < whole.outer.size(); ++i) {
        next.outer.set(i, intersection(next.outer[i], whole.outer[i]));
        next.inner.set(i, intersection(next.inner[i], whole.inner[i]));
      }
      if (!next.outer.empty()) inside.push_back(std::move(next));
    }
    if (inside.empty()) return;
    query joined{covered_, inside[0].outer, inside[0].inner, {}, {}};
    for (const query& next : inside) {
      joined.outer =
          box<>::between(joined.outer.lower.cwiseMin(next.outer.lower), joined.outer.upper.cwiseMax(next.outer.upper));
      joined.inner =
          box<>::between(joined.inner.lower.cwiseMin(next.inner.lower), joined.inner.upper.cwiseMax(next.inner.upper));
    }
    for (query& next : inside) join(std::move(next), joined);
    const double weight = relative_volume(joined.outer);
    parts_.push_back({std::move(joined), weight});
  }

  static void join(query from, query& into) {
    const auto first = static_cast<std::uint32_t>(into.comparisons.size());
    std::ranges::move(from.comparisons, std::back_inserter(into.comparisons));
    conjunction bounds;
    const auto add = [&](linear_term term) {
      bounds.push_back(static_cast<std::uint32_t>(into.comparisons.size()));
      into.comparisons.push_back({std::move(term), false});
    };
    for (std::size_t i = 0; i < from.outer.size(); ++i) {
      const interval outer = from.outer[i];
      const interval inner = from.inner[i];
      if (is_point(into.outer[i])) continue;
      if (outer.lower > into.outer[i].lower || inner.lower > into.inner[i].lower)
        add(hull(outer.lower, inner.lower) - input(i));
      if (outer.upper < into.outer[i].upper || inner.upper < into.inner[i].upper)
        add(input(i) - hull(outer.upper, inner.upper));
    }
    for (conjunction& clause : from.clauses) {
      for (std::uint32_t& id : clause) id += first;
      clause.insert(clause.end(), bounds.begin(), bounds.end());
      into.clauses.push_back(std::move(clause));
    }
  }

  arithmetic covered_;
  std::vector<query> queries_, boxes_;
  std::vector<std::size_t> choices_;
  bool measurable_ = true;
  condition stated_;
  std::vector<part> parts_;
  double doubt_ = 0;
};

}  // namespace rlverif::detail
