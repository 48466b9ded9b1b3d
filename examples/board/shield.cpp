#include "jobs.hpp"
#include "policy.hpp"

void board::run() { run_shield(exported::policy); }
