#pragma once

#include <rlverif/core/detail/members.hpp>
#include <rlverif/regions/near_states.hpp>
#include <rlverif/verify/detail/members.hpp>
#include <rlverif/verify/robustness_result.hpp>

BOOST_HANA_ADAPT_STRUCT(rlverif::action_change, found, bound);
BOOST_HANA_ADAPT_STRUCT(rlverif::state_robustness, answer, counterexample, certified_radius, refuted_radius, change,
                        stopped_by);
BOOST_HANA_ADAPT_STRUCT(rlverif::sensor_influence, input, radius, share, alone, flag);
BOOST_HANA_ADAPT_STRUCT(rlverif::robustness_result, radius, in_deviations, scaled, tolerance, covers, changes, sensors,
                        states, stopped_by);
BOOST_HANA_ADAPT_STRUCT(rlverif::near_counterexample, input, output, state, distance);
BOOST_HANA_ADAPT_STRUCT(rlverif::near_result, verified, counterexamples, states, states_inside, states_violating);
