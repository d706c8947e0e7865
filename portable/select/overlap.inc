// Boxes in the order of their scores, and whether one suppresses another. Each step is rounded as in the
// reference, since an overlap may equal the threshold. `alive` is 1 for each box that is still a candidate or is
// kept, and `totals` counts those that each row has kept.
//
// From the host:
//   CENTERED                  1 if a box is a centre and a size, and 0 if two corners
//   arg_rows, arg_classes     a row is one class of one batch
//   arg_boxes, arg_most       in a row: all, and the most to keep
//   arg_start                 the first of the group's worth of boxes whose turn it is
//   arg_threshold             an f32

// The lower corner in xy, and the upper in zw.
INLINE float4 box_at(CONTEXT int row, int rank) {
  int at = over_classes(row) * arg_boxes + clamp(to_int(order[row * arg_boxes + rank]), 0, arg_boxes - 1);
  uint4 words = LOAD(boxes, at, 16);
  float4 box = make_float4(as_float(words.x), as_float(words.y), as_float(words.z), as_float(words.w));
#if CENTERED
  float across = exactly(0.5f * box.z);
  float down = exactly(0.5f * box.w);
  return make_float4(exactly(box.x - across), exactly(box.y - down), exactly(box.x + across), exactly(box.y + down));
#else
  return make_float4(box.x < box.z ? box.x : box.z, box.y < box.w ? box.y : box.w, box.x < box.z ? box.z : box.x,
                     box.y < box.w ? box.w : box.y);
#endif
}

INLINE float area_of(float4 box) {
  return exactly(exactly(box.z - box.x) * exactly(box.w - box.y));
}

// By its bits, since GLSL promises nothing of a comparison with NaN.
INLINE bool is_positive(float value) {
  return as_uint(value) - 1u < 0x7f800000u;
}

INLINE bool suppresses(CONTEXT float4 a, float4 b) {
  float4 both = make_float4(a.x > b.x ? a.x : b.x, a.y > b.y ? a.y : b.y, a.z < b.z ? a.z : b.z, a.w < b.w ? a.w : b.w);
  float overlap = area_of(both);
  float either = exactly(exactly(area_of(a) + area_of(b)) - overlap);
  // Nearly every pair is settled without the division.
  if (both.z <= both.x || both.w <= both.y || overlap < 0.999f * as_float(to_uint(arg_threshold)) * either) return false;
  return is_positive(overlap) && is_positive(area_of(a)) && is_positive(area_of(b)) && is_positive(either) &&
         divided_f32(overlap, either) > as_float(to_uint(arg_threshold));
}

// A group's worth of boxes lies at the start of `scratch`, and after them a mark for each.
#define IS_ALIVE(box) scratch[4 * GROUP_SIZE + (box)]

INLINE float4 shared_box(CONTEXT int box) {
  return as_float4(LOCAL_CHUNK(box));
}

// For tensorop 0.3
