// Prepares attention with a cache. A work item gives one chunk of the queries, the keys or the values, in that order.
//
//    a head's keys:  | the past | the new ones | zeros |
//
// From the host:
//   MAKES_Q, MAKES_K, MAKES_V   1 for each part that this launch writes, from the buffers q, k and v
//   ROTATES, POSITIONS_TYPE     1 if queries and keys are turned; defined if `positions` says by which rows
//   Q_TYPE, K_TYPE, V_TYPE, PAST_KEYS_TYPE, PAST_VALUES_TYPE, LAST_KEYS_TYPE  of those buffers
//   IN_PLACE                    1 if only the new keys and values are written
//   arg_chunks(part)            that this launch writes
//   arg_start(part), arg_pitch(part)  chunks before the part's first head in its buffer, and between positions
//   arg_head_chunks, arg_heads, arg_kv_heads, arg_positions
//   arg_rows                    keys of a head that are written
//   arg_capacity, arg_past_capacity, arg_angle_rows
//   arg_is_first                1 if there is no past

#if ROTATES
#include "rotation.inc"
#else
#include "elements.inc"
#define CHUNK_BYTES (LANES * BYTES_OF(X_TYPE))
#endif

#define SOURCE(part, sequence, position, head, column) \
  (((sequence) * arg_positions + (position)) * arg_pitch(part) + arg_start(part) + (head) * arg_head_chunks + (column))

INLINE int past_of(CONTEXT int sequence) {
  return arg_is_first != 0 ? 0 : clamp(to_int(last_keys[sequence]) + 1, arg_positions, arg_capacity) - arg_positions;
}

#if ROTATES
INLINE int angle_row(CONTEXT int sequence, int position) {
#ifdef POSITIONS_TYPE
  int row = arg_is_first != 0 ? INDEX_AT(positions, POSITIONS_TYPE, 0) + position
                              : INDEX_AT(positions, POSITIONS_TYPE, sequence * arg_positions + position);
#else
  int row = past_of(PASS sequence) + position;
#endif
  return clamp(row, 0, arg_angle_rows - 1);
}

// NAME(source, sequence, position, column): a chunk of new queries or keys.
#define DEFINE_NEW(name, words)                                                    \
  INLINE uint4 name(CONTEXT int source, int sequence, int position, int column) {  \
    uint4 own = LOAD(words, source, CHUNK_BYTES);                                  \
    if (column >= arg_turned_chunks) return own;                                   \
    int partner = source + to_partner(PASS column);                                \
    uint4 other = LOAD(words, partner, CHUNK_BYTES);                               \
    return rotated(PASS own, other, angle_row(PASS sequence, position), column);   \
  }
#else
#define DEFINE_NEW(name, words) \
  INLINE uint4 name(CONTEXT int source, int sequence, int position, int column) { return LOAD(words, source, CHUNK_BYTES); }
#endif

#if MAKES_Q
DEFINE_NEW(new_query, q)

INLINE void write_query(CONTEXT int index) {
  int line = over_head_chunks(index);
  int column = index - line * arg_head_chunks;
  int token = over_heads(line);
  int sequence = over_positions(token);
  int position = token - sequence * arg_positions;
  int head = line - token * arg_heads;
  STORE(queries, index, CHUNK_BYTES, new_query(PASS SOURCE(0, sequence, position, head, column), sequence, position, column));
  if ((position | head | column) == 0) STORE(lengths, sequence, 8, word_chunk(to_uint(past_of(PASS sequence) + arg_positions)));
}
#endif

// Where a chunk of the keys or the values goes, and comes from.
RECORD(Slot) {
  int sequence;
  int position;  // Among the new ones, so negative in the past.
  int column;
  int target;
  int source;  // -1 for zeros.
};

INLINE Slot slot_of(CONTEXT int part, int index) {
  Slot slot;
  int line = over_head_chunks(index);
  int pair = over_rows(line);
  slot.column = index - line * arg_head_chunks;
  slot.sequence = over_kv_heads(pair);
  int past = past_of(PASS slot.sequence);
  int key = line - pair * arg_rows + (ON(IN_PLACE) ? past : 0);
  slot.position = key - past;
  slot.target = (pair * arg_capacity + key) * arg_head_chunks + slot.column;
  slot.source = slot.position < 0 ? (pair * arg_past_capacity + key) * arg_head_chunks + slot.column
                                  : SOURCE(part, slot.sequence, slot.position, pair - slot.sequence * arg_kv_heads, slot.column);
  if (slot.position >= arg_positions || (slot.position < 0 && key >= arg_past_capacity)) slot.source = -1;
  return slot;
}

#if MAKES_K
DEFINE_NEW(new_key, k)
#endif

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
#if MAKES_Q
  if (index < arg_chunks(0)) write_query(PASS index);
#endif
  index -= arg_chunks(0);
#if MAKES_K
  if (within(index, arg_chunks(1))) {
    Slot slot = slot_of(PASS 1, index);
    uint4 chunk = NO_CHUNK;
    if (slot.source >= 0 && slot.position < 0) chunk = LOAD(past_keys, slot.source, CHUNK_BYTES);
    if (slot.source >= 0 && slot.position >= 0) chunk = new_key(PASS slot.source, slot.sequence, slot.position, slot.column);
    STORE(keys, slot.target, CHUNK_BYTES, chunk);
  }
#endif
  index -= arg_chunks(1);
#if MAKES_V
  if (within(index, arg_chunks(2))) {
    Slot slot = slot_of(PASS 2, index);
    uint4 chunk = NO_CHUNK;
    if (slot.source >= 0 && slot.position < 0) chunk = LOAD(past_values, slot.source, CHUNK_BYTES);
    if (slot.source >= 0 && slot.position >= 0) chunk = LOAD(v, slot.source, CHUNK_BYTES);
    STORE(values, slot.target, CHUNK_BYTES, chunk);
  }
#endif
}

// For tensorop 0.3
