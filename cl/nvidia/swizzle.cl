// The shared-memory swizzle, for rows of `width` chunks, a power of two or a multiple of 8: the byte at which
// a chunk lies, so that eight rows are on different banks.
INLINE uint swizzled_chunk(uint width, uint row, uint column) {
  const uint swizzle = width >= 8 ? row % 8 : row / (8 / min(width, 8u)) % width;
  return 16 * (row * width + (column ^ swizzle));
}

// For tensorop 0.3
