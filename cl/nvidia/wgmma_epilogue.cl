// The epilogue of gemm_wgmma: that of epilogue.inc, with C as the addend. Each warp finishes its own 16 rows
// of the tile, and waits for no other. They pass through an epilogue buffer in local memory, in subtiles of
// 128 bytes a row, so that stores are coalesced.
//
//    sums in registers --stmatrix--> subtile in local memory --TMA, or aligned stores--> output
//
// A short linked formula of the sums alone is applied in the registers. For any other, see wgmma_strips.cl.
//
// From the host:
//   OUTPUT_BYTES, OUTPUT_CHUNK  the size of an element, and of one aligned store
//   FORMULA, RESULT_CHUNK  defined if a formula is linked; the size of one store of its results
//   PRODUCED_BYTES, PRODUCED_CHUNK  then the same as OUTPUT_BYTES and OUTPUT_CHUNK
//   LINKS_LATE           1 if that is to be applied to the stores
//   BFLOAT               1 if 16-bit elements are bf16, 0 for f16
//   TMA_STORES           1 if the output is a plain, aligned matrix
//   SUBTILES             in a warp's epilogue buffer
//   C_VARIES             BY_ROW, BY_COLUMN or both, added up; 0 where there is no C

#include "epilogue.inc"

#ifdef FORMULA
#include "map_chunk.inc"
#if LINKS_LATE
#define LINKS_STORES 1
#else
#define LINKS_REGISTERS 1
#endif
#endif

#define BY_ROW 1
#define BY_COLUMN 2

#define OUTPUT_LANES (OUTPUT_CHUNK / OUTPUT_BYTES)
#define SUMS (TILE_N / 2)
#define SUBTILE_BYTES (16 * 128)
#define SUBTILE_COLUMNS (128 / OUTPUT_BYTES)
#define BIASES (2 * ((TILE_N + 63) / 64))

INLINE float input_value(uint bits) {
  return SPLITS_F32 ? as_float(bits) : BFLOAT ? as_float(bits << 16) : f16_value(bits);
}

// The bits of an element of A, B or C; 0 outside it.
INLINE uint input_bits(global const uchar* tensor, Place row, Place column) {
  return load_unless(address_of(tensor, row, column, INPUT_BYTES), outside(row, column), INPUT_BYTES).x;
}

INLINE uint c_bits(global const uchar* c, Tile tile, int row, int column, Arguments args) {
  return input_bits(c, row_of(C, tile, row, args), place_of(COLUMNS(C), column, args));
}

// Comes before the main loop, which hides the wait. By column, a lane has a pair out of every 64.
INLINE void prefetch_bias(global const uchar* c, Tile tile, int first_row, uint* bias, Arguments args) {
  UNROLL for (int i = 0; i < BIASES; ++i) {
    if (C_VARIES == BY_ROW && i < 2) bias[i] = c_bits(c, tile, first_row + lane_id() / 4 + 8 * i, 0, args);
    if (C_VARIES == BY_COLUMN)
      bias[i] = c_bits(c, tile, 0, tile.column + i / 2 * 64 + 2 * lane_id() + i % 2, args);
  }
}

INLINE float finished(float sum, uint c, Arguments args) {
#ifdef INTEGER_SUMS
  return sum;
#else
  return finished_sum(args, sum, ALPHA, C_VARIES != 0, input_value(c));
#endif
}

// The work item's four results in one block of eight columns.
INLINE float4 block_results(const float* sums, int block, global const uchar* c, const uint* bias, Tile tile,
                            int first_row, Arguments args) {
  uint added[4] = {0};
  UNROLL for (int i = 0; i < 4; ++i) {
    if (C_VARIES == BY_ROW) added[i] = bias[i / 2];
    if (C_VARIES == BY_ROW + BY_COLUMN) {
      added[i] = c_bits(c, tile, first_row + lane_id() / 4 + i / 2 * 8,
                        tile.column + 8 * block + lane_id() % 4 * 2 + i % 2, args);
    }
  }
  if (C_VARIES == BY_COLUMN) {
    const uint* pair = bias + block / 8 * 2;
    const uint owner = block % 8 * 4 + lane_id() % 4;
    const uint first = from_lane(SPLITS_F32 ? pair[0] : halves(pair[0], pair[1], false), owner);
    added[0] = added[2] = first;
    added[1] = added[3] = SPLITS_F32 ? from_lane(pair[1], owner) : first >> 16;
  }
  sums += 4 * block;
  return (float4)(finished(sums[0], added[0], args), finished(sums[1], added[1], args),
                  finished(sums[2], added[2], args), finished(sums[3], added[3], args));
}

