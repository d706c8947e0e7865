// What the producers and consumers of gemm_wgmma agree on: which tiles a group works through, and how K tiles
// lie in the pipeline in local memory. `mn` counts the rows of A or the columns of B.
//
//    K-major:  mn | k ->      MN-major:  k | mn ->   k | mn ->    panels of 64 of mn
//                 v                        v           v
//
// From the host:
//   TILE_M, TILE_N, TILE_K     a group's output tile, and the length of a K tile
//   STAGES                     K tiles in the pipeline
//   K_MAJOR(operand)           how its K tiles lie
//   INPUT_BYTES                of an element of A, B and C. f32 is split into three planes of bf16
//   STORED_BYTES(operand), arg_plane_stride(operand)  2 also for f32 that gemm_pack has split, with so many
//                              elements from one plane to the next
//   SWIZZLE_M                  rows of tiles in a strip of the tile swizzle
//   arg_groups, arg_work       groups in the launch; the tiles times their splits, which they take in turn
//   arg_split_k, arg_split_tiles, arg_k_tiles  splits of K; K tiles in a split, and in all
//   arg_matrix_tiles, arg_swizzle_tiles, arg_m_tiles  output tiles in a matrix, in a strip, and along M
//   RANK, arg_batch(axis)      the batch's axes and extents
//   arg_start(matrix), arg_batch_stride(RANK * matrix + axis)  elements to the first matrix, and to the next
//   arg_map_stride(matrix), arg_map_extent(matrix)  the batch as one axis of a tensor map

#include "hopper.cl"
#include "layouts.cl"
#include "split_f32.cl"

// The matrices of layouts.cl. The rows of both operands are mn, and their columns k.
#define A 0
#define B 1
#define OUTPUT 2
#define C 3

#define SPLITS_F32 (INPUT_BYTES == 4)
#define PLANES (SPLITS_F32 ? 3 : 1)
#define TILE_MN(operand) ((operand) == A ? TILE_M : TILE_N)
#define PLANE_BYTES(operand) (2 * TILE_K * TILE_MN(operand))
#define PANEL_BYTES (128 * TILE_K)
#define K_TILE_START(operand) ((operand) == A ? 0 : PLANES * PLANE_BYTES(A))
#define STAGE_BYTES (PLANES * (PLANE_BYTES(A) + PLANE_BYTES(B)))
#define ROW_BYTES(operand) (K_MAJOR(operand) ? 2 * TILE_K : 128)

// The shared-memory swizzle of wgmma and TMA, which puts the same column of eight rows on different banks.
INLINE uint swizzled(uint offset, int row_bytes) {
  return offset ^ (offset / 8 & (row_bytes - 16));
}

// Within a stage, in the first plane.
INLINE uint stage_offset(int operand, uint mn, uint k) {
  const uint offset =
      K_MAJOR(operand) ? 2 * (mn * TILE_K + k) : mn / 64 * PANEL_BYTES + 128 * k + mn % 64 * 2;
  return K_TILE_START(operand) + swizzled(offset, ROW_BYTES(operand));
}

// A position in the pipeline. Its stages are followed by two mbarriers for each: one that the producers
// arrive at when they have filled it, and one that the consumers arrive at when they are done with it.
typedef struct {
  uint start;
  uint stage;
  uint parity;
} Pipeline;

#define PIPELINE_BYTES (STAGES * (STAGE_BYTES + 16))

INLINE uint stage_address(Pipeline pipeline) {
  return pipeline.start + pipeline.stage * STAGE_BYTES;
}

INLINE uint full_mbarrier(Pipeline pipeline) {
  return pipeline.start + STAGES * STAGE_BYTES + 8 * pipeline.stage;
}

INLINE uint empty_mbarrier(Pipeline pipeline) {
  return full_mbarrier(pipeline) + 8 * STAGES;
}

INLINE Pipeline advanced(Pipeline pipeline, uint stages) {
  pipeline.stage += stages;
  if (pipeline.stage >= STAGES) {
    pipeline.stage -= STAGES;
    pipeline.parity ^= 1;
  }
  return pipeline;
}

typedef struct {
  int number;
  int split;
  int matrix;  // Of the batch.
  int row;
  int column;
  int first_k_tile;
  int k_tiles;
} Tile;

INLINE Tile tile_of(int work, Arguments args) {
  Tile tile;
  tile.number = over_split_k(work);
  tile.split = work - tile.number * arg_split_k;
  tile.matrix = over_matrix_tiles(tile.number);
  const int in_matrix = tile.number - tile.matrix * arg_matrix_tiles;
  // The tile swizzle: groups go down a strip of SWIZZLE_M tiles before they go across.
  const int strip = over_swizzle_tiles(in_matrix);
  const uint in_strip = in_matrix - strip * arg_swizzle_tiles;
  const uint height = min(SWIZZLE_M, arg_m_tiles - strip * SWIZZLE_M);
  const uint across = in_strip / height;
  tile.row = (strip * SWIZZLE_M + in_strip - across * height) * TILE_M;
  tile.column = across * TILE_N;
  // Split-K: this group sums only its own range of K.
  tile.first_k_tile = tile.split * arg_split_tiles;
  tile.k_tiles = min(arg_split_tiles, arg_k_tiles - tile.first_k_tile);
  return tile;
}

// Where the tile's own A, B, output or C begins.
INLINE uint matrix_start(int matrix, Tile tile, Arguments args) {
  uint start = arg_start(matrix);
  int place = tile.matrix;
  UNROLL for (int axis = RANK - 1; axis >= 0; --axis) {
    const int outer = axis == 0 ? 0 : over_batch(axis, place);
    start += (place - outer * arg_batch(axis)) * arg_batch_stride(RANK * matrix + axis);
    place = outer;
  }
  return start;
}

// A row, with the start of its matrix.
INLINE Place row_of(int matrix, Tile tile, int row, Arguments args) {
  Place place = place_of(ROWS(matrix), row, args);
  place.offset += matrix_start(matrix, tile, args);
  return place;
}

INLINE global const uchar* address_of(global const uchar* tensor, Place row, Place column,
                                      int element_bytes) {
  return tensor + (ulong)(row.offset + column.offset) * element_bytes;
}

// The same, in one instruction for each further column of a row.
INLINE global const uchar* address_in_row(global const uchar* tensor, Place row, Place column,
                                          int element_bytes) {
  return moved_by(moved_by(tensor, row.offset, element_bytes), column.offset, element_bytes);
}

// For a matrix with one axis on each side, of which `inner` is dense.
INLINE void describe_to_tma(global uchar* maps, uint drafts, int matrix, global const uchar* data,
                            int element_bytes, int inner, uint2 box, Arguments args) {
  const int outer = inner ^ 1;
  make_tensor_map(maps + matrix * TENSOR_MAP_BYTES, drafts + matrix * TENSOR_MAP_BYTES, data, element_bytes,
                  (uint3)(arg_count(inner), arg_count(outer), arg_map_extent(matrix)),
                  (ulong2)(arg_stride(FIRST_AXIS(outer)), arg_map_stride(matrix)) * element_bytes, box);
}

// For tensorop 0.3
