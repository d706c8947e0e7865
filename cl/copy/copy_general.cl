// Any strided, padded copy. A work item gathers WORDS output words, finding each element on its own.
//
// From the host:
//   WORDS  words a work item

#include "copy_source.cl"
#include "output.cl"

KERNEL copy_general(global void* restrict output, global const void* restrict input, Arguments args) {
  const int first = get_group_id(0) * GROUP_SIZE * WORDS + get_local_id(0);
  uint gathered[WORDS];
  UNROLL for (int i = 0; i < WORDS; ++i) gathered[i] = gather_word(input, first + i * GROUP_SIZE, args);
  UNROLL for (int i = 0; i < WORDS; ++i) {
    const int word = first + i * GROUP_SIZE;
    store_lanes(output, word, (uint4)(gathered[i]), 0, arg_elements - word * WORD_LANES);
  }
}

// For tensorop 0.3
