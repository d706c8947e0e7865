// Normalises [outer, length, inner] by the totals of an earlier launch, or by given means and variances. An
// invocation computes CHUNKS chunks of the output.
//
// From the host:
//   CHUNKS                          chunks an invocation
//   ROWS                            1 if there is no inner axis, and a chunk lies in at most two rows
//   ALIGNED                         1 if it then lies in one
//   GIVEN_BYTES, GIVEN_VALUE(bits)  if defined, means and variances are read: their size and value
//   arg_elements, arg_chunks        in the whole tensor
//   arg_inner, arg_blocks           the inner extent; how much of `outer` the statistics cover before they
//                                   repeat

#include "normalize_values.glsl"

#ifdef GIVEN_BYTES
layout(std430, binding = 2) readonly restrict buffer Means {
  uint means[];
};
layout(std430, binding = 3) readonly restrict buffer Variances {
  uint variances[];
};
#define GIVEN(units, i) GIVEN_VALUE(LOAD_CHUNK(units, i, GIVEN_BYTES).x)
#define TOTAL(i) Acc(GIVEN(means, i), 0.0, GIVEN(variances, i), 1.0)
#else
layout(std430, binding = 2) readonly restrict buffer Totals {
  Acc totals[];
};
#define TOTAL(i) totals[i]
#endif

Statistics statistics_at(int index) {
  int position = bool(ROWS) ? index : over_inner(index);
  int outer = over_length(position);
  int block = outer - over_blocks(outer) * arg_blocks;
  int line = bool(ROWS) ? block : block * arg_inner + index - position * arg_inner;
  return statistics_of(TOTAL(line), arg_length);
}

void main() {
  int first_chunk = group_id() * GROUP_SIZE * CHUNKS + local_id();
  uvec4 results[CHUNKS];
  for (int i = 0; i < CHUNKS; ++i) {
    int index = min(first_chunk + i * GROUP_SIZE, arg_chunks - 1);
    uvec4 chunk = load_chunk(index);
    int first = index * OUTPUT_LANES;
    Statistics at_start = statistics_at(first);
    Statistics at_end = statistics_at(first + OUTPUT_LANES - 1);
    int left_in_row = (over_length(first) + 1) * arg_length - first;
    results[i] = uvec4(0u);
    for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      Statistics s = !bool(ROWS)                           ? statistics_at(first + lane)
                     : bool(ALIGNED) || lane < left_in_row ? at_start
                                                           : at_end;
      results[i] = with_element(results[i], lane, OUTPUT_BYTES, normalized(chunk, first, lane, s));
    }
  }
  for (int i = 0; i < CHUNKS; ++i) {
    int index = first_chunk + i * GROUP_SIZE;
    store_lanes(index, results[i], 0, arg_elements - index * OUTPUT_LANES);
  }
}

// For tensorop 0.3
