#pragma once

#include <cstddef>
#include <rlverif/core/types.hpp>
#include <vector>

// A SIMD register of numbers. `simd` is xsimd where that has IEEE packs of both floats and doubles. Elsewhere, as on a
// microcontroller, a pack holds one number, and has what the passes through a network need.
#if defined(__SSE2__) || defined(__aarch64__)

#include <xsimd/xsimd.hpp>

namespace rlverif::detail {
namespace simd = xsimd;
}

#else

#include <cmath>

namespace rlverif::detail::simd {

template <class Scalar>
struct batch {
  static constexpr std::size_t size = 1;
  Scalar value;

  batch() = default;
  constexpr batch(Scalar number) noexcept : value{number} {}  // NOLINT(*-explicit-*): as in xsimd
  [[nodiscard]] static batch load_unaligned(const Scalar* from) noexcept { return *from; }
  void store_unaligned(Scalar* to) const noexcept { *to = value; }

  friend batch operator-(batch a) noexcept { return -a.value; }
  friend batch operator+(batch a, batch b) noexcept { return a.value + b.value; }
  friend batch operator-(batch a, batch b) noexcept { return a.value - b.value; }
  friend batch operator*(batch a, batch b) noexcept { return a.value * b.value; }
  friend batch operator/(batch a, batch b) noexcept { return a.value / b.value; }
  friend bool operator<(batch a, batch b) noexcept { return a.value < b.value; }
  friend bool operator>(batch a, batch b) noexcept { return a.value > b.value; }
  batch& operator+=(batch other) noexcept { return *this = *this + other; }
};

template <class Scalar>
[[nodiscard]] batch<Scalar> abs(batch<Scalar> a) noexcept {
  return std::abs(a.value);
}
template <class Scalar>
[[nodiscard]] batch<Scalar> tanh(batch<Scalar> a) noexcept {
  return std::tanh(a.value);
}
template <class Scalar>
[[nodiscard]] batch<Scalar> select(bool first, batch<Scalar> a, batch<Scalar> b) noexcept {
  return first ? a : b;
}
template <class Scalar>
[[nodiscard]] batch<Scalar> min(batch<Scalar> a, batch<Scalar> b) noexcept {
  return select(a < b, a, b);
}
template <class Scalar>
[[nodiscard]] batch<Scalar> max(batch<Scalar> a, batch<Scalar> b) noexcept {
  return select(a > b, a, b);
}
template <class Scalar>
[[nodiscard]] batch<Scalar> fma(batch<Scalar> a, batch<Scalar> b, batch<Scalar> c) noexcept {
  return a * b + c;
}

}  // namespace rlverif::detail::simd

#endif

namespace rlverif::detail {

template <class Scalar>
using pack = simd::batch<Scalar>;

/// `count`, rounded up to whole packs.
template <class Scalar = double>
[[nodiscard]] constexpr std::size_t padded(std::size_t count) noexcept {
  return (count + pack<Scalar>::size - 1) / pack<Scalar>::size * pack<Scalar>::size;
}

template <class Scalar>
[[nodiscard]] pack<Scalar> load(const Scalar* from) noexcept {
  return pack<Scalar>::load_unaligned(from);
}

/// The sum of a pack's lanes.
template <class Scalar>
[[nodiscard]] Scalar total_of(pack<Scalar> lanes) noexcept {
#ifndef XSIMD_VERSION_MAJOR
  return lanes.value;
#elif XSIMD_VERSION_MAJOR < 9
  return xsimd::hadd(lanes);
#else
  return xsimd::reduce_add(lanes);
#endif
}

/// Eigen's allocator, since xsimd's does not compile without exceptions. The alignment is for speed alone.
template <class Scalar>
using pack_vector = std::vector<Scalar, Eigen::aligned_allocator<Scalar>>;

}  // namespace rlverif::detail
