#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <rlverif/bounds/detail/interval_pass.hpp>
#include <rlverif/verify/detail/normal_form.hpp>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

// From a query's comparisons to the forms that are bounded.
namespace rlverif::detail {

[[nodiscard]] inline value_form form_of(const linear_term& term, const network& net) {
  value_form form{{}, term.constant()};
  for (const auto& [of, factor] : term.multiples())
    form.factors[of.is_output ? net.outputs()[of.index] : of.index] += factor;
  return form;
}

/// Whether the choice that an output takes part in is among the values of one group of a softmax, each once.
[[nodiscard]] inline bool is_whole_softmax(const softmaxes& last, std::size_t output, const network& net) {
  std::span outputs{net.outputs()};
  for (const std::size_t count : net.choices) {
    if (output < count) {
      outputs = outputs.first(count);
      break;
    }
    output -= count;
    outputs = outputs.subspan(count);
  }
  network::value_list values{outputs.begin(), outputs.end()};
  std::ranges::sort(values);
  const auto [from, row] = origin_of(net, values.front());
  return from != nullptr && std::get_if<softmaxes>(&from->sums) == &last && row % last.length == 0 &&
         values.size() == last.length && values.back() == values.front() + last.length - 1 &&
         std::ranges::adjacent_find(values) == values.end();
}

/// How far apart two scores may be whose probabilities an execution ties or swaps, if one is the best: the errors of
/// two exponentials, and the rounding of subtracting the greatest score and of dividing.
inline constexpr double softmax_blur = 4 * library_error;

/// A form with the sign of the comparison's term. Over the reals two outputs of an increasing activation are in the
/// order of their sums, so a final softmax or tanh need not be relaxed at all. An execution may round them to a tie,
/// but a softmax does that to the best score only if the other is very near.
[[nodiscard]] inline value_form target_of(const comparison& test, const network& net, arithmetic covered) {
  value_form form = form_of(test.term, net);
  if (form.factors.size() != 2 || !same_ends(form.constant, 0)) return form;
  const auto [first, factor] = *form.factors.begin();
  const auto [second, opposite] = *form.factors.rbegin();
  const auto [from, first_row] = origin_of(net, first);
  const auto [also_from, second_row] = origin_of(net, second);
  if (from == nullptr || from != also_from || factor.lower != factor.upper || !same_ends(opposite, -factor))
    return form;
  value_form sums;
  if (const auto* soft = std::get_if<softmaxes>(&from->sums)) {
    if (soft->gives != softmaxes::result::probabilities || first_row / soft->length != second_row / soft->length)
      return form;
    if (covered != arithmetic::reals) {
      if (!test.of_actions || !is_whole_softmax(*soft, test.term.multiples().back().of.index, net)) return form;
      sums.constant = factor * plus_or_minus(softmax_blur);
    }
    sums.factors[soft->sources[first_row]] += factor;
    sums.factors[soft->sources[second_row]] += opposite;
    return sums;
  }
  if (covered != arithmetic::reals || std::holds_alternative<identity>(from->function) ||
      !std::visit([](const auto& f) { return f.increasing; }, from->function))
    return form;
  add_sum(sums, *from, first_row, factor);
  add_sum(sums, *from, second_row, opposite);
  return sums;
}

[[nodiscard]] inline std::vector<value_form> targets_of(const network& net, const query& asked) {
  if (asked.comparisons.size() * net.value_count() > limits::target_numbers) {
    throw input_error{"the property has " + std::to_string(asked.comparisons.size()) +
                      " different comparisons to bound together, but the limit for this network is " +
                      std::to_string(limits::target_numbers / net.value_count())};
  }
  std::vector<value_form> forms;
  forms.reserve(asked.comparisons.size());
  for (const comparison& next : asked.comparisons) forms.push_back(target_of(next, net, asked.covered));
  return forms;
}

/// Cuts queries into portions of a few hundred clauses, so that no region takes long or needs much memory.
[[nodiscard]] inline std::vector<query> in_portions(std::vector<query> queries) {
  constexpr std::size_t most = 256;
  std::vector<query> portions;
  for (query& whole : queries) {
    if (whole.clauses.size() <= most) {
      portions.push_back(std::move(whole));
      continue;
    }
    std::map<std::uint32_t, std::uint32_t> numbers;
    for (std::size_t i = 0; i < whole.clauses.size(); ++i) {
      if (i % most == 0) {
        portions.push_back({whole.covered, whole.outer, whole.inner, {}, {}});
        numbers.clear();
      }
      query& into = portions.back();
      for (std::uint32_t& id : into.clauses.emplace_back(std::move(whole.clauses[i]))) {
        const auto [local, fresh] = numbers.try_emplace(id, static_cast<std::uint32_t>(into.comparisons.size()));
        if (fresh) into.comparisons.push_back(whole.comparisons[id]);
        id = local->second;
      }
    }
  }
  return portions;
}

/// Removes the clauses with a strict comparison that holds at best with equality. Bounds that allow for rounding can
/// never show that, yet it is how a requirement like "the clipped torque is at most 2" is broken.
inline void drop_exact_misses(query& asked, const network& net, const budget& time) {
  if (std::ranges::none_of(asked.comparisons, &comparison::strict)) return;
  const std::vector<interval> ranges = exact_ranges(net, asked.outer, asked.covered, time);
  std::vector<bool> missed;
  missed.reserve(asked.comparisons.size());
  for (const comparison& next : asked.comparisons) {
    const auto never_negative = [&](bool unfold) {
      return range_of(target_of(next, net, asked.covered), net, ranges, unfold).lower >= 0;
    };
    missed.push_back(next.strict && !time.spent() &&
                     (never_negative(false) || (asked.covered == arithmetic::reals && never_negative(true))));
  }
  std::erase_if(asked.clauses, [&](const conjunction& next) {
    return std::ranges::any_of(next, [&](std::uint32_t id) { return missed[id]; });
  });
}

}  // namespace rlverif::detail
