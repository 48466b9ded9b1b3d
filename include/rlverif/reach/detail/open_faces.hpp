#pragma once

#include <cstddef>
#include <rlverif/reach/detail/one_step.hpp>
#include <rlverif/reach/detail/prover.hpp>
#include <span>
#include <vector>

namespace rlverif::reach::detail {

/// The faces of a domain through which a flow may leave it. Those of a variable that is proved never to change there,
/// such as a parameter, are left out.
template <class Loop, executor Executor>
[[nodiscard]] std::vector<box<>> open_faces(const Loop& system, const box<>& domain, const budget& time,
                                            Executor& workers) {
  constexpr std::size_t most_cells = 1000;  // A derivative that is 0 shows as soon as the flow has bounds at all.
  prover work{{.counterexamples = 1, .max_cells = most_cells, .time = time}, domain.size(), workers};
  std::vector<box<>> faces;
  for (std::size_t i = 0; i < domain.size(); ++i) {
    const auto rests = [&](obligations& stated, std::span<const affine> variables) {
      const auto velocity = moved(system, system.state_in(variables), variables);
      stated.require("it rests", abs(velocity[static_cast<Eigen::Index>(i)]));
    };
    if (work.search({with_noise(system, domain)}, rests, std::nullopt).proved()) continue;
    for (const double end : {domain[i].lower, domain[i].upper}) faces.emplace_back(domain).set(i, end);
  }
  return faces;
}

}  // namespace rlverif::reach::detail
