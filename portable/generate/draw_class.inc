// The first class whose running weight passes a random share of the row's total.
//
// From the host:
//   RUNNING_TYPE, PIECES      u32; the running sums of what class_weights wrote
//   arg_classes, arg_samples  in a row of those, and of the output

#include "elements.inc"
#include "random_bits.inc"

INLINE uint2 weight_through(CONTEXT int at) {
  uint2 sum = NO_BITS;
  UNROLL for (int piece = 0; piece < PIECES; ++piece) {
    uint2 unit = make_uint2(1u << (32 / PIECES * piece), 0u);
    sum = add_words(sum, multiply_words(make_uint2(running[at * PIECES + piece], 0u), unit));
  }
  return sum;
}

INLINE uint2 element_at(CONTEXT int index) {
  int first = over_samples(index) * arg_classes;
  uint2 total = weight_through(PASS first + arg_classes - 1);
  uint field = random_field(PASS index);
  uint2 share = add_words(multiply_words(make_uint2(total.y, 0u), make_uint2(field, 0u)),
                          make_uint2(high_product(total.x, field), 0u));
  int low = 0;
  int high = arg_classes - 1;
  while (low < high) {
    int middle = (low + high) >> 1;
    bool passes = words_below(share, weight_through(PASS first + middle));
    low = passes ? low : middle + 1;
    high = passes ? middle : high;
  }
  return from_int(low);
}

#include "generate.inc"

// For tensorop 0.3
