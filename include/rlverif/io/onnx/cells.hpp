#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <rlverif/io/onnx/step.hpp>
#include <rlverif/nn/detail/cell_layers.hpp>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

// RNN, GRU and LSTM, for a single step from a state that is given, or unrolled over a history.
namespace rlverif::detail::onnx::op {

/// `order` says where ONNX keeps each of PyTorch's gates.
[[nodiscard]] inline cell_weights weights_of_cell(step& s, std::span<const std::size_t> order, std::size_t units,
                                                  std::size_t direction, std::size_t directions) {
  const std::size_t rows = order.size() * units;
  const auto block = [&](std::size_t input, const shape& dims, std::size_t first, std::size_t columns) {
    Eigen::MatrixXd numbers =
        Eigen::MatrixXd::Zero(static_cast<Eigen::Index>(rows), static_cast<Eigen::Index>(columns));
    if (!s.has(input)) return numbers;
    const tensor& given = s.in(input);
    if (!given.exact_constant() || given.dims != dims)
      throw input_error{fmt::format("its input {} must be a stored tensor of shape {}", input + 1, to_text(dims))};
    for (std::size_t i = 0; double& number : numbers.reshaped<Eigen::RowMajor>()) {
      const std::size_t row = i / columns;
      number = given.numbers[direction * (given.size() / directions) + first +
                             (order[row / units] * units + row % units) * columns + i++ % columns];
    }
    return numbers;
  };
  const std::size_t inputs = s.in(0).dims[2];
  if (s.in(1).size() != directions * rows * inputs || s.in(2).size() != directions * rows * units)
    throw input_error{"its weights do not fit its input and its state"};
  return {block(1, {directions, rows, inputs}, 0, inputs), block(2, {directions, rows, units}, 0, units),
          block(3, {directions, 2 * rows}, 0, 1), block(3, {directions, 2 * rows}, rows, 1)};
}

/// The sizes of a recurrent node, and where its tensors keep each sequence.
struct sequences {
  std::size_t steps = 0, batch = 0, directions = 1, units = 0;
  bool batch_first;
  bool reversed = false;

  /// A single step from a fixed state is refused, as a policy whose memory the export has lost.
  sequences(step& s, std::size_t states) : batch_first{s.flag("layout")} {
    const std::string_view direction = s.text("direction", "forward");
    reversed = direction == "reverse";
    directions = direction == "bidirectional" ? 2 : 1;
    if (directions == 1 && !reversed && direction != "forward")
      throw input_error{fmt::format("its direction {} is unknown", quote(direction))};
    if (s.in(0).rank() != 3 || s.in(0).size() == 0 || s.in(2).rank() != 3 || s.in(2).size() == 0)
      throw input_error{"its input and its weights need three axes each"};
    steps = s.in(0).dims[batch_first ? 1 : 0];
    batch = s.in(0).dims[batch_first ? 0 : 1];
    units = s.in(2).dims[2];
    if (std::cmp_not_equal(s.integer("hidden_size", static_cast<std::int64_t>(units)), units))
      throw input_error{fmt::format("its hidden_size is not that of its weights, {}", units)};
    if ((s.has(4) && !s.in(4).filled_with(static_cast<double>(steps))) || s.has(7) || s.flag("input_forget"))
      throw input_error{
          "shorter sequences, peepholes and coupled gates are not supported; export the cell's arithmetic"};
    bool remembers = true;
    for (std::size_t i = 5; i < 5 + states; ++i) remembers = remembers && s.has(i) && s.in(i).variable;
    if (steps * batch == 1 && !remembers) {
      throw input_error{
          "it must take a history, or a state that comes from the graph's inputs; export a single step, like "
          "forward(x, h) -> (y, h)"};
    }
  }

