// Pastes on a processor: a work item writes one row of the window. RANK axes lead to a row.

KERNEL paste_lines(global ELEMENT* restrict output, global const ELEMENT* restrict input, Arguments args) {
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
