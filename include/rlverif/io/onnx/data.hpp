#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>
#include <rlverif/core/wording.hpp>
#include <rlverif/io/onnx/model.hpp>
#include <rlverif/io/onnx/tensor.hpp>
#include <string>
#include <string_view>
#include <vector>

// The numbers of a stored tensor, from the model or from a file beside it.
namespace rlverif::detail::onnx {

static_assert(std::endian::native == std::endian::little, "ONNX stores its numbers little-endian");

/// The regular file at `location`, which must lie in `folder` or below it, links followed.
[[nodiscard]] inline std::filesystem::path file_inside(const std::filesystem::path& folder, std::string_view location) {
  namespace fs = std::filesystem;
  const auto refusal = [&](std::string_view cause) {
    return input_error{fmt::format("its external data {} {}", quote(location), cause)};
  };
  constexpr std::string_view outside = "is not inside the model's folder; move it there, and refer to it by its name";
  if (folder.empty()) throw refusal("cannot be found for a model that is not read from a file");
  if (location.size() > 4096 || location.find('\0') != std::string_view::npos) throw refusal("is not a file's name");
  const fs::path relative{location};
  if (relative.has_root_path() || std::ranges::find(relative, fs::path{".."}) != relative.end()) throw refusal(outside);
  std::error_code failed;
  const fs::path root = fs::canonical(folder, failed);
  fs::path file = failed ? root : fs::canonical(root / relative, failed);
  if (failed) throw refusal(fmt::format("cannot be opened ({}); keep it beside the model", failed.message()));
  if (std::ranges::mismatch(root, file).in1 != root.end()) throw refusal(outside);
  if (!fs::is_regular_file(file, failed)) throw refusal("is not a regular file");
  return file;
}

[[nodiscard]] inline std::string external_bytes(std::string_view message, const std::filesystem::path& folder,
                                                std::size_t size) {
  std::string_view location;
  std::uint64_t offset = 0;
  std::uint64_t length = size;
  for (auto fields = fields_of(message); fields.next(13, protozero::pbf_wire_type::length_delimited);) {
    const std::string_view entry = bytes_of(fields);
    const std::string_view key = only_field(entry, 1);
    const std::string_view value = only_field(entry, 2);
    if (key == "location") location = value;
    if (key != "offset" && key != "length") continue;
    const auto [end, error] =
        std::from_chars(value.data(), value.data() + value.size(), key == "offset" ? offset : length);
    if (error != std::errc{} || end != value.data() + value.size())
      throw input_error{fmt::format("the {} of its external data is {}, not a number of bytes", key, quote(value))};
  }
  if (length != size) throw input_error{fmt::format("its shape needs {} bytes, but it declares {}", size, length)};
  const std::filesystem::path path = file_inside(folder, location);
  std::error_code failed;
  const std::uint64_t stored = std::filesystem::file_size(path, failed);
  if (offset > stored || size > stored - offset)
    throw input_error{fmt::format("its external data {} is truncated", quote(location))};
  std::string bytes(size, '\0');
  std::ifstream file{path, std::ios::binary};
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), static_cast<std::streamsize>(size)))
    throw input_error{fmt::format("its external data {} cannot be read", quote(location))};
  return bytes;
}

/// The items of a repeated field of `Stored` numbers, packed or not. Stops once there are more than `most`.
template <class Stored, class Item>
[[nodiscard]] std::vector<Item> repeated(std::string_view message, std::uint32_t number, std::size_t most) {
  std::vector<Item> items;
  const auto keep = [&](auto packed) {
    for (auto at = packed.begin(); at != packed.end() && items.size() <= most; ++at)
      items.push_back(static_cast<Item>(static_cast<Stored>(*at)));
  };
  for (auto fields = fields_of(message); items.size() <= most && fields.next(number);) {
    const std::uint32_t key = fields.tag_and_type();
    if constexpr (std::is_same_v<Stored, float>) {
      if (key == float_field(number)) {
        keep(std::array{fields.get_float()});
        continue;
      }
      if (key == bytes_field(number)) {
        keep(fields.get_packed_float());
        continue;
      }
    } else if constexpr (std::is_same_v<Stored, double>) {
      if (key == double_field(number)) {
        keep(std::array{fields.get_double()});
        continue;
      }
      if (key == bytes_field(number)) {
        keep(fields.get_packed_double());
        continue;
      }
    } else {
      if (key == varint_field(number)) {
        keep(std::array{fields.get_int64()});
        continue;
      }
      if (key == bytes_field(number)) {
        keep(fields.get_packed_int64());
        continue;
      }
    }
    fields.skip();
  }
  return items;
}

