#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace rlverif::detail {

/// Rows of varying length in one array, filled one row after the other.
template <class Entry>
class sparse_rows {
 public:
  void add(const Entry& entry) { entries_.push_back(entry); }
  void end_row() { first_.push_back(entries_.size()); }
  void clear() {
    first_.resize(1);
    entries_.clear();
  }

  [[nodiscard]] std::size_t size() const noexcept { return first_.size() - 1; }
  [[nodiscard]] std::size_t entries() const noexcept { return entries_.size(); }
  [[nodiscard]] std::span<const Entry> operator[](std::size_t row) const noexcept {
    return {entries_.data() + first_[row], first_[row + 1] - first_[row]};
  }
  /// The rows from `begin` up to `end`, as one.
  [[nodiscard]] std::span<const Entry> joined(std::size_t begin, std::size_t end) const noexcept {
    return {entries_.data() + first_[begin], first_[end] - first_[begin]};
  }

  /// Groups entries by row, keeping their order. `visit(add)` is called twice, and calls `add(row, entry)` for each.
  template <class Visit>
  [[nodiscard]] static sparse_rows gather(std::size_t rows, const Visit& visit) {
    sparse_rows result;
    result.first_.assign(rows + 2, 0);
    visit([&](std::size_t row, const Entry&) { ++result.first_[row + 2]; });
    for (std::size_t row = 2; row < rows + 2; ++row) result.first_[row] += result.first_[row - 1];
    result.entries_.resize(result.first_.back());
    visit([&](std::size_t row, const Entry& entry) { result.entries_[result.first_[row + 1]++] = entry; });
    result.first_.pop_back();
    return result;
  }

 private:
  std::vector<std::size_t> first_{0};
  std::vector<Entry> entries_;
};

}  // namespace rlverif::detail
