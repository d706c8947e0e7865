// Loads from the buffer `input`.
//
// From the host:
//   INPUT_BYTES, INPUT_CHUNK  the size of an element, and of one load

#define INPUT_LANES (INPUT_CHUNK / INPUT_BYTES)

INLINE uint4 input_chunk(CONTEXT int index) {
  return LOAD_CHUNK(input, index, INPUT_CHUNK);
}

INLINE Bits input_element(CONTEXT int index) {
  return LOAD_ELEMENT(input, index, INPUT_BYTES, INPUT_CHUNK);
}

// For tensorop 0.3