/// `number` is the field that lists numbers of this type when they are not stored as raw bytes.
template <class Stored>
[[nodiscard]] std::vector<double> stored_numbers(std::string_view message, const std::filesystem::path& folder,
                                                 std::uint32_t number, std::size_t count) {
  std::vector<double> numbers = repeated<Stored, double>(message, number, count);
  std::string_view raw = only_field(message, 9);
  const bool external = integer_field(message, 14) == 1;
  if (int{external} + int{!raw.empty()} + int{!numbers.empty()} > 1) throw input_error{"it is stored in two ways"};
  const std::string outside = external ? external_bytes(message, folder, count * sizeof(Stored)) : std::string{};
  if (external) raw = outside;
  if (raw.empty() ? numbers.size() != count : raw.size() != count * sizeof(Stored))
    throw input_error{fmt::format("it is truncated or malformed: it does not hold the {} numbers of its shape", count)};
  if (raw.empty()) return numbers;
  numbers.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    Stored item{};
    std::memcpy(&item, &raw[i * sizeof item], sizeof item);
    numbers[i] = static_cast<double>(item);
  }
  return numbers;
}

/// The float16 number that has these bits.
[[nodiscard]] inline double half_of(unsigned bits) noexcept {
  const auto exponent = static_cast<int>(bits >> 10U & 31U);
  const unsigned fraction = bits & 1023U;
  const double special = fraction == 0 ? infinity : std::nan("");
  const double size =
      exponent == 31 ? special : std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return (bits & 0x8000U) != 0 ? -size : size;
}

/// Decodes a TensorProto. Infinities pass, since a limit of a Clip may be one.
[[nodiscard]] inline tensor stored_tensor(std::string_view name, std::string_view message,
                                          const std::filesystem::path& folder) try {
  tensor stored{.dims = shape_of(repeated<std::int64_t, std::int64_t>(message, 1, limits::tensor_rank)),
                .type = element_of(integer_field(message, 2)),
                .name = name};
  if (fields_of(message).next(3)) throw input_error{"it is stored in segments, which is not supported"};
  const std::size_t count = stored.size();
  switch (stored.type) {
    case element::float32: stored.numbers = stored_numbers<float>(message, folder, 4, count); break;
    case element::float64: stored.numbers = stored_numbers<double>(message, folder, 10, count); break;
    case element::int32: stored.numbers = stored_numbers<std::int32_t>(message, folder, 5, count); break;
    case element::int64: stored.numbers = stored_numbers<std::int64_t>(message, folder, 7, count); break;
    case element::uint8: stored.numbers = stored_numbers<std::uint8_t>(message, folder, 5, count); break;
    case element::int8: stored.numbers = stored_numbers<std::int8_t>(message, folder, 5, count); break;
    case element::uint16: stored.numbers = stored_numbers<std::uint16_t>(message, folder, 5, count); break;
    case element::int16: stored.numbers = stored_numbers<std::int16_t>(message, folder, 5, count); break;
    case element::uint32: stored.numbers = stored_numbers<std::uint32_t>(message, folder, 11, count); break;
    case element::uint64: stored.numbers = stored_numbers<std::uint64_t>(message, folder, 11, count); break;
    case element::float16:
      stored.numbers = stored_numbers<std::uint16_t>(message, folder, 5, count);
      for (double& number : stored.numbers) number = half_of(static_cast<unsigned>(number));
      break;
    case element::boolean:
      stored.numbers = stored_numbers<std::uint8_t>(message, folder, 5, count);
      for (double& number : stored.numbers) number = std::min(number, 1.0);
  }
  if (std::ranges::any_of(stored.numbers, [](double number) { return std::isnan(number); }))
    throw input_error{"it holds a NaN, but weights must be finite; check whether training diverged"};
  return stored;
} catch (const input_error& error) {
  throw input_error{fmt::format("tensor {}: {}", quote(name), error.what())};
}

}  // namespace rlverif::detail::onnx
