// GEMV: multiplies each row of A, as a vector, by the matrix B, reading B once. A task is one split of K for
// one column if B is K-major, and otherwise for LANES columns. The ROW_THREADS work items of a task take its
// chunks in turn, and then add up their sums.
//
// From the host:
//   FACTOR_TYPE                     that of A and B
//   K_MAJOR                         1 if a chunk of B runs along K, 0 if along N
//   LANES, BATCH                    elements in a chunk of B; chunks that a work item loads at a time
//   arg_tasks, arg_row_tasks        tasks in one split, and in one row of the output
//   arg_mn_stride(operand), arg_k_stride(operand)
//                                   elements to the next row of A or column of B, and to the next k

#include "gemm_epilogue.inc"
#include "subnormal_factors.inc"

#define Acc Real
#define ROW_COMBINE(a, b) ((a) + (b))
#include "row_lanes.inc"

#define TASK_LANES (ON(K_MAJOR) ? 1 : LANES)
#define K_LANES (LANES / TASK_LANES)

#define FROM_VECTOR(chunk, lane) VALUE(element(chunk, (lane) % K_LANES, INPUT_BYTES))
#define FROM_MATRIX(chunk, lane) VALUE(element(chunk, lane, INPUT_BYTES))
#define VECTOR_CHUNK(k) LOAD_CHUNK(a_matrix, a_start + (k) * arg_k_stride(A), K_LANES * INPUT_BYTES)
#define MATRIX_CHUNK(k) LOAD_CHUNK(b_matrix, b_start + (k) * b_step, LANES * INPUT_BYTES)

INLINE void work(CONTEXT int group, int item) {
  int row_lane = ON(K_MAJOR) ? modulo_constant(item, ROW_THREADS) : divide_by_constant(item, ROW_LANE_STRIDE);
  int task = group * (GROUP_SIZE / ROW_THREADS) +
             (ON(K_MAJOR) ? divide_by_constant(item, ROW_THREADS) : modulo_constant(item, ROW_LANE_STRIDE));
  int split = over_tasks(task);
  int batch_row = over_row_tasks(task - split * arg_tasks);
  int column = (task - split * arg_tasks - batch_row * arg_row_tasks) * TASK_LANES;
  int matrix = over_m(batch_row);
  int row = batch_row - matrix * arg_m;
  int4 starts = batch_starts(PASS matrix);
  int first = (arg_first_split + split) * (arg_split_length / K_LANES);
  int end = split < arg_split_k ? min(first + arg_split_length / K_LANES, arg_k / K_LANES) : 0;
  int a_start = (starts.x + row * arg_mn_stride(A)) / K_LANES;
  int b_start = (starts.y + column * arg_mn_stride(B)) / LANES;
  int b_step = arg_k_stride(B) / TASK_LANES;

  uint watch = NEW_WATCH;
  Real sums[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) sums[lane] = 0.0f;
  for (int next = first + row_lane; next < end; next += ROW_THREADS * BATCH) {
    uint4 vector_chunks[BATCH];
    uint4 matrix_chunks[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      int k = PREDICATED_LOADS ? next + i * ROW_THREADS : min(next + i * ROW_THREADS, end - 1);
      bool loads = !PREDICATED_LOADS || k < end;
      matrix_chunks[i] = loads ? MATRIX_CHUNK(k) : NO_CHUNK;
      vector_chunks[i] = loads ? VECTOR_CHUNK(k) : NO_CHUNK;
    }
    UNROLL for (int i = 0; i < BATCH * LANES; ++i) {
      Real a = FROM_VECTOR(vector_chunks[i / LANES], i);
      Real b = FROM_MATRIX(matrix_chunks[i / LANES], i % LANES);
      if (i % LANES < K_LANES) watch = watched(watch, a);
      watch = watched(watch, b);
      Real more = sums[i % LANES] + a * b;
      sums[i % LANES] = PREDICATED_LOADS || next + i / LANES * ROW_THREADS < end ? more : sums[i % LANES];
    }
  }
#ifdef CAREFUL_PRODUCTS
  if (saw_subnormal(watch)) {
    UNROLL for (int lane = 0; lane < LANES; ++lane) sums[lane] = 0.0f;
    NO_UNROLL for (int k = first + row_lane; k < end; k += ROW_THREADS) {
      uint4 a = VECTOR_CHUNK(k);
      uint4 b = MATRIX_CHUNK(k);
      UNROLL for (int lane = 0; lane < LANES; ++lane)
        sums[lane] = plus_product(sums[lane], FROM_VECTOR(a, lane), FROM_MATRIX(b, lane));
    }
  }
#endif
  UNROLL for (int lane = TASK_LANES; lane < LANES; ++lane) sums[0] += sums[lane];
  UNROLL for (int lane = 0; lane < TASK_LANES; ++lane) sums[lane] = reduce_row_lanes(PASS sums[lane], row_lane);
  if (row_lane > 0 || split >= arg_split_k) return;
  UNROLL for (int lane = 0; lane < TASK_LANES; lane += OUTPUT_LANES) {
    Real chunk[OUTPUT_LANES];
    UNROLL for (int i = 0; i < OUTPUT_LANES; ++i) chunk[i] = sums[lane + i];
    store_sums(PASS starts, split, row, column + lane, chunk);
  }
}

// For tensorop 0.3
