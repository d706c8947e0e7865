// The functions that an element-wise formula may call, beyond OpenCL's own.

#include "arithmetic.cl"
#include "exponentials.cl"

// For tensorop 0.3
