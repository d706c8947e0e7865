// Pools and depthwise convolutions with small windows, in registers. A work item computes a patch of outputs,
// reading each input row once, in chunks that never cross the end of a row.
//
//    input rows          its patch, for 3 x 3 windows at stride 1
//    . . . . . .
//    . . . . . .   -->   o o o o   ROWS x COLUMNS, each of CHANNELS
//    . . . . . .         o o o o
//    . . . . . .
//
// From the host:
//   ROWS, COLUMNS, CHANNELS         the patch
//   WHOLE_PIXELS                    1 if it has all the channels, so that its part of a row is contiguous;
//                                   otherwise a chunk is its channels of one pixel
//   LEAD                            how many elements into a chunk that contiguous part begins
//   INPUT_LANE_SHIFT                log2 of the elements in a chunk
//   DEPTH                           1 if there is a third axis, which is a loop
//   arg_items, arg_channel_groups   work items in all, and for one pixel
//   arg_patch_rows, arg_patch_columns  patches down and across a plane
//   arg_row_chunks, arg_output_row_chunks  chunks in a row of the input, and of the output

#include "output.cl"
#include "reducer.cl"
#include "window_axes.cl"
#include "window_filters.cl"
#include "window_rescue.cl"

#define INPUT_LANES (INPUT_CHUNK / INPUT_BYTES)
#define INPUT_ROWS ((ROWS - 1) * STRIDE_Y + (TAPS_Y - 1) * DILATION_Y + 1)
#define INPUT_COLUMNS ((COLUMNS - 1) * STRIDE_X + (TAPS_X - 1) * DILATION_X + 1)
#define ROW_CHUNKS ((LEAD + INPUT_COLUMNS * CHANNELS + INPUT_LANES - 1) / INPUT_LANES)
#define WIDTH (COLUMNS * CHANNELS)

// Where, in a row as it was loaded, one of the item's outputs has a tap.
#define PLACE(i, tap) (LEAD + ((i) / CHANNELS * STRIDE_X + (tap)*DILATION_X) * CHANNELS + (i) % CHANNELS)

INLINE void load_row(global const void* input, uint row_start, bool row_inside, int x, int channel_group,
                     Acc* values, Arguments args) {
  uint4 neutral = 0;
  UNROLL for (int lane = 0; lane < INPUT_LANES; ++lane) {
    neutral = with_element(neutral, lane, INPUT_BYTES, NEUTRAL);
  }
  const int first = WHOLE_PIXELS ? (x * CHANNELS - LEAD) >> INPUT_LANE_SHIFT : x;
  UNROLL for (int i = 0; i < ROW_CHUNKS; ++i) {
    const bool inside = row_inside & within(first + i, WHOLE_PIXELS ? arg_row_chunks : arg_input(X));
    const uint index =
        row_start + (uint)(first + i) * (WHOLE_PIXELS ? 1 : arg_channel_groups) + channel_group;
    const uint4 chunk = inside ? load_chunk(input, index, INPUT_CHUNK) : neutral;
    UNROLL for (int lane = 0; lane < INPUT_LANES; ++lane) {
      values[i * INPUT_LANES + lane] =
          lift(element(chunk, lane, INPUT_BYTES), inside ? index * INPUT_LANES + lane : NOWHERE);
    }
  }
}

INLINE void reduce_row(const Acc* values, Acc* reduced) {
  UNROLL for (int i = 0; i < WIDTH; ++i) {
    reduced[i] = values[PLACE(i, 0)];
    UNROLL for (int tap = 1; tap < TAPS_X; ++tap) reduced[i] = combine(reduced[i], values[PLACE(i, tap)]);
  }
}

