// Applies an element-wise formula on a processor. A work item takes one piece of the output.
//
// From the host:
//   OUTPUT_BYTES, OUTPUT_CHUNK  the size of an element
//   arg_piece_length            elements in a piece

#include "map_chunk.inc"
// What follows builds on that.
#include "line_output.cl"

KERNEL map_lines(KERNEL_PARAMETERS) {
  const int first = global_id() * arg_piece_length;
  const int count = min(arg_piece_length, arg_formula_elements - first);
  STORE_LINE(first, count, i, 0)
}

// For tensorop 0.3
