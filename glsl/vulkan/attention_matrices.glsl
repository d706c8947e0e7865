// attention_tiled for f16, with its two products on Vulkan's cooperative matrices. No standard says which work item
// holds which sum, so each product passes through local memory, 64 rows by 64 columns at a time, to the work items that
// attention_tiled gives it to. Where a result is not finite, the group goes again without the matrices.
//
// From the host:
//   SUBGROUPS  in a group; each takes strips of MATRIX_M rows

// Every compiler can load a matrix from chunks.
#define FOUR_AT(index) as_float4(fours[index])
#define SET_FOUR(index, four) fours[index] = as_uint4(four)
#include "attention_tiled.inc"
#include "entry.glsl"

// For tensorop 0.3
