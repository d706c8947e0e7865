// Any strided, padded copy. An invocation gathers WORDS output words, finding each element on its own.
//
// From the host:
//   WORDS  words an invocation

#include "copy_source.glsl"
#include "output.glsl"

void main() {
  int first = group_id() * GROUP_SIZE * WORDS + local_id();
  uint gathered[WORDS];
  for (int i = 0; i < WORDS; ++i) gathered[i] = gather_word(first + i * GROUP_SIZE);
  for (int i = 0; i < WORDS; ++i) {
    int word = first + i * GROUP_SIZE;
    store_lanes(word, uvec4(gathered[i]), 0, arg_elements - word * WORD_LANES);
  }
}

// For tensorop 0.3
