// A group holds some lines in local memory, a word for each element, and applies their updates with atomics. It
// is for what does not depend on the order: a maximum or minimum, a sum of integers, or the last update, which is
// the one with the highest number.
//
// From the host:
//   INDICES_TYPE             i32 or i64
//   LANES, BATCH             elements in a chunk of a line; updates that a work item loads together
//   arg_lines, arg_each      lines in all, and in a group
//   arg_extent, arg_updates  elements and updates in a line

#include "elements.inc"
#include "reductions.inc"

#define CHUNK (LANES * BYTES_OF(DATA_TYPE))
// Turns the keys round, so that the NaNs of both signs come last.
#define TURN (IS_FLOAT(DATA_TYPE) ? ~(TOP_BIT | INFINITE(DATA_TYPE)) : 0u)

INLINE uint2 reversed_for_minimum(uint2 bits) {
  uint2 flips = from_top(make_uint2(0u, IS_FLOAT(DATA_TYPE) ? TOP_BIT : ALL_ONES), DATA_TYPE);
  return REDUCTION == MINIMUM ? bits ^ flips : bits;
}

INLINE uint word_for(uint2 bits) {
  return REDUCTION == ADD ? bits.x : exact_key(reversed_for_minimum(bits), DATA_TYPE).y - TURN;
}

INLINE uint2 element_for(uint word) {
  if (REDUCTION == ADD) return wrapped(make_uint2(word, 0u), DATA_TYPE);
  return reversed_for_minimum(from_exact_key(make_uint2(0u, word + TURN), DATA_TYPE));
}

INLINE void work(CONTEXT int group, int item) {
  int first_line = min(group * arg_each, arg_lines);
  int line_count = min(arg_each, arg_lines - first_line);
  int first_chunk = first_line * (arg_extent / LANES);
  int chunks = line_count * (arg_extent / LANES);
  for (int chunk = item; chunk < chunks; chunk += GROUP_SIZE) {
    uint4 loaded = REDUCTION == REPLACE ? NO_CHUNK : LOAD(data, first_chunk + chunk, CHUNK);
    UNROLL for (int lane = 0; lane < LANES; ++lane) {
      scratch[chunk * LANES + lane] = REDUCTION == REPLACE ? 0u : word_for(lane_of(loaded, lane, DATA_TYPE));
    }
  }
  SYNCHRONIZE();

  int first_update = first_line * arg_updates;
  int count = line_count * arg_updates;
  for (int next = item; next < count; next += BATCH * GROUP_SIZE) {
    int slots[BATCH];
    uint words[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      int number = min(next + i * GROUP_SIZE, count - 1);
      int at = first_update + number;
      int place = clamp(from_start(INDEX_AT(indices, INDICES_TYPE, at), arg_extent), 0, arg_extent - 1);
      slots[i] = over_updates(number) * arg_extent + place;
      words[i] = REDUCTION == REPLACE ? to_uint(at + 1) : word_for(ELEMENT(updates, DATA_TYPE, at));
    }
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (REDUCTION == ADD && next + i * GROUP_SIZE < count) LOCAL_ADD(scratch[slots[i]], words[i]);
      if (REDUCTION != ADD && next + i * GROUP_SIZE < count) LOCAL_MAX(scratch[slots[i]], words[i]);
    }
  }
  SYNCHRONIZE();

  for (int chunk = item; chunk < chunks; chunk += GROUP_SIZE) {
    int at = first_chunk + chunk;
    uint4 old = REDUCTION == REPLACE ? LOAD(data, at, CHUNK) : NO_CHUNK;
    uint4 made = NO_CHUNK;
    UNROLL for (int lane = 0; lane < LANES; ++lane) {
      uint word = scratch[chunk * LANES + lane];
      uint2 bits = REDUCTION == REPLACE ? lane_of(old, lane, DATA_TYPE) : element_for(word);
      if (REDUCTION == REPLACE && word != 0u) bits = ELEMENT(updates, DATA_TYPE, to_int(word) - 1);
      made = with_lane(made, lane, DATA_TYPE, bits);
    }
    STORE(result, at, CHUNK, made);
  }
}

// For tensorop 0.3
