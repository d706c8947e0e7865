// OpenCL's part for 64-bit integers, which it has of its own.

#define float_of_wide(bits, has_sign) ((has_sign) ? (float)as_long(bits) : (float)(bits))

// For tensorop 0.3
