#pragma once

#include <rlverif/core/detail/members.hpp>
#include <rlverif/monitor/robustness.hpp>

BOOST_HANA_ADAPT_STRUCT(rlverif::stl::monitor_result, robustness, verdict, time, atom, capped, untriggered, cut_short);
