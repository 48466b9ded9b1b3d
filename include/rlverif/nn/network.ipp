#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <map>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/nn/network.hpp>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif {
namespace detail {

/// The values that an operator lists. A matrix lists none.
template <class Operation>
[[nodiscard]] auto listed_sources(Operation& sums) {
  using list = std::span<std::conditional_t<std::is_const_v<Operation>, const value_id, value_id>>;
  return std::visit(
      [](auto& op) -> list {
        if constexpr (requires { op.sources; }) return op.sources;
        return {};
      },
      sums);
}

/// One more than the last value that a layer reads.
[[nodiscard]] inline std::size_t sources_needed(const layer& next) {
  if (const auto* matrix = std::get_if<dense_sums>(&next.sums)) return matrix->first_source + matrix->columns();
  std::size_t end = 0;
  const bool padding = std::holds_alternative<shared_sums>(next.sums);
  for (const std::size_t value : listed_sources(next.sums)) {
    if (!padding || value != no_value) end = std::max(end, value + 1);
  }
  return end;
}

/// Kernels with a single position are a matrix, and run faster as one unless their sources lie far apart.
inline void prefer_dense(operation& sums) {
  const auto* shared = std::get_if<shared_sums>(&sums);
  if (shared == nullptr || shared->positions() != 1) return;
  constexpr std::size_t small = 4096;  // Weights, which cost less as zeros than as an index.
  const std::size_t spread = shared->size() * reach_of(*shared).second;
  if (spread <= 4 * shared->work() + small) sums = as_dense(*shared);
}

RLVERIF_ENGINE layer renamed(layer next, std::span<const std::size_t> names) {
  for (value_id& value : listed_sources(next.sums)) value = value == no_value ? no_value : id_of(names[value]);
  if (auto* matrix = std::get_if<dense_sums>(&next.sums)) {
    names = names.subspan(matrix->first_source, matrix->columns());
    const auto apart = [](std::size_t a, std::size_t b) { return a + 1 != b; };
    if (std::ranges::adjacent_find(names, apart) == names.end()) {
      matrix->first_source = names.empty() ? 0 : names.front();
    } else {
      shared_sums gathered{std::move(matrix->weights), std::vector<value_id>(names.size())};
      std::ranges::transform(names, gathered.sources.begin(), id_of);
      next.sums = std::move(gathered);
    }
  }
  return next;
}

}  // namespace detail

RLVERIF_ENGINE network::value_list network::add(std::span<const std::size_t> sources, layer next) {
  check_exist(sources);
  const auto* matrix = std::get_if<detail::dense_sums>(&next.sums);
  if (matrix != nullptr && (matrix->columns() != sources.size() || next.bias.size() != matrix->weights.rows())) {
    refuse("has " + std::to_string(matrix->size()) + " x " + std::to_string(matrix->columns()) + " weights and " +
           std::to_string(next.bias.size()) + " biases, but needs a column for each of its " +
           std::to_string(sources.size()) + " sources and a bias for each row");
  }
  if (matrix != nullptr) std::get<detail::dense_sums>(next.sums).first_source = 0;
  if (detail::sources_needed(next) > sources.size()) refuse("reads more than its sources");
  return add(detail::renamed(std::move(next), sources));
}

RLVERIF_ENGINE network::value_list network::add(layer next) {
  check(next);
  separate_repeats(next);
  detail::prefer_dense(next.sums);
  std::size_t stored = detail::listed_sources(next.sums).size();
  detail::if_linear(next, [&](const auto& op) { stored = std::max(stored, op.numbers().size()); });
  check_room(next.size(), 0);
  if (stored > limits::network_weights - weights_ || detail::work_of(next) > limits::network_work - work_)
    refuse_size();
  weights_ += stored;
  work_ += detail::work_of(next);
  value_list added = run_of(values_, next.size());
  values_ += next.size();
  layers_.push_back(std::move(next));
  return added;
}

RLVERIF_ENGINE void network::refuse(const std::string& what) const {
  detail::throw_input_error("layer " + std::to_string(layers_.size()) + ' ' + what);
}

RLVERIF_ENGINE void network::check(const layer& next) const {
  if (!std::visit([](const auto& op) { return op.whole(); }, next.sums)) refuse("has lists that do not fit together");
  if (next.size() == 0 || std::cmp_not_equal(next.bias.size(), next.size()))
    refuse("needs at least one neuron, and a bias for each");
  if (detail::sources_needed(next) > values_) refuse("reads a value that the network does not have");
  bool finite = next.bias.allFinite();
  const bool linear = detail::if_linear(next, [&](const auto& op) {
    finite = finite && std::ranges::all_of(op.numbers(), [](double number) { return std::isfinite(number); });
  });
  if (!finite) refuse("has a weight or a bias that is not finite");
  if (!linear && (!next.bias.isZero(0) || !std::holds_alternative<identity>(next.function)))
    refuse("is no weighted sum, so its bias and its activation need a layer of their own");
  const auto check_parameters = [&](const auto& function) {
    if (function.valid()) return;
    std::string numbers;
    for (const double number : function.parameters()) numbers += (numbers.empty() ? "" : ", ") + std::to_string(number);
    refuse("has the activation " + std::string{function.name} + " with parameters that it cannot have: " + numbers);
  };
  std::visit(check_parameters, next.function);
}

// Adding up the weights of a value that a sum has twice would round, so each further term reads a copy of its own.
RLVERIF_ENGINE void network::separate_repeats(layer& next) {
  using detail::value_id;
  detail::sparse_sums copies;
  std::map<std::pair<value_id, std::size_t>, value_id> copy_of;  // By the value, and how often it came before.
  std::vector<std::pair<value_id, value_id*>> sorted;
  const auto separate = [&](std::span<value_id> list) {
    if (std::ranges::adjacent_find(list, std::greater_equal{}) == list.end()) return;
    sorted.clear();
    for (value_id& value : list) sorted.emplace_back(value, &value);
    std::ranges::sort(sorted);
    for (std::size_t k = 1, before = 0; k < sorted.size(); ++k) {
      const auto [value, place] = sorted[k];
      before = value == sorted[k - 1].first && value != detail::no_value ? before + 1 : 0;
      if (before == 0) continue;
      const auto [found, fresh] = copy_of.try_emplace({value, before}, detail::id_of(values_ + copies.size()));
      if (fresh) copies.add(value, 1).end_row();
      *place = found->second;
    }
  };
  detail::if_linear(next, [&](auto& op) {
    if constexpr (requires { op.each_list(separate); }) op.each_list(separate);
  });
  if (copies.size() == 0) return;
  layer copied = detail::layer_of(std::move(copies));
  copied.runs = detail::execution::exact;
  add(std::move(copied));
}

}  // namespace rlverif
