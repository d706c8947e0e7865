// Separable pools over one or two axes of planes, through local memory. A group computes a tile: several
// whole planes, or a band of rows of one, or a part of such a band. In three passes, a work item reduces a
// column along Y for a run of output rows; reduces a line of those along X for a run of output columns; and
// writes aligned words of the results, wherever the tile begins.
//
//    input --along Y--> columns [lines][span] --along X--> results [lines][tile columns] --> output
//
// From the host:
//   RUN_Y, RUN_X                    outputs in a run
//   arg_planes                      planes in all
//   arg_tile_planes, arg_tile_rows, arg_tile_columns  a tile's outputs
//   arg_span                        the input columns that it reads
//   arg_tiles_down, arg_tiles_across  tiles in a plane
//   arg_runs_down, arg_runs_across  runs in a tile
//   arg_piece_words                 the most words that a contiguous piece of its output overlaps

#include "input.inc"
#include "output.inc"
#include "reducer.inc"
#include "window_axes.inc"
#include "window_fallback.inc"

#define REACH_Y ((RUN_Y - 1) * STRIDE_Y + TAPS_Y)
#define REACH_X ((RUN_X - 1) * STRIDE_X + TAPS_X)

// Reduces `run` windows over `values`. Where they all overlap, they share that part, and each adds a suffix
// of what comes before it and a prefix of what comes after: about three steps a window, whatever its size. A
// macro, since a function takes arrays of one size only.
#define SLIDE(values, reduced, run, taps, stride)                                                             \
  if (stride == 1 && run <= taps) {                                                                           \
    reduced[run - 1] = values[run - 1];                                                                       \
    UNROLL for (int i = run; i < taps; ++i) reduced[run - 1] = combine(reduced[run - 1], values[i]);          \
    UNROLL for (int i = run - 2; i >= 0; --i) reduced[i] = combine(reduced[i + 1], values[i]);                \
    Acc prefix = IDENTITY;                                                                                    \
    UNROLL for (int i = 1; i < run; ++i) {                                                                    \
      prefix = combine(prefix, values[taps + i - 1]);                                                         \
      reduced[i] = combine(reduced[i], prefix);                                                               \
    }                                                                                                         \
  } else {                                                                                                    \
    UNROLL for (int i = 0; i < run; ++i) {                                                                    \
      reduced[i] = values[i * stride];                                                                        \
      UNROLL for (int tap = 1; tap < taps; ++tap) reduced[i] = combine(reduced[i], values[i * stride + tap]); \
    }                                                                                                         \
  }

