// GEMV: multiplies each row of A, as a vector, by the matrix B, reading B once. A task is one split of K for
// one column if B is K-major, and otherwise for LANES columns. The ROW_THREADS work items of a task take its
// chunks in turn, and then add up their sums.
//
// From the host:
//   K_MAJOR                         1 if a chunk of B runs along K, 0 if along N
//   LANES, BATCH                    elements in a chunk of B; chunks that a work item loads at a time
//   A_UNIT, B_UNIT                  the type of a chunk of each operand
//   arg_tasks, arg_row_tasks        tasks in one split, and in one row of the output
//   arg_mn_stride(operand), arg_k_stride(operand)
//                                   elements to the next row of A or column of B, and to the next k

#include "gemm_epilogue.cl"
#include "reducer.cl"
#include "row_lanes.cl"

#define TASK_LANES (K_MAJOR != 0 ? 1 : LANES)
#define K_LANES (LANES / TASK_LANES)

KERNEL gemv(global void* restrict output, global const void* restrict a, global const void* restrict b,
            C_PARAMETER Arguments args) {
  local Acc shared_totals[GROUP_SIZE];
  const uint item = get_local_id(0);
  const int row_lane = K_MAJOR ? item % ROW_THREADS : item / ROW_LANE_STRIDE;
  const int task =
      get_group_id(0) * (GROUP_SIZE / ROW_THREADS) + (K_MAJOR ? item / ROW_THREADS : item % ROW_LANE_STRIDE);
  const int split = over_tasks(task);
  const int batch_row = over_row_tasks(task - split * arg_tasks);
  const int column = (task - split * arg_tasks - batch_row * arg_row_tasks) * TASK_LANES;
  const int matrix = over_m(batch_row);
  const int row = batch_row - matrix * arg_m;
  const int4 starts = batch_starts(matrix, args);
  const int first = (arg_first_split + split) * (arg_split_length / K_LANES);
  const int end = split < arg_split_k ? min(first + arg_split_length / K_LANES, arg_k / K_LANES) : 0;
  const int a_start = (starts.x + row * arg_mn_stride(A)) / K_LANES;
  const int b_start = (starts.y + column * arg_mn_stride(B)) / LANES;
  const int b_step = arg_k_stride(B) / TASK_LANES;

  Real sums[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) sums[lane] = 0;
  for (int next = first + row_lane; next < end; next += ROW_THREADS * BATCH) {
    uint4 vector_chunks[BATCH];
    uint4 matrix_chunks[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      const int k = next + i * ROW_THREADS;
      matrix_chunks[i] = k < end ? load_chunk(b, b_start + k * b_step, LANES * INPUT_BYTES) : (uint4)(0);
      vector_chunks[i] =
          k < end ? load_chunk(a, a_start + k * arg_k_stride(A), K_LANES * INPUT_BYTES) : (uint4)(0);
    }
    UNROLL for (int i = 0; i < BATCH * LANES; ++i) {
      sums[i % LANES] += VALUE(element(vector_chunks[i / LANES], i % K_LANES, INPUT_BYTES)) *
                         VALUE(element(matrix_chunks[i / LANES], i % LANES, INPUT_BYTES));
    }
  }
  UNROLL for (int lane = TASK_LANES; lane < LANES; ++lane) sums[0] += sums[lane];
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) sums[lane] =
      reduce_row_lanes(shared_totals, sums[lane], row_lane);
  if (row_lane > 0 || split >= arg_split_k) return;
  UNROLL for (int lane = 0; lane < TASK_LANES; lane += OUTPUT_LANES) {
    store_sums(output, C_ARGUMENT starts, split, row, column + lane, sums + lane, args);
  }
}

// For tensorop 0.3
