// Multiplies each row of a, as a vector, by the matrix b, reading b once in chunks of LANES elements. With ALONG
// a chunk lies along the sum and a task is one column; otherwise it is LANES columns. A team's members take the
// task's chunks in turn, BATCH at a time.

#include "product_output.glsl"
#include "reducer.glsl"
#include "team.glsl"

#define TASK_LANES (ALONG != 0 ? 1 : LANES)
#define DEPTH_LANES (LANES / TASK_LANES)

void main() {
  int member = bool(ALONG) ? local_id() % TEAM : local_id() / TEAM_STRIDE;
  int task = group_id() * (GROUP_SIZE / TEAM) + (bool(ALONG) ? local_id() / TEAM : local_id() % TEAM_STRIDE);
  int part = over_tasks(task);
  int line = over_row_tasks(task - part * arg_tasks);
  int column = (task - part * arg_tasks - line * arg_row_tasks) * TASK_LANES;
  int matrix = over_rows(line);
  int row = line - matrix * arg_rows;
  ivec4 starts = batch_starts(matrix);
  int first = (arg_first_part + part) * (arg_part_length / DEPTH_LANES);
  int end = part < arg_parts ? min(first + arg_part_length / DEPTH_LANES, arg_depth / DEPTH_LANES) : 0;
  int a_start = (starts.x + row * arg_line_stride(A)) / DEPTH_LANES;
  int b_start = (starts.y + column * arg_line_stride(B)) / LANES;
  int b_step = arg_depth_stride(B) / TASK_LANES;

  float sums[LANES];
  for (int lane = 0; lane < LANES; ++lane) sums[lane] = 0.0;
  for (int next = first + member; next < end; next += TEAM * BATCH) {
    uvec4 vector_chunks[BATCH];
    uvec4 matrix_chunks[BATCH];
    for (int i = 0; i < BATCH; ++i) {
      int depth = min(next + i * TEAM, end - 1);
      matrix_chunks[i] = LOAD_CHUNK(b_units, b_start + depth * b_step, LANES * INPUT_BYTES);
      vector_chunks[i] = LOAD_CHUNK(a_units, a_start + depth * arg_depth_stride(A), DEPTH_LANES * INPUT_BYTES);
    }
    for (int i = 0; i < BATCH * LANES; ++i) {
      float more = sums[i % LANES] + VALUE(element(vector_chunks[i / LANES], i % DEPTH_LANES, INPUT_BYTES)) *
                                         VALUE(element(matrix_chunks[i / LANES], i % LANES, INPUT_BYTES));
      sums[i % LANES] = next + i / LANES * TEAM < end ? more : sums[i % LANES];
    }
  }
  for (int lane = TASK_LANES; lane < LANES; ++lane) sums[0] += sums[lane];
  for (int lane = 0; lane < TASK_LANES; ++lane) sums[lane] = team_total(sums[lane], member);
  if (member > 0 || part >= arg_parts) return;
  for (int lane = 0; lane < TASK_LANES; lane += OUTPUT_LANES) {
    float chunk[OUTPUT_LANES];
    for (int i = 0; i < OUTPUT_LANES; ++i) chunk[i] = sums[lane + i];
    store_sums(starts, part, row, column + lane, chunk);
  }
}
