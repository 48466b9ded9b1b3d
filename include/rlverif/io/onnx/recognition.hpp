#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <rlverif/core/budget.hpp>
#include <rlverif/io/onnx/model_index.hpp>
#include <rlverif/io/onnx/spelling.hpp>
#include <string_view>
#include <vector>

namespace rlverif::detail::onnx {

/// Finds activations that an exporter spelt out, such as x * sigmoid(x), so that each is relaxed as one function.
class recogniser {
 public:
  /// The index must outlive it.
  explicit recogniser(model_index& graph) : graph_{&graph} {}

  /// Makes the last node of each spelling stand for it. The others remain for any other reader.
  void operator()(std::vector<node>& nodes, const budget& time) {
    constexpr std::array<std::string_view, 5> endings{"Mul", "Div", "Add", "Reciprocal", "Where"};
    for (node& last : nodes) {
      if (time.spent()) break;
      if (!is_standard(last.domain) || last.joins != compound::none || last.outputs.size() != 1 ||
          std::ranges::count(endings, last.operation) == 0)
        continue;
      for (const std::string_view base : candidates(last)) {
        search_ = {base};
        last.stands_for = function_of(last);
        if (!last.stands_for) continue;
        last.stands_for->rank = search_.rank;
        last.inputs = {base};
        break;
      }
    }
  }

 private:
  using result = std::optional<spelling>;
  using form = attribute::form;
  static constexpr std::size_t most_visits = 64;

  struct search {
    std::string_view base{};
    std::size_t rank = 0;  ///< The greatest among the constants.
    std::size_t visits = 0;
    bool not_positive = false;  ///< The base is known to be at most 0.
  };

  /// The variables shortly before a node, nearest first.
  [[nodiscard]] std::vector<std::string_view> candidates(const node& last) const {
    constexpr std::size_t most = 12;
    std::vector<std::string_view> found;
    const auto add = [&](const node* from) {
      if (from == nullptr || from->inputs.size() > 3) return;
      for (const std::string_view name : from->inputs) {
        if (found.size() < most && !name.empty() && std::ranges::count(found, name) == 0 && graph_->is_variable(name))
          found.push_back(name);
      }
    };
    add(&last);
    for (std::size_t i = 0; i < found.size(); ++i) add(graph_->producer(found[i]));  // NOLINT(*-loop-convert): it grows
    return found;
  }

  [[nodiscard]] std::optional<recognised_function> function_of(const node& last) {
    if (last.operation != "Where") {
      const result whole = applied(last);
      return whole ? activation_spelt(*whole) : std::nullopt;
    }
    const std::optional<std::size_t> positive = positive_branch(last);
    if (!positive) return std::nullopt;
    const result right = spelt(last.inputs[*positive]);
    search_.not_positive = true;
    const result left = spelt(last.inputs[3 - *positive]);
    return left && right ? activation_spelt(*left, *right) : std::nullopt;
  }

  /// Which input of a Where is taken if the base is positive, the other being taken if it is negative.
  [[nodiscard]] std::optional<std::size_t> positive_branch(const node& where) {
    const node* test =
        where.inputs.size() == 3 && where.attributes.empty() ? graph_->producer(where.inputs[0]) : nullptr;
    if (test == nullptr || test->inputs.size() != 2 || !test->attributes.empty()) return std::nullopt;
    const bool greater = test->operation == "Greater" || test->operation == "GreaterOrEqual";
    if (!greater && test->operation != "Less" && test->operation != "LessOrEqual") return std::nullopt;
    const bool first = test->inputs[0] == search_.base;
    const result other = spelt(test->inputs[first ? 1 : 0]);
    if ((!first && test->inputs[1] != search_.base) || !other || !other->is_number(0)) return std::nullopt;
    return greater == first ? 1 : 2;
  }

  [[nodiscard]] result spelt(std::string_view name) {
    if (name == search_.base) return spelling::variable();
    if (const auto constant = graph_->number(name)) {
      search_.rank = std::max(search_.rank, constant->second);
      return spelling::constant(constant->first);
    }
    const node* from = graph_->producer(name);
    return from != nullptr && ++search_.visits <= most_visits ? applied(*from) : std::nullopt;
  }

  [[nodiscard]] result applied(const node& from) {
    if (from.operation == "Where") return below_zero(from);
    if (from.operation == "Clip") return clipped(from);
    if (from.inputs.empty() || from.inputs.size() > 2) return std::nullopt;
    const result a = spelt(from.inputs[0]);
    if (!a) return std::nullopt;
    if (from.inputs.size() == 1) return from.attributes.empty() ? of_one(from.operation, *a) : with_constants(from, *a);
    const result b = from.attributes.empty() ? spelt(from.inputs[1]) : std::nullopt;
    return b ? of_two(from.operation, *a, *b) : b;
  }

