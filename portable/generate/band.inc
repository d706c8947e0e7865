// Some diagonals of each matrix, and zeros elsewhere. A chunk that is all zeros reads nothing.
//
// From the host:
//   DATA_TYPE                  defined if the band comes from `data`
//   arg_one_low, arg_one_high  what it holds otherwise
//   arg_rows, arg_columns      of a matrix
//   arg_least, arg_most        the diagonals, as column - row

#include "elements.inc"

INLINE int diagonal_of(CONTEXT int index) {
  int line = over_columns(index);
  return index - line * arg_columns - (line - over_rows(line) * arg_rows);
}

#define MAKES_CHUNKS
INLINE uint4 chunk_at(CONTEXT int first) {
  int diagonal = diagonal_of(PASS first);
  bool in_one_row = first - over_columns(first) * arg_columns + LANES <= arg_columns;
  if (in_one_row && (diagonal + LANES <= arg_least || diagonal > arg_most)) return NO_CHUNK;
#ifdef DATA_TYPE
  int chunk = (first - arg_first) / LANES;
  uint4 whole = LOAD(data, chunk, CHUNK);
#else
  uint4 whole = NO_CHUNK;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    whole = with_lane(whole, lane, RESULT_TYPE, GIVEN(arg_one_low, arg_one_high));
  }
#endif
  if (in_one_row && diagonal >= arg_least && diagonal + LANES - 1 <= arg_most) return whole;
  uint4 made = NO_CHUNK;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    int own = diagonal_of(PASS first + lane);
    if (own >= arg_least && own <= arg_most)
      made = with_lane(made, lane, RESULT_TYPE, lane_of(whole, lane, RESULT_TYPE));
  }
  return made;
}

#include "generate.inc"

// For tensorop 0.3
