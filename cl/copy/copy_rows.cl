// Copies whose rows are compact in the input. A work item writes VECTORS aligned 16-byte vectors. The span of
// the pixels that a vector touches is loaded whole, and rearranged in registers.
//
// A vector that crosses the end of a row or of its padding is a seam. A group lists its own and gathers them
// afterwards, so that a few seams do not hold up every warp.
//
// From the host:
//   ROW_AXIS                        the axis that a row runs along; those after it make a pixel
//   PIXEL, PITCH                    elements in a pixel, and from one pixel to the next in the input
//   PIXEL_START                     from a pixel's position in the row to its lowest element
//   PIXEL_OFFSET(i)                 from there to its element i, or OUTSIDE for the constant
//   VECTORS, PIXELS                 vectors a work item; the most pixels that one touches
//   SEAMS                           1 if there may be any
//   arg_vectors, arg_last_source_vector  vectors in the output; the input's last

#include "copy_source.cl"
#include "output.cl"
#include "unaligned.cl"

#define LANES (16 / INPUT_BYTES)
#define PIXEL_WORDS ((PIXELS * PIXEL * INPUT_BYTES + 3) / 4)
#define LOWEST_PIXEL (PITCH < 0 ? (PIXELS - 1) * PITCH : 0)

typedef struct {
  int first;  // The lowest element of the span.
  int phase;  // Elements of the first pixel that belong to the vector before.
  bool filled;
  bool seam;
} Place;

INLINE Place place_vector(int vector, Arguments args) {
  const uint element_index = min(vector, arg_vectors - 1) * LANES;
  const int pixel = element_index / PIXEL;
  const int row = ROW_AXIS == 0 ? 0 : over_extent(ROW_AXIS, pixel);
  const int row_start = locate(row, ROW_AXIS, args);

  Place place;
  place.phase = LANES % PIXEL == 0 ? 0 : element_index % PIXEL;
  int column = pixel - row * arg_extent(ROW_AXIS);
  const int more = (uint)(place.phase + LANES - 1) / PIXEL;
  const bool crosses_rows = column + more >= arg_extent(ROW_AXIS);
  place.filled = BORDER == CONSTANT && PADDED_AXES != 0 && row_start == OUTSIDE;
  bool crosses_padding = false;
  if (IS_PADDED(ROW_AXIS)) {
    column -= arg_pad(ROW_AXIS);
    crosses_padding = column < 0 || column + more >= arg_source_extent(ROW_AXIS);
    if (BORDER == CONSTANT) place.filled |= column + more < 0 || column >= arg_source_extent(ROW_AXIS);
  }
  place.seam = SEAMS && (crosses_rows || (crosses_padding && !place.filled));
  place.first =
      place.filled ? 0 : row_start + (crosses_padding ? 0 : column) * PITCH + LOWEST_PIXEL + PIXEL_START;
  return place;
}

INLINE uint4 fetch_vector(global const void* input, Place place, Arguments args) {
  uint span[SPAN_WORDS + 4];
  load_span(input, place.first, arg_last_source_vector, span);
  const uint4 fill = (uint4)(arg_fill_low, arg_fill_high, arg_fill_low, arg_fill_high);
  if (PIXEL == 1 && PITCH == 1) return place.filled ? fill : (uint4)(span[0], span[1], span[2], span[3]);

  uint words[PIXEL_WORDS + 4];
  UNROLL for (int i = 0; i < PIXEL_WORDS + 4; ++i) words[i] = 0;
  UNROLL for (int i = 0; i < PIXELS * PIXEL; ++i) {
    const int from = i / PIXEL * PITCH - LOWEST_PIXEL + max(PIXEL_OFFSET(i % PIXEL), 0);
    const uint bits = PIXEL_OFFSET(i % PIXEL) == OUTSIDE
                          ? element(fill, i % LANES, INPUT_BYTES)
                          : element((uint4)(span[from / WORD_LANES]), from % WORD_LANES, INPUT_BYTES);
    words[i / WORD_LANES] |= bits << (i % WORD_LANES * INPUT_BYTES * 8);
  }
  shift_down(words, 4, place.phase * INPUT_BYTES);
  return place.filled ? fill : (uint4)(words[0], words[1], words[2], words[3]);
}

KERNEL copy_rows(global void* restrict output, global const void* restrict input, Arguments args) {
  const int item = get_local_id(0);
  const int first = get_group_id(0) * GROUP_SIZE * VECTORS + item;
#if SEAMS
  local int seams[GROUP_SIZE * VECTORS];
  local int seam_count;
  if (item == 0) seam_count = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#endif

  // In three loops, so that all the loads are in flight together.
  Place places[VECTORS];
  uint4 fetched[VECTORS];
  UNROLL for (int i = 0; i < VECTORS; ++i) places[i] = place_vector(first + i * GROUP_SIZE, args);
  UNROLL for (int i = 0; i < VECTORS; ++i) fetched[i] = fetch_vector(input, places[i], args);
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    const int vector = first + i * GROUP_SIZE;
    if (vector < arg_vectors && !places[i].seam) store_sized(output, vector, fetched[i], 16);
#if SEAMS
    if (vector < arg_vectors && places[i].seam) seams[atomic_inc(&seam_count)] = vector;
#endif
  }

#if SEAMS
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = item; i < 4 * seam_count; i += GROUP_SIZE) {
    const int word = 4 * seams[i >> 2] + (i & 3);
    store_lanes(output, word, (uint4)(gather_word(input, word, args)), 0, arg_elements - word * WORD_LANES);
  }
#endif
}

// For tensorop 0.3
