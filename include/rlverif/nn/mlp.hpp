#pragma once

#include <algorithm>
#include <array>
#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/range.hpp>
#include <concepts>
#include <cstddef>
#include <optional>
#include <rlverif/nn/detail/mlp_parts.hpp>
#include <rlverif/nn/evaluate.hpp>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace rlverif {

/// A network whose sizes are in its type: `mlp<float, dense<4, 64>, relu, dense<64, 2>>`.
///
/// It holds its weights in itself. Running it and bounding it by intervals or `crown` neither allocate nor throw, and
/// threads may share it. It converts to a `network`, so it can be given to `verify` and to every propagator. Its
/// outputs for an input that is not finite are unspecified, and may be finite.
template <class Scalar, class... Layers>
class mlp {
  static_assert(std::same_as<Scalar, float> || std::same_as<Scalar, double>, "an rlverif::mlp runs in float or double");
  static constexpr auto sizes = detail::mlp_sizes<detail::mlp_part<Scalar, Layers>...>();
  static_assert(sizes[0] > 0, "each dense layer of an rlverif::mlp must take as many inputs as the one before gives");

 public:
  static constexpr int input_dim = static_cast<int>(sizes.front());
  static constexpr int output_dim = static_cast<int>(sizes.back());
  using input_type = vec<input_dim, Scalar>;
  using output_type = vec<output_dim, Scalar>;

  tie_rule ties = tie_rule::first;

  constexpr mlp() = default;

  /// From a `dense_weights` or an activation for each layer, as `rlverif export` writes them.
  constexpr explicit mlp(tie_rule rule, const typename detail::mlp_part<Scalar, Layers>::type&... layers) noexcept
      : ties{rule}, parts_{layers...} {}

  /// Takes the numbers of a network, such as `read_onnx` gives, rounded to `Scalar`. Throws `input_error` unless its
  /// layers are these.
  explicit mlp(const network& source) : ties{source.ties == tie_rule::any ? tie_rule::first : source.ties} {
    if (source.choices.size() > 1) detail::throw_input_error("the network makes several choices, but an mlp makes one");
    take(source);
    if (const network own = *this; !detail::same_but_for_rounding<Scalar>(own, source)) {
      detail::throw_input_error("the network's layers are " + detail::layout_of(source) +
                                ", but this mlp needs the chain " + detail::layout_of(own));
    }
  }

  /// Layer `Index`, activations counted: a `dense_weights`, or the activation with its parameters.
  template <std::size_t Index>
  [[nodiscard]] constexpr auto& get() noexcept {
    return boost::hana::at_c<Index>(parts_);
  }
  template <std::size_t Index>
  [[nodiscard]] constexpr const auto& get() const noexcept {
    return boost::hana::at_c<Index>(parts_);
  }

  template <class Point>
  [[nodiscard]] output_type operator()(const Eigen::MatrixBase<Point>& x) const noexcept {
    buffer<1> first{};
    buffer<1> second;
    Eigen::Map<input_type>{first.data()} = x.template cast<Scalar>();
    return Eigen::Map<const output_type>{run<1>(first.data(), second.data())};
  }

  /// The index of the best output.
  template <class Point>
  [[nodiscard]] std::size_t act(const Eigen::MatrixBase<Point>& x) const noexcept {
    return best_action((*this)(x), ties);
  }

  /// Many points at once, across SIMD lanes, with the same results. `outputs` must be as long as `points`.
  void operator()(std::span<const input_type> points, std::span<output_type> outputs) const noexcept {
    alignas(64) buffer<lanes> first;
    alignas(64) buffer<lanes> second;
    for (std::size_t at = 0; at < points.size(); at += lanes) {
      const std::size_t count = std::min(lanes, points.size() - at);
      each_number<sizes.front()>(lanes, [&](std::size_t i, Eigen::Index k, std::size_t lane) {
        first[lane] = points[at + std::min(i, count - 1)][k];
      });
      const Scalar* last = run<lanes>(first.data(), second.data());
      each_number<sizes.back()>(
          count, [&](std::size_t i, Eigen::Index k, std::size_t lane) { outputs[at + i][k] = last[lane]; });
    }
  }

  /// Encloses the outputs on a box by interval arithmetic: over the reals, and as this network computes them unless a
  /// sum overflows.
  [[nodiscard]] box<output_dim> bound(const box<input_dim>& inputs) const noexcept {
    box<output_dim> outputs;
    bound_in<1>({&inputs, 1}, {&outputs, 1});
    return outputs;
  }

  void bound(std::span<const box<input_dim>> inputs, std::span<box<output_dim>> outputs) const noexcept {
    bound_in<lanes>(inputs, outputs);
  }

  operator network() const {  // NOLINT(*-explicit-*): it is one
    network net{sizes.front()};
    net.scalar = std::same_as<Scalar, float> ? precision::float32 : precision::float64;
    net.ties = ties;
    std::optional<layer> open;
    const auto close = [&] {
      if (open) net.then(*std::exchange(open, std::nullopt));
    };
    each_part([&]<std::size_t I, class Layer>() {
      if constexpr (activation_function<Layer>) {
        if (!open) open = detail::activation_alone(sizes[I], get<I>());
        open->function = get<I>();
      }
      close();
      if constexpr (detail::joint_layer<Layer>) {
        net = detail::with_joint<Layer>(std::move(net));
      } else if constexpr (!activation_function<Layer>) {
        const auto view = view_of(get<I>());
        using strided = Eigen::Map<const Eigen::Matrix<Scalar, dynamic, dynamic>, 0, Eigen::OuterStride<>>;
        const strided weights{view.weights, sizes[I + 1], sizes[I],
                              Eigen::OuterStride<>{static_cast<Eigen::Index>(view.stride)}};
        open = layer{weights.template cast<double>(),
                     Eigen::Map<const vec<dynamic, Scalar>>{view.bias, sizes[I + 1]}.template cast<double>()};
      }
    });
    close();
    return net;
  }

