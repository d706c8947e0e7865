// Softmax on a processor, of lines that are not contiguous. A work item takes a strip of them, side by side
// in the lanes of vectors.
//
// From the host:
//   STRIP                  lines in a strip
//   arg_lines, arg_strips  lines that lie side by side, and the strips that they make

#include "normalize_values.inc"
// What follows builds on that.
#include "line_output.cl"

#define FOR_LINES VECTORIZE for (int line = 0; line < count; ++line)

INLINE Real value_at(CONTEXT int first, int line, int place) {
  return value_of(input_element(PASS first + place * arg_lines + line));
}

INLINE Bits result_for(Real value, Real greatest, Real second) {
  const Real result = normalized_value(value, (Real4)(greatest, second, 0, 0));
  return BITS_OF(result, OUTPUT_TYPE);
}

KERNEL softmax_strips(KERNEL_PARAMETERS) {
  const int outer = over_strips(global_id());
  const int skipped = (global_id() - outer * arg_strips) * STRIP;
  const int count = min(STRIP, arg_lines - skipped);
  const int first = outer * arg_length * arg_lines + skipped;
  Real greatest[STRIP];
  Real sums[STRIP];
  FOR_LINES {
    greatest[line] = -INFINITY;
    sums[line] = 0;
  }
  NO_UNROLL for (int place = 0; place < arg_length; ++place) {
    FOR_LINES {
      const Real value = value_at(PASS first, line, place);
      greatest[line] = value > greatest[line] ? value : greatest[line];
    }
  }
  NO_UNROLL for (int place = 0; place < arg_length; ++place) {
    FOR_LINES sums[line] += decay(value_at(PASS first, line, place) - greatest[line]);
  }
  FOR_LINES sums[line] = of_sum(greatest[line], sums[line]);
  NO_UNROLL for (int place = 0; place < arg_length; ++place)
      STORE_LINE(first + place * arg_lines, count, line,
                 result_for(value_at(PASS first, line, place), greatest[line], sums[line]))
}

// For tensorop 0.3
