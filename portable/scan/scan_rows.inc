// Prefix sums along rows. A group walks a row, or one part of a long row, in rounds. In each, a work item sums SCANS
// chunks, and the group scans the chunks' totals. With several parts, a launch before has summed each of them.
//
// From the host:
//   EXCLUSIVE, REVERSE       1 to leave out an element's own value; 1 to run from the end
//   TOTALS, CARRY            1 to store only each part's sum; 1 to start from those before it, in `totals`
//   REPEATS                  1 if a row whose sums are not all finite is taken again, scaled down
//   arg_tasks, arg_parts     parts in all, and in a row
//   arg_length, arg_part_length  chunks in a row, and in a part

#include "input.inc"
#include "reducer.inc"
#include "group_scan.inc"

#define ROUND (SCANS * GROUP_SIZE)
#define LANE(i) (ON(REVERSE) ? INPUT_LANES - 1 - (i) : (i))
#define DIRECTION (ON(REVERSE) ? -1 : 1)

RECORD(Part) {
  int number;  // In its row.
  int start;
  int size;
};

INLINE Part part_for(CONTEXT int task) {
  int row = over_parts(task);
  Part part;
  part.number = task - row * arg_parts;
  part.start = row * arg_length + (ON(REVERSE) ? arg_length - 1 : 0) + DIRECTION * part.number * arg_part_length;
  part.size = SURPLUS_GROUPS && task >= arg_tasks ? 0 : min(arg_part_length, arg_length - part.number * arg_part_length);
  return part;
}

#if REPEATS
INLINE Acc term(Bits bits, bool shrunk) {
  return shrunk ? exactly(value_of(bits) * OVER_SUM_SCALE) : value_of(bits);
}
#else
#define term(bits, shrunk) lift(bits, 0)
#endif

// Beyond the part's end it repeats the last.
INLINE uint4 chunk_in_part(CONTEXT Part part, int place) {
  return input_chunk(PASS part.start + DIRECTION * min(place, part.size - 1));
}

INLINE Acc chunk_total(uint4 chunk, bool shrunk) {
  Acc total = IDENTITY;
  UNROLL for (int lane = 0; lane < INPUT_LANES; ++lane) total = combine(total, term(element(chunk, LANE(lane), INPUT_BYTES), shrunk));
  return total;
}

#if TOTALS
INLINE void work(CONTEXT int group, int item) {
  // The last part first, so that the next launch finds its start in the cache.
  int task = group < arg_tasks ? arg_tasks - 1 - group : group;
  Part part = part_for(PASS task);
  Acc sums[SCANS];
  UNROLL for (int i = 0; i < SCANS; ++i) sums[i] = IDENTITY;
  for (int first = item; first < part.size; first += ROUND) {
    UNROLL for (int i = 0; i < SCANS; ++i) {
      Acc more = combine(sums[i], chunk_total(chunk_in_part(PASS part, first + i * GROUP_SIZE), false));
      if (first + i * GROUP_SIZE < part.size) sums[i] = more;
    }
  }
  Acc total = scan_group(PASS sums, IDENTITY);
  if (item == 0 && part.size > 0) totals[task] = total;
}
#else
#include "output.inc"

#if REPEATS
// Scaling loses the small terms, so a result that was finite the first time stays.
INLINE Bits result_for(CONTEXT Acc sum, bool shrunk, int index, int lane) {
  if (!shrunk) return result_of(sum);
  Bits first = element(LOAD_CHUNK(output, index, OUTPUT_CHUNK), lane, OUTPUT_BYTES);
  return isfinite(value_of(first)) ? first : result_of(exactly(sum) * SUM_SCALE);
}
#endif

INLINE void scan_row(CONTEXT int group, int item, bool shrunk) {
  // Rusticl 25 crashes on a function whose only barriers are in those that it calls.
  SYNCHRONIZE();
  Part part = part_for(PASS group);
  Acc carry = IDENTITY;
  Acc sums[SCANS];
#if CARRY
  UNROLL for (int i = 0; i < SCANS; ++i) sums[i] = IDENTITY;
  for (int earlier = item; earlier < part.number && part.size > 0; earlier += GROUP_SIZE)
    sums[0] = combine(sums[0], totals[group - part.number + earlier]);
  carry = scan_group(PASS sums, carry);
#endif
  Real whole = 0.0f;
  for (int first = 0; first < part.size; first += ROUND) {
    uint4 chunks[SCANS];
    UNROLL for (int i = 0; i < SCANS; ++i) chunks[i] = chunk_in_part(PASS part, first + i * GROUP_SIZE + item);
    UNROLL for (int i = 0; i < SCANS; ++i) sums[i] = chunk_total(chunks[i], shrunk);
    carry = scan_group(PASS sums, carry);
    UNROLL for (int i = 0; i < SCANS; ++i) {
      Acc sum = sums[i];
      int place = first + i * GROUP_SIZE + item;
      if (shrunk && place >= part.size) continue;
      uint4 result = NO_CHUNK;
      UNROLL for (int lane = 0; lane < OUTPUT_LANES; ++lane) {
        Acc before = sum;
        sum = combine(before, term(element(chunks[i], LANE(lane), INPUT_BYTES), shrunk));
#if REPEATS
        Bits bits = result_for(PASS ON(EXCLUSIVE) ? before : sum, shrunk, part.start + DIRECTION * place, LANE(lane));
#else
        Bits bits = finish(ON(EXCLUSIVE) ? before : sum, 1);
#endif
        result = with_element(result, LANE(lane), OUTPUT_BYTES, bits);
      }
      if (place < part.size) store_chunk(PASS part.start + DIRECTION * place, result);
#if REPEATS
      whole += sum;
#endif
    }
  }
#if REPEATS
  if (!shrunk && !isfinite(whole)) overflowed[0] = 1u;
#endif
}

INLINE void work(CONTEXT int group, int item) {
#if REPEATS
  if (item == 0) overflowed[0] = 0u;
#endif
  scan_row(PASS group, item, false);
#if REPEATS
  SYNCHRONIZE();
  if (overflowed[0] != 0u) scan_row(PASS group, item, true);
#endif
}
#endif

// For tensorop 0.3
