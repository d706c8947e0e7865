// Normalises contiguous rows on a processor. A work item takes a few, and is through each while it is in the
// cache.
//
// From the host:
//   arg_rows, arg_item_rows  rows in all, and for each work item
//   arg_blocks               rows after which given moments repeat
//   AFFINE_STEP              1 if neighbours have neighbouring scales, 0 if they share one

#include "normalize_values.inc"
// What follows builds on that.
#include "line_output.cl"

#ifdef MEANS_TYPE
#include "given_moments.inc"
#define TOTAL(row) given_moments(PASS(row) - over_blocks(row) * arg_blocks)
#else
#include "line_total.cl"
#define TOTAL(row) line_total(PASS(row) * arg_length, arg_length)
#endif

INLINE Bits result_at(CONTEXT int index, int affine, Real4 s) {
#ifdef LIFTS_VALUES
  if (saw_subnormal(lane_watched(PASS NEW_WATCH, input_chunk(PASS index), index, 0, s)))
    return normalized_with_care(PASS index, 0, s);
#endif
  return normalized_with(PASS affine_at(PASS affine), input_chunk(PASS index), index, 0, s);
}

KERNEL normalize_cpu(KERNEL_PARAMETERS) {
  const int first_row = global_id() * arg_item_rows;
  NO_UNROLL for (int row = first_row; row < min(first_row + arg_item_rows, arg_rows); ++row) {
    const int end = (row + 1) * arg_length;
    const Real4 s = statistics_of(TOTAL(row), arg_length);
#ifdef SCALES_TYPE
    NO_UNROLL for (int first = row * arg_length, count; first < end; first += count) {
      const int affine = affine_index(PASS first, 0);
      count = min(end - first, AFFINE_STEP ? arg_affine_size - affine
                                           : (over_affine_period(first) + 1) * arg_affine_period - first);
      STORE_LINE(first, count, i, result_at(PASS first + i, affine + i * AFFINE_STEP, s))
    }
#else
    STORE_LINE(end - arg_length, arg_length, i, result_at(PASS end - arg_length + i, 0, s))
#endif
  }
}

// For tensorop 0.3