INLINE uint4 linked_in_registers(uint4 elements, Arguments args) {
#if defined(LINKS_REGISTERS) && defined(PAIR_FORMULA)
  const uint words[] = {elements.x, elements.y, elements.z, elements.w};
  return (uint4)(pair_formula(args, words), pair_formula(args, words + 1), pair_formula(args, words + 2),
                 pair_formula(args, words + 3));
#elif defined(LINKS_REGISTERS)
  uint4 results = NO_CHUNK;
  UNROLL for (int lane = 0; lane < 16 / OUTPUT_BYTES; ++lane) {
    const uint2 input = lane_of(elements, lane, OUTPUT_BYTES);
    results = with_lane(results, lane, OUTPUT_BYTES, formula(args, &input));
  }
  return results;
#else
  return elements;
#endif
}

// Puts two blocks into a subtile, `column` columns from its start.
INLINE void fill_subtile(uint subtile, int column, float4 left, float4 right, Arguments args) {
  if (OUTPUT_BYTES == 2) {
    const uint4 pairs =
        (uint4)(rounded_pair(left.x, left.y, BFLOAT), rounded_pair(left.z, left.w, BFLOAT),
                rounded_pair(right.x, right.y, BFLOAT), rounded_pair(right.z, right.w, BFLOAT));
    stmatrix(subtile + swizzled(lane_id() % 16 * 128 + 2 * column + lane_id() / 16 * 16, 128),
             linked_in_registers(pairs, args));
    return;
  }
  UNROLL for (int i = 0; i < 2; ++i) {
    const uint address =
        subtile + swizzled(lane_id() / 4 * 128 + 4 * column + 32 * i + lane_id() % 4 * 8, 128);
    const uint4 words = linked_in_registers(as_uint4(i == 0 ? left : right), args);
    store_local(address, words, 8);
    store_local(address + 8 * 128, words.zwzw, 8);
  }
}

// Neighbouring lanes store neighbouring chunks of a row. `own_row` is the place of row lane_id() % 16.
INLINE void store_subtile(global uchar* output, uint subtile, Tile tile, int first_row, int first_column,
                          Place own_row, Arguments args) {
  const int bytes = OUTPUT_LANES * OUTPUT_BYTES;
  const int width = 128 / bytes < 32 ? 128 / bytes : 32;
  UNROLL for (int pass = 0; pass < 128 / bytes / width; ++pass) {
    const int x = (pass * width + lane_id() % width) * OUTPUT_LANES;
    const bool in_tile = first_column + SUBTILE_COLUMNS <= TILE_N || first_column + x < TILE_N;
    const Place column = place_of(
        COLUMNS(OUTPUT), in_tile ? tile.column + first_column + x : arg_count(COLUMNS(OUTPUT)), args);
    uint4 chunks[16];
    UNROLL for (int i = 0; i < width / 2; ++i) {
      const int y = i * (32 / width) + lane_id() / width;
      chunks[i] = load_local(subtile + swizzled(128 * y + x * OUTPUT_BYTES, 128), bytes);
    }
    // Plain rows follow from the first, so that their places need no registers.
    const int axis = FIRST_AXIS(ROWS(OUTPUT));
    const bool is_plain = HAS_ONE_AXIS(ROWS(OUTPUT)) && ROLE(axis) == 0;
    const Place top = row_of(OUTPUT, tile, first_row + lane_id() / width, args);
    const int rows_left = outside(top, column) ? 0 : arg_count(ROWS(OUTPUT)) - first_row - lane_id() / width;
    UNROLL for (int i = 0; i < width / 2; ++i) {
      const int y = i * (32 / width);
      if (is_plain) {
        global const uchar* first = address_of(output, top, column, OUTPUT_BYTES);
        store_unless((global uchar*)moved_by(first, arg_stride(axis), y * OUTPUT_BYTES), y >= rows_left,
                     chunks[i], bytes);
      } else {
        const int own = y + lane_id() / width;
        const Place row = {from_lane(own_row.offset, own), from_lane(own_row.bits, own)};
        store_unless((global uchar*)address_of(output, row, column, OUTPUT_BYTES), outside(row, column),
                     chunks[i], bytes);
      }
    }
  }
}

// Puts the results from column `first` on into one subtile.
INLINE void fill_from(CONTEXT const float* sums, const uint* bias, Tile tile, int first_row, int first,
                      uint subtile) {
  UNROLL for (int column = 0; column < SUBTILE_COLUMNS; column += 16) {
    const int block = (first + column) / 8;
    if (8 * block >= TILE_N) continue;
    fill_subtile(subtile, column, block_results(sums, block, c, bias, tile, first_row, args),
                 block_results(sums, block + 1, c, bias, tile, first_row, args), args);
  }
}

