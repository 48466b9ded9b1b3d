#pragma once

// Included by every header whose guarantee depends on IEEE arithmetic: on the order of operations, or on seeing a NaN.
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "rlverif's bounds do not hold under -ffast-math, -Ofast or -ffinite-math-only. Compile this file without them."
#endif
