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

#include "transpose_axes.cl"

#define LANES OUTPUT_LANES
#define SLAB_WORDS (4 * VECTORS * GROUP_SIZE)
// A word of padding after every 32 spreads most strides over the banks.
#define PADDED(word) ((word) + (word) / 32)

// From the slab's start on one side to its element `first`, or -1 where that lies outside the tensor.
INLINE int slab_offset(int first, bool one_run, int pitch, int left, Arguments args) {
  if (one_run) return first < left * arg_whole ? first : -1;
  const int run = over_step(first);
  const int place = first - run * arg_step;
  return run < arg_whole && place < left ? run * pitch + place : -1;
}

// The output's vector that begins at the slab's element `first`, from the slab in the input's order.
INLINE uint4 transposed(local const uint* slab, int first, int wanted_lanes, Arguments args) {
  const int width = WHOLE_A ? arg_a : arg_step;
  const int height = WHOLE_B ? arg_b : arg_step;
  const int column = WHOLE_B ? over_b(first) : over_step(first);
  const int plane = WHOLE_A && WHOLE_B ? over_a(column) : 0;
  int x = column - plane * width;
  int y = first - column * height;
  int from = (plane * height + y) * width + x;
  uint4 chunk = 0;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    const uint at = WHOLE_A && WHOLE_B && lane >= wanted_lanes ? 0 : from;
    const uint word = slab[PADDED(at / (4 / INPUT_BYTES))] >> (at % (4 / INPUT_BYTES) * 8 * INPUT_BYTES);
    chunk = with_element(chunk, lane, OUTPUT_BYTES, element((uint4)(word), 0, INPUT_BYTES));
    from += width;
    if (!WHOLE_B || ++y < height) continue;
    y = 0;
    from += 1 - height * width;
    if (!WHOLE_A || ++x < width) continue;
    x = 0;
    from += (height - 1) * width;
  }
  return chunk;
}

KERNEL transpose_slabs(global void* restrict output, global const void* restrict input, Arguments args) {
  local uint slab[PADDED(SLAB_WORDS)];
  const int repeat = over_slabs((int)get_group_id(0));
  const int skipped = (get_group_id(0) - repeat * arg_slabs) * arg_step;
  const int left = min(arg_step, arg_cut - skipped);
  const int2 start =
      repeat_start(repeat, args) + skipped * (int2)(WHOLE_A ? arg_whole : 1, WHOLE_B ? arg_whole : 1);

  uint4 chunks[VECTORS];
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    const int offset =
        slab_offset((get_local_id(0) + i * GROUP_SIZE) * LANES, WHOLE_A, arg_input_pitch, left, args);
    chunks[i] = offset < 0 ? (uint4)(0) : load_chunk(input, (uint)(start.x + offset) / LANES, 16);
  }
  UNROLL for (int i = 0; i < 4 * VECTORS; ++i) {
    const uint word = 4 * ((uint)get_local_id(0) + i / 4 * GROUP_SIZE);
    slab[PADDED(word) + i % 4] = word_of(chunks[i / 4], i % 4);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < VECTORS; ++i) {
    const int first = (get_local_id(0) + i * GROUP_SIZE) * LANES;
    const int offset = slab_offset(first, WHOLE_B, arg_output_pitch, left, args);
    if (offset < 0) continue;
    // Only the last planes can end inside a vector.
    const int lanes = WHOLE_A && WHOLE_B ? left * arg_whole - first : LANES;
    store_lanes(output, (uint)(start.y + offset) / LANES, transposed(slab, first, lanes, args), 0, lanes);
  }
}

// For tensorop 0.3
