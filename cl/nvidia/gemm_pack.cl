// Copies one or two matrices of any layout into dense ones with aligned rows, which gemm_wgmma reads fastest.
// This makes NCHW channels-last, reorders weights, and splits f32 into three planes of bf16. A work item
// reads two chunks of eight columns, and its group's tile of 512 chunks passes through local memory to be
// stored by rows.
//
// From the host:
//   JOBS                   matrices
//   INPUT_BYTES            of an element
//   TILE_WIDTH(job)        chunks in a row of a tile: 1, 2, 4 or 8
//   ALONG_ROWS(job)        1 if neighbouring work items read neighbouring rows, and 0 for chunks
//   arg_start(job)         elements before the source's first
//   arg_row_chunks(job)    chunks in a row of the copy, whose end is filled with zeros
//   arg_column_tiles(job)  groups side by side
//   arg_first_groups       those of the first job

#include "layouts.cl"
#include "split_f32.cl"

#define PLANES (INPUT_BYTES == 4 ? 3 : 1)
#define TILE_HEIGHT(job) (512 / TILE_WIDTH(job))
// An odd pitch keeps a column off one bank.
#define PITCH(job) (TILE_WIDTH(job) | 1)
#define TILE_CHUNKS(job) (TILE_HEIGHT(job) * PITCH(job))

INLINE uint source_element(global const void* source, int job, Place row, int k, Arguments args) {
  const Place column = place_of(COLUMNS(job), k, args);
  const bool inside = !outside(row, column);
  // An address that is always safe needs no branch, so all of a work item's loads are in flight together.
  const uint bits =
      load_chunk(source, inside ? arg_start(job) + row.offset + column.offset : 0, INPUT_BYTES).x;
  return inside ? bits : 0;
}

INLINE uint packed_pair(const uint* elements, int plane) {
  if (PLANES == 1) return halves(elements[0], elements[1], false);
  return stored_part(split_pair(elements[0], elements[1]), plane, elements[0], elements[1]);
}

INLINE void pack(int job, int group, global uint4* copy, global const void* source, local uint4* tile,
                 Arguments args) {
  const int down = over_column_tiles(job, group);
  const int first_row = TILE_HEIGHT(job) * down;
  const int first_chunk = TILE_WIDTH(job) * (group - down * arg_column_tiles(job));
  uint elements[2][8];
  uint places[2];
  UNROLL for (int pass = 0; pass < 2; ++pass) {
    const uint turn = (uint)get_local_id(0) + 256 * pass;
    const uint row = ALONG_ROWS(job) ? turn % TILE_HEIGHT(job) : turn / TILE_WIDTH(job);
    const uint chunk = ALONG_ROWS(job) ? turn / TILE_HEIGHT(job) : turn % TILE_WIDTH(job);
    const Place place = place_of(ROWS(job), first_row + row, args);
    UNROLL for (int i = 0; i < 8; ++i) {
      elements[pass][i] = source_element(source, job, place, (first_chunk + chunk) * 8 + i, args);
    }
    places[pass] = PITCH(job) * row + chunk;
  }
  UNROLL for (int i = 0; i < 2 * PLANES; ++i) {
    const uint* own = elements[i / PLANES];
    const int plane = i % PLANES;
    tile[plane * TILE_CHUNKS(job) + places[i / PLANES]] =
        (uint4)(packed_pair(own, plane), packed_pair(own + 2, plane), packed_pair(own + 4, plane),
                packed_pair(own + 6, plane));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < 2 * PLANES; ++i) {
    const uint turn = (uint)get_local_id(0) + i % 2 * 256;
    const int row = turn / TILE_WIDTH(job);
    const int chunk = turn % TILE_WIDTH(job);
    if (first_row + row >= arg_count(ROWS(job)) || first_chunk + chunk >= arg_row_chunks(job)) continue;
    copy[(i / 2 * arg_count(ROWS(job)) + first_row + row) * arg_row_chunks(job) + first_chunk + chunk] =
        tile[i / 2 * TILE_CHUNKS(job) + PITCH(job) * row + chunk];
  }
}

KERNEL gemm_pack(global uint4* restrict copy, global const void* restrict source,
#if JOBS == 2
                 global uint4* restrict second_copy, global const void* restrict second_source,
#endif
                 Arguments args) {
  local uint4 tile[PLANES * (TILE_CHUNKS(0) > TILE_CHUNKS(1) ? TILE_CHUNKS(0) : TILE_CHUNKS(1))];
  const int group = get_group_id(0);
  if (group < arg_first_groups) pack(0, group, copy, source, tile, args);
#if JOBS == 2
  if (group >= arg_first_groups) pack(1, group - arg_first_groups, second_copy, second_source, tile, args);
#endif
}

// For tensorop 0.3
