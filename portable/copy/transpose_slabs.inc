// Transposes where A or B is short, at any length of it. A group moves a slab through local memory: the whole
// of the short axes, and arg_step positions of the cut one. Where the short axis is innermost, the slab is
// one run of memory, so both sides move in aligned 16-byte vectors. A work item loads and stores VECTORS.
//
//               input                       output
//    WHOLE_A    one run [step][a]           a runs of [step]
//    WHOLE_B    b runs of [step]            one run [step][b]
//    both       one run [step][b][a]        one run [step][a][b]     the cut axis counts planes
//
// From the host:
//   VECTORS            vectors a work item
//   WHOLE_A, WHOLE_B   1 if a slab has the whole of that axis
//   arg_whole          the product of those extents
//   arg_cut, arg_step, arg_slabs  the cut axis's extent, a slab's share of it, and the slabs along it

#include "transpose_axes.inc"

#define LANES OUTPUT_LANES
#define WHOLE_PLANES (ON(WHOLE_A) && ON(WHOLE_B))
// In `slab`, a word of padding after every 32 spreads most strides over the banks.
#define PADDED(word) ((word) + ((word) >> 5))

// From the slab's start on one side to its element `first`, or -1 where that lies outside the tensor.
INLINE int slab_offset(CONTEXT int first, bool one_run, int pitch, int left) {
  if (one_run) return first < left * arg_whole ? first : -1;
  int run = over_step(first);
  int place = first - run * arg_step;
  return run < arg_whole && place < left ? run * pitch + place : -1;
}

// The output's vector that begins at the slab's element `first`, from the slab in the input's order.
INLINE uint4 transposed(CONTEXT int first, int wanted_lanes) {
  int width = ON(WHOLE_A) ? arg_a : arg_step;
  int height = ON(WHOLE_B) ? arg_b : arg_step;
  int column = ON(WHOLE_B) ? over_b(first) : over_step(first);
  int plane = WHOLE_PLANES ? over_a(column) : 0;
  int x = column - plane * width;
  int y = first - column * height;
  int from = (plane * height + y) * width + x;
  uint4 chunk = NO_CHUNK;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    int at = WHOLE_PLANES && lane >= wanted_lanes ? 0 : from;
    uint word = slab[PADDED(to_uint(at) / to_uint(4 / INPUT_BYTES))] >> bit_in_word(at, INPUT_BYTES);
    chunk = with_element(chunk, lane, OUTPUT_BYTES, word & low_bytes(INPUT_BYTES));
    from += width;
    if (ON(WHOLE_B) && ++y >= height) {
      y = 0;
      from += 1 - height * width;
      if (ON(WHOLE_A) && ++x >= width) {
        x = 0;
        from += (height - 1) * width;
      }
    }
  }
  return chunk;
}

INLINE void work(CONTEXT int group, int item) {
  int repeat = over_slabs(group);
  int skipped = (group - repeat * arg_slabs) * arg_step;
  bool surplus = SURPLUS_GROUPS && repeat >= arg_repeats;
  int left = surplus ? 0 : min(arg_step, arg_cut - skipped);
  int2 start = repeat_start(PASS repeat) + skipped * make_int2(ON(WHOLE_A) ? arg_whole : 1, ON(WHOLE_B) ? arg_whole : 1);

  uint4 chunks[VECTORS];
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    int offset = slab_offset(PASS (item + i * GROUP_SIZE) * LANES, ON(WHOLE_A), arg_input_pitch, left);
    chunks[i] = offset < 0 ? NO_CHUNK : input_chunk(PASS divide_by_constant(start.x + offset, LANES));
  }
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    int word = 4 * (item + i * GROUP_SIZE);
    UNROLL for (int j = 0; j < 4; ++j) slab[PADDED(word) + j] = word_of(chunks[i], j);
  }
  SYNCHRONIZE();
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    int first = (item + i * GROUP_SIZE) * LANES;
    int offset = slab_offset(PASS first, ON(WHOLE_B), arg_output_pitch, left);
    // Only the last planes can end inside a vector.
    int lanes = WHOLE_PLANES ? left * arg_whole - first : LANES;
    if (offset >= 0)
      store_lanes(PASS divide_by_constant(start.y + offset, LANES), transposed(PASS first, lanes), 0, lanes);
  }
}

// For tensorop 0.3
