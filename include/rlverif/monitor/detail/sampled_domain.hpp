#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <rlverif/monitor/detail/evaluator.hpp>
#include <span>

namespace rlverif::stl::detail {

/// The samples [first, end).
struct sample_range {
  std::size_t first = 0;
  std::size_t end = 0;
};

/// The samples in the window of each sample in turn. The ends only move one way, so a whole pass is linear.
class window_cursor {
 public:
  window_cursor(std::span<const double> times, const sweep& how, double tolerance) noexcept
      : times_{times},
        lower_{how.within.lower - tolerance},
        upper_{how.within.upper + tolerance},
        nearest_{how.nearest} {}

  /// For increasing `i`.
  [[nodiscard]] sample_range forward(std::size_t i) noexcept {
    const double now = times_[i];
    first_ = std::max(first_, i);
    while (first_ < times_.size() && times_[first_] - now < lower_) ++first_;
    while (end_ < times_.size() && times_[end_] - now <= upper_) ++end_;
    return range();
  }

  /// For decreasing `i`, after one call of `forward`.
  [[nodiscard]] sample_range backward(std::size_t i) noexcept {
    const double now = times_[i];
    while (first_ > i && times_[first_ - 1] - now >= lower_) --first_;
    while (times_[end_ - 1] - now > upper_) --end_;
    return range();
  }

 private:
  [[nodiscard]] sample_range range() const noexcept {
    if (first_ < end_ || !nearest_) return {first_, end_};
    const std::size_t closest = std::min(first_, times_.size() - 1);
    return {closest, closest + 1};
  }

  std::span<const double> times_;
  double lower_;
  double upper_;
  bool nearest_;
  std::size_t first_ = 0;
  std::size_t end_ = 0;
};

/// Any associative fold over a window that moves forwards, with two operations for each sample.
/// The window is cut at `middle`: the folds of all suffixes are stored for the part before it, and the part after it is
/// one running fold. Once the first part is used up, the second takes its place.
template <class Fold>
class sliding_fold {
 public:
  explicit sliding_fold(const Fold& fold) noexcept : fold_{fold} {}

  [[nodiscard]] auto over(sample_range range) noexcept {
    if (range.first >= middle_) {
      tail_ = Fold::empty;
      if (range.first == range.end) return tail_;
      auto suffix = Fold::empty;
      for (std::size_t j = range.end; j-- > range.first;) fold_.store(j, suffix = Fold::combine(fold_.leaf(j), suffix));
      middle_ = end_ = range.end;
    }
    for (; end_ < range.end; ++end_) tail_ = Fold::combine(tail_, fold_.leaf(end_));
    return Fold::combine(fold_.stored(range.first), tail_);
  }

 private:
  Fold fold_;
  typename Fold::value tail_ = Fold::empty;
  std::size_t middle_ = 0;
  std::size_t end_ = 0;
};

/// The largest value if `Sign` is 1, and the least if it is -1.
template <int Sign>
struct extreme_fold {
  using value = double;
  static constexpr value empty = -Sign * forever;
  const double* values;
  double* memory;

  [[nodiscard]] static value combine(value a, value b) noexcept { return Sign > 0 ? std::max(a, b) : std::min(a, b); }
  [[nodiscard]] value leaf(std::size_t i) const noexcept { return values[i]; }
  [[nodiscard]] value stored(std::size_t i) const noexcept { return memory[i]; }
  void store(std::size_t i, value v) const noexcept { memory[i] = v; }
};

/// Over a stretch of samples: how well `a` holds throughout, and how well `a until b` is met inside it.
struct until_fold {
  struct value {
    double kept, met;
  };
  static constexpr value empty{forever, -forever};
  const double* a;
  const double* b;
  double* memory;

  [[nodiscard]] static value combine(value x, value y) noexcept {
    return {std::min(x.kept, y.kept), std::max(x.met, std::min(x.kept, y.met))};
  }
  [[nodiscard]] value leaf(std::size_t i) const noexcept { return {a[i], b[i]}; }
  [[nodiscard]] value stored(std::size_t i) const noexcept { return {memory[2 * i], memory[2 * i + 1]}; }
  void store(std::size_t i, value v) const noexcept {
    memory[2 * i] = v.kept;
    memory[2 * i + 1] = v.met;
  }
};

/// The sum of the running maximum from some sample on, as that sample moves backwards.
///
/// The records, each larger than all before it, lie on a stack with the earliest on top; a record counts for every
/// sample up to the next one. Their partial sums run outwards from a pivot, which is put back in the middle when either
/// end passes it. That is constant time on average, and unlike differences of prefix sums it cannot cancel.
class record_stack {
 public:
  record_stack(double* memory, std::size_t size) noexcept
      : value_{memory}, sample_{memory + size}, sum_{memory + 2 * size} {}

