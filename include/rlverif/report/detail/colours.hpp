#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

// Colours that colour-blind readers can tell apart.
namespace rlverif::detail {

/// Okabe and Ito's palette without its yellow, which is faint on white, and with a grey.
namespace colours {
inline constexpr std::string_view blue = "#0072b2";
inline constexpr std::string_view vermilion = "#d55e00";
inline constexpr std::string_view green = "#009e73";
inline constexpr std::string_view purple = "#cc79a7";
inline constexpr std::string_view orange = "#e69f00";
inline constexpr std::string_view sky = "#56b4e9";
inline constexpr std::string_view black = "#000000";
inline constexpr std::string_view grey = "#8a939e";
}  // namespace colours

struct plot_style {
  std::string label{};  ///< In the legend, once however many marks have it. May be empty.
  std::string_view colour = colours::blue;
  std::size_t pattern = 0;  ///< Chooses the dashes of a line and the shape of a point: 0 is solid and round.
  double width = 2;         ///< Of a line, in pixels. Points grow with it.
  double opacity = 1;
};

/// The style of the series of that index, which differs from its neighbours' in colour and in pattern.
[[nodiscard]] inline plot_style series_style(std::size_t index, std::string label = {}) {
  constexpr std::array order{colours::blue,   colours::vermilion, colours::green, colours::purple,
                             colours::orange, colours::sky,       colours::black};
  return {.label = std::move(label), .colour = order[index % order.size()], .pattern = index};
}

/// For a threshold or a diagonal.
[[nodiscard]] inline plot_style reference_style(std::string label = {}) {
  return {.label = std::move(label), .colour = colours::black, .pattern = 1, .width = 1, .opacity = 0.7};
}

[[nodiscard]] constexpr std::string_view dashes(std::size_t pattern) noexcept {
  constexpr std::array<std::string_view, 4> all{"none", "7 4", "2 3", "9 3 2 3"};
  return all[pattern % all.size()];
}

/// From pale yellow at 0 to dark purple at 1. It only darkens, so it also reads in grey.
[[nodiscard]] inline std::string ramp_colour(double share) {
  constexpr std::array<std::array<double, 3>, 5> stops{
      {{255, 243, 191}, {250, 182, 90}, {222, 102, 50}, {150, 38, 80}, {52, 16, 72}}};
  const double place = 4 * (share > 0 ? std::min(share, 1.0) : 0);
  const std::size_t below = std::min<std::size_t>(static_cast<std::size_t>(place), 3);
  const auto channel = [&](std::size_t i) {
    return std::lround(std::lerp(stops[below][i], stops[below + 1][i], place - static_cast<double>(below)));
  };
  return fmt::format("#{:02x}{:02x}{:02x}", channel(0), channel(1), channel(2));
}

}  // namespace rlverif::detail
