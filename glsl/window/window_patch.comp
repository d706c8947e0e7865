// Pools and depthwise convolutions with small windows, in registers. An invocation computes a patch of
// outputs, reading each input row once, in chunks that never cross the end of a row.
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
//   arg_items, arg_channel_groups   invocations in all, and for one pixel
//   arg_patch_rows, arg_patch_columns  patches down and across a plane
//   arg_row_chunks, arg_output_row_chunks  chunks in a row of the input, and of the output

#include "input.glsl"
#include "output.glsl"
#include "reducer.glsl"
#include "window_axes.glsl"
#include "window_filters.glsl"
#include "window_rescue.glsl"

#define INPUT_LANES (INPUT_CHUNK / INPUT_BYTES)
#define INPUT_ROWS ((ROWS - 1) * STRIDE_Y + (TAPS_Y - 1) * DILATION_Y + 1)
#define INPUT_COLUMNS ((COLUMNS - 1) * STRIDE_X + (TAPS_X - 1) * DILATION_X + 1)
#define ROW_CHUNKS ((LEAD + INPUT_COLUMNS * CHANNELS + INPUT_LANES - 1) / INPUT_LANES)
#define WIDTH (COLUMNS * CHANNELS)

const bool whole_pixels = bool(WHOLE_PIXELS);
const bool has_depth = bool(DEPTH);

// Where, in a row as it was loaded, one of the invocation's outputs has a tap.
#define PLACE(i, tap) (LEAD + ((i) / CHANNELS * STRIDE_X + (tap)*DILATION_X) * CHANNELS + (i) % CHANNELS)

void load_row(int row_start, bool row_inside, int x, int channel_group,
              out Acc values[ROW_CHUNKS * INPUT_LANES]) {
  uvec4 neutral = uvec4(0u);
  for (int lane = 0; lane < INPUT_LANES; ++lane) neutral = with_element(neutral, lane, INPUT_BYTES, NEUTRAL);
  int first = whole_pixels ? (x * CHANNELS - LEAD) >> INPUT_LANE_SHIFT : x;
  for (int i = 0; i < ROW_CHUNKS; ++i) {
    bool inside = within(first + i, whole_pixels ? arg_row_chunks : arg_input(X)) && row_inside;
    int index = row_start + (first + i) * (whole_pixels ? 1 : arg_channel_groups) + channel_group;
    uvec4 chunk = inside ? load_chunk(index) : neutral;
    for (int lane = 0; lane < INPUT_LANES; ++lane) {
      values[i * INPUT_LANES + lane] =
          lift(element(chunk, lane, INPUT_BYTES), inside ? index * INPUT_LANES + lane : NOWHERE);
    }
  }
}

void reduce_row(Acc values[ROW_CHUNKS * INPUT_LANES], out Acc reduced[WIDTH]) {
  for (int i = 0; i < WIDTH; ++i) {
    reduced[i] = values[PLACE(i, 0)];
    for (int tap = 1; tap < TAPS_X; ++tap) reduced[i] = combine(reduced[i], values[PLACE(i, tap)]);
  }
}

