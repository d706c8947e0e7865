// A work item pools one bin of a region, for one chunk of channels, from what region_bins wrote. The data is
// [images, planes, height, width, chunks] and the result [regions, planes, rows, columns, chunks]; the channels are
// either the planes or in the chunks.
//
// A bin may be the whole image. Where a launch may take only arg_span samples, later ones go on from `state`.
//
// From the host:
//   DATA_TYPE, LANES                  the type of both; the channels in a chunk
//   POOLING                           one of the three below
//   arg_tasks, arg_chunks             chunks in the result, and in a pixel
//   arg_images, arg_planes, arg_height, arg_width, arg_rows, arg_columns
//   arg_adaptive                      1 if samples are between half a pixel and one apart
//   arg_span, arg_done                the most samples to take now, and how many were taken before

#include "elements.inc"

#define MEAN_OF_SAMPLES 0
#define GREATEST_TERM 1
#define GREATEST_PIXEL 2
#define CHUNK (LANES * BYTES_OF(DATA_TYPE))
// Sums are added in blocks of this many samples.
#define BLOCK 256

// A bin along one axis. Of its `count` samples, only the `taken` from `first` on can be in the image.
RECORD(Bin) {
  Real origin;
  Real size;
  Real count;
  int first;
  int taken;
};

// A sample along one axis, between two pixels.
RECORD(Between) {
  bool inside;
  int before;
  int after;
  Real fraction;
};

INLINE Bin bin_at(CONTEXT int at, int number, int extent) {
  Real start = REAL_AT(bins, REAL, at);
  Bin bin;
  bin.size = REAL_AT(bins, REAL, at + 1);
  bin.count = REAL_AT(bins, REAL, at + 2);
  Real offset = exactly(to_real(number) * bin.size);
  bin.origin = exactly(start + offset);
  bin.first = 0;
  bin.taken = to_int(bin.count);
  if (POOLING == GREATEST_PIXEL) {
    bin.first = clamp(to_int(start) + to_int(floor(offset)), 0, extent);
    bin.taken = clamp(to_int(start) + to_int(ceil(exactly(to_real(number + 1) * bin.size))), 0, extent) - bin.first;
  } else if (arg_adaptive == 1 && bin.taken > 1) {
    bin.first = clamp(to_int((-1.0f - bin.origin) * (bin.count / bin.size)) - 16, 0, bin.taken - 1);
    bin.taken = min(bin.taken - bin.first, 2 * extent + 48);
  }
  return bin;
}

INLINE Between sample_at(Bin bin, int number, int extent) {
  Real x = exactly(bin.origin + exactly(divided(exactly((to_real(number) + 0.5f) * bin.size), bin.count)));
  Between place;
  place.inside = x >= -1.0f && x <= to_real(extent);
  x = clamp(x, to_real(0), to_real(extent - 1));
  place.before = clamp(to_int(x), 0, extent - 1);
  place.after = min(place.before + 1, extent - 1);
  place.fraction = exactly(x - floor(x));
  return place;
}

