// Complex numbers, which a buffer holds as two Reals.

// Not a record, whose copies in nested loops Rusticl 25 miscompiles.
#define Complex Real2
#define re x
#define im y

#define COMPLEX_AT(words, index) complex_in(LOAD(words, index, 2 * REAL_BYTES))

INLINE Complex complex_of(Real real, Real imaginary) {
  Complex z;
  z.re = real;
  z.im = imaginary;
  return z;
}

INLINE Complex complex_in(uint4 chunk) {
  return complex_of(real_from_words(lane_of(chunk, 0, REAL)), real_from_words(lane_of(chunk, 1, REAL)));
}

INLINE uint4 chunk_of(Complex z) {
  return with_lane(with_lane(NO_CHUNK, 0, REAL, words_from_real(z.re)), 1, REAL, words_from_real(z.im));
}

INLINE Complex conjugate(Complex z) {
  return complex_of(z.re, -z.im);
}

INLINE Complex times(Complex a, Complex b) {
  return complex_of(multiply_add(a.re, b.re, -(a.im * b.im)), multiply_add(a.re, b.im, a.im * b.re));
}

// A compiler must not put the factor off until after a sum.
INLINE Complex scaled(Complex z, Real factor) {
  return complex_of(exactly(z.re * factor), exactly(z.im * factor));
}

INLINE Complex times_minus_i(Complex z) {
  return complex_of(z.im, -z.re);
}

// For tensorop 0.3
