#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <rlverif/io/export/header_writer.hpp>
#include <rlverif/nn/detail/mlp_parts.hpp>
#include <rlverif/nn/network.hpp>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace rlverif::detail {

/// Calls `visit(value)` for what a layer's results depend on.
template <class Visit>
void each_source(const layer& of, const Visit& visit) {
  std::visit(
      [&]<class Op>(const Op& op) {
        if constexpr (std::is_same_v<Op, dense_sums>) {
          for (Eigen::Index k = 0; k < op.weights.cols(); ++k) {
            if (!op.weights.col(k).isZero(0)) visit(op.first_source + static_cast<std::size_t>(k));
          }
        } else {
          for (const std::size_t value : op.sources) {
            if (value != no_value) visit(value);
          }
        }
      },
      of.sums);
}

/// Writes the `Steps` of a `fixed_graph`: constants, and a call for each layer that the outputs need. A layer's room is
/// used again once its last reader has run, since a board has little stack.
template <class Scalar>
class graph_steps {
 public:
  graph_steps(const network& net, header_writer& out) : out_{&out}, places_(net.value_count()) {
    const std::vector<std::size_t> last_read = last_reads(net);
    std::size_t first = 0;
    const auto needed_until = [&](std::size_t count) {
      return std::ranges::max(std::span{last_read}.subspan(first, count));
    };
    first += place(0, net.input_size(), needed_until(net.input_size()));
    for (const layer& next : net.layers()) {
      ++step_;
      std::erase_if(taken_, [&](const auto& entry) { return entry.second.until < step_; });
      if (const std::size_t until = needed_until(next.size()); until > 0) {
        place(first, next.size(), until);
        write(next, places_[first]);
      }
      first += next.size();
    }
    std::vector<std::size_t> outputs = net.outputs();
    for (std::size_t& value : outputs) value = places_[value];
    const std::vector<std::size_t> choices = net.choices.empty() ? std::vector{outputs.size()} : net.choices;
    out.declare(fmt::format(
        "struct steps {{\n  using scalar = {0};\n  static constexpr int inputs = {1};\n"
        "  static constexpr std::size_t room = {2};\n  static constexpr std::array<value_id, {3}> outputs{4};\n"
        "  static constexpr std::array<std::size_t, {5}> choices{6};\n"
        "  static void run([[maybe_unused]] {0}* v) noexcept {{\n{7}  }}\n}};\n",
        type, net.input_size(), room_, outputs.size(), cpp_list(outputs), choices.size(), cpp_list(choices), calls_));
  }

 private:
  static constexpr std::string_view type = std::is_same_v<Scalar, float> ? "float" : "double";
  static constexpr std::size_t widest_pack = 16;  // Kernels write whole packs, on whatever processor compiles this.

  struct room {
    std::size_t size;
    std::size_t until;
  };

  /// For each value, the last layer that needs it, counted from 1; past all for an output, and 0 if none does.
  [[nodiscard]] static std::vector<std::size_t> last_reads(const network& net) {
    std::vector<std::size_t> last(net.value_count());
    for (const std::size_t value : net.outputs()) last[value] = net.layers().size() + 1;
    for (std::size_t step = net.layers().size(), first = last.size(); step > 0; --step) {
      const layer& next = net.layers()[step - 1];
      first -= next.size();
      if (std::ranges::max(std::span{last}.subspan(first, next.size())) > 0)
        each_source(next, [&](std::size_t value) { last[value] = std::max(last[value], step); });
    }
    return last;
  }

  /// Gives the values the first gap that they fit in. Returns their count.
  std::size_t place(std::size_t first, std::size_t count, std::size_t until) {
    const std::size_t size = (count + widest_pack - 1) / widest_pack * widest_pack;
    std::size_t at = 0;
    for (const auto& [start, held] : taken_) {
      if (start >= at + size) break;
      at = start + held.size;
    }
    taken_[at] = {size, until};
    room_ = std::max(room_, at + size);
    for (std::size_t i = 0; i < count; ++i) places_[first + i] = at + i;
    return count;
  }

  /// Declares an array, and returns its name.
  template <class Range>
  std::string constant(std::string_view role, std::string_view element, const Range& values) {
    const std::string name = fmt::format("{}_{}", role, step_);
    out_->count(static_cast<std::size_t>(std::ssize(values)), element == "double" || element == "std::size_t" ? 8 : 4);
    out_->declare(
        fmt::format("inline constexpr std::array<{}, {}> {}{};\n", element, std::size(values), name, cpp_list(values)));
    return name;
  }

  std::string numbers(std::string_view role, std::span<const double> given) {
    return constant(role, type, narrowed<Scalar>(Eigen::Map<const vec<dynamic>>{given.data(), std::ssize(given)})) +
           ".data()";
  }

