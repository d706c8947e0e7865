// Stands in for cl/nvidia/tensor_cores.cl in Oclgrind. Work items trade their registers through the words of
// local memory from EXCHANGE on, so the whole group must make each call together. Copies are done at once.

#define EMULATED static __attribute__((noinline))
#define LANE ((uint)get_local_id(0) % 32)
// Oclgrind numbers its buffers in a pointer's top 16 bits.
#define AT_ADDRESS(address) ((local uint4*)((1ul << 48) + (address)))
#define OFFERED(lane) AT_ADDRESS(4 * EXCHANGE + 32 * (get_local_id(0) - LANE + (lane)))

EMULATED void offer(uint4 first, uint4 second) {
  barrier(CLK_LOCAL_MEM_FENCE);
  OFFERED(LANE)[0] = first;
  OFFERED(LANE)[1] = second;
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE uint address_of(local const void* memory) {
  return (uint)(size_t)memory;
}

EMULATED void copy_async(uint target, global const uint4* source, bool inside, bool wanted, bool reused) {
  if (wanted) *AT_ADDRESS(target) = inside ? *source : (uint4)(0);
}

EMULATED void copy_bytes_async(uint target, global const void* source, int bytes, bool inside) {
  for (int i = 0; i < bytes / 4; ++i)
    ((local uint*)AT_ADDRESS(target))[i] = inside ? ((global const uint*)source)[i] : 0;
}

#define commit_group()
#define wait_group()
#define wait_for_oldest_group()
#define wait_for_all_groups()

EMULATED uint4 ldmatrix(uint row, bool transposed) {
  offer(*AT_ADDRESS(row), 0);
  uint words[4];
  for (int i = 0; i < 4; ++i) {
    local const ushort* rows = (local const ushort*)OFFERED(8 * i + (transposed ? LANE % 4 * 2 : LANE / 4));
    const uint first = transposed ? LANE / 4 : LANE % 4 * 2;
    words[i] = upsample(rows[first + (transposed ? 16 : 1)], rows[first]);
  }
  return vload4(0, words);
}

// The words of a row of A or a column of B are spread over four work items.
INLINE uint2 of_a(int sum, int part) {
  const uint4 words = *OFFERED(LANE / 4 * 4 + part);
  return sum < 2 ? words.xz : words.yw;
}

INLINE uint2 of_b(int sum, int part) {
  return OFFERED(4 * (LANE % 4 * 2 + sum % 2) + part)[1].xy;
}

INLINE float4 values_in(uint2 words) {
  return BFLOAT ? as_float4(convert_uint4(as_ushort4(words)) << 16) : vload_half4(0, (const half*)&words);
}

EMULATED void mma_sync(float* sums, uint4 a, uint2 b) {
  offer(a, b.xyxy);
  for (int i = 0; i < 16; ++i)
    sums[i / 4] += dot(values_in(of_a(i / 4, i % 4)), values_in(of_b(i / 4, i % 4)));
}

INLINE void warp_barrier(void) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// For tensorop 0.3
