#pragma once

#include <array>
#include <cstddef>
#include <rlverif/nn/network.hpp>
#include <string>
#include <utility>

namespace rlverif {

/// The numbers of a recurrent cell, with the gates' rows stacked as PyTorch has them: reset, update and new for a GRU;
/// input, forget, cell and output for an LSTM.
struct cell_weights {
  Eigen::MatrixXd input;
  Eigen::MatrixXd recurrent;
  Eigen::VectorXd input_bias;
  Eigen::VectorXd recurrent_bias;
};

namespace detail {

/// Adds one step of a cell to a network. All that it is given must outlive it.
class cell_layers {
 public:
  using values = network::value_list;

  cell_layers(network& net, const cell_weights& numbers, Eigen::Index gates, const values& x, const values& h)
      : net_{&net}, numbers_{&numbers}, x_{&x}, h_{&h}, size_{std::ssize(h)} {
    const Eigen::Index rows = gates * size_;
    if (size_ == 0 || numbers.input.rows() != rows || numbers.recurrent.rows() != rows ||
        numbers.input_bias.size() != rows || numbers.recurrent_bias.size() != rows ||
        numbers.input.cols() != std::ssize(x) || numbers.recurrent.cols() != size_) {
      throw input_error{"a cell of " + std::to_string(size_) + " units on " + std::to_string(x.size()) +
                        " inputs needs " + std::to_string(rows) +
                        " rows of weights and of biases, with so many columns"};
    }
    net.check_room(4 * h.size(), x.size() + 2 * h.size());
  }

  [[nodiscard]] values elman(const activation& function) const { return gate(0, function, *h_); }

  /// As in PyTorch, the reset gate scales the recurrent sum, unless it is to come `before` the weights.
  [[nodiscard]] values gru(bool before = false) const {
    const values reset = gate(0, sigmoid{}, *h_);
    const values update = gate(1, sigmoid{}, *h_);
    values fresh;
    if (before) {
      fresh = gate(2, tanh_activation{}, multiplied(reset, *h_));
    } else {
      const values recalled = net_->add(*h_, {rows(numbers_->recurrent, 2), rows(numbers_->recurrent_bias, 2)});
      const values kept = multiplied(reset, recalled);
      const Eigen::MatrixXd weights = beside(rows(numbers_->input, 2), Eigen::MatrixXd::Identity(size_, size_));
      fresh = net_->add(both(*x_, kept), {weights, rows(numbers_->input_bias, 2), tanh_activation{}});
    }
    return added(fresh, multiplied(update, added(*h_, fresh, -1)), 1);
  }

  /// The next hidden state, and the next memory.
  [[nodiscard]] std::array<values, 2> lstm(const values& memory) const {
    if (memory.size() != h_->size()) throw input_error{"an LSTM's two states must be equally long"};
    const values admitted = gate(0, sigmoid{}, *h_);
    const values fresh = gate(2, tanh_activation{}, *h_);
    const values written = multiplied(admitted, fresh);
    const values next = added(written, multiplied(gate(1, sigmoid{}, *h_), memory), 1);
    const values squashed = net_->add(next, layer_of(unit(), tanh_activation{}));
    return {multiplied(gate(3, sigmoid{}, *h_), squashed), next};
  }

  [[nodiscard]] static values both(values first, const values& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

 private:
  template <class Matrix>
  [[nodiscard]] Matrix rows(const Matrix& all, Eigen::Index of_gate) const {
    return all.middleRows(of_gate * size_, size_);
  }
  [[nodiscard]] sparse_sums unit() const { return sparse_sums::diagonal(h_->size()); }

  [[nodiscard]] static Eigen::MatrixXd beside(const Eigen::MatrixXd& left, const Eigen::MatrixXd& right) {
    Eigen::MatrixXd joined{left.rows(), left.cols() + right.cols()};
    joined << left, right;
    return joined;
  }

  /// The two biases stay apart, since their sum would be rounded. An execution may add the second at any point.
  [[nodiscard]] values gate(Eigen::Index which, const activation& function, const values& h) const {
    const values sources = both(*x_, h);
    const values partial = net_->add(sources, {beside(rows(numbers_->input, which), rows(numbers_->recurrent, which)),
                                               rows(numbers_->input_bias, which)});
    return net_->add(partial, {unit(), rows(numbers_->recurrent_bias, which), function, sources.size()});
  }

  [[nodiscard]] values multiplied(const values& a, const values& b) const {
    return net_->add(layer_of(product_sums::of(a, b)));
  }

  [[nodiscard]] values added(const values& a, const values& b, double sign) const {
    sparse_sums sums;
    for (std::size_t i = 0; i < a.size(); ++i) sums.add(a[i], 1).add(b[i], sign).end_row();
    return net_->add(layer_of(std::move(sums)));
  }

  network* net_;
  const cell_weights* numbers_;
  const values* x_;
  const values* h_;
  Eigen::Index size_;
};

}  // namespace detail
}  // namespace rlverif
