// Must not compile: PARTS names a pipeline with one part that does not fit.
#include <rlverif/pipeline/pipeline.hpp>

using namespace rlverif;
struct misfit {};
static_assert(sizeof(pipeline<8, PARTS>) > 0);