 private:
  static constexpr std::size_t lanes = 2 * detail::pack<Scalar>::size;

  template <std::size_t Lanes>
  using buffer = std::array<Scalar, detail::padded<Scalar>(std::ranges::max(sizes) * Lanes)>;

  template <std::size_t I>
  using layer_at = std::tuple_element_t<I, std::tuple<Layers..., void>>;

  /// A ReLU after a dense layer is applied while the sums are still in registers.
  template <std::size_t I>
  static constexpr bool rectified =
      detail::mlp_part<Scalar, layer_at<I>>::inputs > 0 && std::same_as<layer_at<I + 1>, relu>;
  template <std::size_t I>
  using fused = std::conditional_t<rectified<I>, relu, identity>;

  /// Calls `visit.operator()<I, Layer>()` for each layer in turn.
  template <class Visit>
  static void each_part(const Visit& visit) {
    boost::hana::for_each(boost::hana::range_c<std::size_t, 0, sizeof...(Layers)>, [&](auto index) {
      constexpr std::size_t i = decltype(index)::value;
      visit.template operator()<i, layer_at<i>>();
    });
  }

  /// Calls `visit(member, coordinate, place in the batch)`.
  template <std::size_t Size, std::size_t Lanes = lanes, class Visit>
  static void each_number(std::size_t members, const Visit& visit) noexcept {
    for (std::size_t i = 0; i < members; ++i) {
      for (std::size_t k = 0; k < Size; ++k) visit(i, static_cast<Eigen::Index>(k), k * Lanes + i);
    }
  }

  /// Runs points or boxes through every layer, to and fro between two buffers, and returns the one with the outputs.
  template <std::size_t Lanes, class Values>
  [[nodiscard]] Values run(Values from, Values to) const noexcept {
    constexpr bool points = std::is_pointer_v<Values>;
    each_part([&]<std::size_t I, class Layer>() {
      if constexpr (activation_function<Layer>) {
        if constexpr (!rectified<(I > 0 ? I - 1 : 0)>) detail::activate(get<I>(), from, sizes[I] * Lanes);
      } else if constexpr (detail::joint_layer<Layer>) {
        detail::run_joint<Layer, sizes[I], Lanes>(from);
      } else if constexpr (points) {
        detail::dense_points(view_of(get<I>()), from, to, Lanes, fused<I>{});
        std::swap(from, to);
      } else {
        detail::dense_boxes(view_of(get<I>()), from, to, Lanes, 0, fused<I>{});
        std::swap(from, to);
      }
    });
    return from;
  }

  template <std::size_t Lanes>
  void bound_in(std::span<const box<input_dim>> inputs, std::span<box<output_dim>> outputs) const noexcept {
    alignas(64) std::array<buffer<Lanes>, 4> ends{};
    for (std::size_t at = 0; at < inputs.size(); at += Lanes) {
      const std::size_t count = std::min(Lanes, inputs.size() - at);
      each_number<sizes.front(), Lanes>(Lanes, [&](std::size_t i, Eigen::Index k, std::size_t lane) {
        const box<input_dim>& given = inputs[at + std::min(i, count - 1)];
        ends[0][lane] = static_cast<Scalar>(given.lower[k]);
        ends[1][lane] = static_cast<Scalar>(given.upper[k]);
      });
      detail::undo_narrowing<Scalar>({ends[0].data(), ends[1].data()}, sizes.front() * Lanes);
      const auto last =
          run<Lanes, detail::box_lanes<Scalar>>({ends[0].data(), ends[1].data()}, {ends[2].data(), ends[3].data()});
      each_number<sizes.back(), Lanes>(count, [&](std::size_t i, Eigen::Index k, std::size_t lane) {
        outputs[at + i].lower[k] = last.lower[lane];
        outputs[at + i].upper[k] = last.upper[lane];
      });
    }
  }

  /// Copies whatever fits, layer by layer as the conversion to a network would make them.
  void take(const network& source) {
    std::size_t next = 0;
    bool open = false;
    each_part([&]<std::size_t I, class Layer>() {
      constexpr bool is_function = activation_function<Layer>;
      const std::size_t at = is_function && open ? next - 1 : next++;
      open = !is_function && !detail::joint_layer<Layer>;
      if (at >= source.layers().size()) return;
      const layer& given = source.layers()[at];
      if constexpr (is_function) {
        if (const auto* function = std::get_if<Layer>(&given.function)) get<I>() = *function;
      } else if constexpr (!detail::joint_layer<Layer>) {
        if (given.size() != sizes[I + 1]) return;
        const detail::dense_sums matrix = detail::matrix_of(given);
        for (Eigen::Index row = 0; matrix.columns() == sizes[I] && row < matrix.weights.rows(); ++row) {
          const auto i = static_cast<std::size_t>(row);
          get<I>().bias(i) = static_cast<Scalar>(given.bias[row]);
          for (std::size_t k = 0; k < sizes[I]; ++k)
            get<I>().weight(i, k) = static_cast<Scalar>(matrix.weights(row, static_cast<Eigen::Index>(k)));
        }
      }
    });
  }

  boost::hana::basic_tuple<typename detail::mlp_part<Scalar, Layers>::type...> parts_{};
};

}  // namespace rlverif
