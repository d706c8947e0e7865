// Separable pools over one or two axes of planes, through shared memory. A group computes a tile: several
// whole planes, or a band of rows of one, or a part of such a band. In three passes, an invocation reduces a
// column along Y for a run of output rows; reduces a line of those along X for a run of output columns; and
// writes aligned words of the results, wherever the tile begins.
//
//    input --along Y--> columns [lines][span] --along X--> results [lines][tile columns] --> output
//
// From the host:
//   TILE_VALUES                     the room for columns, and for results
//   RUN_Y, RUN_X                    outputs in a run
//   arg_planes                      planes in all
//   arg_tile_planes, arg_tile_rows, arg_tile_columns  a tile's outputs
//   arg_span                        the input columns that it reads
//   arg_tiles_down, arg_tiles_across  tiles in a plane
//   arg_runs_down, arg_runs_across  runs in a tile
//   arg_piece_words                 the most words that a contiguous piece of its output overlaps

#include "input.glsl"
#include "output.glsl"
#include "reducer.glsl"
#include "window_axes.glsl"
#include "window_rescue.glsl"

#define REACH_Y ((RUN_Y - 1) * STRIDE_Y + TAPS_Y)
#define REACH_X ((RUN_X - 1) * STRIDE_X + TAPS_X)

shared Acc columns[TILE_VALUES];
shared uint results[TILE_VALUES];

// Reduces `run` windows over `values`. Where they all overlap, they share that part, and each adds a suffix
// of what comes before it and a prefix of what comes after: about three steps a window, whatever its size. A
// macro, since a function takes arrays of one size only.
#define SLIDE(values, reduced, run, taps, stride)                                                      \
  if (stride == 1 && run <= taps) {                                                                    \
    reduced[run - 1] = values[run - 1];                                                                \
    for (int i = run; i < taps; ++i) reduced[run - 1] = combine(reduced[run - 1], values[i]);          \
    for (int i = run - 2; i >= 0; --i) reduced[i] = combine(reduced[i + 1], values[i]);                \
    Acc prefix = identity();                                                                           \
    for (int i = 1; i < run; ++i) {                                                                    \
      prefix = combine(prefix, values[taps + i - 1]);                                                  \
      reduced[i] = combine(reduced[i], prefix);                                                        \
    }                                                                                                  \
  } else {                                                                                             \
    for (int i = 0; i < run; ++i) {                                                                    \
      reduced[i] = values[i * stride];                                                                 \
      for (int tap = 1; tap < taps; ++tap) reduced[i] = combine(reduced[i], values[i * stride + tap]); \
    }                                                                                                  \
  }

void main() {
  int tile = group_id();
  int band = over_tiles_across(tile);
  int stack = over_tiles_down(band);
  int first_plane = stack * arg_tile_planes;
  int out_y = (band - stack * arg_tiles_down) * arg_tile_rows;
  int out_x = (tile - band * arg_tiles_across) * arg_tile_columns;
  int planes = clamp(arg_planes - first_plane, 0, arg_tile_planes);
  int rows = min(arg_tile_rows, arg_output(Y) - out_y);
  int lines = planes * rows;
  int left = clamp(out_x * STRIDE_X - arg_pad(X), 0, arg_input(X) - arg_span);

  for (int task = local_id(); task < planes * arg_runs_down * arg_span; task += GROUP_SIZE) {
    int run = over_span(task);
    int column = task - run * arg_span;
    int plane = over_runs_down(run);
    int row = (run - plane * arg_runs_down) * RUN_Y;
    int y = (out_y + row) * STRIDE_Y - arg_pad(Y);
    int top = (first_plane + plane) * arg_input(Y) * arg_input(X) + left + column;
    Acc values[REACH_Y];
    for (int i = 0; i < REACH_Y; ++i) {
      // Loading in any case keeps the loads out of branches, and so in flight together.
      Bits bits = Bits(load_chunk(top + clamp(y + i, 0, arg_input(Y) - 1) * arg_input(X)));
      values[i] = lift(within(y + i, arg_input(Y)) ? bits : NEUTRAL, 0);
    }
    Acc reduced[RUN_Y];
    SLIDE(values, reduced, RUN_Y, TAPS_Y, STRIDE_Y)
    for (int i = 0; i < RUN_Y; ++i) {
      if (row + i < rows) columns[(plane * rows + row + i) * arg_span + column] = reduced[i];
    }
  }
  SYNCHRONIZE();

  for (int task = local_id(); task < lines * arg_runs_across; task += GROUP_SIZE) {
    int line = over_runs_across(task);
    int column = (task - line * arg_runs_across) * RUN_X;
    int x = (out_x + column) * STRIDE_X - arg_pad(X);
    Acc values[REACH_X];
    for (int i = 0; i < REACH_X; ++i) {
      Acc value = columns[line * arg_span + clamp(x - left + i, 0, arg_span - 1)];
      values[i] = within(x - left + i, arg_span) ? value : identity();
    }
    Acc reduced[RUN_X];
    SLIDE(values, reduced, RUN_X, TAPS_X, STRIDE_X)
    int row = line - over_tile_rows(line) * arg_tile_rows;
    int count_y = divisor_along(Y, (out_y + row) * STRIDE_Y - arg_pad(Y), TAPS_Y, 1);
    for (int i = 0; i < RUN_X; ++i) {
#if defined(RESCUE) && !defined(AVERAGES)
      if (needs_rescue(reduced[i])) {
        int y = (out_y + row) * STRIDE_Y - arg_pad(Y);
        reduced[i] = rescued(reduced[i], first_plane + over_tile_rows(line), 0, y, x + i * STRIDE_X, 0);
      }
#endif
      uint bits = finish(reduced[i], count_y * divisor_along(X, x + i * STRIDE_X, TAPS_X, 1));
#ifdef AVERAGES
      if (!isfinite(reduced[i])) {
        int y = (out_y + row) * STRIDE_Y - arg_pad(Y);
        bits = rescaled_mean(first_plane + over_tile_rows(line), 0, y, x + i * STRIDE_X, 0);
      }
#endif
      if (column + i < arg_tile_columns) results[line * arg_tile_columns + column + i] = bits;
    }
  }
  SYNCHRONIZE();

  // A piece is contiguous in the output: the whole tile if it has whole rows, or else one line.
  bool whole_rows = arg_tiles_across == 1;
  int size = whole_rows ? lines * arg_tile_columns : min(arg_tile_columns, arg_output(X) - out_x);
  int corner = (first_plane * arg_output(Y) + out_y) * arg_output(X) + out_x;
  for (int task = local_id(); task < (whole_rows ? min(lines, 1) : lines) * arg_piece_words;
       task += GROUP_SIZE) {
    int piece = over_piece_words(task);
    int start = corner + piece * arg_output(X);
    int word = divide_by_constant(start, OUTPUT_LANES) + task - piece * arg_piece_words;
    int first_lane = start - word * OUTPUT_LANES;
    uvec4 chunk = uvec4(0u);
    for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
      int from = piece * arg_tile_columns + clamp(lane - first_lane, 0, size - 1);
      chunk = with_element(chunk, lane, OUTPUT_BYTES, results[from]);
    }
    store_lanes(word, chunk, first_lane, first_lane + size);
  }
}

// For tensorop 0.3
