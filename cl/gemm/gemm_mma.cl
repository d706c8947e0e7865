// A tile of a product of 16-bit floats, on the matrix units, summed in f32. A warp has OWN_ROWS x OWN_COLUMNS
// outputs. Slices are copied into a ring of STAGES in local memory while earlier ones are summed, 16 depths
// a step, and the next step's fragments are loaded during this one's multiplications.
// With OVERLAPS a pixel is so short that the patches of one slice have most of their chunks in common.

#include "matrix_units.cl"
#include "product_factors.cl"

#define STEPS (TILE_DEPTH / 16)
#define BLOCKS(side) (((side) == A ? OWN_ROWS : OWN_COLUMNS) / 16)
#define MOST_BLOCKS (BLOCKS(A) > BLOCKS(B) ? BLOCKS(A) : BLOCKS(B))
#define SLICE_START(side) ((side) == A ? 0 : 16 * SLICE_CHUNKS(A))
#define STAGE_BYTES (16 * (SLICE_CHUNKS(A) + SLICE_CHUNKS(B)))
// Eight more in a row put the rows that are stored together on different banks.
#define BAND_PITCH (OWN_COLUMNS + 8)
#define BAND_BYTES (16 * BAND_PITCH * OUTPUT_BYTES)
#define BANDS_BYTES (GROUP_SIZE / 32 * BAND_BYTES)
#define RING_BYTES (STAGES * STAGE_BYTES)
#define BAND_CHUNKS (16 * OWN_COLUMNS / 32 / OUTPUT_LANES)

// Where a chunk of a slice is held. Columns are permuted so that eight rows of one lie on different banks.
INLINE uint chunk_address(int side, uint row, uint column) {
  const uint width = SLICE_WIDTH(side);
  const uint twist = width >= 8 ? row % 8 : row / (8 / min(width, 8u)) % width;
  return SLICE_START(side) + 16 * (row * width + (column ^ twist));
}

INLINE void copy_slice(global const uint4* factor, Tile tile, const Cursor* cursors, int side, int depth,
                       uint stage, Arguments args) {
  UNROLL for (int i = 0; i < FETCHES(side); ++i) {
    uint index;
    const bool inside = find_chunk(tile, cursors[i], side, i, depth, &index, args);
    start_copy(stage + chunk_address(side, slice_row(side, i), slice_column(side)), factor + index, inside,
               fetches(side) & (depth < tile.end_depth), OVERLAPS && PATCHES(side));
  }
}

// A warp's blocks of 16 lines by 16 depths, with their quarters in the order that multiply_add takes.
INLINE void load_fragments(uint stage, int side, int first_line, int step, uint4* fragments) {
  const uint lane = get_local_id(0) % 32;
  const uint line_half = side == A ? lane / 8 % 2 : lane / 16;
  const uint depth_half = side == A ? lane / 16 : lane / 8 % 2;
  UNROLL for (int i = 0; i < BLOCKS(side); ++i) {
    const uint line = first_line / 8 + 2 * i + line_half;
    const uint depth = 2 * step + depth_half;
    const uint place = ALONG(side) ? chunk_address(side, 8 * line + lane % 8, depth)
                                   : chunk_address(side, 8 * depth + lane % 8, line);
    fragments[i] = load_matrices(stage + place, !ALONG(side));
  }
}

INLINE void multiply_fragments(float sums[BLOCKS(A)][2 * BLOCKS(B)][4], const uint4* a, const uint4* b) {
  UNROLL for (int i = 0; i < BLOCKS(A); ++i) {
    UNROLL for (int turn = 0; turn < 2 * BLOCKS(B); ++turn) {
      // Back and forth, so that neighbouring instructions share an operand.
      const int j = i % 2 == 0 ? turn : 2 * BLOCKS(B) - 1 - turn;
      multiply_add(sums[i][j], a[i], j % 2 == 0 ? b[j / 2].xy : b[j / 2].zw);
    }
  }
}

INLINE uint4 local_chunk(local const uchar* place) {
  if (OUTPUT_CHUNK == 16) return *(local const uint4*)place;
  if (OUTPUT_CHUNK == 8) return (uint4)(*(local const uint2*)place, 0, 0);
  return (uint4)(OUTPUT_CHUNK == 4 ? *(local const uint*)place : *(local const ushort*)place, 0, 0, 0);
}

