// Transposes where A or B is short, at any length of it. A group moves a slab through shared memory: the whole
// of the short axes, and arg_step positions of the cut one. Where the short axis is innermost, the slab is
// one run of memory, so both sides move in aligned 16-byte vectors. An invocation loads and stores VECTORS.
//
//               input                       output
//    WHOLE_A    one run [step][a]           a runs of [step]
//    WHOLE_B    b runs of [step]            one run [step][b]
//    both       one run [step][b][a]        one run [step][a][b]     the cut axis counts planes
//
// From the host:
//   VECTORS            vectors an invocation
//   WHOLE_A, WHOLE_B   1 if a slab has the whole of that axis
//   arg_whole          the product of those extents
//   arg_cut, arg_step, arg_slabs  the cut axis's extent, a slab's share of it, and the slabs along it

#include "transpose_axes.glsl"

#define LANES OUTPUT_LANES
#define SLAB_WORDS (4 * VECTORS * GROUP_SIZE)
// A word of padding after every 32 spreads most strides over the banks.
#define PADDED(word) ((word) + ((word) >> 5))

const bool whole_a = bool(WHOLE_A);
const bool whole_b = bool(WHOLE_B);

shared uint slab[PADDED(SLAB_WORDS)];

// From the slab's start on one side to its element `first`, or -1 where that lies outside the tensor.
int slab_offset(int first, bool one_run, int pitch, int left) {
  if (one_run) return first < left * arg_whole ? first : -1;
  int run = over_step(first);
  int place = first - run * arg_step;
  return run < arg_whole && place < left ? run * pitch + place : -1;
}

// The output's vector that begins at the slab's element `first`, from the slab in the input's order.
uvec4 transposed(int first, int wanted_lanes) {
  int width = whole_a ? arg_a : arg_step;
  int height = whole_b ? arg_b : arg_step;
  int column = whole_b ? over_b(first) : over_step(first);
  int plane = whole_a && whole_b ? over_a(column) : 0;
  int x = column - plane * width;
  int y = first - column * height;
  int from = (plane * height + y) * width + x;
  uvec4 chunk = uvec4(0u);
  for (int lane = 0; lane < LANES; ++lane) {
    int at = whole_a && whole_b && lane >= wanted_lanes ? 0 : from;
    uint word = slab[PADDED(unit_of(at, INPUT_BYTES))] >> bit_in_unit(at, INPUT_BYTES);
    chunk = with_element(chunk, lane, OUTPUT_BYTES, word & low_bytes(INPUT_BYTES));
    from += width;
    if (whole_b && ++y == height) {
      y = 0;
      from += 1 - height * width;
      if (whole_a && ++x == width) {
        x = 0;
        from += (height - 1) * width;
      }
    }
  }
  return chunk;
}

void main() {
  int repeat = over_slabs(group_id());
  int skipped = (group_id() - repeat * arg_slabs) * arg_step;
  int left = repeat < arg_repeats ? min(arg_step, arg_cut - skipped) : 0;
  ivec2 start = repeat_start(min(repeat, arg_repeats - 1)) +
                skipped * ivec2(whole_a ? arg_whole : 1, whole_b ? arg_whole : 1);

  uvec4 chunks[VECTORS];
  for (int i = 0; i < VECTORS; ++i) {
    int offset = slab_offset((local_id() + i * GROUP_SIZE) * LANES, whole_a, arg_input_pitch, left);
    chunks[i] = offset < 0 ? uvec4(0u) : load_chunk((start.x + offset) >> LANE_SHIFT(INPUT_BYTES));
  }
  for (int i = 0; i < VECTORS; ++i) {
    int word = 4 * (local_id() + i * GROUP_SIZE);
    for (int j = 0; j < 4; ++j) slab[PADDED(word) + j] = word_of(chunks[i], j);
  }
  SYNCHRONIZE();
  for (int i = 0; i < VECTORS; ++i) {
    int first = (local_id() + i * GROUP_SIZE) * LANES;
    int offset = slab_offset(first, whole_b, arg_output_pitch, left);
    // Only the last planes can end inside a vector.
    int lanes = whole_a && whole_b ? left * arg_whole - first : LANES;
    if (offset >= 0) store_lanes((start.y + offset) >> LANE_SHIFT(INPUT_BYTES), transposed(first, lanes), 0, lanes);
  }
}

// For tensorop 0.3
