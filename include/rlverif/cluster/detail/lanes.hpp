#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>
#include <xsimd/xsimd.hpp>

namespace rlverif::detail {

/// Storage that starts on a cache line, so that no SIMD load straddles two.
template <class T>
using aligned_vector = std::vector<T, xsimd::aligned_allocator<T, 64>>;

/// `Count` numbers held in as many SIMD registers as they need on the target.
template <class Scalar, std::size_t Count>
struct lanes {
  using batch = xsimd::batch<Scalar>;
  static constexpr std::size_t registers = Count / batch::size;
  static_assert(registers * batch::size == Count);

  std::array<batch, registers> part;

  /// Builds each register from its index. Written out in full, so that the registers never visit memory.
  template <class Make>
  [[gnu::always_inline]] static lanes generate(const Make& make) noexcept {
    return [&]<std::size_t... I>(std::index_sequence<I...>)
               __attribute__((always_inline)) { return lanes{{make(I)...}}; }(std::make_index_sequence<registers>{});
  }

  [[gnu::always_inline]] static lanes all(Scalar value) noexcept {
    return generate([&](std::size_t) { return batch(value); });
  }

  [[gnu::always_inline]] static lanes load(const Scalar* from) noexcept {
    return generate([&](std::size_t i) { return batch::load_unaligned(from + i * batch::size); });
  }

  [[gnu::always_inline]] void store(Scalar* to) const noexcept {
    [&]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
      (part[I].store_unaligned(to + I * batch::size), ...);
    }(std::make_index_sequence<registers>{});
  }

  [[nodiscard, gnu::always_inline]] std::array<Scalar, Count> values() const noexcept {
    std::array<Scalar, Count> result;  // NOLINT(*-member-init): filled by the next line
    store(result.data());
    return result;
  }

  [[gnu::always_inline]] friend lanes operator+(const lanes& a, const lanes& b) noexcept {
    return generate([&](std::size_t i) { return a.part[i] + b.part[i]; });
  }
  [[gnu::always_inline]] friend lanes operator-(const lanes& a, const lanes& b) noexcept {
    return generate([&](std::size_t i) { return a.part[i] - b.part[i]; });
  }
  [[gnu::always_inline]] friend lanes operator*(const lanes& a, const lanes& b) noexcept {
    return generate([&](std::size_t i) { return a.part[i] * b.part[i]; });
  }
  [[gnu::always_inline]] friend lanes operator|(const lanes& a, const lanes& b) noexcept {
    return generate([&](std::size_t i) { return a.part[i] | b.part[i]; });
  }
  [[gnu::always_inline]] friend lanes min(const lanes& a, const lanes& b) noexcept {
    return generate([&](std::size_t i) { return xsimd::min(a.part[i], b.part[i]); });
  }
  [[gnu::always_inline]] friend lanes max(const lanes& a, const lanes& b) noexcept {
    return generate([&](std::size_t i) { return xsimd::max(a.part[i], b.part[i]); });
  }

  /// `yes` in the lanes where a < b, and `no` in the others.
  [[gnu::always_inline]] friend lanes where_less(const lanes& a, const lanes& b, const lanes& yes,
                                                 const lanes& no) noexcept {
    return generate([&](std::size_t i) { return xsimd::select(a.part[i] < b.part[i], yes.part[i], no.part[i]); });
  }

  [[nodiscard, gnu::always_inline]] bool differs_from(const lanes& other) const noexcept {
    return [&]<std::size_t... I>(std::index_sequence<I...>) __attribute__((always_inline)) {
      return xsimd::any(((part[I] != other.part[I]) | ...));
    }(std::make_index_sequence<registers>{});
  }

  /// This plus |difference| to the `Power`.
  template <int Power>
  [[nodiscard, gnu::always_inline]] lanes plus_power(const lanes& difference) const noexcept {
    return generate([&](std::size_t i) {
      if constexpr (Power == 2) {
        return xsimd::fma(difference.part[i], difference.part[i], part[i]);
      } else {
        return part[i] + xsimd::abs(difference.part[i]);
      }
    });
  }

  [[nodiscard, gnu::always_inline]] Scalar sum() const noexcept {
    return reduce([](const auto& a, const auto& b) { return a + b; });
  }

  [[nodiscard, gnu::always_inline]] Scalar largest() const noexcept {
    return reduce([](const auto& a, const auto& b) {
      using std::max;
      return max(a, b);
    });
  }

 private:
  template <class Join>
  [[nodiscard, gnu::always_inline]] Scalar reduce(const Join& join) const noexcept {
    const auto rest = lanes<Scalar, batch::size>{{fold<0, registers>(part, join)}}.values();
    return fold<0, batch::size>(rest, join);
  }

  /// Joins `Size` items from `First` as a balanced tree.
  template <std::size_t First, std::size_t Size, class Items, class Join>
  [[nodiscard, gnu::always_inline]] static typename Items::value_type fold(const Items& items,
                                                                           const Join& join) noexcept {
    if constexpr (Size == 1) {
      return items[First];
    } else {
      return join(fold<First, Size / 2>(items, join), fold<First + Size / 2, Size / 2>(items, join));
    }
  }
};

}  // namespace rlverif::detail
