// Pastes a dense input into a region of the output, on a processor. A work item writes one row.
//
// From the host:
//   RANK, arg_extent(axis)        the axes that lead to a row, and their extents
//   arg_offset, arg_stride(axis)  the region's first element and strides in the output
//   arg_row_length                elements in a row
//   arg_rows                      rows in all

KERNEL paste_lines(KERNEL_PARAMETERS) {
  int index = get_global_id(0);
  if (index >= arg_rows) return;
  input += index * arg_row_length;
  output += arg_offset;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    const int outer = over_extent(axis, index);
    output += (index - outer * arg_extent(axis)) * arg_stride(axis);
    index = outer;
  }
  for (int x = 0; x < arg_row_length; ++x) output[x] = input[x];
}

// For tensorop 0.3
