// How elements become one, in pools and reductions. The host defines the type Acc, and formulas for
//   LIFT(bits, position)  an element as an Acc; NEUTRAL bits at NOWHERE change no result
//   COMBINE(a, b)         which is commutative, and associative but for rounding
//   FINISH(acc, count)    the bits of the result
//   POSITION(acc)         with INDICES, where the result was found

#define NOWHERE 0x7fffffff

// Orders floats as unsigned integers, from -inf at 0 to the NaNs of both signs at the top, so that a
// maximum keeps every bit. The float fills the top of the word; `lowest` is -inf's word, inverted.
uint float_key(uint bits, uint lowest) {
  return (bits ^ (uint(int(bits) >> 31) | 0x80000000u)) - lowest;
}

uint key_float(uint key, uint lowest) {
  uint flipped = key + lowest;
  return flipped ^ (uint(int(~flipped) >> 31) | 0x80000000u);
}

// As float_key, but all NaNs are equal, and so are the zeros.
uint float_rank(uint bits, uint infinity) {
  uint size = bits & 0x7fffffffu;
  return size > infinity ? 0xffffffffu : bits == size ? 0x80000000u + size : 0x80000000u - size;
}

// The mean of bytes, rounded half away from zero, from their sum modulo 2^32 and an estimate of it.
int rounded_mean(uint wrapped_sum, float estimate, int count) {
  int below = int(floor(estimate / float(count)));
  int excess = int(wrapped_sum - uint(below) * uint(count) - uint(count >> 1));
  bool tie = excess == 0 && (count & 1) == 0;
  return below + (excess > 0 || (tie && below >= 0) ? 1 : 0);
}

#ifdef POWER
// A norm is held as its largest term x and the sum y of (term / x)^POWER, so that no power overflows.
Acc merge_norms(Acc a, Acc b) {
  // Sizes order as their bits do, with NaN last.
  bool a_larger = as_uint(a.x) > as_uint(b.x);
  Acc large = a_larger ? a : b;
  Acc small = a_larger ? b : a;
  if (small.x == 0.0 || !isfinite(large.x)) return large;
  // GLSL's division is only promised for divisors up to 2^126.
  float scale = large.x > 1e30 ? 0.25 : 1.0;
  float ratio = small.x == large.x ? 1.0 : (small.x * scale) / (large.x * scale);
  return Acc(large.x, large.y + (ratio > 0.0 ? small.y * pow(ratio, POWER) : 0.0));
}
#endif

Acc lift(Bits bits, int position) {
  return LIFT(bits, position);
}

Acc combine(Acc a, Acc b) {
  return COMBINE(a, b);
}

Bits finish(Acc acc, int count) {
  return FINISH(acc, count);
}

Acc identity() {
  return lift(NEUTRAL, NOWHERE);
}

#ifdef INDICES
layout(std430, binding = 2) writeonly restrict buffer Indices {
  uvec2 indices[];
};
#define STORE_INDEX(index, position) indices[index] = uvec2(position, 0u)
#else
#define STORE_INDEX(index, position)
#endif
