#pragma once

// Everything that needs headers alone. Files are read through <rlverif/io/...> and results are printed through
// <rlverif/report/...>; both need the `rlverif::io` target.
#include <rlverif/abstraction/abstraction.hpp>
#include <rlverif/abstraction/counterexample.hpp>
#include <rlverif/bounds/crown.hpp>
#include <rlverif/bounds/interval_bounds.hpp>
#include <rlverif/bounds/sampled_bounds.hpp>
#include <rlverif/bounds/zonotope_bounds.hpp>
#include <rlverif/cluster/elbow.hpp>
#include <rlverif/cluster/grid.hpp>
#include <rlverif/cluster/kmeans.hpp>
#include <rlverif/core/version.hpp>
#include <rlverif/data/batch.hpp>
#include <rlverif/data/labelling.hpp>
#include <rlverif/data/rollouts.hpp>
#include <rlverif/env/cartpole.hpp>
#include <rlverif/env/environment.hpp>
#include <rlverif/env/manipulator.hpp>
#include <rlverif/env/navigation.hpp>
#include <rlverif/markov/default_checker.hpp>
#include <rlverif/markov/estimator.hpp>
#include <rlverif/markov/paths.hpp>
#include <rlverif/nn/mlp.hpp>
#include <rlverif/pipeline/pipeline.hpp>
#include <rlverif/regions/noise.hpp>
#include <rlverif/regions/preimage.hpp>
#include <rlverif/regions/probable_bounds.hpp>
#include <rlverif/regions/smoothing.hpp>
#include <rlverif/sim/collect.hpp>
#include <rlverif/stats/binomial.hpp>
#include <rlverif/verify/verify.hpp>