// `subtiles` are the warp's own, and `turn` counts those that it has filled.
INLINE void epilogue(CONTEXT const float* sums, const uint* bias, Tile tile, int first_row, uint subtiles,
                     uint* turn) {
  const Place own_row = row_of(OUTPUT, tile, first_row + lane_id() % 16, args);
  UNROLL for (int first = 0; first < TILE_N; first += SUBTILE_COLUMNS) {
    const uint subtile = subtiles + (*turn)++ % SUBTILES * SUBTILE_BYTES;
    if (TMA_STORES && lane_id() == 0) tma_wait_for_reads(SUBTILES - 1);
    warp_barrier();
    fill_from(PASS sums, bias, tile, first_row, first, subtile);
    if (TMA_STORES) proxy_fence();
    warp_barrier();
    if (TMA_STORES && lane_id() == 0) {
      tma_store(
          maps + OUTPUT * TENSOR_MAP_BYTES,
          (int3)(tile.column + first, first_row, over_map_stride(OUTPUT, matrix_start(OUTPUT, tile, args))),
          subtile);
    }
    if (!TMA_STORES) store_subtile(output, subtile, tile, first_row, first, own_row, args);
  }
}

// One f32 result, by itself.
INLINE void store_again(CONTEXT uint offset, float result) {
#ifdef LINKS_STORES
  const int chunk = offset / OUTPUT_LANES;
  const uint4 linked = linked_chunk(PASS fetch_operands(PASS chunk), chunk, (uint4)(as_uint(result)));
  store_unless(output + (ulong)offset * RESULT_BYTES, 0,
               narrow_element(linked, offset % OUTPUT_LANES, RESULT_BYTES), RESULT_BYTES);
#else
  store_unless(output + (ulong)offset * 4, 0, linked_in_registers(as_uint(result), args), 4);
#endif
}

// A bit for each sum that is not finite.
INLINE ulong failed_sums(const float* sums) {
  float probe = 0;
  UNROLL for (int i = 0; i < SUMS; ++i) probe = fma(sums[i], 0.0f, probe);
  if (probe == 0) return 0;
  ulong failed = 0;
  UNROLL for (int i = 0; i < SUMS; ++i) failed |= (ulong)!isfinite(sums[i]) << i;
  return failed;
}

INLINE float operand_value(int operand, global const uchar* tensor, Place row, int k, Arguments args) {
  const Place column = place_of(COLUMNS(operand), k, args);
  if (STORED_BYTES(operand) == 4) return as_float(input_bits(tensor, row, column));
  uint parts[3];
  UNROLL for (int plane = 0; plane < 3; ++plane) {
    parts[plane] = load_unless(address_of(tensor, row, column, 2) + 2l * plane * arg_plane_stride(operand),
                               outside(row, column), 2)
                       .x;
  }
  return from_stored_parts(parts[0], parts[1], parts[2]);
}

// Where splitting f32 went wrong, the warp takes each such sum again in ordinary f32 arithmetic.
INLINE void redo_sums(CONTEXT ulong failed, Tile tile, int first_row) {
  NO_UNROLL for (uint lanes = ballot(failed != 0); lanes != 0; lanes = ballot(failed != 0)) {
    const uint owner = 31 - clz(lanes);
    const uint i = from_lane(63 - clz(failed), owner);
    if (lane_id() == owner) failed ^= 1ul << i;
    const int m = first_row + owner / 4 + i / 2 % 2 * 8;
    const int n = tile.column + i / 4 * 8 + owner % 4 * 2 + i % 2;
    const Place row = row_of(OUTPUT, tile, m, args);
    const Place column = place_of(COLUMNS(OUTPUT), n, args);
    if (outside(row, column)) continue;
    const Place of_a = row_of(A, tile, m, args);
    const Place of_b = row_of(B, tile, n, args);
    float sum = 0;
    NO_UNROLL for (int k = lane_id(); k < arg_k_tiles * TILE_K; k += 32) {
      sum = fma(operand_value(A, a, of_a, k, args), operand_value(B, b, of_b, k, args), sum);
    }
    UNROLL for (int apart = 16; apart > 0; apart /= 2) {
      sum += as_float(from_lane(as_uint(sum), lane_id() ^ apart));
    }
    const float result = finished(sum, C_VARIES ? c_bits(c, tile, m, n, args) : 0, args);
    warp_barrier();
    if (lane_id() != 0) continue;
    if (TMA_STORES) tma_wait_for_stores();
    store_again(PASS row.offset + column.offset, result);
  }
}

// For tensorop 0.3
