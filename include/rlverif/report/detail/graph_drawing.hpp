#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <rlverif/report/detail/colours.hpp>
#include <rlverif/report/detail/markup.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// A path through a chain, drawn from left to right over as many rows as it takes.
namespace rlverif::detail {

struct path_node {
  std::string name;
  std::string note{};   ///< A second line.
  std::string edge{};   ///< On the arrow that leads here, such as its probability. The first node has no arrow.
  bool dashed = false;  ///< That arrow is.
  bool failure = false;
};

/// At most `most` nodes, one of which stands for the middle of a longer path. Its arrow is dashed if any there is.
[[nodiscard]] inline std::vector<path_node> abridged_path(std::span<const path_node> path, std::size_t most) {
  if (path.size() <= most) return {path.begin(), path.end()};
  const auto head = path.first(most / 2);
  const auto tail = path.last(most - head.size() - 1);
  const auto middle = path.subspan(head.size(), path.size() - head.size() - tail.size());
  std::vector<path_node> kept{head.begin(), head.end()};
  kept.push_back({.name = fmt::format("{} states", middle.size()),
                  .note = "not shown",
                  .edge = middle[0].edge,
                  .dashed = std::ranges::any_of(middle, &path_node::dashed)});
  kept.insert(kept.end(), tail.begin(), tail.end());
  return kept;
}

[[nodiscard]] inline markup node_drawing(const path_node& node, double left, double middle, double width) {
  markup all;
  all.add(R"(<g><title>{} {}</title><rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="44" rx="6" )", node.name,
          node.note, left, middle - 22, width);
  all.add(R"(fill="{}" stroke="{}" stroke-width="{}"/>)", node.failure ? "#fcf3ec" : "#edf5fa",
          node.failure ? colours::vermilion : colours::blue, node.failure ? 3 : 1);
  all.add(R"(<text class="name" x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)", left + width / 2,
          middle + (node.note.empty() ? 4.5 : -3), shortened(node.name, (width - 12) / 1.1));
  return all.add(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text></g>)", left + width / 2, middle + 14,
                 shortened(node.note, width - 10));
}

/// Of `full_width`. It takes at most eight rows, so that it fits on paper; a longer path loses its middle.
[[nodiscard]] inline markup path_graph(std::string_view title, std::span<const path_node> path) {
  constexpr double row_height = 76;
  constexpr double margin = 14;
  double width = 80;
  double arrow = 50;
  for (const path_node& node : path) {
    width = std::clamp(std::max(1.1 * text_width(node.name), text_width(node.note)) + 16, width, 210.0);
    arrow = std::clamp(text_width(node.edge) + 20, arrow, 110.0);
  }
  const auto columns = static_cast<std::size_t>((full_width - 2 * margin) / (width + arrow));
  const std::vector<path_node> nodes = abridged_path(path, 8 * columns);
  const bool wraps = nodes.size() > columns;
  if (wraps) arrow = (full_width - 2 * margin) / static_cast<double>(columns) - width;
  const double start = wraps ? margin : (full_width - static_cast<double>(nodes.size()) * (width + arrow) - arrow) / 2;
  markup all;
  double middle = 26;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const double left = start + arrow + static_cast<double>(i % columns) * (width + arrow);
    markup route;
    if (i > 0 && i % columns == 0) {  // Back between the rows, from the end of the one above.
      route.add("M{:.1f} {:.1f}h10v{:g}H{:.1f}v{:g}", full_width - margin, middle, row_height / 2, margin - 4,
                row_height / 2);
      middle += row_height;
    } else {
      route.add("M{:.1f} {:.1f}", left - arrow, middle);
    }
    if (i > 0) {
      all.add(R"(<path d="{}H{:.1f}" fill="none" stroke="#525c69" stroke-width="1.5" stroke-dasharray="{}"/>)", route,
              left - 8, nodes[i].dashed ? "5 4" : "none");
      all.add(R"(<path d="M{:.1f} {:.1f}l-9 -4.5v9z" fill="#525c69"/>)", left - 1, middle);
      all.add(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)", left - arrow / 2 - 2, middle - 8,
              shortened(nodes[i].edge, arrow - 10));
    }
    all.add("{}\n", node_drawing(nodes[i], left, middle, width));
  }
  return svg_image(title, full_width, middle + 26, all);
}

}  // namespace rlverif::detail
