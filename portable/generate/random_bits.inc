// The stream of rand:, as docs/tensors.md defines it.
//
// From the host:
//   arg_key_low, arg_key_high  its key

// z ^ z >> bits. Two shifts would compile to a funnel shift, which Oclgrind lacks.
INLINE uint2 stirred(uint2 z, int bits) {
  return z ^ make_uint2(high_product(z.x, 1u << (32 - bits)) | z.y << (32 - bits), z.y >> bits);
}

INLINE uint2 random_word(CONTEXT int index) {
  uint2 z = multiply_words(from_int(index + 1), make_uint2(0x7f4a7c15u, 0x9e3779b9u));
  z = add_words(GIVEN(arg_key_low, arg_key_high), z);
  z = multiply_words(stirred(z, 30), make_uint2(0x1ce4e5b9u, 0xbf58476du));
  z = multiply_words(stirred(z, 27), make_uint2(0x133111ebu, 0x94d049bbu));
  return stirred(z, 31);
}

INLINE uint random_field(CONTEXT int index) {
  uint2 word = random_word(PASS index >> 1);
  return (index & 1) == 0 ? word.x : word.y;
}

// field / 2^32, rounded to nearest. GLSL does not promise that of a conversion, which is also slow.
INLINE float fraction_of(uint field) {
  return exactly(exactly(as_float(0x43000000u | field >> 16) - 128.0f) + exactly(as_float(0x3b000000u | (field & 0xffffu)) - 0.001953125f));
}

// For tensorop 0.3
