// Normalises [outer, length, inner] by totals that an earlier launch or the host worked out, which repeat
// after arg_blocks of outer. A work item computes CHUNKS chunks. With ROWS there is no inner axis and a chunk
// lies in at most two rows, or in one if they are ALIGNED.

#include "normalize_values.cl"

INLINE Statistics statistics_at(global const Acc* totals, int index, Arguments args) {
  const int position = ROWS ? index : over_inner(index);
  const int outer = over_length(position);
  const int block = outer - over_blocks(outer) * arg_blocks;
  return statistics_of(totals[ROWS ? block : block * arg_inner + index - position * arg_inner], arg_length);
}

KERNEL normalize_apply(global void* restrict output, global const void* restrict input,
                       global const Acc* restrict totals, AFFINE_PARAMETER Arguments args) {
  const int first_chunk = get_group_id(0) * GROUP_SIZE * CHUNKS + get_local_id(0);
  uint4 results[CHUNKS];
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    const int index = min(first_chunk + i * GROUP_SIZE, arg_chunks - 1);
    const uint4 chunk = load_chunk(input, index, INPUT_CHUNK);
    const int first = index * OUTPUT_LANES;
    const Statistics at_start = statistics_at(totals, first, args);
    const Statistics at_end = statistics_at(totals, first + OUTPUT_LANES - 1, args);
    const int left_in_row = (over_length(first) + 1) * arg_length - first;
    results[i] = 0;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      const Statistics s = !ROWS                           ? statistics_at(totals, first + lane, args)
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