  [[nodiscard]] shape state_dims() const {
    return batch_first ? shape{batch, directions, units} : shape{directions, batch, units};
  }
  [[nodiscard]] shape result_dims() const {
    return batch_first ? shape{batch, steps, directions, units} : shape{steps, directions, batch, units};
  }
  [[nodiscard]] std::size_t input_row(std::size_t t, std::size_t b) const noexcept {
    return batch_first ? b * steps + t : t * batch + b;
  }
  [[nodiscard]] std::size_t state_row(std::size_t d, std::size_t b) const noexcept {
    return batch_first ? b * directions + d : d * batch + b;
  }
  [[nodiscard]] std::size_t result_row(std::size_t t, std::size_t d, std::size_t b) const noexcept {
    return batch_first ? (b * steps + t) * directions + d : (t * directions + d) * batch + b;
  }
};

/// Whether an RNN's activation is ReLU. The others must have their usual ones.
[[nodiscard]] inline bool uses_relu(step& s, std::span<const std::string_view> usual, std::size_t direction) {
  const attribute* named = s.find("activations", attribute::form::texts);
  if (named == nullptr) return false;
  // The schema's default lists both directions, whether or not there are two.
  if (named->texts.size() == 2 * usual.size() || (named->texts.size() == usual.size() && direction == 0)) {
    const auto own = std::span{named->texts}.subspan(direction * usual.size(), usual.size());
    if (std::ranges::equal(own, usual)) return false;
    if (usual.size() == 1 && own[0] == "Relu") return true;
  }
  throw input_error{"its activations are not supported; use the usual ones, or Relu in an RNN"};
}

/// The hidden state after one step, and an LSTM's cell.
template <std::size_t Gates>
[[nodiscard]] std::array<value_list, 2> stepped(step& s, const cell_layers& layers, const value_list& memory,
                                                bool rectified) {
  if (Gates == 1) return {layers.elman(rectified ? activation{relu{}} : tanh_activation{}), {}};
  if (Gates == 3) return {layers.gru(!s.flag("linear_before_reset")), {}};
  return layers.lstm(memory);
}

/// With 1, 3 or 4 gates.
template <std::size_t Gates>
tensor cell(step& s) {
  constexpr std::size_t count = Gates == 4 ? 2 : 1;
  constexpr auto order = Gates == 3 ? std::array<std::size_t, 4>{1, 0, 2} : std::array<std::size_t, 4>{0, 2, 3, 1};
  constexpr std::array<std::string_view, 3> usual{"Sigmoid", "Tanh", "Tanh"};
  const sequences all{s, count};
  const std::size_t width = s.in(0).dims[2];
  if (Gates == 3) static_cast<void>(s.flag("linear_before_reset"));
  std::vector<tensor> states;
  for (std::size_t i = 5; i < 5 + count; ++i) {
    tensor& state = states.emplace_back(s.has(i) ? s.take(i) : s.stretch(scalar(0, s.in(0).type), all.state_dims()));
    if (state.size() != size_of(all.state_dims()))
      throw input_error{fmt::format("its state must have the shape {}", to_text(all.state_dims()))};
    state.dims = all.state_dims();
    s.values(state);
  }
  tensor result = placeholder(all.result_dims(), s.in(0).type);
  const auto row = [&](tensor& of, std::size_t i) { return std::span{of.values}.subspan(i * all.units, all.units); };
  for (std::size_t d = 0; d < all.directions; ++d) {
    const bool rectified = uses_relu(s, std::span{usual}.subspan(Gates == 1 ? 2 : 0, Gates == 1 ? 1 : Gates - 1), d);
    if (!s.live) continue;
    const cell_weights numbers = weights_of_cell(s, std::span{order}.first(Gates), all.units, d, all.directions);
    for (std::size_t at = 0; at < all.steps * all.batch; ++at) {
      const std::size_t b = at / all.steps;
      const std::size_t t = all.reversed || d == 1 ? all.steps - 1 - at % all.steps : at % all.steps;
      s.make_room(Gates * all.units, width + all.units + 64);
      const auto listed = [](std::span<const std::size_t> values) { return value_list{values.begin(), values.end()}; };
      const value_list seen = listed(std::span{s.values(s.in(0))}.subspan(all.input_row(t, b) * width, width));
      const value_list hidden = listed(row(states.front(), all.state_row(d, b)));
      const auto next = stepped<Gates>(s, {s.graph->net, numbers, Gates, seen, hidden},
                                       listed(row(states.back(), all.state_row(d, b))), rectified);
      for (std::size_t i = 0; i < count; ++i)
        std::ranges::copy(next.at(i), row(states[i], all.state_row(d, b)).begin());
      std::ranges::copy(next[0], row(result, all.result_row(t, d, b)).begin());
    }
  }
  states.resize(std::min(count, s.source().outputs.size() - 1));
  s.further_results = std::move(states);
  return result;
}

}  // namespace rlverif::detail::onnx::op
