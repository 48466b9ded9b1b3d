#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace rlverif::detail {

/// Room for numbers, which is on the stack unless they are more than `Most`. It is not initialised.
template <class Number, std::size_t Most>
class small_buffer {
 public:
  // NOLINTNEXTLINE(*-member-init): written before it is read
  explicit small_buffer(std::size_t size) : size_{size}, large_(size > Most ? size : 0) {}

  [[nodiscard]] Number* data() noexcept { return size_ > Most ? large_.data() : small_.data(); }
  [[nodiscard]] std::span<const Number> span() const noexcept {
    return {size_ > Most ? large_.data() : small_.data(), size_};
  }

 private:
  std::size_t size_;
  std::vector<Number> large_;
  std::array<Number, Most> small_;
};

}  // namespace rlverif::detail
