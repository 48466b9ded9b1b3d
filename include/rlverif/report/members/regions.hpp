#pragma once

#include <rlverif/core/detail/members.hpp>
#include <rlverif/regions/output_ranges.hpp>
#include <rlverif/regions/rate_result.hpp>

BOOST_HANA_ADAPT_STRUCT(rlverif::range_result, outputs, covers, leaves, stopped_by);
BOOST_HANA_ADAPT_STRUCT(rlverif::rate_result, rests_on, estimate, lower, upper, confidence, complete, leaves, samples,
                        tied, stopped_by, covers, violating_states);
