// Writes a dense input into a region of the output, and nothing else. An invocation takes VECTORS slots: a
// slot is one of the aligned 16-byte vectors that a row of the region overlaps.
//
// From the host:
//   RANK, arg_extent(axis)        the axes that lead to a row, and their extents
//   arg_offset, arg_stride(axis)  the region's first element and strides in the output
//   arg_row_length                elements in a row
//   VECTORS                       slots an invocation
//   arg_slots, arg_row_slots      slots in all, and in a row
//   arg_last_source_vector        the input's last vector
//   ELEMENT                       an element's type in OpenCL C

#include "output.glsl"
#include "unaligned.glsl"

void main() {
  int vectors[VECTORS];
  int row_lanes[VECTORS];
  uvec4 fetched[VECTORS];
  int first = group_id() * GROUP_SIZE * VECTORS + local_id();
  for (int i = 0; i < VECTORS; ++i) {
    int slot = min(first + i * GROUP_SIZE, arg_slots - 1);
    int row = over_row_slots(slot);
    int row_start = arg_offset;
    int index = row;
    for (int axis = RANK - 1; axis >= 0; --axis) {
      int outer = axis == 0 ? 0 : over_extent(axis, index);
      row_start += (index - outer * arg_extent(axis)) * arg_stride(axis);
      index = outer;
    }
    vectors[i] = (row_start >> LANE_SHIFT(OUTPUT_BYTES)) + slot - row * arg_row_slots;
    row_lanes[i] = row_start - vectors[i] * OUTPUT_LANES;

    uint span[WORD_ROOM];
    load_span(row * arg_row_length - row_lanes[i], arg_last_source_vector, span);
    fetched[i] = uvec4(span[0], span[1], span[2], span[3]);
  }
  for (int i = 0; i < VECTORS; ++i) {
    if (first + i * GROUP_SIZE < arg_slots) {
      store_lanes(vectors[i], fetched[i], row_lanes[i], row_lanes[i] + arg_row_length);
    }
  }
}

// For tensorop 0.3
