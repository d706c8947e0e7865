// The coordinates of the elements that are not zero, as [RANK, count]. A group takes a tile, and a work item ITEMS
// neighbouring elements of it. One launch counts them in each tile. Once the counts are summed, another lists the places
// of a tile's elements in local memory, and writes them out in order.
//
// From the host:
//   DATA_TYPE, ITEMS         of the input; a multiple of 16
//   PLACES_TYPE              i32 or i64; defined in the second launch, which has the running sums in `counts`
//   RANK, arg_extent(axis)   the input's shape
//   arg_elements, arg_tiles  in all

#include "elements.inc"
#include "counts.inc"

#define DATA_LANES (16 / BYTES_OF(DATA_TYPE))

// A bit for each of the elements from `first` on.
INLINE uint marks_from(CONTEXT int first) {
  uint marks = 0u;
  UNROLL for (int i = 0; i < ITEMS; i += DATA_LANES) {
    uint4 chunk = LOAD_CHUNK(data, divide_by_constant(min(first + i, arg_elements - 1), DATA_LANES), 16);
    UNROLL for (int lane = 0; lane < DATA_LANES; ++lane)
      marks |= is_zero_element(lane_of(chunk, lane, DATA_TYPE), DATA_TYPE) ? 0u : 1u << (i + lane);
  }
  return marks & ((1u << clamp(arg_elements - first, 0, ITEMS)) - 1u);
}

INLINE void work(CONTEXT int group, int item) {
  int first = (group * GROUP_SIZE + item) * ITEMS;
  uint marks = marks_from(PASS first);
  uint before[SCANS];
  before[0] = count_bits(marks);
  int found = to_int(scan_group(PASS before, 0u));
#ifdef PLACES_TYPE
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    if ((marks >> i & 1u) != 0u) scratch[before[0] + count_bits(marks & ((1u << i) - 1u))] = to_uint(first + i);
  }
  SYNCHRONIZE();
  int total = to_int(counts[arg_tiles - 1]);
  int start = to_int(counts[min(group, arg_tiles - 1)]) - found;
  if (group == 0 && item == 0) count[0] = to_uint(total);
  for (int i = item; i < found; i += GROUP_SIZE) {
    int place = to_int(scratch[i]);
    UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
      int outer = axis == 0 ? 0 : over_extent(axis, place);
      SET_ELEMENT(places, PLACES_TYPE, axis * total + start + i, from_int(place - outer * arg_extent(axis)));
      place = outer;
    }
  }
#else
  if (item == 0 && group < arg_tiles) counts[group] = to_uint(found);
#endif
}

// For tensorop 0.3
