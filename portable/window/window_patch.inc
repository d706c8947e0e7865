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

#include "input.inc"
#include "linked_output.inc"
#include "reducer.inc"
#include "window_axes.inc"
#include "window_fallback.inc"
#include "window_filters.inc"

#define INPUT_ROWS ((ROWS - 1) * STRIDE_Y + (TAPS_Y - 1) * DILATION_Y + 1)
#define INPUT_COLUMNS ((COLUMNS - 1) * STRIDE_X + (TAPS_X - 1) * DILATION_X + 1)
#define ROW_CHUNKS ((LEAD + INPUT_COLUMNS * CHANNELS + INPUT_LANES - 1) / INPUT_LANES)
#define ROW_VALUES (ROW_CHUNKS * INPUT_LANES)
#define WIDTH (COLUMNS * CHANNELS)
#define TOTALS (ROWS * WIDTH)
#define CHUNK_STRIDE (ON(WHOLE_PIXELS) ? 1 : arg_channel_groups)

// Where, in a row as it was loaded, one of the item's outputs has a tap.
#define PLACE(i, tap) (LEAD + ((i) / CHANNELS * STRIDE_X + (tap)*DILATION_X) * CHANNELS + (i) % CHANNELS)

// A patch: where its first window begins in the input, and where it lies in the output.
RECORD(Patch) {
  int plane;
  int channel_group;
  int z;
  int y;
  int x;
  int out_slice;
  int out_y;
  int out_x;
};

INLINE Patch patch_of(CONTEXT int index) {
  Patch at;
  int place = ON(WHOLE_PIXELS) ? index : over_channel_groups(index);
  int band = over_patch_columns(place);
  at.channel_group = ON(WHOLE_PIXELS) ? 0 : index - place * arg_channel_groups;
  at.out_x = (place - band * arg_patch_columns) * COLUMNS;
  at.out_slice = over_patch_rows(band);
  at.out_y = (band - at.out_slice * arg_patch_rows) * ROWS;
  at.plane = ON(DEPTH) ? over_output(Z, at.out_slice) : at.out_slice;
  at.x = at.out_x * STRIDE_X - arg_pad(X);
  at.y = at.out_y * STRIDE_Y - arg_pad(Y);
  at.z = ON(DEPTH) ? (at.out_slice - at.plane * arg_output(Z)) * arg_stride(Z) - arg_pad(Z) : 0;
  return at;
}

// Places outside the input may wrap.
INLINE void load_row(CONTEXT Patch at, uint row_start, bool row_inside, OUT_ARRAY(Acc, values, ROW_VALUES)) {
  uint4 neutral = NO_CHUNK;
  UNROLL for (int lane = 0; lane < INPUT_LANES; ++lane) neutral = with_element(neutral, lane, INPUT_BYTES, NEUTRAL);
  int first = ON(WHOLE_PIXELS) ? (at.x * CHANNELS - LEAD) >> INPUT_LANE_SHIFT : at.x;
  UNROLL for (int i = 0; i < ROW_CHUNKS; ++i) {
    bool inside = BOTH(row_inside, within(first + i, ON(WHOLE_PIXELS) ? arg_row_chunks : arg_input(X)));
    int index = to_int(row_start + to_uint(first + i) * to_uint(CHUNK_STRIDE) + to_uint(at.channel_group));
    uint4 chunk = LOAD_OR(inside, input, index, inside ? index : 0, INPUT_CHUNK, neutral);
    UNROLL for (int lane = 0; lane < INPUT_LANES; ++lane) {
      values[i * INPUT_LANES + lane] =
          lift(element(chunk, lane, INPUT_BYTES), inside ? index * INPUT_LANES + lane : NOWHERE);
    }
  }
}

INLINE void reduce_row(IN_ARRAY(Acc, values, ROW_VALUES), OUT_ARRAY(Acc, reduced, WIDTH)) {
  UNROLL for (int i = 0; i < WIDTH; ++i) {
    reduced[i] = values[PLACE(i, 0)];
    UNROLL for (int tap = 1; tap < TAPS_X; ++tap) reduced[i] = combine(reduced[i], values[PLACE(i, tap)]);
  }
}