KERNEL window_patch(global void* restrict output, global const void* restrict input,
                    FILTER_PARAMETERS INDICES_PARAMETER Arguments args) {
  const int item = get_global_id(0);
  if (item >= arg_items) return;
  const int patch = WHOLE_PIXELS ? item : over_channel_groups(item);
  const int channel_group = WHOLE_PIXELS ? 0 : item - patch * arg_channel_groups;
  const int band = over_patch_columns(patch);
  const int out_x = (patch - band * arg_patch_columns) * COLUMNS;
  const int out_slice = over_patch_rows(band);
  const int out_y = (band - out_slice * arg_patch_rows) * ROWS;
  const int plane = DEPTH ? over_output(Z, out_slice) : out_slice;
  const int x = out_x * STRIDE_X - arg_pad(X);
  const int y = out_y * STRIDE_Y - arg_pad(Y);
  const int z = DEPTH ? (out_slice - plane * arg_output(Z)) * arg_stride(Z) - arg_pad(Z) : 0;
  const int filter = FIRST_FILTER(plane, channel_group);

  Acc totals[ROWS][WIDTH];
  UNROLL for (int i = 0; i < ROWS * WIDTH; ++i) totals[i / WIDTH][i % WIDTH] = START(filter + i % CHANNELS);
  for (int tap_z = 0; tap_z < (DEPTH ? arg_taps(Z) : 1); ++tap_z) {
    const int depth = z + tap_z * arg_dilation(Z);
    const bool slice_inside = !DEPTH || within(depth, arg_input(Z));
    if (!slice_inside && !WEIGHTED) continue;
    const uint first_row = (DEPTH ? plane * arg_input(Z) + depth : plane) * arg_input(Y) + y;
    UNROLL for (int r = 0; r < INPUT_ROWS; ++r) {
      Acc values[ROW_CHUNKS * INPUT_LANES];
      Acc reduced[WIDTH];
      const bool inside = slice_inside & within(y + r, arg_input(Y));
      load_row(input, (first_row + r) * arg_row_chunks, inside, x, channel_group, values, args);
      if (!WEIGHTED) reduce_row(values, reduced);
      UNROLL for (int row = 0; row < ROWS; ++row) {
        const int reach = r - row * STRIDE_Y;
        if (reach < 0 || reach % DILATION_Y != 0 || reach / DILATION_Y >= TAPS_Y) continue;
        UNROLL for (int i = 0; i < WIDTH; ++i) {
#if WEIGHTED
          UNROLL for (int tap = 0; tap < TAPS_X; ++tap) {
            const int place = i % CHANNELS * FILTER_TAPS + reach / DILATION_Y * TAPS_X + tap;
            totals[row][i] += values[PLACE(i, tap)] * weight(weights, filter, tap_z, place);
          }
#else
          totals[row][i] = !DEPTH && reach == 0 ? reduced[i] : combine(totals[row][i], reduced[i]);
#endif
        }
      }
    }
  }

#if defined(RESCUE) && !defined(AVERAGES)
  bool any_needs_rescue = false;
  UNROLL for (int i = 0; i < ROWS * WIDTH; ++i) any_needs_rescue =
      any_needs_rescue || needs_rescue(totals[i / WIDTH][i % WIDTH]);
  // Indexing by `next` would move the totals out of registers.
  for (int next = 0; any_needs_rescue && next < ROWS * WIDTH; ++next) {
    Acc total = totals[0][0];
    UNROLL for (int i = 1; i < ROWS * WIDTH; ++i) total = i == next ? totals[i / WIDTH][i % WIDTH] : total;
    if (!needs_rescue(total)) continue;
    total = rescued(input, total, plane, z, y + next / WIDTH * STRIDE_Y,
                    x + next % WIDTH / CHANNELS * STRIDE_X, channel_group * CHANNELS + next % CHANNELS, args);
    UNROLL for (int i = 0; i < ROWS * WIDTH; ++i) totals[i / WIDTH][i % WIDTH] =
        i == next ? total : totals[i / WIDTH][i % WIDTH];
  }
#endif

  const int count_z = DEPTH ? DIVISOR(Z, z, arg_taps(Z), arg_dilation(Z)) : 1;
  const int along =
      WHOLE_PIXELS ? (uint)(out_x * CHANNELS) / OUTPUT_LANES : out_x * arg_channel_groups + channel_group;
  UNROLL for (int row = 0; row < ROWS; ++row) {
    const int count_zy = count_z * DIVISOR(Y, y + row * STRIDE_Y, TAPS_Y, DILATION_Y);
    const uint row_start = (uint)(out_slice * arg_output(Y) + out_y + row) * arg_output_row_chunks;
    UNROLL for (int i = 0; i < WIDTH; i += OUTPUT_LANES) {
      const uint index =
          row_start + along + (uint)(i / OUTPUT_LANES) * (WHOLE_PIXELS ? 1 : arg_channel_groups);
      const bool wanted =
          (row == 0 || out_y + row < arg_output(Y)) && (i == 0 || out_x + i / CHANNELS < arg_output(X));
      uint4 chunk = 0;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        const int count = count_zy * DIVISOR(X, x + (i + lane) / CHANNELS * STRIDE_X, TAPS_X, DILATION_X);
        chunk = with_element(chunk, lane, OUTPUT_BYTES, finish(totals[row][i + lane], count));
        if (wanted) STORE_INDEX(index * OUTPUT_LANES + lane, POSITION(totals[row][i + lane]));
      }
      if (wanted) store_chunk(output, index, chunk);
    }
  }

#ifdef AVERAGES
  // Where a sum overflowed, the patch is stored again. That comes last, so that it holds no register before.
  Real whole = 0;
  UNROLL for (int i = 0; i < ROWS * WIDTH; ++i) whole += totals[i / WIDTH][i % WIDTH];
  for (int next = 0; !isfinite(whole) && next < ROWS * WIDTH; next += OUTPUT_LANES) {
    const int row = next / WIDTH;
    const int first = next % WIDTH;
    if (out_y + row >= arg_output(Y) || out_x + first / CHANNELS >= arg_output(X)) continue;
    uint4 chunk = 0;
    for (int i = first; i < first + OUTPUT_LANES; ++i) {
      const Bits bits = mean_again(input, plane, z, y + row * STRIDE_Y, x + i / CHANNELS * STRIDE_X,
                                   channel_group * CHANNELS + i % CHANNELS, args);
      chunk = with_element(chunk, i - first, OUTPUT_BYTES, bits);
    }
    const int row_start = (out_slice * arg_output(Y) + out_y + row) * arg_output_row_chunks;
    store_chunk(output, row_start + along + first / OUTPUT_LANES * (WHOLE_PIXELS ? 1 : arg_channel_groups),
                chunk);
  }
#endif
}

// For tensorop 0.3
