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

INLINE bool is_invalid(CONTEXT int at) {
  uint high = words[INPUT_BYTES == 8 ? 2 * at + 1 : word_at(at, INPUT_BYTES)];
  if (INPUT_BYTES == 2) high = high >> bit_in_word(at, 2) << 16;
  if (INPUT_BYTES == 1) high = high >> bit_in_word(at, 1) << 24;
  uint low = INPUT_BYTES == 8 ? words[2 * at] & to_uint(arg_mask_low) : 0u;
  if (arg_spares != 0 && high == to_uint(arg_spared_high) && low == to_uint(arg_spared_low)) return false;
  high = (high & to_uint(arg_mask_high)) - to_uint(arg_first_high) - (low < to_uint(arg_first_low) ? 1u : 0u);
  return high < to_uint(arg_span_high) ||
         (high == to_uint(arg_span_high) && low - to_uint(arg_first_low) <= to_uint(arg_span_low));
}

INLINE void work(CONTEXT int group, int item) {
  if (global_id() >= arg_items) return;
  int at = global_id() * arg_columns + arg_column;
  while (at < arg_elements && !is_invalid(PASS at)) at += arg_items * arg_columns;
  positions[global_id()] = min(at, arg_elements);
}

// For tensorop 0.3
