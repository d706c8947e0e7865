// The batch, class and box of each mark among [batches, classes, boxes in the order of their scores].
//
// From the host:
//   ORDER_TYPE              i32
//   arg_classes, arg_boxes  extents
//   arg_most                a bound on the marks

#include "elements.inc"
#include "marked.inc"

#define LIVE_ELEMENTS (3 * min(MARKED_COUNT, arg_most))

INLINE uint2 element_at(CONTEXT int index) {
  int place = min(marked_place(PASS index / 3), arg_marks - 1);
  int row = over_boxes(place);
  int batch = over_classes(row);
  return from_int(index % 3 == 0 ? batch : index % 3 == 1 ? row - batch * arg_classes : to_int(order[place]));
}

#include "generate.inc"

// For tensorop 0.3