// Stores 16 rows of a warp's sums. They pass through local memory, so that neighbours store neighbouring
// chunks.
INLINE void store_band(global void* output, ADDEND_PARAMETER Tile tile, int row, int column,
                       float sums[2 * BLOCKS(B)][4], local uchar* band, Arguments args) {
  const uint lane = (uint)get_local_id(0) % 32;
  UNROLL for (int j = 0; j < 4 * BLOCKS(B); ++j) {
    const int y = lane / 4 + j % 2 * 8;
    const int x = j / 2 * 8 + lane % 4 * 2;
    uint pair[2];
    UNROLL for (int i = 0; i < 2; ++i) {
      pair[i] = result_of(ADDEND_ARGUMENT tile.starts, tile.part, row + y, column + x + i,
                          sums[j / 2][j % 2 * 2 + i], args);
    }
    local uchar* place = band + (y * BAND_PITCH + x) * OUTPUT_BYTES;
    if (OUTPUT_BYTES == 2) *(local uint*)place = pair[0] | pair[1] << 16;
    if (OUTPUT_BYTES == 4) *(local uint2*)place = (uint2)(pair[0], pair[1]);
  }
  warp_barrier();
  uint4 chunks[BAND_CHUNKS];
  UNROLL for (int i = 0; i < BAND_CHUNKS; ++i) {
    const uint first = (32 * i + lane) * OUTPUT_LANES;
    chunks[i] = local_chunk(band + (first / OWN_COLUMNS * BAND_PITCH + first % OWN_COLUMNS) * OUTPUT_BYTES);
  }
  warp_barrier();
  UNROLL for (int i = 0; i < BAND_CHUNKS; ++i) {
    const uint first = (32 * i + lane) * OUTPUT_LANES;
    store_results(output, tile.starts, tile.part, row + first / OWN_COLUMNS, column + first % OWN_COLUMNS,
                  chunks[i], args);
  }
}

KERNEL product_mma(global void* restrict output, global const uint4* restrict a,
                   global const uint4* restrict b, ADDEND_PARAMETER Arguments args) {
  // Copies to less aligned memory are split, and run at half the speed.
  local uint4 memory[(RING_BYTES > BANDS_BYTES ? RING_BYTES : BANDS_BYTES) / 16]
      __attribute__((aligned(128)));
  const uint ring = address_of(memory);
  const Tile tile = own_tile(args);
  const uint warp = (uint)get_local_id(0) / 32;
  const uint lane = (uint)get_local_id(0) % 32;
  const int first_row = warp / (TILE_COLUMNS / OWN_COLUMNS) * OWN_ROWS;
  const int first_column = warp % (TILE_COLUMNS / OWN_COLUMNS) * OWN_COLUMNS;
  Cursor cursors[2][MOST_FETCHES];
  UNROLL for (int i = 0; i < FETCHES(A); ++i) cursors[A][i] = make_cursor(tile, A, i, args);
  UNROLL for (int i = 0; i < FETCHES(B); ++i) cursors[B][i] = make_cursor(tile, B, i, args);

  UNROLL for (int i = 0; i < STAGES - 1; ++i) {
    copy_slice(a, tile, cursors[A], A, tile.first_depth + i * TILE_DEPTH, ring + i * STAGE_BYTES, args);
    copy_slice(b, tile, cursors[B], B, tile.first_depth + i * TILE_DEPTH, ring + i * STAGE_BYTES, args);
    end_batch();
  }
  float sums[BLOCKS(A)][2 * BLOCKS(B)][4];
  UNROLL for (int i = 0; i < BLOCKS(A); ++i) {
    UNROLL for (int j = 0; j < 8 * BLOCKS(B); ++j) sums[i][j / 4][j % 4] = 0;
  }
  await_batch();
  barrier(CLK_LOCAL_MEM_FENCE);

  uint4 fragments[2][2][MOST_BLOCKS];
  uint reading = ring;
  uint writing = ring + (STAGES - 1) * STAGE_BYTES;
  load_fragments(reading, A, first_row, 0, fragments[0][A]);
  load_fragments(reading, B, first_column, 0, fragments[0][B]);
  _Pragma("unroll 1") for (int depth = tile.first_depth; depth < tile.end_depth; depth += TILE_DEPTH) {
    UNROLL for (int step = 0; step < STEPS; ++step) {
      if (step == STEPS - 1) {
        await_batch();
        barrier(CLK_LOCAL_MEM_FENCE);
        writing = reading;
        reading = reading == ring + (STAGES - 1) * STAGE_BYTES ? ring : reading + STAGE_BYTES;
      }
      load_fragments(reading, A, first_row, (step + 1) % STEPS, fragments[(step + 1) % 2][A]);
      load_fragments(reading, B, first_column, (step + 1) % STEPS, fragments[(step + 1) % 2][B]);
      if (step == 0) copy_slice(a, tile, cursors[A], A, depth + (STAGES - 1) * TILE_DEPTH, writing, args);
      if (step == (STEPS > 2 && STAGES > 2 ? 1 : 0)) {
        copy_slice(b, tile, cursors[B], B, depth + (STAGES - 1) * TILE_DEPTH, writing, args);
        end_batch();
      }
      multiply_fragments(sums, fragments[step % 2][A], fragments[step % 2][B]);
    }
  }

  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < BLOCKS(A); ++i) {
    store_band(output, ADDEND_ARGUMENT tile, tile.row + first_row + 16 * i, tile.column + first_column,
               sums[i], (local uchar*)memory + warp * BAND_BYTES, args);
  }
}