#ifdef ROOT_FALLBACK
INLINE void mend_totals(CONTEXT Patch at, INOUT_ARRAY(Acc, totals, TOTALS)) {
  // One test for the whole patch, which ordinary data passes with no branch for each total.
  Bits least = ~to_bits(0);
  Real whole = 0.0f;
  UNROLL for (int i = 0; i < TOTALS; ++i) {
    least = min(least, bits_from_real(totals[i]) - 1u);
    whole += totals[i];
  }
  bool any_left_range = least < bits_from_real(SMALL_SUM) || !isfinite(whole);
  // Indexing by `next` would move the totals out of registers.
  for (int next = 0; any_left_range && next < TOTALS; ++next) {
    Acc total = totals[0];
    UNROLL for (int i = 1; i < TOTALS; ++i) total = i == next ? totals[i] : total;
    if (!left_range(total)) continue;
    total = rescaled_root(PASS total, at.plane, at.z, at.y + next / WIDTH * STRIDE_Y,
                          at.x + next % WIDTH / CHANNELS * STRIDE_X, at.channel_group * CHANNELS + next % CHANNELS);
    UNROLL for (int i = 0; i < TOTALS; ++i) totals[i] = i == next ? total : totals[i];
  }
}
#endif

// Of the chunk that begins at element `first` of one of the patch's rows.
INLINE int output_index(CONTEXT Patch at, int row, int first) {
  int along = ON(WHOLE_PIXELS) ? divide_by_constant(at.out_x * CHANNELS, OUTPUT_LANES)
                               : at.out_x * arg_channel_groups + at.channel_group;
  uint row_start = to_uint(at.out_slice * arg_output(Y) + at.out_y + row) * to_uint(arg_output_row_chunks);
  return to_int(row_start + to_uint(along) + to_uint(first / OUTPUT_LANES) * to_uint(CHUNK_STRIDE));
}

#if defined(MEAN_FALLBACK) || defined(CAREFUL_PRODUCTS)
// Were these loops unrolled, NVIDIA's GLSL compiler would make the ordinary path three times slower.
INLINE void store_again(CONTEXT Patch at) {
  NO_UNROLL for (int next = OPAQUE_ZERO; next < TOTALS; next += OUTPUT_LANES) {
    int row = next / WIDTH;
    int first = next % WIDTH;
    if (at.out_y + row >= arg_output(Y) || at.out_x + first / CHANNELS >= arg_output(X)) continue;
    uint4 chunk = NO_CHUNK;
    NO_UNROLL for (int i = first; i < first + OUTPUT_LANES + OPAQUE_ZERO; ++i) {
      int y = at.y + row * STRIDE_Y;
      int x = at.x + i / CHANNELS * STRIDE_X;
      int channel = at.channel_group * CHANNELS + i % CHANNELS;
#if WEIGHTED
      int first_filter = FIRST_FILTER(at.plane, at.channel_group);
      Bits bits = filtered_with_care(PASS first_filter, i % CHANNELS, at.plane, at.z, y, x, channel);
#else
      Bits bits = mean_again(PASS false, at.plane, at.z, y, x, channel);
#endif
      chunk = with_element(chunk, i - first, OUTPUT_BYTES, bits);
    }
    store_chunk(PASS output_index(PASS at, row, first), chunk);
  }
}
#endif

