#pragma once

#include <boost/hana/for_each.hpp>
#include <boost/hana/tuple.hpp>
#include <concepts>
#include <cstddef>
#include <optional>
#include <rlverif/data/rollouts.hpp>
#include <string>
#include <utility>

namespace rlverif {

/// What a labelling predicate is shown.
template <int Dim>
struct recorded_state {
  vec_view<Dim> state;
  std::size_t step;  ///< From 0 in each episode.
  bool terminated;   ///< This is the last state of a terminated episode.
  bool truncated;    ///< This is the last state of a truncated episode.
};

/// A label for the states of which a predicate holds. Make one with `failure_when`, `success_when` or `label_when`.
template <class Predicate>
struct label_rule {
  std::string name;
  std::optional<outcome> meaning;
  Predicate holds;
};

/// An episode fails at the first state of which `holds` is true.
template <class Predicate>
[[nodiscard]] label_rule<Predicate> failure_when(std::string name, Predicate holds) {
  return {std::move(name), outcome::failed, std::move(holds)};
}

/// An episode that ends in such a state, without an earlier failure, is finished even if it was truncated.
template <class Predicate>
[[nodiscard]] label_rule<Predicate> success_when(std::string name, Predicate holds) {
  return {std::move(name), outcome::finished, std::move(holds)};
}

/// Such states are clustered apart from the others. The label says nothing of the outcome.
template <class Predicate>
[[nodiscard]] label_rule<Predicate> label_when(std::string name, Predicate holds) {
  return {std::move(name), std::nullopt, std::move(holds)};
}

/// Relabels every state of which a rule holds. The first rule that holds wins, except that a failure wins over any
/// other label and is never replaced: the order of the rules cannot hide a failure.
template <int Dim, class... Predicates>
  requires(std::predicate<const Predicates&, const recorded_state<Dim>&> && ...)
void apply_labels(rollouts<Dim>& data, const boost::hana::tuple<label_rule<Predicates>...>& rules) {
  boost::hana::for_each(rules, [&](const auto& rule) {
    if (rule.meaning) data.mark(rule.name, *rule.meaning);
  });
  for (const episode& run : data.episodes()) {
    for (std::size_t row = run.first; row < run.last; ++row) {
      const bool last = row + 1 == run.last;
      const recorded_state<Dim> seen{data.states()[row], row - run.first, last && run.end == ending::terminated,
                                     last && run.end == ending::truncated};
      bool matched = false;
      boost::hana::for_each(rules, [&](const auto& rule) {
        if (data.labels().is_failure(data.label_of(row)) || !rule.holds(seen)) return;
        const auto known = data.labels().find(rule.name);
        if (!matched || (known && data.labels().is_failure(*known))) data.set_label(row, rule.name);
        matched = true;
      });
    }
  }
}

}  // namespace rlverif
