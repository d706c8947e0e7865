// What an update does to an element.
//
// From the host:
//   DATA_TYPE, REDUCTION  the type of both; one of the five below

#include "subnormals.inc"

#define REPLACE 0
#define ADD 1
#define MULTIPLY 2
#define MAXIMUM 3
#define MINIMUM 4

// A 16-bit float is summed or multiplied in f32, and rounded once.
#define WIDENS (IS_FLOAT(DATA_TYPE) && BYTES_OF(DATA_TYPE) == 2 && (REDUCTION == ADD || REDUCTION == MULTIPLY))

// The form in which an element takes its updates, and back.
INLINE uint2 held_form(uint2 bits) {
  return WIDENS ? words_from_real(real_of(bits, DATA_TYPE)) : bits;
}

INLINE uint2 stored_form(uint2 held) {
  return WIDENS ? element_of(real_from_words(held), DATA_TYPE) : held;
}

INLINE uint2 updated(uint2 old, uint2 update) {
  if (REDUCTION == REPLACE) return update;
  if (REDUCTION >= MAXIMUM) return extreme_of(old, update, REDUCTION == MAXIMUM, DATA_TYPE);
  if (!IS_FLOAT(DATA_TYPE))
    return wrapped(REDUCTION == ADD ? add_words(old, update) : multiply_words(old, update), DATA_TYPE);
  Real a = real_from_words(old);
  Real b = real_of(update, DATA_TYPE);
  return words_from_real(exactly(REDUCTION == ADD ? a + b : product(a, b)));
}

// For tensorop 0.3
