#pragma once

#include <boost/hana/for_each.hpp>
#include <boost/hana/tuple.hpp>
#include <concepts>
#include <cstddef>
#include <optional>
#include <rlverif/data/rollouts.hpp>
#include <string>
#include <utility>
#include <vector>

namespace rlverif {

/// What a labelling predicate is shown.
template <int Dim>
struct recorded_state {
  vec_view<Dim> state;
  std::size_t step;  ///< From 0 in each episode.
  bool terminated;   ///< See `episode::terminated_at`.
  bool truncated;    ///< The state ends a truncated episode.
  const rollouts<Dim>* source;
  std::size_t row;  ///< In `source`.

  /// These two throw unless the rollouts hold them. They are NaN in the first state of a log of transitions.
  [[nodiscard]] double reward() const { return source->reward(row); }
  [[nodiscard]] vec_view<dynamic> action() const { return source->action(row); }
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
/// other label and is never replaced, and a label with no outcome never displaces one that has an outcome.
template <int Dim, class... Predicates>
  requires(std::predicate<const Predicates&, const recorded_state<Dim>&> && ...)
void apply_labels(rollouts<Dim>& data, const boost::hana::tuple<label_rule<Predicates>...>& rules) {
  std::vector<label_set::id> ids;
  boost::hana::for_each(rules, [&](const auto& rule) {
    if (rule.meaning) data.mark(rule.name, *rule.meaning);
    ids.push_back(data.add_label(rule.name));
  });
  for (const episode& run : data.episodes()) {
    for (std::size_t step = 0; step < run.size; ++step) {
      const std::size_t row = run.first + step;
      const recorded_state<Dim> seen{data.states()[row],     step,  run.terminated_at(step),
                                     run.truncated_at(step), &data, row};
      detail::label_choice choice{data.labels(), data.label_of(row)};
      std::size_t index = 0;
      boost::hana::for_each(rules, [&](const auto& rule) {
        if (!choice.failed() && rule.holds(seen)) choice.offer(ids[index]);
        ++index;
      });
      if (choice.label() != data.label_of(row)) data.set_label(row, data.labels().name(choice.label()));
    }
  }
}

}  // namespace rlverif
