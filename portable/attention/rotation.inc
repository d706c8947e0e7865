// Turns one chunk of a head: the second of a pair (a, b) becomes a sin + b cos, and the first a cos - b sin.
//
// From the host:
//   COSINES_TYPE, SINES_TYPE  of those buffers
//   X_TYPE              that of the head, the cosines and the sines
//   LANES, INTERLEAVED  elements in a chunk; 1 if a pair is two neighbours, and so within one
//   arg_turned_chunks   in the part of a head that turns

#include "elements.inc"

#define FACTOR_TYPE X_TYPE
#include "subnormal_factors.inc"

#define CHUNK_BYTES (LANES * BYTES_OF(X_TYPE))
#define ANGLE_BYTES (INTERLEAVED != 0 ? CHUNK_BYTES / 2 : CHUNK_BYTES)
#define REAL_IN(chunk, lane) real_of(lane_of(chunk, lane, X_TYPE), X_TYPE)

INLINE uint4 turned(bool careful, uint4 own, uint4 other, uint4 cosine, uint4 sine, bool second) {
  uint4 result = NO_CHUNK;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    Real straight = product_if(careful, REAL_IN(own, lane), REAL_IN(cosine, lane >> INTERLEAVED));
    Real across = product_if(careful, REAL_IN(other, lane ^ INTERLEAVED), REAL_IN(sine, lane >> INTERLEAVED));
    bool adds = second || (lane & INTERLEAVED) != 0;
    result = with_lane(result, lane, X_TYPE, element_of(adds ? straight + across : straight - across, X_TYPE));
  }
  return result;
}

#define ROW_ANGLES (INTERLEAVED != 0 ? arg_turned_chunks : arg_turned_chunks >> 1)

// How many chunks on the other elements of a chunk's pairs are.
INLINE int to_partner(CONTEXT int column) {
  return INTERLEAVED != 0 ? 0 : column >= ROW_ANGLES ? -ROW_ANGLES : ROW_ANGLES;
}

// `row` is that of the angles, and `column` counts the head's chunks.
INLINE uint4 rotated(CONTEXT uint4 own, uint4 other, int row, int column) {
  bool second = column >= ROW_ANGLES;
  int angle = row * ROW_ANGLES + (second ? column - ROW_ANGLES : column);
  uint4 cosine = LOAD(cosines, angle, ANGLE_BYTES);
  uint4 sine = LOAD(sines, angle, ANGLE_BYTES);
  uint watch = NEW_WATCH;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    watch = watched(watch, REAL_IN(own, lane));
    if (INTERLEAVED == 0) watch = watched(watch, REAL_IN(other, lane));
    if (lane < LANES >> INTERLEAVED) watch = watched(watched(watch, REAL_IN(cosine, lane)), REAL_IN(sine, lane));
  }
  uint4 result = turned(false, own, other, cosine, sine, second);
  if (saw_subnormal(watch)) result = turned(true, own, other, cosine, sine, second);
  return result;
}

// For tensorop 0.3
