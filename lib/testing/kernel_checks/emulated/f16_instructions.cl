// Stands in for cl/nvidia/f16_instructions.cl.

#define f16_bits f16_bits_in_integers

// For tensorop 0.3
