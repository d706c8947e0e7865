// A GEMM's epilogue on a processor, for results that are neighbours in the output.
//
// From the host:
//   ADDEND_STEP  from one such result's element of C to the next one's

#include "line_output.cl"

INLINE void store_sums_line(CONTEXT int first, int count, const Real* sums, int pitch, int split,
                            int addend) {
  STORE_LINE(first, count, i, result_with_addend(PASS addend + i * ADDEND_STEP, split, sums[i * pitch]))
}

// For tensorop 0.3
