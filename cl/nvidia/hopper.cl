// Hopper's own instructions, as inline PTX: mbarriers, the tensor copy engine (TMA), wgmma and setmaxnreg.
// Local memory is named by byte addresses.
//
// From the host, for each wgmma instruction, under a NAME that the macros at the end take:
//   NAME               the instruction with its shape, its types and its operands' names
//   NAME_SUMS(sums)    the constraints of those operands that are sums
//   NAME_ADDS          the name of the operand that says whether to add to the sums

// Another compiler may take the assembly for its own processor's, and end the process over it.
#if !defined(__NV_CL_C_VERSION) && !defined(__NVPTX__)
#error "only NVIDIA's compiler takes PTX"
#endif

#define PTX __asm__ volatile
// The driver's target, sm_90, lacks some of these. They pass its compiler as comments, which sm_90a.cpp
// uncovers.
#define SM_90A "//sm_90a "
#define TEXT_OF(x) #x
#define TEXT(x) TEXT_OF(x)

#define WARPGROUP 128

INLINE uint lane_id(void) {
  return (uint)get_local_id(0) % 32;
}

INLINE uint from_lane(uint value, uint lane) {
  uint result;
  PTX("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(value), "r"(lane));
  return result;
}

// A bit for each lane in which the condition holds.
INLINE uint ballot(bool condition) {
  uint lanes;
  PTX("{ .reg .pred p; setp.ne.b32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
      : "=r"(lanes)
      : "r"((int)condition));
  return lanes;
}

INLINE void warp_barrier(void) {
  PTX("bar.warp.sync -1;" ::: "memory");
}

// Barriers for some of a group's warps: those that wait go on when so many work items have come.
#define named_barrier_wait(number, items) PTX("bar.sync %0, %1;" ::"r"(number), "n"(items) : "memory")
#define named_barrier_arrive(number, items) PTX("bar.arrive %0, %1;" ::"r"(number), "n"(items) : "memory")

// Consumers that start their products in turn do their other work while the tensor cores serve the rest. The
// last one passes the first turn.
INLINE void await_turn(int consumer, int consumers) {
  if (consumers > 1) named_barrier_wait(1 + consumer, 2 * WARPGROUP);
}

INLINE void pass_turn(int consumer, int consumers) {
  if (consumers > 1) named_barrier_arrive(consumer == consumers - 1 ? 1 : 2 + consumer, 2 * WARPGROUP);
}

// Orders ordinary accesses to local memory with those of the tensor cores and of TMA.
INLINE void proxy_fence(void) {
  PTX("fence.proxy.async.shared::cta;" ::: "memory");
}

INLINE void store_local(uint address, uint4 words, int bytes) {
  if (bytes == 16) {
    PTX("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(words.x), "r"(words.y), "r"(words.z),
        "r"(words.w));
  } else {
    PTX("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(address), "r"(words.x), "r"(words.y));
  }
}

INLINE uint4 load_local(uint address, int bytes) {
  uint x, y = 0, z = 0, w = 0;
  if (bytes == 16)
    PTX("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];" : "=r"(x), "=r"(y), "=r"(z), "=r"(w) : "r"(address));
  if (bytes == 8) PTX("ld.shared.v2.b32 {%0, %1}, [%2];" : "=r"(x), "=r"(y) : "r"(address));
  if (bytes == 4) PTX("ld.shared.b32 %0, [%1];" : "=r"(x) : "r"(address));
  if (bytes == 2) PTX("ld.shared.u16 %0, [%1];" : "=r"(x) : "r"(address));
  return (uint4)(x, y, z, w);
}

// Stores four matrices of 8 x 8, held as wgmma holds its sums. Lane i names row i % 8 of matrix i / 8.
INLINE void stmatrix(uint row, uint4 words) {
  PTX("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(words.x),
      "r"(words.y), "r"(words.z), "r"(words.w));
}

INLINE global const uchar* moved_by(global const uchar* address, int elements, int element_bytes) {
  __asm__("mad.wide.s32 %0, %1, %2, %0;" : "+l"(address) : "r"(elements), "r"(element_bytes));
  return address;
}

#define LOAD_IF(instruction, condition) \
  "{ .reg .pred p; setp.eq.b32 p, " condition ", 0; @p ld.global.nc" instruction "; }"

// Zeros if `outside` is not 0. As a predicate and not a branch, so that many loads are in flight together.
INLINE uint4 load_unless(global const uchar* address, uint outside, int bytes) {
  uint x = 0, y = 0, z = 0, w = 0;
  if (bytes == 16) {
    PTX(LOAD_IF(".v4.b32 {%0, %1, %2, %3}, [%4]", "%5")
        : "+r"(x), "+r"(y), "+r"(z), "+r"(w)
        : "l"(address), "r"(outside));
  }
  if (bytes == 8)
    PTX(LOAD_IF(".v2.b32 {%0, %1}, [%2]", "%3") : "+r"(x), "+r"(y) : "l"(address), "r"(outside));
  if (bytes == 4) PTX(LOAD_IF(".b32 %0, [%1]", "%2") : "+r"(x) : "l"(address), "r"(outside));
  if (bytes == 2) PTX(LOAD_IF(".u16 %0, [%1]", "%2") : "+r"(x) : "l"(address), "r"(outside));
  return (uint4)(x, y, z, w);
}

#define STORE_IF(instruction, condition) \
  "{ .reg .pred p; setp.eq.b32 p, " condition ", 0; @p st.global" instruction "; }"

INLINE void store_unless(global uchar* address, uint outside, uint4 words, int bytes) {
  if (bytes == 16) {
    PTX(STORE_IF(".v4.b32 [%0], {%2, %3, %4, %5}", "%1")::"l"(address), "r"(outside), "r"(words.x),
        "r"(words.y), "r"(words.z), "r"(words.w));
  }
  if (bytes == 8)
    PTX(STORE_IF(".v2.b32 [%0], {%2, %3}", "%1")::"l"(address), "r"(outside), "r"(words.x), "r"(words.y));
  if (bytes == 4) PTX(STORE_IF(".b32 [%0], %2", "%1")::"l"(address), "r"(outside), "r"(words.x));
  if (bytes == 2) PTX(STORE_IF(".u16 [%0], %2", "%1")::"l"(address), "r"(outside), "r"(words.x));
  if (bytes == 1) PTX(STORE_IF(".u8 [%0], %2", "%1")::"l"(address), "r"(outside), "r"(words.x));
}

INLINE void prefetch_to_l2(global const void* address) {
  PTX("prefetch.global.L2 [%0];" ::"l"(address));
}

// Returns how many came before, and sees all that they had stored. The last of `all` leaves the counter at 0.
INLINE uint count_in(global uint* counter, uint all) {
  uint earlier;
  PTX("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
      : "=r"(earlier)
      : "l"(counter), "r"(all - 1)
      : "memory");
  return earlier;
}

// Returns how many were drawn before. The last of `all` leaves the counter at 0.
INLINE uint draw_ticket(global uint* counter, uint all) {
  uint earlier;
  PTX("atom.relaxed.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(earlier) : "l"(counter), "r"(all - 1));
  return earlier;
}

// What another group stored, past this one's cache; or zeros.
INLINE float4 load_shared_sums(global const float4* address, bool unwanted) {
  float x = 0, y = 0, z = 0, w = 0;
  PTX("{ .reg .pred p; setp.eq.b32 p, %5, 0; @p ld.global.cg.v4.f32 {%0, %1, %2, %3}, [%4]; }"
      : "+f"(x), "+f"(y), "+f"(z), "+f"(w)
      : "l"(address), "r"((int)unwanted)
      : "memory");
  return (float4)(x, y, z, w);
}

#define COPY_ASYNC(cache, bytes)                                                                           \
  PTX("{ .reg .pred p; setp.ne.b32 p, %2, 0; cp.async." cache ".shared.global.L2::256B [%0], [%1], " bytes \
      ", p; }" ::"r"(target),                                                                              \
      "l"(source), "r"(outside))

// Starts to copy to local memory, or to put zeros there if `outside` is not 0. Whole chunks go through the
// first-level cache only if they are `reused`.
INLINE void copy_async(uint target, global const uchar* source, uint outside, int bytes, bool reused) {
  if (bytes == 16 && !reused) COPY_ASYNC("cg", "16");
  if (bytes == 16 && reused) COPY_ASYNC("ca", "16");
  if (bytes == 8) COPY_ASYNC("ca", "8");
  if (bytes == 4) COPY_ASYNC("ca", "4");
}

INLINE void mbarrier_init(uint mbarrier, uint arrivals) {
  PTX("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(mbarrier), "r"(arrivals) : "memory");
}

INLINE void mbarrier_arrive(uint mbarrier) {
  PTX("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(mbarrier) : "memory");
}

// Arrives, and has the phase wait for so many bytes from TMA too.
INLINE void mbarrier_expect(uint mbarrier, uint bytes) {
  PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(mbarrier), "r"(bytes) : "memory");
}

// Arrives when this work item's copy_async calls have ended.
INLINE void mbarrier_arrive_after_copies(uint mbarrier) {
  PTX("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(mbarrier) : "memory");
}

// Waits for the end of the phase of this parity.
INLINE void mbarrier_wait(uint mbarrier, uint parity) {
  PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again; }" ::"r"(
          mbarrier),
      "r"(parity)
      : "memory");
}

#define TENSOR_MAP_BYTES 128
#define MAP_FIELD(field, value) "tensormap.replace.tile." field ".shared::cta.b1024.b32 [%0], " value "; "
#define MAP_WIDE_FIELD(field, value) \
  "tensormap.replace.tile." field ".shared::cta.b1024.b64 [%0], " value "; "

// A warp describes a batch of matrices to TMA, since OpenCL's host does not know their address. `extents`
// begin with the innermost, `strides` are bytes to the next row and matrix, and a box's rows have 64 or 128
// bytes.
INLINE void make_tensor_map(global uchar* map, uint draft, global const uchar* data, int element_bytes,
                            uint3 extents, ulong2 strides, uint2 box) {
  PTX("st.shared.b32 [%0], 0;" ::"r"(draft + 4 * lane_id()) : "memory");
  warp_barrier();
  if (lane_id() == 0) {
    PTX(SM_90A MAP_WIDE_FIELD("global_address", "%1") MAP_FIELD("rank", "2")
            MAP_WIDE_FIELD("global_stride", "0, %2") MAP_WIDE_FIELD("global_stride", "1, %3")::"r"(draft),
        "l"(data), "l"(strides.x), "l"(strides.y)
        : "memory");
    PTX(SM_90A MAP_FIELD("global_dim", "0, %1") MAP_FIELD("global_dim", "1, %2")
            MAP_FIELD("global_dim", "2, %3")::"r"(draft),
        "r"(extents.x), "r"(extents.y), "r"(extents.z)
        : "memory");
    PTX(SM_90A MAP_FIELD("box_dim", "0, %1") MAP_FIELD("box_dim", "1, %2")
            MAP_FIELD("box_dim", "2, 1")::"r"(draft),
        "r"(box.x), "r"(box.y)
        : "memory");
    PTX(SM_90A MAP_FIELD("element_stride", "0, 1") MAP_FIELD("element_stride", "1, 1")
            MAP_FIELD("element_stride", "2, 1")::"r"(draft)
        : "memory");
    if (element_bytes == 2) PTX(SM_90A MAP_FIELD("elemtype", "1")::"r"(draft) : "memory");
    if (element_bytes == 4) PTX(SM_90A MAP_FIELD("elemtype", "2")::"r"(draft) : "memory");
    if (box.x * element_bytes == 64) PTX(SM_90A MAP_FIELD("swizzle_mode", "2")::"r"(draft) : "memory");
    if (box.x * element_bytes == 128) PTX(SM_90A MAP_FIELD("swizzle_mode", "3")::"r"(draft) : "memory");
  }
  warp_barrier();
  PTX(SM_90A
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], "
      "128;" ::"l"(map),
      "r"(draft)
      : "memory");
}

// Needed once, by a work item that is to use a map.
INLINE void acquire_tensor_map(global const uchar* map) {
  PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
}

// What lies outside the tensor arrives as zeros.
INLINE void tma_load(uint target, global const uchar* map, int3 corner, uint mbarrier) {
  PTX("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], "
      "[%5];" ::"r"(target),
      "l"(map), "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(mbarrier)
      : "memory");
}

// What lies outside the tensor is left out.
INLINE void tma_store(global const uchar* map, int3 corner, uint source) {
  PTX("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4]; "
      "cp.async.bulk.commit_group;" ::"l"(map),
      "r"(corner.x), "r"(corner.y), "r"(corner.z), "r"(source)
      : "memory");
}

// Waits until no more than so many of this work item's stores have yet to read their source; or until all
// end.
#define tma_wait_for_reads(pending) PTX("cp.async.bulk.wait_group.read %0;" ::"n"(pending) : "memory")
#define tma_wait_for_stores() PTX("cp.async.bulk.wait_group 0;" ::: "memory")

// Every work item of a warpgroup makes each of the following calls together.

#define give_up_registers(kept) PTX(SM_90A "setmaxnreg.dec.sync.aligned.u32 " TEXT(kept) ";")
#define take_registers(total) PTX(SM_90A "setmaxnreg.inc.sync.aligned.u32 " TEXT(total) ";")

// Names a matrix in local memory whose rows have 64 or 128 bytes and that swizzle. The strides are from eight
// rows to the next eight, and in an MN-major matrix from one panel of 64 columns to the next.
INLINE ulong matrix_descriptor(uint address, int row_bytes, int panel_bytes) {
  return upsample(8u * row_bytes / 16 | (row_bytes == 128 ? 1u : 2u) << 30,
                  address / 16 | panel_bytes / 16 << 16);
}

#define wgmma_begin(name, sums) PTX(SM_90A "wgmma.fence.sync.aligned;" : name##_SUMS(sums) : : "memory")
// Starts 64 x 16 times 16 x N. Work item i has rows i / 32 * 16 + i % 32 / 4 and 8 on, and of each eight
// columns the two from i % 4 * 2: four sums, the upper row's first.
#define wgmma(name, sums, a, b, adds)                                         \
  PTX(SM_90A "{ .reg .pred p; setp.ne.b32 p, " name##_ADDS ", 0; " name "; }" \
      : name##_SUMS(sums)                                                     \
      : "l"(a), "l"(b), "r"((int)(adds)))
// The same, where `a` is four words of two elements, held as sums are.
#define wgmma_from_registers(name, sums, a, b, adds)                          \
  PTX(SM_90A "{ .reg .pred p; setp.ne.b32 p, " name##_ADDS ", 0; " name "; }" \
      : name##_SUMS(sums)                                                     \
      : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "l"(b), "r"((int)(adds)))
#define wgmma_commit_group() PTX(SM_90A "wgmma.commit_group.sync.aligned;" ::: "memory")
#define wgmma_wait_group(name, sums, pending) \
  PTX(SM_90A "wgmma.wait_group.sync.aligned " TEXT(pending) ";" : name##_SUMS(sums) : : "memory")
// No instruction, but work on the sums stays on its side of it.
#define wgmma_keep_order(name, sums) PTX("" : name##_SUMS(sums))

// For tensorop 0.3
