// A shader's one input, read in aligned chunks.
//
// From the host:
//   INPUT_BYTES              the size of an element
//   INPUT_CHUNK, INPUT_UNIT  the bytes of one load, and their type

layout(std430, binding = 1) readonly restrict buffer Input {
  INPUT_UNIT input_units[];
};

uvec4 load_chunk(int index) {
  return LOAD_CHUNK(input_units, index, INPUT_CHUNK);
}

// For tensorop 0.3