  std::string sources(std::vector<value_id> listed) {
    for (value_id& value : listed) value = value == no_value ? no_value : id_of(places_[value]);
    return constant("sources", "value_id", listed);
  }

  [[nodiscard]] std::string pass(std::string_view weights = "nullptr", std::string_view bias = "nullptr") const {
    return fmt::format("layer_pass<{}>{{{}, {}, v, v + {}, 1}}", type, weights, bias, to_);
  }

  std::string matrix(const Eigen::MatrixXd& weights, const Eigen::VectorXd& bias) {
    out_->count(static_cast<std::size_t>(weights.size() + bias.size()), sizeof(Scalar));
    out_->declare(fmt::format("inline constexpr dense_weights<{}, {}, {}> weights_{}{{{},\n   {}}};\n", type,
                              weights.cols(), weights.rows(), step_, cpp_list(narrowed<Scalar>(weights.reshaped())),
                              cpp_list(narrowed<Scalar>(bias))));
    return fmt::format("weights_{}", step_);
  }

  void write(const layer& next, std::size_t to) {
    to_ = to;
    calls_ += "    " + std::visit([&](const auto& op) { return call(op, next); }, next.sums) + ";\n";
    if (std::holds_alternative<identity>(next.function)) return;
    calls_ += fmt::format("    activate(::rlverif::{}{{{}}}, v + {}, {});\n", name_of(next.function),
                          cpp_parameters(next.function), to, next.size());
  }

  /// Columns of zeros go, since the values there may be gone.
  std::string call(const dense_sums& op, const layer& of) {
    std::vector<value_id> read;
    std::vector<Eigen::Index> columns;
    each_source(of, [&](std::size_t value) {
      read.push_back(id_of(value));
      columns.push_back(static_cast<Eigen::Index>(value - op.first_source));
    });
    if (read.empty()) return call(sparse_sums{.starts = std::vector<std::size_t>(op.size() + 1)}, of);
    const std::string weights = matrix(op.weights(Eigen::all, columns), of.bias);
    if (std::ranges::adjacent_find(read, [&](value_id a, value_id b) { return places_[a] + 1 != places_[b]; }) ==
        read.end())
      return fmt::format("dense_points(view_of({}), v + {}, v + {}, 1)", weights, places_[read[0]], to_);
    return fmt::format("run_on_patches({}, {}, 1, {})", weights, sources(read), pass());
  }

  std::string call(const shared_sums& op, const layer& of) {
    if (op.groups > 1) {
      sparse_sums terms;
      while (terms.size() < op.size()) {
        op.each_term(terms.size(), [&](std::size_t value, double weight) { terms.add(value, weight); });
        terms.end_row();
      }
      return call(terms, of);
    }
    const std::string weights = matrix(op.kernels, Eigen::VectorXd::Zero(op.kernels.rows()));
    const std::string patches = sources(op.sources);
    return fmt::format("run_on_patches({}, {}, {}, {})", weights, patches, op.plane, pass("nullptr", bias(of)));
  }

  std::string bias(const layer& of) { return numbers("bias", {of.bias.data(), of.size()}); }

  template <linear_operator Op>
  std::string linear_pass(const Op& op, const layer& of) {
    const std::string weights = numbers("weights", op.numbers());
    return pass(weights, bias(of));
  }

  std::string call(const sparse_sums& op, const layer& of) {
    const std::string read = sources(op.sources);
    const std::string starts = constant("starts", "std::size_t", op.starts);
    return fmt::format("sparse_sums::run({}, {}, {})", read, starts, linear_pass(op, of));
  }
  std::string call(const quotients& op, const layer& of) {
    const std::string read = sources(op.sources);
    return fmt::format("quotients::run({}, {})", read, linear_pass(op, of));
  }
  std::string call(const product_sums& op, const layer& /*of*/) {
    return fmt::format("product_sums::run({}, {}, {})", sources(op.sources), op.length, pass());
  }
  std::string call(const extremes& op, const layer& /*of*/) {
    return fmt::format("extremes::run({}, {}, {}, {})", sources(op.sources), op.length, op.sign, pass());
  }
  std::string call(const selections& op, const layer& /*of*/) {
    return fmt::format("selections::run({}, {})", sources(op.sources), pass());
  }
  std::string call(const softmaxes& op, const layer& /*of*/) {
    return fmt::format("softmaxes::run({}, {}, softmaxes::result{{{}}}, {})", sources(op.sources), op.length,
                       static_cast<int>(op.gives), pass());
  }

  header_writer* out_;
  std::vector<std::size_t> places_;
  std::map<std::size_t, room> taken_;
  std::size_t room_ = 0;
  std::size_t step_ = 0;
  std::size_t to_ = 0;  // Where the layer at hand goes.
  std::string calls_;
};

}  // namespace rlverif::detail
