#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <rlverif/io/onnx/comparisons.hpp>
#include <rlverif/io/onnx/products.hpp>
#include <rlverif/io/onnx/reductions.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Einsum and Attention, as matrix products.
namespace rlverif::detail::onnx::op {

/// A tensor with a letter for each axis. Digits stand for the axes of an ellipsis, the last of which is 0.
struct lettered {
  tensor x;
  std::string letters;

  [[nodiscard]] bool has(char letter) const noexcept { return letters.find(letter) != std::string::npos; }

  [[nodiscard]] shape dims_of(std::string_view some) const {
    shape dims(some.size());
    std::ranges::transform(some, dims.begin(), [&](char letter) { return x.dims[letters.find(letter)]; });
    return dims;
  }

  /// Sums over the axes that are not `kept`, and puts the others in that order.
  [[nodiscard]] tensor arranged(step& s, const std::string& kept) && {
    std::string order = kept;
    std::ranges::copy_if(letters, std::back_inserter(order),
                         [&](char letter) { return kept.find(letter) == std::string::npos; });
    step::integers axes(order.size());
    std::ranges::transform(order, axes.begin(),
                           [&](char letter) { return static_cast<std::int64_t>(letters.find(letter)); });
    x = permuted(s, std::move(x), axes);
    if (order == kept) return std::move(x);
    std::vector<bool> summed(kept.size());
    summed.resize(order.size(), true);
    const grouping by{x.dims, summed, false};
    return summed_over(s, by, std::move(x));
  }
};

[[nodiscard]] inline std::string letters_of(std::string_view written, std::size_t hidden) {
  std::string letters{written};
  const auto ellipsis = letters.find("...");
  if (ellipsis != std::string::npos) letters.erase(ellipsis, 3);
  std::string sorted = letters;
  std::ranges::sort(sorted);
  if (!std::ranges::all_of(letters, is_letter) || std::ranges::adjacent_find(sorted) != sorted.end())
    throw input_error{fmt::format("the term {} is malformed or takes a diagonal; use Gather for that", quote(written))};
  constexpr std::string_view digits = "76543210";
  if (ellipsis != std::string::npos)
    letters.insert(ellipsis, digits.substr(digits.size() - std::min(hidden, digits.size())));
  return letters;
}

/// A batch of matrix products. An axis that only one operand has, and the result lacks, would be summed first or last
/// as a runtime likes, and the two round differently.
[[nodiscard]] inline lettered contracted(step& s, lettered a, lettered b, std::string_view result) {
  std::string batch;
  std::string rows;
  std::string inner;
  std::string columns;
  const auto kept = [&](char letter) { return result.find(letter) != std::string::npos; };
  for (const char letter : a.letters) {
    std::string& shared = kept(letter) ? batch : inner;
    (b.has(letter) ? shared : rows) += letter;
  }
  std::ranges::copy_if(b.letters, std::back_inserter(columns), [&](char letter) { return !a.has(letter); });
  if (!std::ranges::all_of(rows + columns, kept))
    throw input_error{"it sums an axis of one operand alone; use ReduceSum for that"};
  const auto matrices = [&](lettered of, const std::string& first, const std::string& second) {
    shape dims = of.dims_of(batch);
    dims.insert(dims.end(), {size_of(of.dims_of(first)), size_of(of.dims_of(second))});
    tensor x = std::move(of).arranged(s, batch + first + second);
    x.dims = std::move(dims);
    return x;
  };
  shape dims = broadcast(a.dims_of(batch), b.dims_of(batch));
  for (const shape& part : {a.dims_of(rows), b.dims_of(columns)}) dims.insert(dims.end(), part.begin(), part.end());
  static_cast<void>(size_of(dims));
  tensor left = matrices(std::move(a), rows, inner);
  tensor x = product(s, std::move(left), matrices(std::move(b), inner, columns));
  x.dims = std::move(dims);
  return {std::move(x), batch + rows + columns};
}

inline tensor einsum(step& s) {
  std::string equation{s.text("equation", "")};
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::string_view terms = std::string_view{equation}.substr(0, arrow);
  if (std::cmp_not_equal(std::ranges::count(terms, ',') + 1, s.input_count()))
    throw input_error{"its equation needs a term for each input"};
  std::vector<lettered> operands;
  std::map<char, int> uses;
  for (std::size_t i = 0; i < s.input_count(); ++i) {
    const std::string_view term = i == 0 ? terms.substr(0, terms.find(',')) : terms.substr(terms.find(',') + 1);
    std::string letters = letters_of(term, s.in(i).rank() + 3 - std::min(term.size(), s.in(i).rank() + 3));
    if (letters.size() != s.in(i).rank())
      throw input_error{fmt::format("the term {} does not fit its input", quote(term))};
    for (const char letter : letters) ++uses[letter];
    operands.push_back({s.take(i), std::move(letters)});
  }
  std::string written = "...";
  std::size_t hidden = 0;
  for (const auto& [letter, count] : uses) {
    hidden += is_letter(letter) ? 0U : 1U;
    if (is_letter(letter) && count == 1) written += letter;
  }
  const std::string result = letters_of(arrow == std::string::npos ? written : equation.substr(arrow + 2), hidden);
  if (!std::ranges::all_of(result, [&](char letter) { return uses.contains(letter); }))
    throw input_error{"its result has an axis that no input has"};
  if (operands.size() == 2) operands[0] = contracted(s, std::move(operands[0]), std::move(operands[1]), result);
  return std::move(operands[0]).arranged(s, result);
}

/// Input `i` of Attention, as batch x heads x tokens x features.
[[nodiscard]] inline tensor by_heads(step& s, std::size_t i, std::string_view count) {
  tensor x = s.take(i);
  const std::size_t heads = dimension(s.integer(count, 0));
  if (x.rank() == 4 && x.size() > 0) return x;
  if (x.rank() != 3 || x.size() == 0 || heads == 0 || x.dims[2] % heads != 0)
    throw input_error{fmt::format("its input {}, {}, does not fit its heads", i + 1, to_text(x.dims))};
  x.dims = {x.dims[0], x.dims[1], heads, x.dims[2] / heads};
  return permuted(s, std::move(x), {0, 2, 1, 3});
}

/// Several heads of queries may share one of keys or values.
[[nodiscard]] inline tensor shared_by(step& s, tensor x, std::size_t heads) {
  const shape dims = x.dims;
  if (heads % dims[1] != 0) throw input_error{"its heads of keys do not divide its heads of queries"};
  x.dims = {dims[0], dims[1], 1, dims[2], dims[3]};
  x = s.stretch(std::move(x), {dims[0], dims[1], heads / dims[1], dims[2], dims[3]});
  x.dims = {dims[0], heads, dims[2], dims[3]};
  return x;
}

/// The scores, with those that a mask or the order of tokens hides set to the stand-in for minus infinity.
[[nodiscard]] inline tensor masked_scores(step& s, tensor scores, bool causal) {
  const tensor hidden = scalar(masked_score, scores.type);
  const shape dims = scores.dims;
  if (s.has(3) || causal) scores = defined_within(s, std::move(scores), plus_or_minus(largest_score));
  if (s.has(3)) {
    tensor mask = s.take(3);
    if (mask.rank() == 0 || mask.dims.back() != dims[3] || broadcast(mask.dims, dims) != dims)
      throw input_error{fmt::format("its mask {} does not fit its scores {}", to_text(mask.dims), to_text(dims))};
    if (mask.type == element::boolean) {
      scores = chosen_by(s, std::move(mask), std::move(scores), hidden);
    } else {
      std::ranges::replace(mask.numbers, -infinity, masked_score);
      scores = plus(s, std::move(scores), std::move(mask));
    }
  }
  if (!causal) return scores;
  tensor seen{.dims = {dims[2], dims[3]}, .type = element::boolean, .numbers = std::vector<double>(dims[2] * dims[3])};
  for (std::size_t i = 0; i < seen.size(); ++i) seen.numbers[i] = i % dims[3] <= i / dims[3] ? 1 : 0;
  return chosen_by(s, std::move(seen), std::move(scores), hidden);
}

inline tensor attention(step& s) {
  if (s.has(4) || s.has(5) || s.has(6) || s.real("softcap", 0) != 0 || s.integer("softmax_precision", 1) != 1)
    throw input_error{"a cache, a softcap or a softmax_precision is not supported; export with an opset below 23"};
  s.find("qk_matmul_output_mode", attribute::form::integer);  // It concerns a further result.
  if (s.live && s.find("softmax_precision", attribute::form::integer) != nullptr)
    s.graph->net.scalar = precision::float32;
  const bool flat = s.in(0).rank() == 3;
  const bool masked = s.has(3);
  tensor queries = by_heads(s, 0, "q_num_heads");
  const std::size_t heads = queries.dims[1];
  tensor keys = permuted(s, shared_by(s, by_heads(s, 1, "kv_num_heads"), heads), {0, 1, 3, 2});
  tensor values = shared_by(s, by_heads(s, 2, "kv_num_heads"), heads);
  const auto depth = static_cast<double>(queries.dims[3]);
  tensor scale = scalar(s.find("scale", attribute::form::real) != nullptr ? s.real("scale", 1) : 1 / std::sqrt(depth),
                        queries.type);
  scale.roundings = 8;  // Its root may be applied to both factors. Scaling one first allows for that in each product.
  queries = times(s, std::move(queries), std::move(scale));
  tensor scores = masked_scores(s, product(s, std::move(queries), std::move(keys)), s.flag("is_causal"));
  const grouping rows{scores.dims, {false, false, false, true}, true};
  if (masked && !s.masked) scores = unless_all_masked(s, rows, std::move(scores));
  tensor mixed =
      product(s, softmax_over(s, rows, std::move(scores), softmaxes::result::probabilities), std::move(values));
  if (!flat) return mixed;
  mixed = permuted(s, std::move(mixed), {0, 2, 1, 3});
  mixed.dims = {mixed.dims[0], mixed.dims[1], mixed.dims[2] * mixed.dims[3]};
  return mixed;
}

}  // namespace rlverif::detail::onnx::op
