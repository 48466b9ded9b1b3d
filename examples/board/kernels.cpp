#include "jobs.hpp"
#include "policy.hpp"
#include "regions.hpp"
#include "risk.hpp"

void board::run() {
  run_bounds(exported::policy);
  run_risk<exported::risk.features.size()>(exported::risk);
  run_regions<exported::regions.dimension>(exported::regions);
  run_monitor();
  run_chain();
}
