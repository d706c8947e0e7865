// Copies on a processor, whose compiler vectorises loops and whose cores like long runs of memory. A work
// item writes one piece of a row, pixel by pixel.
//
// From the host:
//   ROW_AXIS                        the axis that a row runs along; those after it make a pixel
//   PIXEL, PITCH                    elements in a pixel, and from one pixel to the next in the input
//   PIXEL_START                     from a pixel's position in the row to its lowest element
//   PIXEL_OFFSET(i)                 from there to its element i, or OUTSIDE for the constant
//   ELEMENT                         an element's type
//   arg_items, arg_pieces, arg_piece_length  work items; pieces in a row; pixels in a piece

#include "copy_source.inc"

INLINE void copy_pixel(CONTEXT global ELEMENT* restrict to, global const ELEMENT* restrict from, bool filled,
                       int index) {
  UNROLL for (int i = 0; i < PIXEL; ++i) {
    const bool constant_here = filled || PIXEL_OFFSET(i) == OUTSIDE;
    to[i] = constant_here ? fill_word(PASS index + i) : from[PIXEL_START + PIXEL_OFFSET(i)];
  }
}

KERNEL copy_lines(KERNEL_PARAMETERS) {
  if (get_global_id(0) >= arg_items) return;
  const int row = over_pieces(get_global_id(0));
  const int begin = (get_global_id(0) - row * arg_pieces) * arg_piece_length;
  const int end = min(begin + arg_piece_length, arg_extent(ROW_AXIS));
  const int row_start = locate(PASS row, ROW_AXIS);
  const bool row_filled = BORDER == CONSTANT && row_start == OUTSIDE;
  const int row_index = row * arg_extent(ROW_AXIS) * PIXEL;
  const int pad = arg_pad(ROW_AXIS);

  const int inner_begin = row_filled ? end : clamp(pad, begin, end);
  const int inner_end = row_filled ? end : clamp(pad + arg_source_extent(ROW_AXIS), begin, end);
  for (long x = inner_begin; x < inner_end; ++x) {
    copy_pixel(PASS output + row_index + x * PIXEL, input + row_start + (x - pad) * PITCH, false,
               row_index + x * PIXEL);
  }
  if (PADDED_AXES == 0) return;
  for (int x = begin; x < end; ++x) {
    if (x == inner_begin) x = inner_end;
    if (x == end) break;
    const int source =
        BORDER == CONSTANT ? 0 : row_start + fold(x - pad, arg_source_extent(ROW_AXIS)) * PITCH;
    copy_pixel(PASS output + row_index + x * PIXEL, input + source, BORDER == CONSTANT,
               row_index + x * PIXEL);
  }
}

// For tensorop 0.3
