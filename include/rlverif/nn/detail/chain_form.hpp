#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <ranges>
#include <rlverif/nn/network.hpp>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// The same network, with each maximum or minimum of many values taken in rounds of pairs.
[[nodiscard]] inline network with_extremes_in_pairs(const network& net) {
  network same{net.input_size()};
  network::value_list names = same.outputs();
  for (const layer& given : net.layers()) {
    layer next = renamed(given, names);
    for (auto* many = std::get_if<extremes>(&next.sums); many != nullptr && many->length > 2;) {
      const std::size_t left = (many->length + 1) / 2;
      extremes pairs{.sign = many->sign};
      for (std::size_t at = 0; at < many->size() * left; ++at) {
        const std::span window = many->window(at / left);
        pairs.sources.insert(pairs.sources.end(), {window[at % left], window[many->length - 1 - at % left]});
      }
      const network::value_list winners = same.add(layer_of(std::move(pairs)));
      many->sources.resize(winners.size());
      std::ranges::transform(winners, many->sources.begin(), id_of);
      many->length = left;
    }
    const network::value_list added = same.add(std::move(next));
    names.insert(names.end(), added.begin(), added.end());
  }
  network::value_list outputs = net.outputs();
  for (std::size_t& value : outputs) value = names[value];
  same.set_outputs(std::move(outputs));
  return same;
}

/// A network as layers that each read the whole of the one before, which is what an `mlp` holds.
///
/// A value that a later layer needs is copied through those between: as itself, or through a ReLU as its positive and
/// negative parts. One of the two is zero, so neither way rounds anything.
class chain_form {
 public:
  std::vector<layer> layers;
  std::map<std::size_t, std::size_t> selections;  ///< The layers that a `larger_of` follows, and its pairs.
  bool ends_in_softmax = false;
  bool ends_in_log_softmax = false;

  /// Throws `input_error` if the network has no such form within so many weights.
  chain_form(const network& given, std::size_t most_weights)
      : width_{static_cast<Eigen::Index>(given.input_size())}, most_weights_{most_weights} {
    if (given.choices.size() > 1) throw input_error{"an mlp makes only one choice"};
    const network net = with_extremes_in_pairs(given);
    const network::value_list outputs = without_normalising(net);
    const std::vector<std::size_t> last_use = last_uses(net, outputs);
    for (std::size_t i = 0; i < net.input_size(); ++i) held_[i] = {static_cast<Eigen::Index>(i), false};
    std::vector<std::pair<const layer*, std::size_t>> needed;
    for (std::size_t first = net.input_size(); const layer& next : net.layers()) {
      if (std::ranges::max(std::span{last_use}.subspan(first, next.size())) > 0) needed.emplace_back(&next, first);
      first += next.size();
    }
    // These come first, since both are made of branches.
    for (const auto& [next, first] : needed) {
      if (std::holds_alternative<softmaxes>(next->sums))
        throw input_error{"an mlp can have only one softmax, over all of its outputs"};
      const auto* larger = std::get_if<extremes>(&next->sums);
      if (!is_linear(*next) && (larger == nullptr || larger->length != 2))
        throw input_error{"an mlp cannot multiply, normalise or mask its values"};
    }
    for (const auto& [next, first] : needed) add(*next, first, last_use);
    const auto in_place = [&, column = Eigen::Index{0}](std::size_t value) mutable {
      return held_.at(value).column == column++ && held_.at(value).sign == 1;
    };
    if (!layers.empty() && std::ssize(outputs) == width_ && std::ranges::all_of(outputs, in_place)) return;
    Eigen::MatrixXd chosen = blank(std::ssize(outputs));
    for (Eigen::Index row = 0; const std::size_t value : outputs) read(chosen, row++, value, 1);
    layers.push_back(layer_of(std::move(chosen)));
  }

 private:
  struct place {
    Eigen::Index column = 0;
    bool in_parts = false;  ///< The next column has its negative part.
    double sign = 1;        ///< The smaller of two values is held as the larger of their negatives.
  };

  /// The scores, if the layer's sums are each of them less their log-sum-exp. PyTorch's Categorical spells that out.
  [[nodiscard]] static network::value_list normalised_by(const network& net, const layer& last) {
    if (const auto* soft = std::get_if<softmaxes>(&last.sums)) {
      if (soft->groups() != 1 || soft->gives == softmaxes::result::log_sum_exp) return {};
      return {soft->sources.begin(), soft->sources.end()};
    }
    if (!last.bias.isZero(0) || last.roundings > 0) return {};
    for (std::size_t total = net.input_size(); const layer& next : net.layers()) {
      const auto* soft = std::get_if<softmaxes>(&next.sums);
      bool fits = soft != nullptr && soft->gives == softmaxes::result::log_sum_exp && next.size() == 1 &&
                  soft->length == last.size();
      for (std::size_t row = 0; fits && row < last.size(); ++row) {
        std::map<std::size_t, double> terms;
        each_term(last, row, [&](std::size_t value, double weight) { terms[value] = weight; });
        fits = terms == std::map<std::size_t, double>{{soft->sources[row], 1}, {total, -1}};
      }
      if (fits) return {soft->sources.begin(), soft->sources.end()};
      total += next.size();
    }
    return {};
  }

