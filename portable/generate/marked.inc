// Finds marks by their running count, which is in `running`.
//
// From the host:
//   RUNNING_TYPE, arg_marks  i32; its length

#define MARKED_COUNT clamp(to_int(running[arg_marks - 1]), 0, arg_marks)

// The position of that mark, counted from 0; arg_marks if there are not so many.
INLINE int marked_place(CONTEXT int number) {
  int low = 0;
  int high = arg_marks;
  while (low < high) {
    int middle = low + ((high - low) >> 1);
    bool passes = to_int(running[middle]) > number;
    low = passes ? low : middle + 1;
    high = passes ? middle : high;
  }
  return low;
}

// For tensorop 0.3
