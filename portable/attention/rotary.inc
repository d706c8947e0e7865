// Rotary position embedding. A work item gives one chunk of a head: the second of a pair (a, b) becomes
// a sin + b cos, and the first a cos - b sin.
//
// From the host:
//   X_TYPE, COSINES_TYPE, SINES_TYPE  all the same
//   IDS_TYPE                          defined if a buffer says which row of those each position has
//   LANES, INTERLEAVED                elements in a chunk; 1 if a pair is two neighbours, and so within one
//   arg_chunks, arg_head_chunks, arg_turned_chunks  in all, in a head, and in the part of it that turns
//   arg_inner, arg_positions, arg_sequence_heads    heads between positions, positions, and heads in a sequence
//   arg_sequence_rows                 rows from one sequence's angles to the next
//   VIEW, arg_start, arg_gap          1 if x is a part of its buffer; the chunks before it, and between its positions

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

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  if (index >= arg_chunks) return;
  int head = over_head_chunks(index);
  int column = index - head * arg_head_chunks;
  int line = over_inner(head);
  int source = ON(VIEW) ? index + arg_start + line * arg_gap : index;
  uint4 own = LOAD(x, source, CHUNK_BYTES);
  if (column >= arg_turned_chunks) {
    STORE(y, index, CHUNK_BYTES, own);
    return;
  }
  int row = over_sequence_heads(head) * arg_sequence_rows + line - over_positions(line) * arg_positions;
#ifdef IDS_TYPE
  row = INDEX_AT(ids, IDS_TYPE, row);
#endif
  int angles = INTERLEAVED != 0 ? arg_turned_chunks : arg_turned_chunks >> 1;
  bool second = column >= angles;
  int angle = row * angles + (second ? column - angles : column);
  int partner = second ? source - angles : source + angles;
  uint4 other = INTERLEAVED != 0 ? own : LOAD(x, partner, CHUNK_BYTES);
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
  STORE(y, index, CHUNK_BYTES, result);
}

// For tensorop 0.3
