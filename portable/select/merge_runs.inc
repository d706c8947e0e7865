// Merges each row's sorted runs in pairs, and keeps the start of each result. A work item finds by bisection
// how many entries of the left run come before its piece, and merges the piece from there.
//
// From the host:
//   PIECE                 the entries that a work item writes
//   arg_tasks, arg_pieces  pieces in all, and in a result
//   arg_parts, arg_pairs  runs in a row of `entries`, and of the result
//   arg_run_length        of a run in `entries`

#include "elements.inc"
#include "sorted_runs.inc"

INLINE Entry run_entry(CONTEXT int run, int position, int count) {
  if (position >= count) return PADDING;
  int at = run * arg_run_length + position;
  return ENTRY_AT(entries, at);
}

INLINE void work(CONTEXT int group, int item) {
  int task = group * GROUP_SIZE + item;
  if (task >= arg_tasks) return;
  int run = over_pieces(task);
  int first = (task - run * arg_pieces) * PIECE;
  int row = over_pairs(run);
  int part = 2 * (run - row * arg_pairs);
  int left = row * arg_parts + part;
  int right_count = part + 1 < arg_parts ? arg_run_length : 0;

  int low = max(first - right_count, 0);
  int high = min(first, arg_run_length);
  while (low < high) {
    int middle = low + ((high - low) >> 1);
    Entry own = run_entry(PASS left, middle, arg_run_length);
    Entry other = run_entry(PASS left + 1, first - 1 - middle, right_count);
    bool taken = !precedes(other, own);
    low = taken ? middle + 1 : low;
    high = taken ? high : middle;
  }
  int from_left = low;
  int from_right = first - low;
  for (int position = first; position < min(first + PIECE, arg_keep); ++position) {
    Entry own = run_entry(PASS left, from_left, arg_run_length);
    Entry other = run_entry(PASS left + 1, from_right, right_count);
    bool taken = !precedes(other, own);
    put_entry(PASS run, position, taken ? own : other);
    from_left += taken ? 1 : 0;
    from_right += taken ? 0 : 1;
  }
}

// For tensorop 0.3
