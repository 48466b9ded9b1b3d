#pragma once

#include <rlverif/core/thread_pool.hpp>
#include <rlverif/pipeline/system_results.hpp>
#include <rlverif/system/described_system.hpp>

// Proofs about a `described_system`, against all of its requirements at once.
namespace rlverif {

/// `reach::verify` from every start and under every noise. Without a requirement it gives the sets up to the horizon.
/// Throws `input_error`, naming the line, for a normal start or noise, which no set holds.
[[nodiscard]] system_proof verify_system(const described_system& system, const reach::options& options,
                                         thread_pool& workers);

/// `ssmt::worst_case`: the probability of a violation if an adversary chooses all that has no distribution.
[[nodiscard]] system_estimate worst_case_of_system(const described_system& system, const ssmt::options& options = {});

}  // namespace rlverif

#ifndef RLVERIF_COMPILED
#include <rlverif/pipeline/system_proofs.ipp>
#endif
