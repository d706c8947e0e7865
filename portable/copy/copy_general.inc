// Any strided, padded copy. A work item gathers WORDS output words, finding each element on its own.
//
// From the host:
//   WORDS  words a work item

#include "copy_source.inc"
#include "output.inc"

INLINE void work(CONTEXT int group, int item) {
  int first = group * GROUP_SIZE * WORDS + item;
  uint gathered[WORDS];
  UNROLL for (int i = 0; i < WORDS; ++i) gathered[i] = gather_word(PASS first + i * GROUP_SIZE);
  UNROLL for (int i = 0; i < WORDS; ++i) {
    int word = first + i * GROUP_SIZE;
    store_lanes(PASS word, word_chunk(gathered[i]), 0, arg_elements - word * WORD_LANES);
  }
}

// For tensorop 0.3
