// Begins a radix sort: makes the entries, and notes each digit in which a key differs from its row's first.

#include "elements.inc"
#include "entries.inc"
#include "radix_planes.inc"

INLINE void work(CONTEXT int group, int item) {
  Tile tile = tile_of(PASS group);
  if (item < PASSES) scratch[item] = 0u;
  SYNCHRONIZE();
  uint4 first = entry_chunk(entry_of(PASS ELEMENT(data, DATA_TYPE, tile.row * arg_length), 0));
  uint4 differences = NO_CHUNK;
  UNROLL for (int i = 0; i < ITEMS; ++i) {
    int place = i * GROUP_SIZE + item;
    int at = tile.start + (place < tile.size ? place : 0);
    uint4 words = entry_chunk(entry_of(PASS ELEMENT(data, DATA_TYPE, at), at - tile.row * arg_length));
    differences |= words ^ first;
    UNROLL for (int word = 0; word < ENTRY_WORDS; ++word) {
      if (place < tile.size) planes[PLANE_START(0, word) + at] = word_of(words, word);
    }
  }
  UNROLL for (int pass = 0; pass < PASSES; ++pass) {
    if (digit_in(word_of(differences, digit_word(pass)), pass) != 0) scratch[pass] = 1u;
  }
  SYNCHRONIZE();
  if (item < PASSES && scratch[item] != 0u) VARIES(item) = 1u;
}

// For tensorop 0.3
