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
//   ELEMENT                       an element's type in OpenCL C

#include "output.cl"
#include "unaligned.cl"

// A GPU's cache holds sectors of 32 bytes. Writing part of one that it does not hold is several times as slow
// as reading it first.
INLINE void fetch_sector(global const void* output, int element_index, int boundary) {
  if (boundary * (uint)OUTPUT_BYTES % 32 != 0) (void)((volatile global const ELEMENT*)output)[element_index];
}

// Stores a part of a vector, from byte `from` up to `to`, in few pieces: each costs as much as a whole
// sector.
INLINE void store_bytes(global void* output, int index, uint4 vector, int from, int to) {
  UNROLL for (int shift = 0; 8 >> shift >= OUTPUT_BYTES; ++shift) {
    const int size = 8 >> shift;
    UNROLL for (int at = 0; at < 16; at += size) {
      const int larger = at / (2 * size) * 2 * size;
      const bool stored = size < 8 && from <= larger && to >= larger + 2 * size;
      if (stored || from > at || to < at + size) continue;
      const uint4 piece =
          size == 8 ? (at == 0 ? vector : vector.zwzw) : (uint4)(element(vector, at / size, size));
      store_sized(output, index * (16 / size) + at / size, piece, size);
    }
  }
}

KERNEL copy_paste(global void* restrict output, global const void* restrict input, Arguments args) {
  int vectors[VECTORS];
  int row_lanes[VECTORS];
  uint4 fetched[VECTORS];
  const int first = get_group_id(0) * GROUP_SIZE * VECTORS + get_local_id(0);
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    const int slot = min(first + i * GROUP_SIZE, arg_slots - 1);
    const int row = over_row_slots(slot);
    int row_start = arg_offset;
    int index = row;
    UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
      const int outer = axis == 0 ? 0 : over_extent(axis, index);
      row_start += (index - outer * arg_extent(axis)) * arg_stride(axis);
      index = outer;
    }
    vectors[i] = (row_start >> LANE_SHIFT(OUTPUT_BYTES)) + slot - row * arg_row_slots;
    row_lanes[i] = row_start - vectors[i] * OUTPUT_LANES;

    const int row_end = row_start + arg_row_length;
    // A surplus item would race with the last slot's owner.
    const bool owner = first + i * GROUP_SIZE < arg_slots;
    if (owner && row_lanes[i] >= 0) fetch_sector(output, row_start, row_start);
    if (owner && within(row_lanes[i] + arg_row_length - 1, OUTPUT_LANES))
      fetch_sector(output, row_end - 1, row_end);

    uint span[SPAN_WORDS + 4];
    load_span(input, row * arg_row_length - row_lanes[i], arg_last_source_vector, span);
    fetched[i] = (uint4)(span[0], span[1], span[2], span[3]);
  }
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    if (first + i * GROUP_SIZE >= arg_slots) continue;
    const int end = min(row_lanes[i] + arg_row_length, OUTPUT_LANES);
    if (row_lanes[i] <= 0 && end == OUTPUT_LANES) {
      store_chunk(output, vectors[i], fetched[i]);
    } else {
      store_bytes(output, vectors[i], fetched[i], max(row_lanes[i], 0) * OUTPUT_BYTES, end * OUTPUT_BYTES);
    }
  }
}

// For tensorop 0.3
