// Normalises [outer, length, inner] by the totals of an earlier launch, or by given means and variances. A
// work item computes CHUNKS chunks of the output.
//
// From the host:
//   CHUNKS                          chunks a work item
//   ROWS                            1 if there is no inner axis, and a chunk lies in at most two rows
//   ALIGNED                         1 if it then lies in one
//   GIVEN_BYTES, GIVEN_VALUE(bits)  if defined, means and variances are read: their size and value
//   arg_elements, arg_chunks        in the whole tensor
//   arg_inner, arg_blocks           the inner extent; how much of `outer` the statistics cover before they
//                                   repeat

#include "normalize_values.cl"

#ifdef GIVEN_BYTES
#define TOTALS_PARAMETER global const void* restrict means, global const void* restrict variances,
#define TOTALS_ARGUMENT means, variances,
#define GIVEN(vector, i) GIVEN_VALUE(element(load_chunk(vector, i, GIVEN_BYTES), 0, GIVEN_BYTES))
#define TOTAL(i) ((Acc)(GIVEN(means, i), 0, GIVEN(variances, i), 1))
#else
#define TOTALS_PARAMETER global const Acc *restrict totals,
#define TOTALS_ARGUMENT totals,
#define TOTAL(i) totals[i]
#endif

INLINE Statistics statistics_at(TOTALS_PARAMETER int index, Arguments args) {
  const int position = ROWS ? index : over_inner(index);
  const int outer = over_length(position);
  const int block = outer - over_blocks(outer) * arg_blocks;
  const int line = ROWS ? block : block * arg_inner + index - position * arg_inner;
  return statistics_of(TOTAL(line), arg_length);
}

KERNEL normalize_apply(global void* restrict output, global const void* restrict input,
                       TOTALS_PARAMETER AFFINE_PARAMETER Arguments args) {
  const int first_chunk = get_group_id(0) * GROUP_SIZE * CHUNKS + get_local_id(0);
  uint4 results[CHUNKS];
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    const int index = min(first_chunk + i * GROUP_SIZE, arg_chunks - 1);
    const uint4 chunk = load_chunk(input, index, INPUT_CHUNK);
    const int first = index * OUTPUT_LANES;
    const Statistics at_start = statistics_at(TOTALS_ARGUMENT first, args);
    const Statistics at_end = statistics_at(TOTALS_ARGUMENT first + OUTPUT_LANES - 1, args);
    const int left_in_row = (over_length(first) + 1) * arg_length - first;
    results[i] = 0;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      const Statistics s = !ROWS                           ? statistics_at(TOTALS_ARGUMENT first + lane, args)
                           : ALIGNED || lane < left_in_row ? at_start
                                                           : at_end;
      const Bits bits = normalized(AFFINE_ARGUMENT chunk, first, lane, s, args);
      results[i] = with_element(results[i], lane, OUTPUT_BYTES, bits);
    }
  }
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    const int index = first_chunk + i * GROUP_SIZE;
    store_lanes(output, index, results[i], 0, arg_elements - index * OUTPUT_LANES);
  }
}

// For tensorop 0.3
