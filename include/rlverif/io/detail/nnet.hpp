#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <map>
#include <rlverif/core/budget.hpp>
#include <rlverif/core/error.hpp>
#include <rlverif/core/wording.hpp>
#include <rlverif/nn/network.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rlverif::detail {

/// After its comments, a .nnet file has these lines: the counts of layers, inputs and outputs, and the largest size;
/// the sizes; an unused flag; the inputs' least values, and their greatest; the means, and the ranges, each with a last
/// one for all outputs. Then each layer has a line of weights for each neuron, and a line for each bias.
class nnet_parser {
 public:
  /// The text must outlive it.
  nnet_parser(std::string_view text, std::string name, const budget& time = {})
      : rest_{text}, name_{std::move(name)}, time_{time} {}

  [[nodiscard]] network parse() && try {
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
    const std::vector<std::size_t> counts = sizes(4, "the counts of layers, inputs and outputs, and the largest size");
    const std::vector<std::size_t> widths = sizes(counts[0] + 1, "the sizes of the layers");
    if (widths.front() != counts[1] || widths.back() != counts[2])
      throw input_error{"the first and the last size are not the counts of inputs and outputs"};
    static_cast<void>(next_line());
    network net{counts[1]};
    net.scalar = precision::float64;
    net.source = {{{"input", "float64", {counts[1]}}}, {{"output", "float64", {counts[2]}}}};
    add_clips(net);
    const std::vector<double> means = numbers(counts[1] + 1, "the means");
    const std::vector<double> ranges = numbers(counts[1] + 1, "the ranges");
    add_normalisation(net, means, ranges);
    for (std::size_t i = 1; i < widths.size(); ++i) add_layer(net, widths[i], i + 1 < widths.size());
    if (ranges.back() != 1 || means.back() != 0) {
      layer scaled = layer_of(sparse_sums::diagonal(counts[2], ranges.back()));
      scaled.bias.setConstant(means.back());
      net.then(std::move(scaled));
    }
    if (!next_line().empty()) throw input_error{"there is more after the last layer"};
    return net;
  } catch (const reading_timeout&) {
    throw;
  } catch (const input_error& error) {
    throw input_error{fmt::format("{}, line {}: {}", name_, line_, error.what())};
  }

 private:
  /// Empty at the end.
  [[nodiscard]] std::string_view next_line() {
    while (!rest_.empty()) {
      const std::string_view line = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
      if (++line_ % 256 == 0 && time_.spent()) throw reading_timeout{name_ + ": time ran out while it was being read"};
      if (!trim(line).empty() && !trim(line).starts_with("//")) return trim(line);
    }
    return {};
  }

  /// Only `limits` may be infinite.
  [[nodiscard]] std::vector<double> numbers(std::size_t count, std::string_view what, bool limits = false) {
    std::vector<double> found;
    std::string_view line = next_line();
    if (line.empty()) throw input_error{fmt::format("the file ends before {}", what)};
    while (!line.empty() && found.size() <= count) {
      const std::string_view cell = line.substr(0, line.find(','));
      line.remove_prefix(std::min(cell.size() + 1, line.size()));
      const std::string_view text = trim(cell).substr(trim(cell).starts_with('+') ? 1 : 0);
      double& number = found.emplace_back();
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      if (error != std::errc{} || end != text.data() + text.size() || std::isnan(number) ||
          (std::isinf(number) && !limits)) {
        throw input_error{fmt::format("{} is not a finite number", quote(cell))};
      }
    }
    if (found.size() == count) return found;
    throw input_error{
        fmt::format("it should hold {}: {}, with commas between them", what, wording::counted(count, "number"))};
  }

  [[nodiscard]] std::vector<std::size_t> sizes(std::size_t count, std::string_view what) {
    std::vector<std::size_t> found;
    found.reserve(count);
    for (const double number : numbers(count, what)) {
      if (number < 1 || number > limits::network_values || number != std::trunc(number))
        throw input_error{fmt::format("{} is not a size from 1 to {}", number, limits::network_values)};
      found.push_back(static_cast<std::size_t>(number));
    }
    return found;
  }

  /// A layer has one activation, so each distinct pair of limits gets its own.
  void add_clips(network& net) {
    const std::vector<double> least = numbers(net.input_size(), "the least values of the inputs", true);
    const std::vector<double> most = numbers(net.input_size(), "the greatest values of the inputs", true);
    std::map<std::pair<double, double>, network::value_list> alike;
    for (std::size_t i = 0; i < least.size(); ++i) {
      if (!clip{least[i], most[i]}.valid()) throw input_error{fmt::format("the limits of input {} are crossed", i)};
      if (std::isfinite(least[i]) || std::isfinite(most[i])) alike[{least[i], most[i]}].push_back(i);
    }
    network::value_list held = net.outputs();
    for (const auto& [ends, inputs] : alike) {
      const auto clipped =
          net.add(inputs, layer_of(sparse_sums::diagonal(inputs.size()), clip{ends.first, ends.second}));
      for (std::size_t i = 0; i < inputs.size(); ++i) held[inputs[i]] = clipped[i];
    }
    net.set_outputs(std::move(held));
  }

  static void add_normalisation(network& net, const std::vector<double>& means, const std::vector<double>& ranges) {
    layer centred = layer_of(sparse_sums::diagonal(net.input_size()));
    sparse_sums each;
    for (std::size_t i = 0; i < net.input_size(); ++i) {
      if (!std::isnormal(1 / ranges[i])) throw input_error{fmt::format("the range of input {} is {}", i, ranges[i])};
      centred.bias[static_cast<Eigen::Index>(i)] = -means[i];
      each.add(i, 1 / ranges[i]).end_row();
    }
    if (!centred.bias.isZero(0)) net.then(std::move(centred));
    if (std::ranges::all_of(ranges.begin(), ranges.end() - 1, [](double range) { return range == 1; })) return;
    layer divided = layer_of(std::move(each));
    divided.roundings = 2;
    net.then(std::move(divided));
  }

  void add_layer(network& net, std::size_t neurons, bool hidden) {
    const std::size_t sources = net.output_size();
    net.check_room(neurons, sources);
    if (neurons * sources > rest_.size()) throw input_error{"the file ends before the weights of its next layer"};
    Eigen::MatrixXd weights{static_cast<Eigen::Index>(neurons), static_cast<Eigen::Index>(sources)};
    Eigen::VectorXd bias{weights.rows()};
    for (auto row : weights.rowwise()) std::ranges::copy(numbers(sources, "the weights of a neuron"), row.begin());
    for (double& own : bias) own = numbers(1, "a bias")[0];
    net.then({std::move(weights), std::move(bias), hidden ? activation{relu{}} : identity{}});
  }

  std::string_view rest_;
  std::string name_;
  budget time_;
  std::size_t line_ = 0;
};

}  // namespace rlverif::detail
