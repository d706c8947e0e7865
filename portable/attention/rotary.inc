// Rotary position embedding. A work item gives one chunk of a head.
//
// From the host:
//   IDS_TYPE                          defined if a buffer says which row of angles each position has
//   arg_chunks, arg_head_chunks       in all, and in a head
//   arg_inner, arg_positions, arg_sequence_heads    heads between positions, positions, and heads in a sequence
//   arg_sequence_rows                 rows from one sequence's angles to the next
//   VIEW, arg_start, arg_gap          1 if x is a part of its buffer; the chunks before it, and between its positions

#include "rotation.inc"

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
  int partner = source + to_partner(PASS column);
  uint4 other = INTERLEAVED != 0 ? own : LOAD(x, partner, CHUNK_BYTES);
  STORE(y, index, CHUNK_BYTES, rotated(PASS own, other, row, column));
}

// For tensorop 0.3