void main() {
  int item = global_id();
  if (item >= arg_items) return;
  int place = whole_pixels ? item : over_channel_groups(item);
  int channel_group = whole_pixels ? 0 : item - place * arg_channel_groups;
  int band = over_patch_columns(place);
  int out_x = (place - band * arg_patch_columns) * COLUMNS;
  int out_slice = over_patch_rows(band);
  int out_y = (band - out_slice * arg_patch_rows) * ROWS;
  int plane = has_depth ? over_output(Z, out_slice) : out_slice;
  int x = out_x * STRIDE_X - arg_pad(X);
  int y = out_y * STRIDE_Y - arg_pad(Y);
  int z = has_depth ? (out_slice - plane * arg_output(Z)) * arg_stride(Z) - arg_pad(Z) : 0;
  int first_filter = FIRST_FILTER(plane, channel_group);

  Acc totals[ROWS * WIDTH];
  for (int row = 0; row < ROWS; ++row) {
    for (int i = 0; i < WIDTH; ++i) totals[row * WIDTH + i] = START(first_filter + i % CHANNELS);
  }
  for (int tap_z = 0; tap_z < (has_depth ? arg_taps(Z) : 1); ++tap_z) {
    int depth = z + tap_z * arg_dilation(Z);
    bool slice_inside = !has_depth || within(depth, arg_input(Z));
    if (slice_inside || bool(WEIGHTED)) {
      int first_row = (has_depth ? plane * arg_input(Z) + depth : plane) * arg_input(Y) + y;
#if WEIGHTED
      Acc taps[CHANNELS * TAPS_Y * TAPS_X];
#endif
      for (int r = 0; r < INPUT_ROWS; ++r) {
#if WEIGHTED
        // Each weight is loaded once: NVIDIA's compiler takes minutes to merge a load for every product.
        if (r % DILATION_Y == 0 && r / DILATION_Y < TAPS_Y) {
          for (int i = 0; i < CHANNELS * TAPS_X; ++i) {
            int place = r / DILATION_Y * TAPS_X + i % TAPS_X;
            taps[i / TAPS_X * TAPS_Y * TAPS_X + place] = weight(first_filter, tap_z, i / TAPS_X * FILTER_TAPS + place);
          }
        }
#endif
        Acc values[ROW_CHUNKS * INPUT_LANES];
        Acc reduced[WIDTH];
        bool inside = slice_inside && within(y + r, arg_input(Y));
        load_row((first_row + r) * arg_row_chunks, inside, x, channel_group, values);
        if (!bool(WEIGHTED)) reduce_row(values, reduced);
        for (int row = 0; row < ROWS; ++row) {
          int reach = r - row * STRIDE_Y;
          bool used = reach >= 0 && reach % DILATION_Y == 0 && reach / DILATION_Y < TAPS_Y;
          for (int i = 0; i < WIDTH; ++i) {
#if WEIGHTED
            if (used) {
              int row_place = (i % CHANNELS * TAPS_Y + reach / DILATION_Y) * TAPS_X;
              for (int tap = 0; tap < TAPS_X; ++tap) totals[row * WIDTH + i] += values[PLACE(i, tap)] * taps[row_place + tap];
            }
#else
            Acc total = totals[row * WIDTH + i];
            totals[row * WIDTH + i] = !used                      ? total
                                      : !has_depth && reach == 0 ? reduced[i]
                                                                 : combine(total, reduced[i]);
#endif
          }
        }
      }
    }
  }

#if defined(RESCUE) && !defined(AVERAGES)
  // One test for the whole patch, which ordinary data passes with no branch for each total.
  uint least = ~0u;
  float whole = 0.0;
  for (int i = 0; i < ROWS * WIDTH; ++i) {
    least = min(least, as_uint(totals[i]) - 1u);
    whole += totals[i];
  }
  bool any_needs_rescue = least < as_uint(SMALL_SUM) || isinf(whole) || isnan(whole);
  // Indexing by `next` would move the totals out of registers.
  for (int next = 0; any_needs_rescue && next < ROWS * WIDTH; ++next) {
    Acc total = totals[0];
    for (int i = 1; i < ROWS * WIDTH; ++i) total = i == next ? totals[i] : total;
    if (!needs_rescue(total)) continue;
    total = rescued(total, plane, z, y + next / WIDTH * STRIDE_Y, x + next % WIDTH / CHANNELS * STRIDE_X,
                    channel_group * CHANNELS + next % CHANNELS);
    for (int i = 0; i < ROWS * WIDTH; ++i) totals[i] = i == next ? total : totals[i];
  }
#endif

#ifdef AVERAGES
  Real whole = 0.0;
#endif
  int count_z = has_depth ? divisor_along(Z, z, arg_taps(Z), arg_dilation(Z)) : 1;
  int along = whole_pixels ? divide_by_constant(out_x * CHANNELS, OUTPUT_LANES)
                           : out_x * arg_channel_groups + channel_group;
  for (int row = 0; row < ROWS; ++row) {
    int count_zy = count_z * divisor_along(Y, y + row * STRIDE_Y, TAPS_Y, DILATION_Y);
    int row_start = (out_slice * arg_output(Y) + out_y + row) * arg_output_row_chunks;
    for (int i = 0; i < WIDTH; i += OUTPUT_LANES) {
      int index = row_start + along + i / OUTPUT_LANES * (whole_pixels ? 1 : arg_channel_groups);
      bool wanted =
          (row == 0 || out_y + row < arg_output(Y)) && (i == 0 || out_x + i / CHANNELS < arg_output(X));
      uvec4 chunk = uvec4(0u);
      for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        Acc total = totals[row * WIDTH + i + lane];
#ifdef AVERAGES
        whole += total;
#endif
        int count = count_zy * divisor_along(X, x + (i + lane) / CHANNELS * STRIDE_X, TAPS_X, DILATION_X);
        chunk = with_element(chunk, lane, OUTPUT_BYTES, finish(total, count));
        if (wanted) STORE_INDEX(index * OUTPUT_LANES + lane, POSITION(total));
      }
      if (wanted) store_chunk(index, chunk);
    }
  }

#ifdef AVERAGES
  // Where a sum overflowed, the patch is stored again. That comes last, so that it holds no register before.
  if (isfinite(whole)) return;
  // Were these loops unrolled, NVIDIA's compiler would make the ordinary path three times slower.
  for (int next = int(unknown_zero); next < ROWS * WIDTH; next += OUTPUT_LANES) {
    int row = next / WIDTH;
    int first = next % WIDTH;
    if (out_y + row >= arg_output(Y) || out_x + first / CHANNELS >= arg_output(X)) continue;
    uvec4 chunk = uvec4(0u);
    for (int i = first; i < first + OUTPUT_LANES + int(unknown_zero); ++i) {
      Bits bits = mean_again(plane, z, y + row * STRIDE_Y, x + i / CHANNELS * STRIDE_X,
                             channel_group * CHANNELS + i % CHANNELS);
      chunk = with_element(chunk, i - first, OUTPUT_BYTES, bits);
    }
    int row_start = (out_slice * arg_output(Y) + out_y + row) * arg_output_row_chunks;
    store_chunk(row_start + along + first / OUTPUT_LANES * (whole_pixels ? 1 : arg_channel_groups), chunk);
  }
#endif
}

// For tensorop 0.3
