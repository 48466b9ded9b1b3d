#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// Like `std::ranges::stable_sort`, which warns in users' builds under clang 19 with libstdc++ 12.
template <class Item, class Less, class Key>
void sort_stably(std::vector<Item>& items, const Less& less, const Key& key) {
  std::vector<std::size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    const auto first = std::invoke(key, items[a]);
    const auto second = std::invoke(key, items[b]);
    return less(first, second) || (!less(second, first) && a < b);
  });
  std::vector<Item> sorted;
  sorted.reserve(items.size());
  for (const std::size_t index : order) sorted.push_back(std::move(items[index]));
  items = std::move(sorted);
}

}  // namespace rlverif::detail