  void push(std::size_t sample, double value) noexcept {
    while (top_ > bottom_ && value_[top_ - 1] <= value) --top_;
    value_[top_] = value;
    sample_[top_] = static_cast<double>(sample);
    if (top_ < pivot_ || top_ == bottom_) {
      pivot_ = 0;
    } else if (pivot_ > bottom_) {
      sum_[top_] = weight(top_) + (top_ > pivot_ ? sum_[top_ - 1] : 0);
    }
    ++top_;
  }

  /// Lowers the running maximum to at most `limit`. The highest record has no part in the sums, so they stay valid.
  void cap(double limit) noexcept {
    if (top_ == bottom_) return;
    while (top_ > bottom_ + 1 && value_[bottom_ + 1] >= limit) ++bottom_;
    value_[bottom_] = std::min(value_[bottom_], limit);
  }

  /// `range` begins at the sample pushed last.
  [[nodiscard]] double mean(sample_range range) noexcept {
    const auto end = static_cast<double>(range.end);
    while (sample_[bottom_] >= end) ++bottom_;
    const double highest = value_[bottom_];
    if (top_ == bottom_ + 1 || highest == forever) return highest;
    if (pivot_ <= bottom_) balance();
    const double earlier = (bottom_ + 1 < pivot_ ? sum_[bottom_ + 1] : 0) + (top_ > pivot_ ? sum_[top_ - 1] : 0);
    return (earlier + highest * (end - sample_[bottom_])) / static_cast<double>(range.end - range.first);
  }

 private:
  [[nodiscard]] double weight(std::size_t k) const noexcept { return value_[k] * (sample_[k - 1] - sample_[k]); }

  void balance() noexcept {
    pivot_ = (bottom_ + 1 + top_) / 2;
    double sum = 0;
    for (std::size_t k = pivot_; k < top_; ++k) sum_[k] = sum += weight(k);
    sum = 0;
    for (std::size_t k = pivot_; --k > bottom_;) sum_[k] = sum += weight(k);
  }

  double* value_;
  double* sample_;
  double* sum_;
  std::size_t bottom_ = 0;
  std::size_t top_ = 0;
  std::size_t pivot_ = 0;  // The sums are stale unless it lies above the bottom.
};

/// Signals that exist at the samples only, in memory that the caller owns. Nothing here throws or allocates.
class sampled_domain {
 public:
  /// The memory holds this many numbers for each sample, and one more for each signal.
  static constexpr std::size_t scratch = 4;

  sampled_domain(std::span<const double> times, double tolerance, double* memory) noexcept
      : times_{times}, size_{times.size()}, tolerance_{tolerance}, memory_{memory} {}

  [[nodiscard]] double* data(std::size_t a) const noexcept { return memory_ + (scratch + a) * size_; }

  void fill(std::size_t a, double value) const noexcept { std::fill_n(data(a), size_, value); }
  void copy(std::size_t a, std::size_t b) const noexcept { std::copy_n(data(b), size_, data(a)); }
  void swap(std::size_t a, std::size_t b) const noexcept { std::swap_ranges(data(a), data(a) + size_, data(b)); }
  void negate(std::size_t a) const noexcept {
    for (double& x : std::span{data(a), size_}) x = -x;
  }
  void meet(std::size_t a, std::size_t b) const noexcept {
    std::transform(data(a), data(a) + size_, data(b), data(a), extreme_fold<-1>::combine);
  }
  void join(std::size_t a, std::size_t b) const noexcept {
    std::transform(data(a), data(a) + size_, data(b), data(a), extreme_fold<1>::combine);
  }

  void shift(std::size_t a, const sweep& how) const noexcept {
    double* x = data(a);
    how.past ? std::copy_backward(x, x + size_ - 1, x + size_) : std::copy(x + 1, x + size_, x);
    if (!how.nearest) x[how.past ? 0 : size_ - 1] = how.beyond;
  }

  void pad(std::size_t a, const padding& how) const noexcept {
    double* x = data(a);
    const bool nearest = how.nearest && how.read.lag() < size_;
    const std::size_t end = size_ - std::min(how.read.ahead, size_);
    std::fill(x + end, x + size_, nearest ? +x[end - 1] : how.after);
    std::fill_n(x, std::min(how.read.behind, size_), nearest ? +x[how.read.behind] : how.before);
  }

