// NVIDIA's tensor core and asynchronous copy instructions, as inline PTX. They need compute capability 8.0.
// All 32 work items of a warp must make each call together. Local memory is named by byte addresses.
//
// From the host:
//   BFLOAT  1 for bf16 operands, 0 for f16

// Another compiler may take the assembly for its own processor's, and end the process over it.
#if !defined(__NV_CL_C_VERSION) && !defined(__NVPTX__)
#error "only NVIDIA's compiler takes PTX"
#endif

#if BFLOAT
#define MULTIPLY "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
#else
#define MULTIPLY "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
#endif

#define COPY(cache) \
  "{ .reg .pred p; setp.ne.b32 p, %3, 0; @p cp.async." cache ".shared.global.L2::128B [%0], [%1], 16, %2; }"

INLINE uint address_of(local const void* memory) {
  return (uint)(size_t)memory;
}

// If `wanted`, starts to copy a chunk to local memory, or to put zeros there unless it is `inside`.
// Only what is `reused` goes through the first-level cache.
INLINE void copy_async(uint target, global const uint4* source, bool inside, bool wanted, bool reused) {
  const int bytes = inside ? 16 : 0;
  if (reused) {
    __asm__ volatile(COPY("ca") : : "r"(target), "l"(source), "r"(bytes), "r"((int)wanted) : "memory");
  } else {
    __asm__ volatile(COPY("cg") : : "r"(target), "l"(source), "r"(bytes), "r"((int)wanted) : "memory");
  }
}

#define COPY_BYTES(form, bytes)                                        \
  __asm__ volatile("cp.async." form " [%0], [%1], " #bytes ", %2;"     \
                   :                                                   \
                   : "r"(target), "l"(source), "r"(inside ? bytes : 0) \
                   : "memory")

// The same for 4, 8 or 16 bytes.
INLINE void copy_bytes_async(uint target, global const void* source, int bytes, bool inside) {
  if (bytes == 4) COPY_BYTES("ca.shared.global", 4);
  if (bytes == 8) COPY_BYTES("ca.shared.global", 8);
  if (bytes == 16) COPY_BYTES("cg.shared.global.L2::128B", 16);
}

// Makes a group of the copies since the last one.
INLINE void commit_group(void) {
  __asm__ volatile("cp.async.commit_group;" : : : "memory");
}

// Waits until no more than STAGES - 2 of this work item's groups of copies are under way.
INLINE void wait_group(void) {
  __asm__ volatile("cp.async.wait_group %0;" : : "n"(STAGES - 2) : "memory");
}

// The same where all STAGES groups have been started.
INLINE void wait_for_oldest_group(void) {
  __asm__ volatile("cp.async.wait_group %0;" : : "n"(STAGES - 1) : "memory");
}

INLINE void wait_for_all_groups(void) {
  __asm__ volatile("cp.async.wait_all;" : : : "memory");
}

INLINE void warp_barrier(void) {
  __asm__ volatile("bar.warp.sync 0xffffffff;" : : : "memory");
}

// Loads four matrices of 8 x 8. Work item i names row i % 8 of matrix i / 8, and gets a word of each: row i /
// 4, columns 2 * (i % 4) and the next.
INLINE uint4 ldmatrix(uint row, bool transposed) {
  uint x, y, z, w;
  if (transposed) {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"(row)
                     : "memory");
  } else {
    __asm__ volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"(row)
                     : "memory");
  }
  return (uint4)(x, y, z, w);
}

// Adds 16 x 16 times 16 x 8 to four sums: row i / 4, columns 2 * (i % 4) and the next, and the same 8 rows
// on. `a` is its upper and lower left quarters, then the right; `b` its upper and lower halves, each
// transposed.
INLINE void mma_sync(float* sums, uint4 a, uint2 b) {
  __asm__ volatile(MULTIPLY "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                   : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

// For tensorop 0.3