  [[nodiscard]] network::value_list without_normalising(const network& net) {
    network::value_list outputs = net.outputs();
    std::size_t end = net.value_count();
    for (const layer& last : std::views::reverse(net.layers())) {
      end -= last.size();
      const auto is_own = [at = end](std::size_t value) mutable { return value == at++; };
      const auto* scored = std::get_if<softmaxes>(&last.sums);
      const bool soft = std::holds_alternative<exponential_activation>(last.function) ||
                        (scored != nullptr && scored->gives == softmaxes::result::probabilities);
      if (outputs.size() != last.size() || !std::ranges::all_of(outputs, is_own) ||
          !(soft || std::holds_alternative<identity>(last.function)))
        continue;
      network::value_list scores = normalised_by(net, last);
      if (scores.size() != last.size()) continue;
      if (soft && (ends_in_softmax || ends_in_log_softmax)) break;
      ends_in_softmax = ends_in_softmax || soft;
      ends_in_log_softmax = !ends_in_softmax;
      outputs = std::move(scores);
    }
    return outputs;
  }

  /// For each value, the first value of the last layer that needs it, past all for an output, or 0 if none does.
  [[nodiscard]] static std::vector<std::size_t> last_uses(const network& net, const network::value_list& outputs) {
    std::vector<std::size_t> last_use(net.value_count());
    for (const std::size_t value : outputs) last_use[value] = net.value_count();
    std::size_t first = net.value_count();
    for (const layer& next : std::views::reverse(net.layers())) {
      first -= next.size();
      if (std::ranges::max(std::span{last_use}.subspan(first, next.size())) == 0) continue;
      const auto use = [&](std::size_t value, double /*weight*/ = 0) {
        last_use[value] = std::max(last_use[value], first);
      };
      if (const auto* larger = std::get_if<extremes>(&next.sums)) std::ranges::for_each(larger->sources, use);
      for (std::size_t row = 0; row < next.size(); ++row) each_term(next, row, use);
    }
    return last_use;
  }

  [[nodiscard]] Eigen::MatrixXd blank(Eigen::Index rows) {
    weights_ += static_cast<std::size_t>(rows * width_);
    if (weights_ > most_weights_)
      throw input_error{"as an mlp it would have more than " + std::to_string(most_weights_) + " weights"};
    return Eigen::MatrixXd::Zero(rows, width_);
  }

  void read(Eigen::MatrixXd& weights, Eigen::Index row, std::size_t value, double weight) const {
    if (weight == 0) return;
    const place from = held_.at(value);
    weights(row, from.column) = from.sign * weight;
    if (from.in_parts) weights(row, from.column + 1) = -weight;
  }

  void add(const layer& next, std::size_t first, const std::vector<std::size_t>& last_use) {
    const bool in_parts = std::holds_alternative<relu>(next.function);
    const auto* larger = std::get_if<extremes>(&next.sums);
    const double sign = larger != nullptr ? larger->sign : 1;
    std::map<std::size_t, place> kept;
    Eigen::Index rows = 0;
    for (; rows < next.bias.size(); ++rows) kept[first + static_cast<std::size_t>(rows)] = {rows, false, sign};
    if (larger != nullptr) rows *= 2;
    for (const auto& entry : held_) {
      if (last_use[entry.first] <= first) continue;
      if (!in_parts && !std::holds_alternative<identity>(next.function))
        throw input_error{"an mlp can carry a branch or a skip connection past no activation but ReLU"};
      kept[entry.first] = {rows, in_parts};
      rows += in_parts ? 2 : 1;
    }
    Eigen::MatrixXd weights = blank(rows);
    for (const auto& [value, to] : kept) {
      if (value < first) {
        read(weights, to.column, value, 1);
        if (to.in_parts) read(weights, to.column + 1, value, -1);
      } else if (larger != nullptr) {
        read(weights, to.column, larger->window(value - first)[0], sign);
        read(weights, to.column + next.bias.size(), larger->window(value - first)[1], sign);
      } else {
        each_term(next, value - first,
                  [&, row = to.column](std::size_t from, double weight) { read(weights, row, from, weight); });
      }
    }
    if (larger != nullptr) selections[layers.size()] = next.size();
    layer& made = layers.emplace_back(layer_of(std::move(weights), next.function));
    made.roundings = next.roundings;
    made.bias.head(next.bias.size()) = next.bias;
    held_ = std::move(kept);
    width_ = rows;
  }

  std::map<std::size_t, place> held_;  // Where the last layer has each value.
  Eigen::Index width_;
  std::size_t most_weights_;
  std::size_t weights_ = 0;
};

}  // namespace rlverif::detail
