// The functions that an element-wise formula may call, beyond GLSL's own.

#include "arithmetic.glsl"
#include "polynomials.inc"
#include "exponentials.glsl"
#include "logarithms.glsl"
#include "trigonometry.glsl"
#include "pair_arithmetic.glsl"

// For tensorop 0.3