  void eventually(std::size_t a, const sweep& how) const noexcept {
    if (how.averaged) return running_mean(nullptr, data(a), data(a), how);
    double* x = data(a);
    const std::span<const double> times = oriented_times(how);
    if (how.past) std::reverse(x, x + size_);
    window_cursor cursor{times, how, tolerance_};
    sliding_fold best{extreme_fold<1>{x, memory_}};
    for (std::size_t i = 0, count = needed(how); i < count; ++i) {
      const sample_range range = cursor.forward(i);
      x[i] = std::max(best.over(range), unseen(times, i, range, how));
    }
    if (how.past) std::reverse(x, x + size_);
  }

  /// The largest, over the samples s of the window, of the least of `b` at s and `a` from now to just before s.
  void until(std::size_t a, std::size_t b, const sweep& how) const noexcept {
    if (how.averaged && how.within.lower == 0) return running_mean(data(a), data(b), data(a), how);
    if (how.averaged) return averaged_until(data(a), data(b), how);
    double* x = data(a);
    const std::span<const double> times = oriented_times(how);
    if (how.past) std::reverse(x, x + size_);
    if (how.past) std::reverse(data(b), data(b) + size_);
    window_cursor cursor{times, how, tolerance_};
    sliding_fold before{extreme_fold<-1>{x, memory_}};
    sliding_fold inside{until_fold{x, data(b), memory_ + size_}};
    for (std::size_t i = 0, count = needed(how); i < count; ++i) {
      const sample_range range = cursor.forward(i);
      const auto [kept, met] = inside.over(range);
      x[i] = std::min(before.over({i, range.first}), std::max(met, std::min(kept, unseen(times, i, range, how))));
    }
    if (how.past) std::reverse(x, x + size_);
  }

 private:
  /// A past operator is the future one on the mirrored trace.
  [[nodiscard]] std::span<const double> oriented_times(const sweep& how) const noexcept {
    if (!how.past) return times_;
    double* mirrored = memory_ + 3 * size_;
    for (std::size_t i = 0; i < size_; ++i) mirrored[i] = -times_[size_ - 1 - i];
    return {mirrored, size_};
  }

  [[nodiscard]] std::size_t needed(const sweep& how) const noexcept {
    const auto matters = [&](double time) { return time - times_[0] <= how.reach; };
    return static_cast<std::size_t>(std::ranges::partition_point(times_, matters) - times_.begin());
  }

  [[nodiscard]] double unseen(std::span<const double> times, std::size_t i, sample_range range,
                              const sweep& how) const noexcept {
    if (range.end < size_) return range.first == range.end ? how.gap : -forever;
    return times.back() - times[i] < how.within.upper - tolerance_ ? how.beyond : -forever;
  }

  /// The mean, over the samples of the window, of the maximum of `goal` so far. With `kept`, a sample counts no more
  /// than the least of that before it, which makes it an until if the window begins at once.
  void running_mean(const double* kept, const double* goal, double* result, const sweep& how) const noexcept {
    const std::size_t count = needed(how);
    double* out = memory_ + 3 * size_;
    window_cursor cursor{times_, how, tolerance_};
    record_stack records{memory_, size_};
    std::size_t pushed = cursor.forward(count - 1).end;
    for (std::size_t i = count; i-- > 0;) {
      const sample_range range = cursor.backward(i);
      for (; pushed > range.first; --pushed) {
        if (kept != nullptr) records.cap(kept[pushed - 1]);
        records.push(pushed - 1, goal[pushed - 1]);
      }
      out[i] = records.mean(range);
    }
    std::copy_n(out, count, result);
  }

  /// The mean, over the samples s of the window, of the until whose window ends at s. It visits each window, but stops
  /// once `a` has fallen to the best value so far, which then cannot change.
  void averaged_until(double* a, const double* b, const sweep& how) const noexcept {
    window_cursor cursor{times_, how, tolerance_};
    sliding_fold before{extreme_fold<-1>{a, memory_}};
    for (std::size_t i = 0, count = needed(how); i < count; ++i) {
      const sample_range range = cursor.forward(i);
      until_fold::value so_far{before.over({i, range.first}), -forever};
      double sum = 0;
      std::size_t s = range.first;
      for (; s < range.end && so_far.kept > so_far.met; ++s) {
        so_far = until_fold::combine(so_far, {a[s], b[s]});
        sum += so_far.met;
      }
      if (s < range.end) sum += so_far.met * static_cast<double>(range.end - s);
      a[i] = std::isinf(so_far.met) ? so_far.met : sum / static_cast<double>(range.end - range.first);
    }
  }

  std::span<const double> times_;
  std::size_t size_;
  double tolerance_;
  double* memory_;
};

}  // namespace rlverif::stl::detail
