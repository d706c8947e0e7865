// One pass of a Stockham FFT, in which a group takes LINES transforms of SIZE points in local memory. A line that fits
// there is one of them, and is read and written once. In a longer line they are the butterflies of a pass: each reads
// points that are `stride` apart, and joins SIZE transforms of length `span` into one.
//
// From the host:
//   SIZE, LINES, PITCH           as above; places in `points` from one transform to the next
//   WHOLE                        1 if a transform is a whole line
//   FROM_SIGNAL, TO_BINS         1 if `x` is the signal; 1 if `y` is the output. Otherwise each holds complex lines
//   LOADS_ACROSS, STORES_ACROSS  1 if neighbours in memory belong to neighbouring transforms
//   TWIDDLES, arg_twiddles       1 if `span` is not 1; where `tables` has its twiddles, as [SIZE, span]
//   FILTERS, arg_filter          1 if the pass ends the first transform of Bluestein's algorithm; the chirp's spectrum
//   IN_PAIRS                     1 if a real line is taken as a complex one of half its length; arg_twiddles then parts them
//   SHRINKS                      1 if each stage first divides by a power of two, so that an inverse cannot overflow on the way
//   arg_tasks, arg_stride, arg_span  transforms in all, and in a line; as above

#include "elements.inc"
#include "complex.inc"
#include "fft_ends.inc"

#define STRIDE (ON(WHOLE) ? 1 : arg_stride)
#define TWICE (WHOLE && CHIRPED)

// A gap after every 16 points spreads each stage's writes over the banks.
INLINE int slot_of(int transform, int point) {
  return transform * PITCH + point + (point >> 4);
}

// Which of the group's transforms this work item takes in that turn, and which of its `count` butterflies.
INLINE int2 butterfly_place(int turn, int count, bool across) {
  int number = min(turn * GROUP_SIZE + local_id(), LINES * count - 1);
  return across ? make_int2(modulo_constant(number, LINES), divide_by_constant(number, LINES))
                : make_int2(divide_by_constant(number, count), modulo_constant(number, count));
}

INLINE Complex loaded(CONTEXT int transform, int point) {
  int task = min(group_id() * LINES + transform, arg_tasks - 1);
  int line = ON(WHOLE) ? task : over_stride(task);
  int place = task - line * STRIDE + point * STRIDE;
  if (ON(FROM_SIGNAL)) return point_of(PASS line, place, ON(IN_PAIRS));
  int index = line * SIZE * STRIDE + place;
  Complex z = COMPLEX_AT(x, index);
  return ON(TWIDDLES) ? times(z, TABLE_AT(arg_twiddles + (point - over_span(task)) * arg_span + task)) : z;
}

// Conjugated, so that a forward transform inverts it.
INLINE Complex filtered(CONTEXT int bin, Complex z) {
  return conjugate(times(z, TABLE_AT(arg_filter + bin)));
}

INLINE void store_point(CONTEXT int transform, int point, Complex z) {
  int task = group_id() * LINES + transform;
  if (task >= arg_tasks) return;
  int line = ON(WHOLE) ? task : over_stride(task);
  int within_span = ON(TWIDDLES) ? task - over_span(task) * arg_span : 0;
  int place = (task - line * STRIDE - within_span) * SIZE + within_span + point * (ON(TWIDDLES) ? arg_span : 1);
  if (ON(TO_BINS)) {
    store_bin(PASS line, place, z);
    return;
  }
  int index = line * SIZE * STRIDE + place;
  STORE(y, index, 2 * REAL_BYTES, chunk_of(ON(FILTERS) ? filtered(PASS place, z) : z));
}

INLINE void transform_lines(CONTEXT bool is_first, bool is_last) {
#define STAGE 0
#include "fft_stage.inc"
#define STAGE 1
#include "fft_stage.inc"
#define STAGE 2
#include "fft_stage.inc"
#define STAGE 3
#include "fft_stage.inc"
#define STAGE 4
#include "fft_stage.inc"
#define STAGE 5
#include "fft_stage.inc"
#define STAGE 6
#include "fft_stage.inc"
}

// The spectra of the even and of the odd samples are the symmetric and the antisymmetric part of the pairs' spectrum.
INLINE void store_real_spectra(CONTEXT int item) {
  UNROLL_BY_4 for (int number = item; number < LINES * SIZE; number += GROUP_SIZE) {
    int transform = ON(STORES_ACROSS) ? modulo_constant(number, LINES) : divide_by_constant(number, SIZE);
    int bin = ON(STORES_ACROSS) ? divide_by_constant(number, LINES) : modulo_constant(number, SIZE);
    Complex own = scaled(points[slot_of(transform, bin)], ON(SHRINKS) ? 0.25f : 0.5f);
    Complex mirrored = scaled(conjugate(points[slot_of(transform, bin == 0 ? 0 : SIZE - bin)]), ON(SHRINKS) ? 0.25f : 0.5f);
    Complex odd = times(times_minus_i(own - mirrored), TABLE_AT(arg_twiddles + bin));
    store_point(PASS transform, bin, own + mirrored + odd);
    store_point(PASS transform, SIZE + bin, own + mirrored - odd);
  }
}

INLINE void work(CONTEXT int group, int item) {
  transform_lines(PASS true, !ON(WHOLE) || !ON(CHIRPED));
#if TWICE
  transform_lines(PASS false, true);
#endif
#if IN_PAIRS
  store_real_spectra(PASS item);
#endif
}

// For tensorop 0.3
