#pragma once

#include <rlverif/core/detail/members.hpp>
#include <rlverif/monitor/detail/members.hpp>
#include <rlverif/monitor/episodes.hpp>
#include <rlverif/report/members/stats.hpp>

BOOST_HANA_ADAPT_STRUCT(rlverif::stl::averaged_result, positive, negative);
BOOST_HANA_ADAPT_STRUCT(rlverif::stl::timed_robustness, time, robustness);
BOOST_HANA_ADAPT_STRUCT(rlverif::stl::episodes_result, episodes, satisfied, violated, inconclusive, violation_rate,
                        repeats, lost_final_states, near_time_limit, untriggered, series);
