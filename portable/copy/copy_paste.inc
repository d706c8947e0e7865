// Writes a dense input into a region of the output, and nothing else. A work item takes VECTORS slots: a slot
// is one of the aligned 16-byte vectors that a row of the region overlaps.
//
// From the host:
//   RANK, arg_extent(axis)        the axes that lead to a row, and their extents
//   arg_offset, arg_stride(axis)  the region's first element and strides in the output
//   arg_row_length                elements in a row
//   VECTORS                       slots a work item
//   arg_slots, arg_row_slots      slots in all, and in a row
//   arg_last_source_vector        the input's last vector

#include "output.inc"
#include "unaligned.inc"

INLINE void work(CONTEXT int group, int item) {
  int vectors[VECTORS];
  int row_lanes[VECTORS];
  uint4 fetched[VECTORS];
  int first = group * GROUP_SIZE * VECTORS + item;
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    int slot = min(first + i * GROUP_SIZE, arg_slots - 1);
    int row = over_row_slots(slot);
    int row_start = arg_offset;
    int index = row;
    UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
      int outer = axis == 0 ? 0 : over_extent(axis, index);
      row_start += (index - outer * arg_extent(axis)) * arg_stride(axis);
      index = outer;
    }
    vectors[i] = (row_start >> LANE_SHIFT(OUTPUT_BYTES)) + slot - row * arg_row_slots;
    row_lanes[i] = row_start - vectors[i] * OUTPUT_LANES;

    int row_end = row_start + arg_row_length;
    // A surplus item would race with the last slot's owner.
    bool owner = first + i * GROUP_SIZE < arg_slots;
    if (owner && row_lanes[i] >= 0) fetch_sector(PASS row_start, row_start);
    if (owner && within(row_lanes[i] + arg_row_length - 1, OUTPUT_LANES)) fetch_sector(PASS row_end - 1, row_end);

    uint span[WORD_ROOM];
    load_span(PASS row * arg_row_length - row_lanes[i], arg_last_source_vector, span);
    fetched[i] = make_uint4(span[0], span[1], span[2], span[3]);
  }
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    if (first + i * GROUP_SIZE < arg_slots)
      store_lanes_often(PASS vectors[i], fetched[i], row_lanes[i], row_lanes[i] + arg_row_length);
  }
}

// For tensorop 0.3
