// Applies an element-wise formula to inputs that broadcast. A work item computes CHUNKS chunks of the output.
//
// From the host:
//   CHUNKS, arg_chunks  chunks a work item; chunks in the output

#include "map_chunk.inc"
#include "output.inc"

INLINE void work(CONTEXT int group, int item) {
  int first = group * GROUP_SIZE * CHUNKS + item;
  FormulaInputs fetched[CHUNKS];
  UNROLL for (int i = 0; i < CHUNKS; ++i) fetched[i] = fetch_operands(PASS min(first + i * GROUP_SIZE, arg_chunks - 1));
  UNROLL for (int i = 0; i < CHUNKS; ++i) {
    int chunk = first + i * GROUP_SIZE;
    store_lanes(PASS chunk, mapped_chunk(PASS fetched[i], chunk), 0, arg_formula_elements - chunk * OUTPUT_LANES);
  }
}

// For tensorop 0.3
