#pragma once

#include <algorithm>
#include <cstddef>
#include <rlverif/core/detail/text.hpp>
#include <rlverif/core/thread_pool.hpp>
#include <rlverif/regions/detail/counting.hpp>
#include <rlverif/regions/detail/proved_judge.hpp>
#include <rlverif/regions/detail/sampled_judge.hpp>
#include <rlverif/regions/detail/sampling.hpp>
#include <rlverif/regions/rate_result.hpp>
#include <string>
#include <vector>

namespace rlverif {
namespace detail {

inline void check_share(const char* what, double share) {
  if (share > 0 && share < 1) return;
  throw input_error{std::string{what} + " must be above 0 and below 1, but is " + shortest_text(share)};
}

[[nodiscard]] inline subarea whole_part(const domain& inputs, std::size_t part, std::uint64_t seed) {
  return {inputs.parts()[part].asked.outer, part, inputs.parts()[part].weight, 0, random_stream{seed}.split(part)};
}

/// The leaves' bracket, widened for the rounding of their volumes and of their sum.
[[nodiscard]] inline rate_result proved_rate(const measure& total, std::size_t leaves, const domain& inputs) noexcept {
  const double error = 1e-9 + accumulated_error(2 * leaves);
  const double lower = std::max(0.0, total.lower * (1 - error) - inputs.doubt());
  const double upper = total.upper > 0 ? std::min(1.0, total.upper * (1 + error) + inputs.doubt()) : 0;
  return {guarantee::proved, std::clamp(total.estimate, lower, upper), lower, upper, 1, false, leaves, 0};
}

template <executor Executor>
[[nodiscard]] rate_result formal_rate(const network& net, const domain& inputs, const rate_options& options,
                                      Executor& workers) {
  proved_judge judge{net, inputs, proved_judge::aim::volume, options.memory_bytes, options.time};
  subarea_tree tree{judge, options.split, false};
  for (std::size_t part = 0; part < inputs.parts().size(); ++part)
    tree.add(judge.root(whole_part(inputs, part, options.seed)));
  const auto narrow = [&](const measure& total) {
    const rate_result now = proved_rate(total, tree.leaves(), inputs);
    return now.upper - now.lower <= options.width + (total.tied > options.width / 2 ? total.tied : 0);
  };
  tree.grow(workers, narrow, options.max_leaves, options.time);
  rate_result rate = proved_rate(tree.total(), tree.leaves(), inputs);
  rate.complete = rate.upper - rate.lower <= options.width;
  rate.tied = tree.total().tied;
  if (rate.complete && rate.lower > 0) return rate;
  // In a wide bracket, or one that starts at zero, the planes' guess is far too high.
  rate.samples = 2048;
  const domain_sample sample = sample_domain(point_judge{net}, inputs, rate.samples, random_stream{options.seed});
  rate.estimate =
      std::clamp(static_cast<double>(sample.violations()) / static_cast<double>(rate.samples), rate.lower, rate.upper);
  return rate;
}

template <executor Executor>
[[nodiscard]] rate_result semi_formal_rate(const network& net, const domain& inputs, const rate_options& options,
                                           Executor& workers) {
  if (options.leaf_samples < 2 || options.leaf_samples > 100'000)
    throw input_error{"a leaf needs from 2 to 100000 samples, but was given " + std::to_string(options.leaf_samples)};
  sampled_judge judge{net, inputs, options.leaf_samples, options.width / 2};
  subarea_tree tree{judge, options.split, false};
  for (std::size_t part = 0; part < inputs.parts().size(); ++part)
    tree.add(judge.root(whole_part(inputs, part, options.seed)));
  const auto steady = [&](const measure& total) {
    return total.upper == 0 && 16 * total.variance <= options.width * options.width;
  };
  const bool complete = tree.grow(
      workers, steady,
      std::min(options.max_leaves, options.memory_bytes / (16 * options.leaf_samples * (net.input_size() + 1))),
      options.time);
  return {.estimate = std::min(tree.total().estimate, 1.0),
          .complete = complete,
          .leaves = tree.leaves(),
          .samples = judge.samples()};
}

}  // namespace detail

/// The share of the property's box of inputs, by volume, on which its unwanted condition holds. Inputs that are fixed
/// to a point do not count. It is the rate of the network over the reals, which samples run in doubles.
/// Throws `input_error` if the property does not fit the network, or its box is empty.
template <executor Executor>
[[nodiscard]] rate_result rate(const network& net, const property& required, const rate_options& options,
                               Executor& workers) {
  detail::check_share("the width", options.width);
  detail::check_share("the confidence", options.confidence);
  const detail::domain inputs{net, required};
  switch (options.method) {
    case rate_method::sfv: return detail::semi_formal_rate(net, inputs, options, workers);
    case rate_method::sample: return detail::sampled_rate(net, inputs, options, workers);
    case rate_method::counting: return detail::counted_rate(net, inputs, options, workers);
    case rate_method::formal: break;
  }
  return detail::formal_rate(net, inputs, options, workers);
}

/// The same on all cores.
[[nodiscard]] inline rate_result rate(const network& net, const property& required, const rate_options& options = {}) {
  thread_pool workers;
  return rate(net, required, options, workers);
}

/// Weighted by recorded states instead of volume: of the columns of `states` that lie in the property's box, the share
/// that violate it. States of one episode are not independent, so this has no interval. Throws if none lies there.
[[nodiscard]] inline rate_result rate_on_states(const network& net, const property& required,
                                                const Eigen::Ref<const Eigen::MatrixXd>& states) {
  if (static_cast<std::size_t>(states.rows()) != net.input_size()) {
    throw input_error{"the network has " + std::to_string(net.input_size()) + " inputs, but a state has " +
                      std::to_string(states.rows())};
  }
  const detail::domain inputs{net, required};
  std::vector<Eigen::Index> inside;
  for (Eigen::Index i = 0; i < states.cols(); ++i) {
    if (inputs.contains(states.col(i))) inside.push_back(i);
  }
  if (inside.empty())
    throw input_error{"none of the " + std::to_string(states.cols()) + " states lies in the property's box"};
  Eigen::MatrixXd points{states.rows(), inside.size()};
  for (Eigen::Index i = 0; const Eigen::Index column : inside) points.col(i++) = states.col(column);
  const detail::point_judge run{net};
  vec<dynamic> violating = vec<dynamic>::Zero(points.cols());
  for (const detail::query& asked : detail::normal_form::of(required, net.input_size(), net.output_size(), net.ties)) {
    for (Eigen::Index i = 0; const double margin : run.margins(asked, points)) {
      if (margin <= 0 && detail::holds_state(asked, points.col(i))) violating[i] = 1;
      ++i;
    }
  }
  return {.estimate = violating.mean(), .complete = true, .samples = inside.size()};
}

}  // namespace rlverif
