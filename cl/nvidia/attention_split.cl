// Splits the f32 queries, keys and values into three planes of bf16 each, for attention_wgmma. A work item
// takes four elements of each. One that has no exact parts gets a NaN, so that the rows that it reaches are
// taken again.
//
// From the host:
//   arg_chunks(tensor)  chunks of four in the queries, the keys and the values

#if !defined(__NV_CL_C_VERSION) && !defined(__NVPTX__)
#error "only NVIDIA's compiler takes PTX"
#endif

#include "split_f32.cl"

INLINE void store_parts(global uint2* parts, int index, int chunks, uint4 elements) {
  if (index >= chunks) return;
  const SplitPair left = split_pair(elements.x, elements.y);
  const SplitPair right = split_pair(elements.z, elements.w);
  UNROLL for (int plane = 0; plane < 3; ++plane) {
    parts[plane * chunks + index] = (uint2)(stored_part(left, plane, elements.x, elements.y),
                                            stored_part(right, plane, elements.z, elements.w));
  }
}

KERNEL attention_split(global uint2* q_parts, global uint2* k_parts, global uint2* v_parts,
                       global const uint4* q, global const uint4* k, global const uint4* v, Arguments args) {
  const int index = get_global_id(0);
  const uint4 query = index < arg_chunks(0) ? q[index] : 0;
  const uint4 key = index < arg_chunks(1) ? k[index] : 0;
  const uint4 value = index < arg_chunks(2) ? v[index] : 0;
  store_parts(q_parts, index, arg_chunks(0), query);
  store_parts(k_parts, index, arg_chunks(1), key);
  store_parts(v_parts, index, arg_chunks(2), value);
}

// For tensorop 0.3