INLINE void work(CONTEXT int group, int item) {
  if (global_id() >= arg_items) return;
  Patch at = patch_of(PASS global_id());
  int first_filter = FIRST_FILTER(at.plane, at.channel_group);

#if WEIGHTED
  uint watch = NEW_WATCH;
#endif
  Acc totals[TOTALS];
  UNROLL for (int row = 0; row < ROWS; ++row) {
    UNROLL for (int i = 0; i < WIDTH; ++i) totals[row * WIDTH + i] = START(first_filter + i % CHANNELS);
  }
  for (int tap_z = 0; tap_z < (ON(DEPTH) ? arg_taps(Z) : 1); ++tap_z) {
    int depth = at.z + tap_z * arg_dilation(Z);
    bool slice_inside = !ON(DEPTH) || within(depth, arg_input(Z));
    if (slice_inside || ON(WEIGHTED)) {
      uint first_row = to_uint((ON(DEPTH) ? at.plane * arg_input(Z) + depth : at.plane) * arg_input(Y) + at.y);
#if WEIGHTED
      Acc taps[CHANNELS * TAPS_Y * TAPS_X];
#endif
      UNROLL for (int r = 0; r < INPUT_ROWS; ++r) {
#if WEIGHTED
        // In a shader each weight is loaded once, since NVIDIA's compiler takes minutes to merge a load for every
        // product. OpenCL's merges them, and does better with each where it is first used.
        if (!PREDICATED_LOADS && r % DILATION_Y == 0 && r / DILATION_Y < TAPS_Y) {
          UNROLL for (int i = 0; i < CHANNELS * TAPS_X; ++i) {
            int place = r / DILATION_Y * TAPS_X + i % TAPS_X;
            taps[i / TAPS_X * TAPS_Y * TAPS_X + place] = weight(PASS first_filter, tap_z, i / TAPS_X * FILTER_TAPS + place);
          }
        }
#endif
        Acc values[ROW_VALUES];
        Acc reduced[WIDTH];
        bool inside = BOTH(slice_inside, within(at.y + r, arg_input(Y)));
        load_row(PASS at, (first_row + to_uint(r)) * to_uint(arg_row_chunks), inside, values);
#if WEIGHTED
        UNROLL for (int i = 0; i < INPUT_COLUMNS * CHANNELS; ++i) watch = watched(watch, values[LEAD + i]);
#else
        reduce_row(values, reduced);
#endif
        UNROLL for (int row = 0; row < ROWS; ++row) {
          int reach = r - row * STRIDE_Y;
          bool used = reach >= 0 && reach % DILATION_Y == 0 && reach / DILATION_Y < TAPS_Y;
          UNROLL for (int i = 0; i < WIDTH; ++i) {
#if WEIGHTED
            if (used) {
              int channel = i % CHANNELS;
              UNROLL for (int tap = 0; tap < TAPS_X; ++tap) {
                int place = reach / DILATION_Y * TAPS_X + tap;
                Acc factor = PREDICATED_LOADS ? weight(PASS first_filter, tap_z, channel * FILTER_TAPS + place)
                                              : taps[channel * TAPS_Y * TAPS_X + place];
                if (row == 0 && i < CHANNELS) watch = watched(watch, factor);
                totals[row * WIDTH + i] += values[PLACE(i, tap)] * factor;
              }
            }
#else
            Acc total = totals[row * WIDTH + i];
            totals[row * WIDTH + i] = !used ? total : !ON(DEPTH) && reach == 0 ? reduced[i] : combine(total, reduced[i]);
#endif
          }
        }
      }
    }
  }
#ifdef ROOT_FALLBACK
  mend_totals(PASS at, totals);
#endif

  Real whole = 0.0f;
  int count_z = ON(DEPTH) ? divisor_along(PASS Z, at.z, arg_taps(Z), arg_dilation(Z)) : 1;
  UNROLL for (int row = 0; row < ROWS; ++row) {
    int count_zy = count_z * divisor_along(PASS Y, at.y + row * STRIDE_Y, TAPS_Y, DILATION_Y);
    UNROLL for (int i = 0; i < WIDTH; i += OUTPUT_LANES) {
      int index = output_index(PASS at, row, i);
      bool wanted = (row == 0 || at.out_y + row < arg_output(Y)) && (i == 0 || at.out_x + i / CHANNELS < arg_output(X));
      uint4 chunk = NO_CHUNK;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        Acc total = totals[row * WIDTH + i + lane];
#ifdef MEAN_FALLBACK
        whole += total;
#endif
        int count = count_zy * divisor_along(PASS X, at.x + (i + lane) / CHANNELS * STRIDE_X, TAPS_X, DILATION_X);
        chunk = with_element(chunk, lane, OUTPUT_BYTES, finish(total, count));
        if (wanted) STORE_INDEX(index * OUTPUT_LANES + lane, POSITION(total));
      }
      if (wanted) store_chunk(PASS index, chunk);
    }
  }
#ifdef MEAN_FALLBACK
  // Where a sum overflowed, the patch is stored again. That comes last, so that it holds no register before.
  if (!isfinite(whole)) store_again(PASS at);
#endif
#ifdef CAREFUL_PRODUCTS
  if (saw_subnormal(watch)) store_again(PASS at);
#endif
}

// For tensorop 0.3
