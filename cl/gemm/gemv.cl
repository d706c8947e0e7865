// Multiplies each row of a, as a vector, by the matrix b, reading b once in chunks of LANES elements. With
// ALONG a chunk lies along the sum and a task is one column; otherwise it is LANES columns. A team's members
// take the task's chunks in turn, BATCH at a time.

#include "product_output.cl"
#include "reducer.cl"
#include "team.cl"

#define TASK_LANES (ALONG != 0 ? 1 : LANES)
#define DEPTH_LANES (LANES / TASK_LANES)

KERNEL product_vectors(global void* restrict output, global const void* restrict a,
                       global const void* restrict b, ADDEND_PARAMETER Arguments args) {
  local Acc shared_totals[GROUP_SIZE];
  const uint item = get_local_id(0);
  const int member = ALONG ? item % TEAM : item / TEAM_STRIDE;
  const int task = get_group_id(0) * (GROUP_SIZE / TEAM) + (ALONG ? item / TEAM : item % TEAM_STRIDE);
  const int part = over_tasks(task);
  const int line = over_row_tasks(task - part * arg_tasks);
  const int column = (task - part * arg_tasks - line * arg_row_tasks) * TASK_LANES;
  const int matrix = over_rows(line);
  const int row = line - matrix * arg_rows;
  const int4 starts = batch_starts(matrix, args);
  const int first = (arg_first_part + part) * (arg_part_length / DEPTH_LANES);
  const int end = part < arg_parts ? min(first + arg_part_length / DEPTH_LANES, arg_depth / DEPTH_LANES) : 0;
  const int a_start = (starts.x + row * arg_line_stride(A)) / DEPTH_LANES;
  const int b_start = (starts.y + column * arg_line_stride(B)) / LANES;
  const int b_step = arg_depth_stride(B) / TASK_LANES;

  Real sums[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) sums[lane] = 0;
  for (int next = first + member; next < end; next += TEAM * BATCH) {
    uint4 vector_chunks[BATCH];
    uint4 matrix_chunks[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      const int depth = next + i * TEAM;
      matrix_chunks[i] =
          depth < end ? load_chunk(b, b_start + depth * b_step, LANES * INPUT_BYTES) : (uint4)(0);
      vector_chunks[i] = depth < end
                             ? load_chunk(a, a_start + depth * arg_depth_stride(A), DEPTH_LANES * INPUT_BYTES)
                             : (uint4)(0);
    }
    UNROLL for (int i = 0; i < BATCH * LANES; ++i) {
      sums[i % LANES] += VALUE(element(vector_chunks[i / LANES], i % DEPTH_LANES, INPUT_BYTES)) *
                         VALUE(element(matrix_chunks[i / LANES], i % LANES, INPUT_BYTES));
    }
  }
  UNROLL for (int lane = TASK_LANES; lane < LANES; ++lane) sums[0] += sums[lane];
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) sums[lane] =
      team_total(shared_totals, sums[lane], member);
  if (member > 0 || part >= arg_parts) return;
  UNROLL for (int lane = 0; lane < TASK_LANES; lane += OUTPUT_LANES) {
    store_sums(output, ADDEND_ARGUMENT starts, part, row, column + lane, sums + lane, args);
  }
}
