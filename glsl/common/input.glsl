// A shader's one input, read in chunks of INPUT_CHUNK bytes. INPUT_UNIT is the matching type.

layout(std430, binding = 1) readonly restrict buffer Input {
  INPUT_UNIT input_units[];
};

uvec4 load_chunk(int index) {
  return LOAD_CHUNK(input_units, index, INPUT_CHUNK);
}
