// Turns boxes into the table of taps that the sample kernel reads. A line is one output row of one box.
//
// Lines are put in the order of the image rows that they read, so that boxes which overlap share the cache.
// It is a counting sort that needs no word between groups. Each group owns GROUP_KEYS keys and walks every
// line of its segment: it counts those with lower keys, which tells it where its own begin, and lists its
// own. Then a work item writes the tap of one listed line.
//
//    rows of all images   |  group 0  |  group 1  |  group 2  | ...
//    taps                 [ lines of group 0 | of 1 | of 2 ... ][ next segment ] ... [ columns ]
//
// In the groups after those, a work item writes one tap that needs no sorting.
//
// From the host:
//   INTERPOLATE                     1 for two pixels and a weight, 0 for the nearest pixel
//   INDEX_WORDS                     words in a box's index
//   RUN_LINES, ITEM_RUNS            the most lines in a run, and runs a work item; a segment is one group's
//                                   runs
//   BELOW_SLOTS                     counters for the lines with lower keys
//   GROUP_KEYS, KEY_STEPS           keys a group, and steps a key
//   arg_images, arg_height, arg_width, arg_pixel_chunks  the images' extents
//   arg_rows, arg_columns, arg_row_gaps  of one box's output; the rows less one, but at least 1
//   arg_lines, arg_taps, arg_first_unsorted  all lines; all taps; the first tap that is not sorted
//   arg_runs, arg_box_runs          runs in all, and in one box
//   arg_sort_groups, arg_segment_groups  groups that sort, in all and in one segment
//   arg_image_steps                 steps in one image
//   arg_zero                        0, which the compiler cannot know

#define LISTED GROUP_SIZE
#define GROUP_STEPS (GROUP_KEYS * KEY_STEPS)

// A product as it was rounded, which the compiler cannot fuse into a sum.
#define ROUNDED(value) as_float(as_uint(value) ^ to_uint(arg_zero))

// A float is its signed power of two times its significand, over 2^23.
INLINE float power_of(float x) {
  return as_float(as_uint(x) & 0xff800000u);
}

INLINE uint significand_of(float x) {
  return (as_uint(x) & 0x7fffffu) | 0x800000u;
}

INLINE float two_to(int exponent) {
  return as_float(to_uint(exponent + 127) << 23);
}

// x / n, correctly rounded, by long division. n is from 1 to 2^24 - 1.
INLINE float exact_quotient(float x, int n) {
  int top = top_bit(n);
  uint divisor = to_uint(n) << (23 - top);
  uint rest = significand_of(x);
  int bits = 0;
  UNROLL for (int i = 0; i < 27; ++i) {
    bool fits = rest >= divisor;
    bits = 2 * bits + (fits ? 1 : 0);
    rest = 2u * (fits ? rest - divisor : rest);
  }
  return power_of(x) * (to_float(2 * bits + (rest != 0u ? 1 : 0)) * two_to(-27 - top));
}

// x * n, rounded once, though n may have more bits than a float.
INLINE float exact_product(float x, int n) {
  int top = top_bit(max(n, 1));
  uint a = significand_of(x) << 7;
  uint b = to_uint(n) << (31 - top);
  return power_of(x) * (to_float(to_int(high_product(a, b)) | (a * b != 0u ? 1 : 0)) * two_to(top - 29));
}

// A device may take a subnormal edge for 0, and so for inside the image. It is made 2^49 times larger, which
// leaves it tiny; and so is any edge of a `tiny` pair, to keep them in proportion.
INLINE float edge_of(uint bits, bool tiny) {
  float lifted = to_float(bits & 0x7fffffu) * two_to(-100);
  if ((bits & 0x7f800000u) == 0u) return as_float(as_uint(lifted) | (bits & 0x80000000u));
  return tiny ? as_float(bits) * two_to(49) : as_float(bits);
}

// Sample i of `count` between two edges, in pixels. The arithmetic is TensorFlow's, rounding for rounding, so
// that ties between pixels, and samples on the image's edge, fall as they do there.
INLINE int4 tap_along(CONTEXT uint first_edge, uint last_edge, int i, int count, int pixels) {
  bool tiny = max(first_edge << 1, last_edge << 1) < as_uint(two_to(-80)) << 1;
  float from = edge_of(first_edge, tiny);
  float to = edge_of(last_edge, tiny);
  float last = to_float(pixels - 1);
  float gap = exact_quotient(ROUNDED(ROUNDED(to - from) * last), max(count - 1, 1));
  // A subnormal gap has fewer digits.
  if (tiny && fabs(gap) < two_to(-77)) gap = rint(gap * two_to(100)) * two_to(-100);
  float position = count > 1 ? ROUNDED(from * last) + ROUNDED(to_float(i) * ROUNDED(gap))
                             : exact_product(0.5f * (from + to), pixels - 1);
  position = ROUNDED(position);
  if (!isfinite(from) || !isfinite(to) || !isfinite(position)) return make_int4(-1, 0, 0, 0);
  if (min(from, to) >= 0.0f && max(from, to) <= 1.0f) position = clamp(position, 0.0f, last);
  if (position < 0.0f || position > last) return make_int4(-1, 0, 0, 0);
  float weight = position - floor(position);
  int low = min(to_int(position), pixels - 1);
  int high = min(low + ((INTERPOLATE != 0 ? weight > 0.0f : weight >= 0.5f) ? 1 : 0), pixels - 1);
  return INTERPOLATE != 0 ? make_int4(low, high, as_int(weight), 0) : make_int4(high, high, 0, 0);
}

// -1 for an index that names no image.
INLINE int image_of(CONTEXT int box) {
  int index = indices[box * INDEX_WORDS];
  bool small = INDEX_WORDS == 1 || indices[box * INDEX_WORDS + INDEX_WORDS - 1] == 0;
  return small && within(index, arg_images) ? index : -1;
}