INLINE void work(CONTEXT int group, int item) {
  int task = group * GROUP_SIZE + item;
  if (task >= arg_tasks) return;
  int pixel = over_chunks(task);
  int line = over_columns(pixel);
  int plane = over_rows(line);
  int region = over_planes(plane);
  Bin down = bin_at(PASS 8 * region, line - plane * arg_rows, arg_height);
  Bin across = bin_at(PASS 8 * region + 4, pixel - line * arg_columns, arg_width);
  int total = down.taken * across.taken;
  if (arg_done > 0 && arg_done >= total) return;
  int end = arg_done + min(total - arg_done, arg_span);
  int image = clamp(INDEX_AT(bins, REAL, 8 * region + 3), 0, arg_images - 1);
  int start = (plane + (image - region) * arg_planes) * arg_height * arg_width * arg_chunks + task - pixel * arg_chunks;

  // A sum or a term as a Real, or a pixel as it is stored.
  uint2 held[LANES];
  Real block[LANES];
  Real lowest = to_real(as_float(0xff800000u));
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    held[lane] = POOLING == MEAN_OF_SAMPLES || total == 0 ? NO_BITS
                 : POOLING == GREATEST_TERM               ? words_from_real(lowest)
                                                          : element_of(lowest, DATA_TYPE);
    if (arg_done > 0) held[lane] = ELEMENT(state, REAL, task * LANES + lane);
    block[lane] = 0.0f;
  }

  // Samples count for a power of two below their share of the mean, so that their sum stays in range.
  Real samples = max(down.count * across.count, to_real(1));
  Real share = to_real(as_float(as_uint(0.5f / to_float(samples)) & 0x7f800000u));
  // That would make tiny terms subnormal, so a block is lifted. One that then overflows is summed again.
  bool lifted = POOLING == MEAN_OF_SAMPLES;

  int row = arg_done == 0 ? 0 : arg_done / across.taken;
  int column = arg_done - row * across.taken;
  Between y = sample_at(down, down.first + row, arg_height);
  for (int next = arg_done; next < end; ++next) {
    if (POOLING == GREATEST_PIXEL) {
      int at = start + ((down.first + row) * arg_width + across.first + column) * arg_chunks;
      uint4 loaded = LOAD(data, at, CHUNK);
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        held[lane] = extreme_of(held[lane], lane_of(loaded, lane, DATA_TYPE), true, DATA_TYPE);
      }
    } else {
      Real gain = POOLING != MEAN_OF_SAMPLES ? to_real(1) : lifted ? share * LIFT : share;
      Between x = sample_at(across, across.first + column, arg_width);
      UNROLL for (int corner = 0; corner < 4; ++corner) {
        bool below = corner >= 2;
        bool right = (corner & 1) == 1;
        int at = start + ((below ? y.after : y.before) * arg_width + (right ? x.after : x.before)) * arg_chunks;
        uint4 loaded = y.inside && x.inside ? LOAD(data, at, CHUNK) : NO_CHUNK;
        Real weight = exactly((below ? y.fraction : exactly(1.0f - y.fraction)) * gain) * (right ? x.fraction : exactly(1.0f - x.fraction));
        UNROLL for (int lane = 0; lane < LANES; ++lane) {
          Real value = real_of(lane_of(loaded, lane, DATA_TYPE), DATA_TYPE);
          if (POOLING == MEAN_OF_SAMPLES) block[lane] = multiply_add(weight, value, block[lane]);
          if (POOLING == GREATEST_TERM) held[lane] = extreme_of(held[lane], words_from_real(weight * value), true, REAL);
        }
      }
    }
    if (POOLING == MEAN_OF_SAMPLES && ((next + 1) % BLOCK == 0 || next + 1 == end)) {
      Real whole = 0.0f;
      UNROLL for (int lane = 0; lane < LANES; ++lane) whole += block[lane];
      bool again = DATA_TYPE != F16 && lifted && !isfinite(whole);
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        Real sum = exactly(exactly(block[lane]) * (lifted ? OVER_LIFT : 1.0f));
        if (!again) held[lane] = words_from_real(real_from_words(held[lane]) + sum);
        block[lane] = 0.0f;
      }
      if (again) {
        lifted = false;
        next = max(next - next % BLOCK, arg_done) - 1;
        row = (next + 1) / across.taken;
        column = next - row * across.taken;
        y = sample_at(down, down.first + row, arg_height);
      }
    }
    if (++column == across.taken && next + 1 < end) {
      column = 0;
      y = sample_at(down, down.first + ++row, arg_height);
    }
  }

  uint4 made = NO_CHUNK;
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    if (end < total) SET_ELEMENT(state, REAL, task * LANES + lane, held[lane]);
    Real value = real_from_words(held[lane]);
    if (POOLING == MEAN_OF_SAMPLES) value = scaled_back(value / exactly(samples * share * 2.0f), to_real(2));
    made = with_lane(made, lane, DATA_TYPE, POOLING == GREATEST_PIXEL ? held[lane] : element_of(value, DATA_TYPE));
  }
  if (end == total) STORE(result, task, CHUNK, made);
}

// For tensorop 0.3
