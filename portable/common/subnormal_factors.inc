// A subnormal factor may have a normal product, which a device that flushes it would lose. Minding that in every
// product is slow. So a kernel watches the factors that it loads, and is careful only where it saw a subnormal.
//
// The file that includes this one defines FACTOR_TYPE first. CAREFUL_PRODUCTS is then defined where care is needed.

#include "subnormals.inc"
#include "types.inc"

// A watch is the least of the factors' sizes, as twice their bits less 1, which puts 0 last.
#define NEW_WATCH 0xffffffffu

#if defined(LIFTS_SUBNORMALS) && FACTOR_TYPE != F16
#define CAREFUL_PRODUCTS 1
#define saw_subnormal(watch) ((watch) < 0xffffffu)

INLINE uint watched(uint watch, float factor) {
  return min(watch, 2u * as_uint(factor) - 1u);
}

// As `product`, but with no branch, and most of the work is shared by all the products of one factor.
INLINE float plus_product(float sum, float a, float b) {
  float raised = exactly((may_be_flushed(a) ? lifted(a) : a) * (may_be_flushed(b) ? lifted(b) : b));
  return sum + exactly(raised * (may_be_flushed(a) ? OVER_LIFT : 1.0f)) * (may_be_flushed(b) ? OVER_LIFT : 1.0f);
}

#define product_if(careful, a, b) ((careful) ? plus_product(-0.0f, a, b) : (a) * (b))
#define multiply_add_if(careful, a, b, sum) ((careful) ? plus_product(sum, a, b) : multiply_add(a, b, sum))
#else
#define saw_subnormal(watch) false
#define watched(watch, factor) (watch)
#define product_if(careful, a, b) ((a) * (b))
#define multiply_add_if(careful, a, b, sum) multiply_add(a, b, sum)
#endif

// For tensorop 0.3
