// Copies whose rows are compact in the input. A work item writes VECTORS aligned 16-byte vectors. The span of
// the pixels that a vector touches is loaded whole, and rearranged in registers.
//
// A vector that crosses the end of a row or of its padding is a seam. A group lists its own and gathers them
// afterwards, so that a few seams do not hold up every warp. It moves them in words, so the input and the output
// are each bound twice.
//
// From the host:
//   ROW_AXIS                        the axis that a row runs along; those after it make a pixel
//   PIXEL, PITCH                    elements in a pixel, and from one pixel to the next in the input
//   PIXEL_START                     from a pixel's position in the row to its lowest element
//   PIXEL_OFFSET(i)                 from there to its element i, or OUTSIDE for the constant
//   VECTORS, PIXELS                 vectors a work item; the most pixels that one touches
//   SEAMS                           1 if there may be any
//   arg_vectors, arg_last_source_vector  vectors in the output; the input's last

#include "copy_source.inc"
#include "output.inc"
#include "unaligned.inc"

#define LANES (16 / INPUT_BYTES)
#define LOWEST_PIXEL (PITCH < 0 ? (PIXELS - 1) * PITCH : 0)

RECORD(Place) {
  int first;  // The lowest element of the span.
  int phase;  // Elements of the first pixel that belong to the vector before.
  bool filled;
  bool seam;
};

INLINE Place place_vector(CONTEXT int vector) {
  int element_index = min(vector, arg_vectors - 1) * LANES;
  int pixel = divide_by_constant(element_index, PIXEL);
  int row = ROW_AXIS == 0 ? 0 : over_extent(ROW_AXIS, pixel);
  int row_start = locate(PASS row, ROW_AXIS);

  Place place;
  place.phase = LANES % PIXEL == 0 ? 0 : element_index - pixel * PIXEL;
  int column = pixel - row * arg_extent(ROW_AXIS);
  int more = divide_by_constant(place.phase + LANES - 1, PIXEL);
  bool crosses_rows = column + more >= arg_extent(ROW_AXIS);
  place.filled = BORDER == CONSTANT && PADDED_AXES != 0 && row_start == OUTSIDE;
  bool crosses_padding = false;
  if (IS_PADDED(ROW_AXIS)) {
    column -= arg_pad(ROW_AXIS);
    crosses_padding = column < 0 || column + more >= arg_source_extent(ROW_AXIS);
    bool in_padding = column + more < 0 || column >= arg_source_extent(ROW_AXIS);
    if (BORDER == CONSTANT) place.filled = place.filled || in_padding;
  }
  place.seam = ON(SEAMS) && (crosses_rows || (crosses_padding && !place.filled));
  place.first = place.filled ? 0 : row_start + (crosses_padding ? 0 : column) * PITCH + LOWEST_PIXEL + PIXEL_START;
  return place;
}

INLINE uint4 fetch_vector(CONTEXT Place place) {
  uint span[WORD_ROOM];
  load_span(PASS place.first, arg_last_source_vector, span);
  uint4 fill = make_uint4(arg_fill_low, arg_fill_high, arg_fill_low, arg_fill_high);
#if PIXEL == 1 && PITCH == 1
  return place.filled ? fill : make_uint4(span[0], span[1], span[2], span[3]);
#else
  uint words[WORD_ROOM];
  UNROLL for (int i = 0; i < WORD_ROOM; ++i) words[i] = 0u;
  UNROLL for (int pixel = 0; pixel < PIXELS; ++pixel) {
    UNROLL for (int part = 0; part < PIXEL; ++part) {
      int from = pixel * PITCH - LOWEST_PIXEL + max(PIXEL_OFFSET(part), 0);
      int to = pixel * PIXEL + part;
      uint bits = PIXEL_OFFSET(part) == OUTSIDE
                      ? element(fill, to % LANES, INPUT_BYTES)
                      : element(word_chunk(span[from / WORD_LANES]), from % WORD_LANES, INPUT_BYTES);
      words[to / WORD_LANES] |= bits << bit_in_word(to, INPUT_BYTES);
    }
  }
  shift_down(words, place.phase * INPUT_BYTES);
  return place.filled ? fill : make_uint4(words[0], words[1], words[2], words[3]);
#endif
}

INLINE void work(CONTEXT int group, int item) {
  int first = group * GROUP_SIZE * VECTORS + item;
#if SEAMS
  if (item == 0) seam_count[0] = 0;
  SYNCHRONIZE();
#endif

  // In three loops, so that all the loads are in flight together.
  Place places[VECTORS];
  uint4 fetched[VECTORS];
  UNROLL for (int i = 0; i < VECTORS; ++i) places[i] = place_vector(PASS first + i * GROUP_SIZE);
  UNROLL for (int i = 0; i < VECTORS; ++i) fetched[i] = fetch_vector(PASS places[i]);
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    int vector = first + i * GROUP_SIZE;
    if (vector < arg_vectors && !places[i].seam) output_vectors[vector] = fetched[i];
#if SEAMS
    if (vector < arg_vectors && places[i].seam) seams[LOCAL_ADD(seam_count[0], 1)] = vector;
#endif
  }

#if SEAMS
  SYNCHRONIZE();
  for (int i = item; i < 4 * seam_count[0]; i += GROUP_SIZE) {
    int word = 4 * seams[i >> 2] + (i & 3);
    store_lanes(PASS word, word_chunk(gather_word(PASS word)), 0, arg_elements - word * WORD_LANES);
  }
#endif
}

// For tensorop 0.3
