#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <rlverif/io/onnx/constants.hpp>
#include <rlverif/io/onnx/step.hpp>
#include <utility>
#include <variant>
#include <vector>

// Arithmetic element by element. No two weights are ever multiplied together, and no two biases added.
namespace rlverif::detail::onnx::op {

/// Before opset 7, broadcasting had to be asked for. Without `axis`, which is refused, it agrees with NumPy's.
inline void allow_old_broadcast(step& s) {
  if (s.graph->opset < 7) s.find("broadcast", attribute::form::integer);
}

/// `factor` times each element of a variable, both broadcast.
[[nodiscard]] inline tensor scaled(step& s, tensor x, const tensor& factor) {
  const shape dims = broadcast(x.dims, factor.dims);
  if (factor.filled_with(1)) return s.stretch(std::move(x), dims);
  s.make_room(size_of(dims), 1);
  const positions factors = stretched(factor.dims, dims);
  sparse_sums each;
  for (const std::size_t at : stretched(x.dims, dims)) each.add(at, factor.numbers[factors[each.size()]]).end_row();
  open_layer products = step::begin(std::move(each), s.values(x));
  s.admit(products, factor);
  return result_of(std::move(products), dims, x.type);
}

/// Each element of a variable over a constant, both broadcast.
[[nodiscard]] inline tensor divided(step& s, tensor x, const tensor& divisor) {
  const tensor inverse = folded(s, fold::reciprocal, divisor);
  const shape dims = broadcast(x.dims, divisor.dims);
  s.make_room(size_of(dims), 1);
  quotients each;
  for (const std::size_t at : stretched(x.dims, dims)) each.sources.push_back(id_of(at));
  for (const std::size_t at : stretched(divisor.dims, dims)) each.divisors.push_back(divisor.numbers[at]);
  if (!divisor.exact_constant() || inverse.exact_constant() || !each.whole()) return scaled(s, std::move(x), inverse);
  open_layer sum = step::begin(std::move(each), s.values(x));
  s.admit(sum, divisor);
  sum.sum.roundings = 2;
  return result_of(std::move(sum), dims, x.type);
}

/// Gives the variable an open layer: the one it has, or a copy of each element.
inline open_layer& opened(step& s, tensor& x) {
  if (!x.open) x = result_of(step::begin(sparse_sums::diagonal(x.size()), s.values(x)), x.dims, x.type);
  return *x.open;
}

/// A variable plus a constant, which becomes the bias of its open layer if that has none yet.
[[nodiscard]] inline tensor shifted(step& s, tensor x, const tensor& offset) {
  const shape dims = broadcast(x.dims, offset.dims);
  x = s.stretch(std::move(x), dims);
  if (offset.filled_with(0)) return x;
  if (x.open && (x.open->sum.bias.array() != 0).any()) s.values(x);
  open_layer& sum = opened(s, x);
  s.admit(sum, offset);
  for (std::size_t i = 0; const std::size_t at : stretched(offset.dims, dims)) sum.bias(i++) = offset.numbers[at];
  return x;
}

struct signed_term {
  tensor* of;
  double sign;
};

/// One layer that adds the tensors, broadcast, in any order.
[[nodiscard]] inline tensor summed(step& s, const std::vector<signed_term>& terms) {
  shape dims;
  value_list sources;
  for (const signed_term& term : terms) {
    dims = broadcast(dims, term.of->dims);
    const value_list& values = s.values(*term.of);
    sources.insert(sources.end(), values.begin(), values.end());
  }
  s.make_room(size_of(dims), terms.size());
  std::vector<positions> places;
  places.reserve(terms.size());
  for (const signed_term& term : terms) places.push_back(stretched(term.of->dims, dims));
  sparse_sums sums;
  for (std::size_t i = 0; i < places.front().size(); ++i) {
    for (std::size_t k = 0, first = 0; k < terms.size(); first += terms[k++].of->values.size())
      sums.add(first + places[k][i], terms[k].sign);
    sums.end_row();
  }
  return result_of(step::begin(std::move(sums), std::move(sources)), dims, terms.front().of->type);
}

[[nodiscard]] inline tensor negated(step& s, tensor x) {
  if (!x.variable) return folded(s, fold::negate, x);
  layer& sum = opened(s, x).sum;  // Rounding is symmetric, so this is exact.
  if_linear(sum, [&](auto& op) {
    s.graph->spend(op.numbers().size());
    op.negate();
  });
  sum.bias = -sum.bias;
  return x;
}

inline tensor neg(step& s) { return negated(s, s.take(0)); }

[[nodiscard]] inline tensor plus(step& s, tensor a, tensor b) {
  if (a.variable && b.variable) return summed(s, {{&a, 1}, {&b, 1}});
  if (a.variable) return shifted(s, std::move(a), b);
  return b.variable ? shifted(s, std::move(b), a) : folded(s, fold::add, a, b);
}

[[nodiscard]] inline tensor minus(step& s, tensor a, tensor b) {
  if (a.variable && b.variable) return summed(s, {{&a, 1}, {&b, -1}});
  if (a.variable) return shifted(s, std::move(a), negated(s, std::move(b)));
  return b.variable ? shifted(s, negated(s, std::move(b)), a) : folded(s, fold::subtract, a, b);
}

template <tensor (*Combine)(step&, tensor, tensor)>
tensor of_two(step& s) {
  allow_old_broadcast(s);
  return Combine(s, s.take(0), s.take(1));
}

inline tensor sum(step& s) {
  if (s.input_count() <= 2) return s.input_count() == 2 ? of_two<plus>(s) : s.take(0);
  std::vector<signed_term> terms;
  terms.reserve(s.input_count());
  for (std::size_t i = 0; i < s.input_count(); ++i) terms.push_back({&s.in(i), 1});
  return summed(s, terms);
}

[[nodiscard]] inline tensor activated(step& s, tensor x, const activation& function) {
  open_layer& own = opened(s, x);
  own.sum.function = function;
  // Bounds allow for rounding in both directions, and would take a sum of squares below zero.
  if (s.live && !std::visit([](const auto& f) { return is_defined(f, {-1, 1}); }, function))
    own.sum.known.lower = s.graph->facts.least_sum(s.graph->net, own.sum, own.sources);
  s.values(x);
  return x;
}

/// Sums of `length` products of two variables, whose elements k give the k-th product.
[[nodiscard]] inline tensor summed_products(step& s, tensor a, tensor b, const shape& dims, std::size_t length) {
  if (!s.live || a.size() == 0) return placeholder(dims, a.type);
  s.make_room(size_of(dims), 2 * length);
  const value_list& left = s.values(a);
  tensor result = placeholder(dims, a.type);
  result.values = s.graph->net.add(layer_of(product_sums::of(left, s.values(b), length)));
  return result;
}

/// The product of two variables, element by element and broadcast.
[[nodiscard]] inline tensor multiplied(step& s, tensor a, tensor b) {
  const shape dims = broadcast(a.dims, b.dims);
  a = s.stretch(std::move(a), dims);
  b = s.stretch(std::move(b), dims);
  if (s.live && s.values(a) == s.values(b)) return activated(s, std::move(a), square_activation{});
  return summed_products(s, std::move(a), std::move(b), dims, 1);
}

[[nodiscard]] inline tensor times(step& s, tensor a, tensor b) {
  if (a.variable && b.variable) return multiplied(s, std::move(a), std::move(b));
  if (a.variable) return scaled(s, std::move(a), b);
  return b.variable ? scaled(s, std::move(b), a) : folded(s, fold::multiply, a, b);
}

[[nodiscard]] inline tensor over(step& s, tensor a, tensor b) {
  if (!is_real(a.type) && (a.variable || b.variable))
    return s.unsupported(broadcast(a.dims, b.dims), a.type, "division of whole numbers that depend on the inputs");
  if (b.variable) return times(s, std::move(a), activated(s, std::move(b), reciprocal_activation{}));
  if (s.live && std::ranges::count(b.numbers, 0) > 0)
    throw input_error{
        fmt::format("it divides by {}, which holds a zero", b.name.empty() ? "a constant" : "tensor " + quote(b.name))};
  if (a.variable) return divided(s, std::move(a), b);
  return folded(s, is_real(a.type) ? fold::divide : fold::quotient, a, b);
}

inline tensor mean(step& s) {
  tensor total = sum(s);
  const tensor count = scalar(static_cast<double>(s.input_count()), total.type);
  return over(s, std::move(total), count);
}

/// An operator of one or two inputs that is only supported on constants.
template <folding Function>
tensor on_constants(step& s) {
  allow_old_broadcast(s);
  const tensor& a = s.in(0);
  const tensor zero = scalar(0, a.type);
  const tensor& b = s.input_count() > 1 ? s.in(1) : zero;
  if (!a.variable && !b.variable) return folded(s, Function, a, b);
  return s.unsupported(broadcast(a.dims, b.dims), a.type, fmt::format("{} of a variable", s.source().operation));
}

/// Times 1 + |x|, this bounds what float32 loses if a channel's scale or factor underflows; 0 if none does. A mean that
/// underflows loses no more than an input that does, which every layer allows for.
[[nodiscard]] inline double lost_to_underflow(const tensor& scale, const tensor& mean, const tensor& deviation) {
  double lost = 0;
  for (std::size_t i = 0; i < scale.size(); ++i) {
    const double size = std::abs(scale.numbers[i]);
    if (size > 0 && size < 0x1p-125 * std::max(deviation.numbers[i], 1.0))
      lost = std::max(lost, 0x1p-120 * (1 + std::abs(mean.numbers[i])) / std::min(deviation.numbers[i], 1.0));
  }
  return lost;
}

/// With f = scale / sqrt(variance + epsilon), runtimes compute (x - mean) f + b or x f + (b - mean f). The layers are
/// x f - mean f, and then + b: the terms of both forms, so that no cancellation hides an error of either.
inline tensor batch_normalization(step& s) {
  s.find("momentum", attribute::form::real);
  const auto& outputs = s.source().outputs;
  if (s.flag("training_mode") || (s.graph->opset < 7 && !s.flag("is_test")) ||
      std::ranges::count(outputs, "") + 1 < std::ssize(outputs)) {
    throw input_error{"it is in training mode; export the model in evaluation mode"};
  }
  if (!s.flag("spatial", true) && s.in(0).rank() > 2) throw input_error{"spatial = 0 is not supported"};
  tensor x = s.take(0);
  const double epsilon = s.real("epsilon", 1e-5F);
  shape per_channel(std::max<std::size_t>(x.rank(), 2) - 1, 1);
  if (x.rank() > 1) per_channel[0] = x.dims[1];
  for (std::size_t i = 1; i <= 4; ++i) {
    if (s.in(i).variable) return s.unsupported(x.dims, x.type, "normalisation by variables");
    if (s.in(i).size() != per_channel[0])
      throw input_error{fmt::format("its input {} needs a number for each of {} channels", i + 1, per_channel[0])};
    s.in(i).dims = per_channel;
  }
  const tensor deviation = folded(s, fold::root, folded(s, fold::add, s.in(4), scalar(epsilon, s.in(4).type)));
  // A dead channel's mean or scale decays until it underflows, so these are folded as doubles.
  const bool single = s.in(1).type != element::float64;
  s.in(1).type = s.in(3).type = element::float64;
  tensor factor = folded(s, fold::divide, s.in(1), deviation);
  factor.roundings += 3;  // It may be a product with a reciprocal, and be applied in two steps.
  const tensor centre = negated(s, folded(s, fold::multiply, s.in(3), factor));
  s.values(x);
  tensor centred = shifted(s, scaled(s, x, factor), centre);
  const double lost = single ? lost_to_underflow(s.in(1), s.in(3), deviation) : 0;
  if (lost > 0) {  // |x| is at most 1 + x^2.
    tensor fixed = activated(s, scalar(1, x.type), cancellation{2 * lost});
    tensor growing = activated(s, std::move(x), cancellation{lost});
    centred = summed(s, {{&centred, 1}, {&fixed, 1}, {&growing, 1}});
  }
  return shifted(s, std::move(centred), s.in(2));
}

}  // namespace rlverif::detail::onnx::op
