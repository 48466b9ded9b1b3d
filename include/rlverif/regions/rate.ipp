#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <rlverif/core/detail/engine.hpp>
#include <rlverif/regions/detail/rate_methods.hpp>
#include <rlverif/regions/rate.hpp>
#include <string>
#include <vector>

namespace rlverif {

RLVERIF_ENGINE rate_result rate(const network& net, const property& required, const rate_options& options,
                                executor_ref workers) {
  detail::check_share("the width", options.width);
  detail::check_share("the confidence", options.confidence);
  const detail::domain inputs = detail::checked_domain(net, required, options.reals, options.time);
  const std::optional<property> narrowing = inputs.narrowing();
  rate_result found = narrowing ? detail::narrowed_rate(net, inputs, *narrowing, options, workers)
                                : detail::rate_by_method(net, inputs, options, workers);
  found.covers = inputs.covered();
  detail::settle_stop(found, found.tied > 1e-6 ? stop_reason::rounding : stop_reason::method);
  return found;
}

RLVERIF_ENGINE rate_result rate(const network& net, const property& required, const rate_options& options) {
  thread_pool workers;
  return rate(net, required, options, workers);
}

RLVERIF_ENGINE rate_result rate_on_states(const network& net, const property& required,
                                          const Eigen::Ref<const Eigen::MatrixXd>& states,
                                          const rate_options& options) {
  if (static_cast<std::size_t>(states.rows()) != net.input_size()) {
    throw input_error{"the network has " + std::to_string(net.input_size()) + " inputs, but a state has " +
                      std::to_string(states.rows())};
  }
  const detail::domain inputs = detail::meaningful_domain(net, required, options.reals, options.time);
  std::vector<Eigen::Index> inside;
  for (Eigen::Index i = 0; i < states.cols(); ++i) {
    if (inputs.contains(states.col(i))) inside.push_back(i);
  }
  const detail::point_judge run{net, inputs.covered()};
  rate_result rate{.covers = inputs.covered()};
  std::size_t done = 0;
  while (done < inside.size() && (rate.samples == 0 || !options.time.spent())) {
    Eigen::MatrixXd points{states.rows(), std::min(run.portion(), inside.size() - done)};
    for (auto point : points.colwise()) point = states.col(inside[done++]);
    const auto meant = detail::meeting(run, inputs.meant(), points);
    rate.samples += static_cast<std::size_t>(meant.count());
    const auto unwanted = detail::meeting(run, inputs.queries(), points);
    for (Eigen::Index i = 0; i < points.cols(); ++i) {
      const std::size_t place = done - static_cast<std::size_t>(points.cols() - i);
      if (meant[i] && unwanted[i]) rate.violating_states.push_back(static_cast<std::size_t>(inside[place]));
    }
  }
  if (rate.samples == 0)
    throw input_error{"none of the " + std::to_string(states.cols()) + " states lies in the property's box"};
  rate.estimate = static_cast<double>(rate.violating_states.size()) / static_cast<double>(rate.samples);
  rate.complete = done == inside.size();
  rate.stopped_by = rate.complete ? stop_reason::none : stop_reason::time;
  return rate;
}

}  // namespace rlverif