  /// JAX guards its exponential with where(x > 0, 0, x).
  [[nodiscard]] result below_zero(const node& where) {
    const std::optional<std::size_t> positive = search_.not_positive ? positive_branch(where) : std::nullopt;
    if (!positive || where.inputs[3 - *positive] != search_.base) return std::nullopt;
    const result other = spelt(where.inputs[*positive]);
    return other && other->is_number(0) ? result{spelling::variable()} : std::nullopt;
  }

  [[nodiscard]] result of_two(std::string_view operation, const spelling& a, const spelling& b) const {
    if (operation == "Add") return a.plus(b);
    if (operation == "Sub") return a.plus(b.negated());
    if (operation == "Mul") return a.times(b);
    if (operation == "Div") {
      const result inverse = b.inverted();
      return inverse ? a.times(*inverse) : inverse;
    }
    if (operation == "Min" && search_.not_positive && a.is_variable() && b.is_number(0)) return a;
    if (operation != "Pow" || (!b.is_number(2) && !b.is_number(3))) return std::nullopt;
    const result square = a.times(a);
    return square && b.is_number(3) ? square->times(a) : square;
  }

  [[nodiscard]] static result of_one(std::string_view operation, const spelling& x) {
    using enum gate::kind;
    constexpr auto linear = spelling::linear;
    constexpr auto one = spelling::one;
    constexpr auto alone = spelling::gate_alone;
    if (operation == "Identity") return x;
    if (operation == "Neg") return x.negated();
    if (operation == "Reciprocal") return x.inverted();
    if (x.is({linear})) {
      if (operation == "Exp") return x.then({exp, x[linear]});
      if (operation == "Sigmoid") return x.then({sigmoid, x[linear]});
      if (operation == "Erf") return x.then({erf, x[linear]});
    }
    if (x.is_variable() && x.operations == 0) {
      if (operation == "Softplus") return x.then({softplus});
      if (operation == "Abs") return x.then({size});
      if (operation == "Sqrt") return x.then({root});
      if (operation == "Elu") return x.then({elu, 1});
    }
    const auto is_unit = [](interval factor) { return spelling::exactly(factor, 1); };
    if (operation == "Log" && x.is({one, alone}, exp) && is_unit(x[one]) && is_unit(x[alone]) && is_unit(x.by.a))
      return x.then({softplus});
    if (operation != "Tanh") return std::nullopt;
    if (x.is({linear, spelling::cubic})) return x.then({tanh, x[linear], x[spelling::cubic]});
    return x.is({alone}, softplus) && is_unit(x[alone]) ? x.then({mish}) : std::nullopt;
  }

  [[nodiscard]] static result with_constants(const node& from, const spelling& x) {
    const attribute* alpha = from.given("alpha", form::real);
    const attribute* beta = from.given("beta", form::real);
    if (alpha == nullptr || !x.is_variable() || from.attributes.size() != (beta != nullptr ? 2 : 1))
      return std::nullopt;
    if (from.operation == "Elu" && beta == nullptr) return x.then({gate::kind::elu, alpha->real});
    if (from.operation != "HardSigmoid" || (beta != nullptr && beta->real != 0.5)) return std::nullopt;
    return x.then({gate::kind::hard, alpha->real});
  }

  /// clip(k x + top / 2, 0, top), as in relu6(x + 3).
  [[nodiscard]] result clipped(const node& from) {
    const auto limit = [&](std::size_t i, std::string_view name) -> result {
      if (from.inputs.size() == 3 && from.attributes.empty()) return spelt(from.inputs[i]);
      const attribute* given =
          from.inputs.size() == 1 && from.attributes.size() == 2 ? from.given(name, form::real) : nullptr;
      return given != nullptr ? result{spelling::constant(given->real)} : std::nullopt;
    };
    const result bottom = limit(1, "min");
    const result top = limit(2, "max");
    const result x = bottom && top && bottom->is_number(0) ? spelt(from.inputs[0]) : std::nullopt;
    if (!x || !top || !x->is({spelling::one, spelling::linear})) return std::nullopt;
    const interval height = 2 * (*x)[spelling::one];
    if (height.width() > 0 || height.lower <= 0 || !top->is_number(height.lower)) return std::nullopt;
    return x->then({gate::kind::hard, (*x)[spelling::linear] / height}, height);
  }

  model_index* graph_;
  search search_;
};

}  // namespace rlverif::detail::onnx
