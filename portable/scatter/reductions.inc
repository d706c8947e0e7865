// What an update does to an element.
//
// From the host:
//   DATA_TYPE, REDUCTION  the type of both; one of the five below

#define REPLACE 0
#define ADD 1
#define MULTIPLY 2
#define MAXIMUM 3
#define MINIMUM 4

INLINE uint2 updated(uint2 old, uint2 update) {
  if (REDUCTION == REPLACE) return update;
  if (REDUCTION >= MAXIMUM) return extreme_of(old, update, REDUCTION == MAXIMUM, DATA_TYPE);
  if (!IS_FLOAT(DATA_TYPE))
    return wrapped(REDUCTION == ADD ? add_words(old, update) : multiply_words(old, update), DATA_TYPE);
  Real a = real_of(old, DATA_TYPE);
  Real b = real_of(update, DATA_TYPE);
  return element_of(exactly(REDUCTION == ADD ? a + b : a * b), DATA_TYPE);
}