INLINE void work(CONTEXT int group, int item) {
  int band = over_tiles_across(group);
  int stack = over_tiles_down(band);
  int first_plane = stack * arg_tile_planes;
  int out_y = (band - stack * arg_tiles_down) * arg_tile_rows;
  int out_x = (group - band * arg_tiles_across) * arg_tile_columns;
  int planes = clamp(arg_planes - first_plane, 0, arg_tile_planes);
  int rows = min(arg_tile_rows, arg_output(Y) - out_y);
  int lines = planes * rows;
  int left = clamp(out_x * STRIDE_X - arg_pad(X), 0, arg_input(X) - arg_span);

  for (int task = item; task < planes * arg_runs_down * arg_span; task += GROUP_SIZE) {
    int run = over_span(task);
    int column = task - run * arg_span;
    int plane = over_runs_down(run);
    int row = (run - plane * arg_runs_down) * RUN_Y;
    int y = (out_y + row) * STRIDE_Y - arg_pad(Y);
    int top = (first_plane + plane) * arg_input(Y) * arg_input(X) + left + column;
    uint first = to_uint(top) + to_uint(y) * to_uint(arg_input(X));
    Acc values[REACH_Y];
    UNROLL for (int i = 0; i < REACH_Y; ++i) {
      int index = to_int(first + to_uint(i) * to_uint(arg_input(X)));
      int safe_index = top + clamp(y + i, 0, arg_input(Y) - 1) * arg_input(X);
      bool inside = within(y + i, arg_input(Y));
      values[i] = lift(LOAD_OR(inside, input, index, safe_index, INPUT_BYTES, word_chunk(NEUTRAL)).x, 0);
    }
    Acc reduced[RUN_Y];
    SLIDE(values, reduced, RUN_Y, TAPS_Y, STRIDE_Y)
    UNROLL for (int i = 0; i < RUN_Y; ++i) {
      if (row + i < rows) columns[(plane * rows + row + i) * arg_span + column] = reduced[i];
    }
  }
  SYNCHRONIZE();

  for (int task = item; task < lines * arg_runs_across; task += GROUP_SIZE) {
    int line = over_runs_across(task);
    int column = (task - line * arg_runs_across) * RUN_X;
    int x = (out_x + column) * STRIDE_X - arg_pad(X);
    Acc values[REACH_X];
    UNROLL for (int i = 0; i < REACH_X; ++i) {
      int place = x - left + i;
      if (PREDICATED_LOADS) {
        values[i] = within(place, arg_span) ? columns[line * arg_span + place] : IDENTITY;
      } else {
        Acc value = columns[line * arg_span + clamp(place, 0, arg_span - 1)];
        values[i] = within(place, arg_span) ? value : IDENTITY;
      }
    }
    Acc reduced[RUN_X];
    SLIDE(values, reduced, RUN_X, TAPS_X, STRIDE_X)
    int plane = over_tile_rows(line);
    int y = (out_y + line - plane * arg_tile_rows) * STRIDE_Y - arg_pad(Y);
    int count_y = divisor_along(PASS Y, y, TAPS_Y, 1);
    Real whole = 0.0f;
    UNROLL for (int i = 0; i < RUN_X; ++i) {
#ifdef ROOT_FALLBACK
      if (left_range(reduced[i]))
        reduced[i] = rescaled_root(PASS reduced[i], first_plane + plane, 0, y, x + i * STRIDE_X, 0);
#endif
#ifdef MEAN_FALLBACK
      whole += reduced[i];
#endif
      uint bits = finish(reduced[i], count_y * divisor_along(PASS X, x + i * STRIDE_X, TAPS_X, 1));
      if (column + i < arg_tile_columns) results[line * arg_tile_columns + column + i] = bits;
    }
#ifdef MEAN_FALLBACK
    // One test for the whole run, so that ordinary data has no branch for each result.
    if (!isfinite(whole)) {
      NO_UNROLL for (int i = OPAQUE_ZERO; i < min(RUN_X, arg_tile_columns - column); ++i) {
        int place = line * arg_tile_columns + column + i;
        if (!isfinite(REAL_OF(results[place], RESULT_TYPE)))
          results[place] = mean_again(PASS true, first_plane + plane, 0, y, x + i * STRIDE_X, 0);
      }
    }
#endif
  }
  SYNCHRONIZE();

  // A piece is contiguous in the output: the whole tile if it has whole rows, or else one line.
  bool whole_rows = arg_tiles_across == 1;
  int size = whole_rows ? lines * arg_tile_columns : min(arg_tile_columns, arg_output(X) - out_x);
  int corner = (first_plane * arg_output(Y) + out_y) * arg_output(X) + out_x;
  for (int task = item; task < (whole_rows ? min(lines, 1) : lines) * arg_piece_words; task += GROUP_SIZE) {
    int piece = over_piece_words(task);
    int start = corner + piece * arg_output(X);
    int word = divide_by_constant(start, OUTPUT_LANES) + task - piece * arg_piece_words;
    int first_lane = start - word * OUTPUT_LANES;
    uint4 chunk = NO_CHUNK;
    UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      int from = piece * arg_tile_columns + clamp(lane - first_lane, 0, size - 1);
      chunk = with_element(chunk, lane, OUTPUT_BYTES, results[from]);
    }
    store_lanes(PASS word, chunk, first_lane, first_lane + size);
  }
}

// For tensorop 0.3
