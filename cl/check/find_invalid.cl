// Looks for elements that an operator does not take, such as an index outside its axis. A work item goes over
// every arg_items-th element of one column, and writes the position of the first that is not valid, or else
// arg_elements.
//
// From the host:
//   INPUT_BYTES                    1, 2, 4 or 8
//   arg_column, arg_columns        the column, and how many the tensor has
//   arg_elements, arg_items        how many there are
//   arg_mask_high, arg_mask_low    the bits that count, with the element at the top of a pair of words
//   arg_first_high, arg_first_low  the first bits that are not valid, likewise
//   arg_span_high, arg_span_low    how many more follow them
//   arg_spares, arg_spared_high, arg_spared_low  1 if one value is valid all the same; that one

INLINE bool is_invalid(global const uint* words, int at, Arguments args) {
  uint high = words[INPUT_BYTES == 8 ? 2 * at + 1 : at / (INPUT_BYTES < 4 ? 4 / INPUT_BYTES : 1)];
  if (INPUT_BYTES == 2) high = high >> (16 * (at & 1)) << 16;
  if (INPUT_BYTES == 1) high = high >> (8 * (at & 3)) << 24;
  const uint low = INPUT_BYTES == 8 ? words[2 * at] & (uint)arg_mask_low : 0;
  if (arg_spares != 0 && high == (uint)arg_spared_high && low == (uint)arg_spared_low) return false;
  high = (high & (uint)arg_mask_high) - (uint)arg_first_high - (low < (uint)arg_first_low);
  return high < (uint)arg_span_high ||
         (high == (uint)arg_span_high && low - (uint)arg_first_low <= (uint)arg_span_low);
}

KERNEL find_invalid(global int* restrict positions, global const uint* restrict words, Arguments args) {
  const int item = get_global_id(0);
  if (item >= arg_items) return;
  int at = item * arg_columns + arg_column;
  while (at < arg_elements && !is_invalid(words, at, args)) at += arg_items * arg_columns;
  positions[item] = min(at, arg_elements);
}

// For tensorop 0.3
