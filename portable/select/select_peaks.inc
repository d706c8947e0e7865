// Reads long rows once, and writes the first entry of each block. The first k of a row lie in the blocks that
// have the first k peaks, so only those are read again. A work item takes one block: chunks that are
// arg_peaks apart, so that neighbouring items read neighbouring chunks.
//
//   chunks of a row   0 1 2 3 | 0 1 2 3 | 0 1 2     the block of each, with 4 peaks and 3 steps
//
// From the host:
//   LANES, BATCH                     elements in a chunk; chunks that are loaded together
//   arg_tasks, arg_peaks, arg_steps  blocks in all and in a row; chunks in a block

#include "elements.inc"
#include "entries.inc"

INLINE void work(CONTEXT int group, int item) {
  int task = group * GROUP_SIZE + item;
  if (task >= arg_tasks) return;
  int row = over_peaks(task);
  int block = task - row * arg_peaks;
  int row_chunks = arg_length / LANES;
  Entry best = PADDING;
  for (int done = 0; done < arg_steps; done += BATCH) {
    uint4 chunks[BATCH];
    int places[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) {
      int place = (done + i) * arg_peaks + block;
      places[i] = place < row_chunks ? place : block;
      int at = row * row_chunks + places[i];
      chunks[i] = LOAD(data, at, LANES * BYTES_OF(DATA_TYPE));
    }
    UNROLL for (int i = 0; i < BATCH; ++i) {
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        Entry entry = entry_of(PASS lane_of(chunks[i], lane, DATA_TYPE), places[i] * LANES + lane);
        best = precedes(entry, best) ? entry : best;
      }
    }
  }
  STORE(peaks, task, ENTRY_BYTES, entry_chunk(best));
}

// For tensorop 0.3
