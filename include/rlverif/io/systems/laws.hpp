#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <rlverif/io/systems/scope.hpp>
#include <rlverif/system/described_system.hpp>
#include <utility>
#include <vector>

// What a start, a parameter or a noise ranges over.
namespace rlverif::detail::systems {

[[nodiscard]] inline std::pair<double, double> two_numbers(scope& names, const entry& written, const char* form) {
  const std::vector<entry> ends = written.items();
  if (ends.size() != 2)
    written.fail(fmt::format("this needs two numbers, as {}; for a list, write {{ values = [...] }}", form));
  return {names.number(ends[0]), names.number(ends[1])};
}

[[nodiscard]] inline ssmt::between range_of(scope& names, const entry& written) {
  const auto [lower, upper] = two_numbers(names, written, "[lower, upper]");
  if (lower > upper)
    written.fail(fmt::format("the range from {} to {} is empty; put the lower end first", lower, upper));
  if (!std::isfinite(upper - lower)) written.fail("the range is too wide for a double");
  return {lower, upper};
}

/// In increasing order, and without the values whose weight is 0.
[[nodiscard]] inline ssmt::weighted list_of(scope& names, const entry& values, const std::optional<entry>& weights) {
  std::vector<std::pair<double, double>> pairs;
  const std::vector<entry> items = values.items();
  if (items.empty()) values.fail("the list is empty");
  pairs.reserve(items.size());
  for (const entry& item : items) pairs.emplace_back(names.number(item), 1 / static_cast<double>(items.size()));
  if (weights) {
    const std::vector<entry> shares = weights->items();
    if (shares.size() != items.size())
      weights->fail(
          fmt::format("there are {}, but {}", counted(items.size(), "value"), counted(shares.size(), "weight")));
    double sum = 0;
    for (std::size_t i = 0; i < shares.size(); ++i) {
      sum += pairs[i].second = names.number(shares[i]);
      if (pairs[i].second < 0) shares[i].fail("a weight cannot be negative");
    }
    if (std::abs(sum - 1) > ssmt::detail::weight_tolerance)
      weights->fail(fmt::format("the weights must sum to 1, but sum to {}", sum));
  }
  std::ranges::sort(pairs);
  ssmt::weighted law;
  for (const auto& [value, weight] : pairs) {
    if (weight == 0) continue;
    law.values.push_back(value);
    law.weights.push_back(weight);
  }
  return law;
}

[[nodiscard]] inline uncertain_number law_in_table(scope& names, const entry& written) {
  written.allow_only({"bounded", "uniform", "normal", "bernoulli", "values", "weights"});
  const std::optional<entry> weights = written.find("weights");
  const std::optional<entry> values = written.find("values");
  const std::vector<entry> keys = written.members();
  if (keys.size() != (weights ? 2U : 1U) || (weights && !values))
    written.fail("give one of bounded, uniform, normal, bernoulli and values; only values may have weights");
  if (values) return list_of(names, *values, weights);
  const entry& law = keys[0];
  if (law.key() == "bernoulli") {
    const double chance = names.number(law);
    if (chance < 0 || chance > 1) law.fail("a probability must be from 0 to 1");
    if (chance == 0 || chance == 1) return chance;
    return ssmt::weighted{{0, 1}, {1 - chance, chance}};
  }
  if (law.key() == "normal") {
    const auto [mean, deviation] = two_numbers(names, law, "[mean, standard deviation]");
    if (deviation < 0) law.fail("a standard deviation cannot be negative");
    if (deviation == 0) return mean;
    if (!uncertain_number{ssmt::normal{mean, deviation}}.search_range().finite())
      law.fail("the deviation is too large for a double");
    return ssmt::normal{mean, deviation};
  }
  const ssmt::between range = range_of(names, law);
  if (law.key() == "bounded" || range.lower == range.upper) return range;
  return ssmt::uniform{range.lower, range.upper};
}

[[nodiscard]] inline uncertain_number law_of(scope& names, const entry& written) {
  if (written.is_table()) return law_in_table(names, written);
  if (written.is_list()) return range_of(names, written);
  return names.number(written);
}

[[nodiscard]] inline system_quantity quantity_of(scope& names, const entry& written) {
  uncertain_number value = law_of(names, written);
  const bool listed_only = written.is_table() && written.find("values") && !written.find("weights");
  system_quantity made{{}, {}, std::move(value), listed_only};
  made.name = written.key();
  made.place = written.place();
  return made;
}

[[nodiscard]] inline bool is_one_number(const uncertain_number& value) { return value.search_range().width() == 0; }

}  // namespace rlverif::detail::systems
