// Normalises [outer, length, inner] by totals that an earlier launch or the host worked out, which repeat
// after arg_blocks of outer. An invocation computes CHUNKS chunks. With ROWS there is no inner axis and a
// chunk lies in at most two rows, or in one if they are ALIGNED.

#include "normalize_values.glsl"

layout(std430, binding = 2) readonly restrict buffer Totals {
  Acc totals[];
};

Statistics statistics_at(int index) {
  int position = bool(ROWS) ? index : over_inner(index);
  int outer = over_length(position);
  int block = outer - over_blocks(outer) * arg_blocks;
  return statistics_of(totals[bool(ROWS) ? block : block * arg_inner + index - position * arg_inner],
                       arg_length);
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
