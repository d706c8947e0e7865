// Normalises [outer, length, inner] by the totals of an earlier launch, or by given means and variances. A
// work item computes CHUNKS chunks of the output.
//
// From the host:
//   CHUNKS                          chunks a work item
//   ROWS                            1 if there is no inner axis, and a chunk lies in at most two rows
//   ALIGNED                         1 if it then lies in one
//   arg_elements, arg_chunks        in the whole tensor
//   arg_inner, arg_blocks           the inner extent; how much of `outer` the statistics cover before they
//                                   repeat

#include "normalize_values.inc"

#ifdef MEANS_TYPE
#include "given_moments.inc"
#define TOTAL(line) given_moments(PASS line)
#else
#define TOTAL(line) totals[line]
#endif

INLINE Real4 statistics_at(CONTEXT int index) {
  int position = ON(ROWS) ? index : over_inner(index);
  int outer = over_length(position);
  int block = outer - over_blocks(outer) * arg_blocks;
  int line = ON(ROWS) ? block : block * arg_inner + index - position * arg_inner;
  return statistics_of(TOTAL(line), arg_length);
}

INLINE void work(CONTEXT int group, int item) {
  int first_chunk = group * GROUP_SIZE * CHUNKS + item;
  uint watch = NEW_WATCH;
  uint4 results[CHUNKS];
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    int index = min(first_chunk + i * GROUP_SIZE, arg_chunks - 1);
    uint4 chunk = input_chunk(PASS index);
    int first = index * OUTPUT_LANES;
    Real4 at_start = statistics_at(PASS first);
    Real4 at_end = statistics_at(PASS first + OUTPUT_LANES - 1);
    int left_in_row = (over_length(first) + 1) * arg_length - first;
    results[i] = NO_CHUNK;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      Real4 s = !ON(ROWS) ? statistics_at(PASS first + lane) : ON(ALIGNED) || lane < left_in_row ? at_start : at_end;
      results[i] = with_element(results[i], lane, OUTPUT_BYTES, normalized(PASS chunk, first, lane, s));
      watch = lane_watched(PASS watch, chunk, first, lane, s);
    }
  }
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    int index = first_chunk + i * GROUP_SIZE;
    store_lanes(PASS index, results[i], 0, arg_elements - index * OUTPUT_LANES);
  }
#ifdef LIFTS_VALUES
  if (!saw_subnormal(watch)) return;
  NO_UNROLL for (int index = first_chunk; index < min(first_chunk + CHUNKS * GROUP_SIZE, arg_chunks); index += GROUP_SIZE) {
    int first = index * OUTPUT_LANES;
    uint4 result = NO_CHUNK;
    NO_UNROLL for (int lane = 0; lane < min(OUTPUT_LANES, arg_elements - first); ++lane) {
      Bits bits = normalized_with_care(PASS first, lane, statistics_at(PASS first + lane));
      result = with_element(result, lane, OUTPUT_BYTES, bits);
    }
    store_lanes(PASS index, result, 0, arg_elements - first);
  }
#endif
}

// For tensorop 0.3
