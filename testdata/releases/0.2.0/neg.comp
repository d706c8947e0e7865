#version 310 es
layout(local_size_x = GROUP) in;
layout(std430, binding = 0) readonly buffer X { float x[]; };
layout(std430, binding = 1) writeonly buffer Y { float y[]; };
layout(location = 0) uniform int n;

void main() {
  int i = int(gl_GlobalInvocationID.x);
  if (i < n) y[i] = -x[i];
}
