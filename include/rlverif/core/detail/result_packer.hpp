#pragma once

#include <cstdint>
#include <rlverif/core/detail/packing.hpp>
#include <rlverif/core/stop_reason.hpp>
#include <string>
#include <string_view>
#include <type_traits>

namespace rlverif::detail {

[[nodiscard]] constexpr bool every_member(std::string_view /*name*/) noexcept { return true; }

/// Packs a result whose first member is its answer, a byte below 128.
///
/// In format 1, `stopped_by` is not among the members. It follows from the answer by `Usual`, unless a byte of 128
/// plus the reason comes first. `Packs`, if given, says by their names which members are packed.
template <class Result, stop_reason (*Usual)(const Result&), bool (*Packs)(std::string_view) = every_member>
struct result_packer {
  static constexpr std::uint8_t mark = 128;

  static void write(std::string& bytes, const Result& result) {
    if (result.stopped_by != Usual(result))
      pack_into(bytes, static_cast<std::uint8_t>(mark + static_cast<std::uint8_t>(result.stopped_by)));
    visit_members(result, [&]<class Member>(auto name, const Member& member) {
      if constexpr (!std::is_same_v<Member, stop_reason>) {
        if (Packs(name.c_str())) pack_into(bytes, member);
      }
    });
  }

  [[nodiscard]] static Result read(std::string_view& bytes) {
    std::string_view rest = bytes;
    const auto first = unpack_from<std::uint8_t>(rest);
    if (first >= mark) bytes = rest;
    Result result;
    visit_members(result, [&]<class Member>(auto name, Member& member) {
      if constexpr (!std::is_same_v<Member, stop_reason>) {
        if (Packs(name.c_str())) member = unpack_from<Member>(bytes);
      }
    });
    result.stopped_by = first >= mark ? static_cast<stop_reason>(first - mark) : Usual(result);
    return result;
  }
};

}  // namespace rlverif::detail
