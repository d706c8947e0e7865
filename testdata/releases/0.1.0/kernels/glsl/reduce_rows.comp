// Reduces contiguous rows, or parts of them. A team's members take the aligned 16-byte vectors that the
// row overlaps in turn, BATCH at a time, and mask what lies outside it unless rows are ALIGNED.

#include "input.glsl"
#include "reduce_output.glsl"

#define LANES (16 / INPUT_BYTES)

Acc reduce_vector(uvec4 vector, int first, int start, int size, bool masked) {
  Acc total = identity();
  for (int lane = 0; lane < LANES; ++lane) {
    bool inside = !masked || within(first + lane - start, size);
    Acc value = inside ? lift(element(vector, lane, INPUT_BYTES), first + lane) : identity();
    total = lane == 0 ? value : combine(total, value);
  }
  return total;
}

void main() {
  int member = local_id() & (TEAM - 1);
  int task = group_id() * (GROUP_SIZE / TEAM) + divide_by_constant(local_id(), TEAM);

  Acc total = identity();
  if (task < arg_tasks) {
    int row = over_parts(task);
    int skipped = (task - row * arg_parts) * arg_part_length;
    int start = row * arg_length + skipped;
    int size = min(arg_part_length, arg_length - skipped);
    int last = (start + size - 1) >> LANE_SHIFT(INPUT_BYTES);
    for (int next = (start >> LANE_SHIFT(INPUT_BYTES)) + member; next <= last; next += TEAM * BATCH) {
      uvec4 vectors[BATCH];
      for (int i = 0; i < BATCH; ++i) vectors[i] = load_chunk(min(next + i * TEAM, last));
      for (int i = 0; i < BATCH; ++i) {
        int first = (next + i * TEAM) * LANES;
        // In short rows some neighbour is always at an end, and a branch would only add work.
        bool whole = bool(ALIGNED + LONG_ROWS) && first >= start && first + LANES <= start + size;
        if (whole) {
          total = combine(total, reduce_vector(vectors[i], first, start, size, false));
        } else if (!bool(ALIGNED)) {
          total = combine(total, reduce_vector(vectors[i], first, start, size, true));
        }
      }
    }
  }
  total = team_total(total, member);
  if (member == 0 && task < arg_tasks) store_totals(task, Acc[1](total));
}
