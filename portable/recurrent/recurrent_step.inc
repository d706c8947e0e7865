// What follows the GEMMs in one step of a recurrence. A work item takes one unit, and updates `state` in place.
//
// From the host:
//   RECURRENT_TYPE  of the state times r, [directions, batch, gates, hidden]

#define EARLIER_STATE state
#include "cells.inc"

#define PRODUCTS (GATES - RESETS_FIRST)
#define PRODUCT(which) REAL_AT(recurrent, RECURRENT_TYPE, (line * PRODUCTS + min(which, PRODUCTS - 1)) * arg_hidden + column)

INLINE void work(CONTEXT int group, int item) {
  int index = group * GROUP_SIZE + item;
  if (index >= arg_units) return;
  int line = over_hidden(index);
  int column = index - line * arg_hidden;
  update_unit(PASS unit_at(PASS line, column), make_real4(PRODUCT(0), PRODUCT(1), PRODUCT(2), PRODUCT(3)));
}

// For tensorop 0.3
