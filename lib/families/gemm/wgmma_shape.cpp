// How gemm_wgmma shares out a multiprocessor's registers and local memory, and how it reads each operand.

#include "families/gemm/block_product.hpp"
#include "families/gemm/wgmma.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

constexpr int fewest_registers = 24;

Loader loader_of(const Layout& view, int size, int tile_mn, const GemmWgmma& tiling) {
  using Kind = Loader::Kind;
  const bool whole_panels = tile_mn % 64 == 0;
  if (size == 2 && tiling.tma != 0 && view.suits_tma(view.columns, size)) return {Kind::tma};
  if (size == 2 && tiling.tma != 0 && whole_panels && view.suits_tma(view.rows, size))
    return {Kind::tma, false};

  const std::int64_t mn_stride = std::abs(view.rows.back().stride);
  Loader loader;
  if (const int along_k = view.lanes(view.columns, size); along_k > 1) {
    loader = {Kind::along_k, true, along_k};
  } else if (const int along_mn = view.lanes(view.rows, size); along_mn > 1 && whole_panels) {
    loader = {Kind::along_mn, false, along_mn};
  } else if (mn_stride * size > 16 && mn_stride > std::abs(view.columns.back().stride)) {
    loader.kind = Kind::along_k;
  }
  loader.by_cp_async = size == 2 && loader.lanes > 1;
  loader.reused =
      loader.by_cp_async && loader.k_major && view.columns.size() > 1 && view.columns.back().extent < 32;
  const int chunk = loader.by_cp_async ? loader.lanes : 16 / size;
  const int mn_step = loader.kind == Kind::gather ? 32 : loader.k_major ? 128 * chunk / tiling.tile_k : 64;
  const auto mn_chunks = static_cast<int>(divide_up(tile_mn, mn_step));
  const int elements = mn_chunks * mn_step * tiling.tile_k / 128;
  loader.loads = elements / loader.lanes;
  // The places along one axis follow from the first.
  loader.rows = view.rows.size() == 1 ? 1 : mn_chunks * (loader.k_major ? 1 : chunk / loader.lanes);
  loader.registers = 2 * loader.rows + (loader.by_cp_async ? 4 : elements);
  return loader;
}

Loader decoder_of(const Blocks& blocks, const GemmWgmma& tiling) {
  const int weights = weights_in_chunk(blocks);
  const auto chunks = static_cast<int>(divide_up(tiling.tile_n * tiling.tile_k / weights, 128));
  // It holds two K tiles of codes, with their scales and zero points.
  return {.kind = Loader::Kind::decode,
          .loads = chunks,
          .rows = 1,
          .registers = 2 * chunks * (weights * blocks.bits / 32 + 2) + 8};
}

// The tensor cores round towards zero, which adds up along a run. So do the roundings of equal terms in f32,
// which in a long sum must stay below one term.
std::int64_t longest_run(const Contraction& gemm) {
  if (multiplies_integers(gemm)) return max_index;
  if (gemm.dtype() == DType::f32) return gemm.k() > 32768 ? 4096 : 16384;
  return gemm.dtype() == DType::bf16 ? 65536 : 16384;
}

}  // namespace

bool multiplies_float8(const Contraction& gemm) {
  return is_float(gemm.factors[0].format.pairs_of.value_or(DType::boolean));
}

bool multiplies_integers(const Contraction& gemm) {
  return is_integer(gemm.factors[0].format.pairs_of.value_or(DType::boolean));
}

WgmmaShape::WgmmaShape(const Contraction& gemm, const GemmWgmma& tiling) {
  const int size = size_of(gemm.dtype());
  const int result_size = size_of(gemm.result());
  loaders = {loader_of(gemm.factors[0].layout, stored_bytes(gemm.factors[0]), tiling.tile_m, tiling),
             loader_of(gemm.factors[1].layout, stored_bytes(gemm.factors[1]), tiling.tile_n, tiling)};
  if (const std::optional<Blocks>& blocks = gemm.factors[1].format.blocks)
    loaders[1] = decoder_of(*blocks, tiling);
  parts = multiplies_float8(gemm) && tiling.tile_n > 128 ? 2 : 1;
  output_lanes = gemm.output.lanes(gemm.output.columns, result_size);
  tma_stores = tiling.tma != 0 && !gemm.epilogue.linked_operands &&
               (tiling.tile_n * result_size % 128 == 0 || gemm.n() <= tiling.tile_n) &&
               gemm.output.suits_tma(gemm.output.columns, result_size);
  subtiles = gemm.epilogue.linked_operands ? static_cast<int>(divide_up(tiling.tile_n * result_size, 128))
             : tiling.tma != 0             ? 2
                                           : 1;

  // The driver keeps 1 KiB for each group, and another goes to alignment.
  const int room = (228 << 10) / tiling.residents - 2048 - tiling.tile_m * 128 * subtiles;
  most_stages = room / ((size == 4 ? 6 : 2) * tiling.tile_k * (tiling.tile_m + tiling.tile_n) + 16);

  const int warpgroups = tiling.consumers() + tiling.producers;
  const int even = std::min(512 / (tiling.residents * warpgroups), 255) / 8 * 8;
  const int fetched = gemm.epilogue.linked_operands.value_or(0) > 0 ? 8 : 0;
  const int partial = multiplies_float8(gemm) ? tiling.tile_n / 2 / parts : 0;
  const auto wanted = static_cast<int>(round_up(
      size == 4 ? tiling.tile_n + 40 : partial + tiling.tile_n / 2 + (tma_stores ? 40 : 56 + fetched), 8));
  const int most = (even * warpgroups - fewest_registers * tiling.producers) / tiling.consumers() / 8 * 8;
  consumer_registers = std::max(even, std::min(wanted, most));
  producer_registers =
      (even * warpgroups - consumer_registers * tiling.consumers()) / tiling.producers / 8 * 8;
  // ptxas wants one wgmma's operands to fit the even share.
  spills = even < tiling.tile_n / 2 + 26 || consumer_registers < wanted ||
           producer_registers < loaders[0].registers + loaders[1].registers + 20;

  tiles = product(gemm.batch) * divide_up(gemm.m(), tiling.tile_m) * divide_up(gemm.n(), tiling.tile_n);
  k_tiles = divide_up(gemm.k(), tiling.tile_k);
  split_tiles =
      even_piece(k_tiles, std::min(divide_up(k_tiles, tiling.split_k), longest_run(gemm) / tiling.tile_k));
  splits = divide_up(k_tiles, split_tiles);
}

}  // namespace tensorop