INLINE int4 line_tap(CONTEXT int line) {
  int box = over_rows(line);
  int image = image_of(PASS box);
  int4 tap = tap_along(PASS boxes[box].x, boxes[box].z, line - box * arg_rows, arg_rows, arg_height);
  if (image < 0 || tap.x < 0) return make_int4(-1, 0, 0, line);
  return MAKE(int4)((image * arg_height + tap.xy) * (arg_width * arg_pixel_chunks), tap.z, line);
}

INLINE int4 column_tap(CONTEXT int column) {
  int box = over_columns(column);
  int4 tap =
      tap_along(PASS boxes[box].y, boxes[box].w, column - box * arg_columns, arg_columns, arg_width);
  return MAKE(int4)(tap.xy * arg_pixel_chunks, tap.zw);
}

// The lines of one box that a work item walks, and roughly where they lie among the rows of all the images.
// That is counted in whole steps, so that all groups are sure to agree on each line's key.
RECORD(Run) {
  int first_line;
  int lines;
  int start;
  int stride;
};

INLINE int steps_to(CONTEXT uint edge) {
  // As integers, floats from 0 to 1 are in order, negative ones below them, and the rest above.
  float fraction = as_float(to_uint(clamp(to_int(edge), 0, 0x3f800000)));
  return min(to_int(fraction * to_float(arg_image_steps)), max(arg_image_steps - 1, 0));
}

INLINE int first_line_of(CONTEXT int run) {
  int box = over_box_runs(run);
  return box * arg_rows + (run - box * arg_box_runs) * RUN_LINES;
}

INLINE Run make_run(CONTEXT int number) {
  int box = over_box_runs(number);
  int row = (number - box * arg_box_runs) * RUN_LINES;
  int from = steps_to(PASS boxes[box].x);
  int to = steps_to(PASS boxes[box].z);
  Run run;
  run.first_line = box * arg_rows + row;
  run.lines = min(RUN_LINES, arg_rows - row);
  run.stride = over_row_gaps(max(from, to) - min(from, to)) * (to < from ? -1 : 1);
  run.start = max(image_of(PASS box), 0) * arg_image_steps + from + row * run.stride;
  return run;
}

// The next free place for a line with one of the group's keys.
INLINE int claim_place(CONTEXT int key) {
  int place = LOCAL_ADD(claimed[key], 1);
  UNROLL for (int i = 0; i < BELOW_SLOTS + GROUP_KEYS; ++i) place += i < BELOW_SLOTS + key ? counts[i] : 0;
  return place;
}

// `counts` has the lines below the group's keys, in several slots to spread the atomics; then those of each key.
INLINE void work(CONTEXT int group, int item) {
  bool sorts = group < arg_sort_groups;
  for (int i = item; i < BELOW_SLOTS + GROUP_KEYS; i += GROUP_SIZE) counts[i] = 0;
  for (int i = item; i < GROUP_KEYS; i += GROUP_SIZE) claimed[i] = 0;
  if (item == 0) found[0] = 0;
  SYNCHRONIZE();

  int segment = over_segment_groups(group);
  int first_run = sorts ? segment * ITEM_RUNS * GROUP_SIZE : 0;
  int end_run = sorts ? min(first_run + ITEM_RUNS * GROUP_SIZE, arg_runs) : 0;
  int first_line = first_line_of(PASS first_run);
  int lowest = (group - segment * arg_segment_groups) * GROUP_STEPS;
  int below = 0;
  for (int number = first_run + item; number < end_run; number += GROUP_SIZE) {
    Run run = make_run(PASS number);
    // Found first and listed afterwards, so that a warp seldom diverges.
    uint own = 0u;
    UNROLL for (int i = 0; i < RUN_LINES; ++i) {
      int steps = run.start - lowest + i * run.stride;
      below += i < run.lines && steps < 0 ? 1 : 0;
      own |= i < run.lines && within(steps, GROUP_STEPS) ? 1u << i : 0u;
    }
    while (own != 0u) {
      int i = top_bit(own);
      own ^= 1u << i;
      int key = (run.start - lowest + i * run.stride) / KEY_STEPS;
      LOCAL_ADD(counts[BELOW_SLOTS + key], 1);
      int slot = LOCAL_ADD(found[0], 1);
      if (slot < LISTED) list[slot] = (run.first_line + i - first_line) * GROUP_KEYS + key;
    }
  }
  if (below > 0) LOCAL_ADD(counts[item % BELOW_SLOTS], below);
  SYNCHRONIZE();

  if (!sorts) {
    int tap = arg_first_unsorted + (group - arg_sort_groups) * GROUP_SIZE + item;
    if (tap < arg_lines) taps[tap] = line_tap(PASS tap);
    if (tap >= arg_lines && tap < arg_taps) taps[tap] = column_tap(PASS tap - arg_lines);
  } else if (found[0] <= LISTED) {
    if (item >= found[0]) return;
    int place = first_line + claim_place(PASS list[item] % GROUP_KEYS);
    taps[place] = line_tap(PASS first_line + list[item] / GROUP_KEYS);
  } else {
    // The list overflowed, so the lines are found again.
    for (int number = first_run + item; number < end_run; number += GROUP_SIZE) {
      Run run = make_run(PASS number);
      for (int i = 0; i < run.lines; ++i) {
        int steps = run.start - lowest + i * run.stride;
        if (!within(steps, GROUP_STEPS)) continue;
        int place = first_line + claim_place(PASS steps / KEY_STEPS);
        taps[place] = line_tap(PASS run.first_line + i);
      }
    }
  }
}

// For tensorop 0.3
