// 64-bit integers as a low word x and a high word y. Signed ones are in two's complement.

#ifdef WORD_PAIRS
#define PAIR(low) uvec2(low, 0u)
#define PAIR_SIGN uvec2(0u, 0x80000000u)

uvec2 pair_of_int(int value) {
  return uvec2(value, value >> 31);
}

bool pair_negative(uvec2 a) {
  return a.y >= 0x80000000u;
}

// Of unsigned values.
bool pair_less(uvec2 a, uvec2 b) {
  return a.y < b.y || (a.y == b.y && a.x < b.x);
}

uvec2 pair_add(uvec2 a, uvec2 b) {
  uint low = a.x + b.x;
  return uvec2(low, a.y + b.y + (low < a.x ? 1u : 0u));
}

uvec2 pair_sub(uvec2 a, uvec2 b) {
  return uvec2(a.x - b.x, a.y - b.y - (a.x < b.x ? 1u : 0u));
}

// The sign is hidden from the compiler, since NVIDIA's gets -(-a / b) of unsigned integers wrong.
uvec2 pair_negated_if(bool negate, uvec2 a) {
  uvec2 ones = uvec2((negate ? 0xffffffffu : 0u) ^ unknown_zero);
  return pair_sub(a ^ ones, ones);
}

uvec2 pair_magnitude(uvec2 a) {
  return pair_negated_if(pair_negative(a), a);
}

// Mesa 22.3 gets umulExtended wrong where a factor is a constant.
uvec2 wide_product(uint a, uint b) {
  uvec2 result;
  umulExtended(a ^ unknown_zero, b ^ unknown_zero, result.y, result.x);
  return result;
}

uvec2 pair_mul(uvec2 a, uvec2 b) {
  return wide_product(a.x, b.x) + uvec2(0u, a.x * b.y + a.y * b.x);
}

// Both shifts are by 0 to 63.
uvec2 pair_left(uvec2 a, int bits) {
  if (bits >= 32) return uvec2(0u, a.x << (bits - 32));
  return uvec2(a.x << bits, a.y << bits | a.x >> 1 >> (31 - bits));
}

uvec2 pair_right(uvec2 a, int bits) {
  if (bits >= 32) return PAIR(a.y >> (bits - 32));
  return uvec2(a.x >> bits | a.y << 1 << (31 - bits), a.y >> bits);
}

int pair_top_bit(uvec2 a) {
  return a.y != 0u ? 32 + findMSB(a.y) : findMSB(a.x);
}

// The nearest float; or with `to_odd`, its first 24 bits, and the last of them set if any later one is.
float pair_float(bool negative, uvec2 size, bool to_odd) {
  int dropped = max(pair_top_bit(size) - (to_odd ? 23 : 30), 0);
  uvec2 kept = pair_right(size, dropped);
  float rounded = exactly(float(kept.x | (pair_left(kept, dropped) != size ? 1u : 0u)));
  return as_float((as_uint(rounded) + (uint(dropped) << 23)) | (negative ? 0x80000000u : 0u));
}

float float_of_wide(uvec2 bits, bool has_sign) {
  bool negative = has_sign && pair_negative(bits);
  return pair_float(negative, pair_negated_if(negative, bits), false);
}

// The quotient and the remainder of high * 2^64 + low, where `high` is less than the divisor.
uvec4 long_division(uvec2 high, uvec2 low, uvec2 divisor) {
  if ((high.x | high.y | low.y | divisor.y) == 0u) return uvec4(low.x / divisor.x, 0u, low.x % divisor.x, 0u);
  // The count is hidden, or a compiler would unroll all of it at every call.
  for (uint left = 64u ^ unknown_zero; left > 0u; --left) {
    bool carried = pair_negative(high);
    high = pair_left(high, 1) | PAIR(low.y >> 31);
    bool fits = carried || !pair_less(high, divisor);
    high = fits ? pair_sub(high, divisor) : high;
    low = pair_left(low, 1) | PAIR(fits ? 1u : 0u);
  }
  return uvec4(low, high);
}

// Both are 0 for a divisor of 0.
uvec4 pair_division(uvec2 dividend, uvec2 divisor) {
  return divisor == PAIR(0u) ? uvec4(0u) : long_division(PAIR(0u), dividend, divisor);
}

// Rounded down.
uvec2 pair_root(uvec2 square) {
  uint root = 0u;
  for (int bit = 31; bit >= 0; --bit) {
    uint larger = root | 1u << bit;
    root = pair_less(square, wide_product(larger, larger)) ? root : larger;
  }
  return PAIR(root);
}

// Sums of 128 bits, the low pair first.
uvec4 quad_add(uvec4 a, uvec4 b) {
  uvec2 low = pair_add(a.xy, b.xy);
  return uvec4(low, pair_add(pair_add(a.zw, b.zw), PAIR(pair_less(low, a.xy) ? 1u : 0u)));
}

// Truncates. The quotient fits a pair, as a mean does.
uvec2 quad_quotient(uvec4 sum, uvec2 count, bool has_sign) {
  bool negative = has_sign && pair_negative(sum.zw);
  uvec4 size = negative ? quad_add(~sum, uvec4(1u, 0u, 0u, 0u)) : sum;
  return pair_negated_if(negative, long_division(size.zw, size.xy, count).xy);
}
#endif

// For tensorop 0.3
