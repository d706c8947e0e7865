// GEMV: multiplies each row of A, as a vector, by the matrix B, reading B once. A task is one split of K for
// one column if B is K-major, and otherwise for LANES columns. The ROW_THREADS invocations of a task take its
// chunks in turn, and then add up their sums.
//
// From the host:
//   K_MAJOR                         1 if a chunk of B runs along K, 0 if along N
//   LANES, BATCH                    elements in a chunk of B; chunks that an invocation loads at a time
//   A_UNIT, B_UNIT                  the type of a chunk of each operand
//   arg_tasks, arg_row_tasks        tasks in one split, and in one row of the output
//   arg_mn_stride(operand), arg_k_stride(operand)
//                                   elements to the next row of A or column of B, and to the next k

#include "gemm_epilogue.glsl"
#include "reducer.glsl"
#include "row_lanes.glsl"

#define TASK_LANES (K_MAJOR != 0 ? 1 : LANES)
#define K_LANES (LANES / TASK_LANES)

void main() {
  int row_lane = bool(K_MAJOR) ? local_id() % ROW_THREADS : local_id() / ROW_LANE_STRIDE;
  int task = group_id() * (GROUP_SIZE / ROW_THREADS) + (bool(K_MAJOR) ? local_id() / ROW_THREADS : local_id() % ROW_LANE_STRIDE);
  int split = over_tasks(task);
  int batch_row = over_row_tasks(task - split * arg_tasks);
  int column = (task - split * arg_tasks - batch_row * arg_row_tasks) * TASK_LANES;
  int matrix = over_m(batch_row);
  int row = batch_row - matrix * arg_m;
  ivec4 starts = batch_starts(matrix);
  int first = (arg_first_split + split) * (arg_split_length / K_LANES);
  int end = split < arg_split_k ? min(first + arg_split_length / K_LANES, arg_k / K_LANES) : 0;
  int a_start = (starts.x + row * arg_mn_stride(A)) / K_LANES;
  int b_start = (starts.y + column * arg_mn_stride(B)) / LANES;
  int b_step = arg_k_stride(B) / TASK_LANES;

  float sums[LANES];
  for (int lane = 0; lane < LANES; ++lane) sums[lane] = 0.0;
  for (int next = first + row_lane; next < end; next += ROW_THREADS * BATCH) {
    uvec4 vector_chunks[BATCH];
    uvec4 matrix_chunks[BATCH];
    for (int i = 0; i < BATCH; ++i) {
      int k = min(next + i * ROW_THREADS, end - 1);
      matrix_chunks[i] = LOAD_CHUNK(b_units, b_start + k * b_step, LANES * INPUT_BYTES);
      vector_chunks[i] = LOAD_CHUNK(a_units, a_start + k * arg_k_stride(A), K_LANES * INPUT_BYTES);
    }
    for (int i = 0; i < BATCH * LANES; ++i) {
      float more = sums[i % LANES] + VALUE(element(vector_chunks[i / LANES], i % K_LANES, INPUT_BYTES)) *
                                         VALUE(element(matrix_chunks[i / LANES], i % LANES, INPUT_BYTES));
      sums[i % LANES] = next + i / LANES * ROW_THREADS < end ? more : sums[i % LANES];
    }
  }
  for (int lane = TASK_LANES; lane < LANES; ++lane) sums[0] += sums[lane];
  for (int lane = 0; lane < TASK_LANES; ++lane) sums[lane] = reduce_row_lanes(sums[lane], row_lane);
  if (row_lane > 0 || split >= arg_split_k) return;
  for (int lane = 0; lane < TASK_LANES; lane += OUTPUT_LANES) {
    float chunk[OUTPUT_LANES];
    for (int i = 0; i < OUTPUT_LANES; ++i) chunk[i] = sums[lane + i];
    store_sums(starts, split, row, column + lane, chunk);
  }
}

// For tensorop 0.3
