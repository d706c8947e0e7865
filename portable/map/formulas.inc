// All that the formula of an Expr may call: OpenCL C's maths functions under their own names, and those below.
// GLSL promises little for zeros, subnormals, infinities and NaN, so there many of them test bits.
//
//   library.inc, which each language has:
//     is_zero, is_negative, off_zero(x)  tests of bits; x with a subnormal moved to where no device flushes it
//     inverse, real_quotient, square_root, inverse_root, fused(a, b, c)
//                                   the first is quick, and the others are within about a rounding
//     hides_nan(x)                  whether x is a NaN that the compiler may compare as if it were a number
//     with_lost_sign(value, source) the value, with the sign of `source` if the compiler may drop that of a zero
//     int_magnitude(x)              the size of an int, as a uint
//     Wide, make_wide, wide_add...  64-bit integers, native or as pairs of words
//   arithmetic.inc and exponentials.inc, which they share.
//
// From the host:
//   arg_constant(i)                 the words of the Expr's constants
//   SHORT_RESULT                    defined if every result has 16 bits, so that cheaper forms will do
//   EXPONENTIALS, TRIGONOMETRY, INTEGER_POWERS, NARROW_FLOATS  each defined if a formula needs those functions

#include "library.inc"
#include "exponentials.inc"
#ifdef NARROW_FLOATS
#include "narrow_floats.inc"
#endif

// For tensorop 0.3
