// The cost model of gemm_wgmma. A tile takes as long as the slowest of what works on it side by side: the
// consumers, the producers, the pipeline's depth and the L2 cache. Its constants are in wgmma_constants.hpp.

#include <algorithm>
#include <cmath>

#include "families/gemm/wgmma.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// The largest, and more where others come near it.
double soft_maximum(double power, std::initializer_list<double> terms) {
  double sum = 0;
  for (const double term : terms) sum += std::pow(term, power);
  return std::pow(sum, 1 / power);
}

// What one operand, or both, asks of a producer.
struct LoadCost {
  double issue = 0;       // Cycles for a K tile.
  double setup = 0;       // Cycles for a new output tile.
  double tile_bytes = 0;  // From the L2 cache, for a K tile.
  double all_bytes = 0;   // Of the whole operand.
};

double cycles_a_load(const WgmmaCosts& fitted, const Loader& loader, const Layout& view, int size, bool f32) {
  const auto mn_bytes = static_cast<double>(std::abs(view.rows.back().stride) * size);
  const auto k_bytes = static_cast<double>(std::abs(view.columns.back().stride) * size);
  if (loader.by_cp_async) {
    const bool straddles_lines = std::fmod(loader.k_major ? mn_bytes : k_bytes, 128) != 0;
    return (f32 ? 3 : 1) * (fitted.cp_async_cycles + (loader.lanes < 8 ? fitted.cp_async_narrow_cycles : 0) +
                            (loader.reused ? fitted.cp_async_reused_cycles : 0) +
                            (straddles_lines ? fitted.cp_async_straddling_cycles : 0));
  }
  const double splitting = f32 ? fitted.split_f32_cycles * loader.lanes : 0;
  if (loader.lanes > 1) return fitted.vector_load_cycles + splitting;
  const bool gathers = loader.kind == Loader::Kind::gather;
  const double lines = std::min(gathers ? mn_bytes / 4 : k_bytes / 2, 32.0);
  return (gathers ? fitted.gathered_load_cycles : fitted.scalar_load_cycles) +
         fitted.cache_line_cycles * lines + splitting;
}

void add_load_cost(const WgmmaCosts& fitted, const Contraction& gemm, int operand, const Loader& loader,
                   const GemmWgmma& tiling, LoadCost& cost) {
  const Layout& view = gemm.factors[operand].layout;
  const int size = stored_bytes(gemm.factors[operand]);
  const std::optional<Blocks>& blocks = gemm.factors[operand].format.blocks;
  const double element_bytes = blocks                                    ? blocks->bits / 8.0
                               : plane_stride(gemm.factors[operand]) > 0 ? 6
                                                                         : size;
  const auto mn = static_cast<double>(operand == 0 ? gemm.m() : gemm.n());
  // Narrow tiles across rows read little of each page of memory.
  const double narrow = view.rows.back().stride == 1
                            ? fitted.narrow_tile_waste / (operand == 0 ? tiling.tile_m : tiling.tile_n)
                            : 0;
  cost.all_bytes += element_bytes * (1 + narrow) *
                    std::min(static_cast<double>(view.span(gemm.batch)),
                             mn * static_cast<double>(product(gemm.batch) * gemm.k()));

  const bool by_tma = loader.kind == Loader::Kind::tma;
  const bool along_k = loader.kind == Loader::Kind::along_k;
  // Half lines and scattered elements take more of the cache than they have bytes.
  double waste = (by_tma || along_k) && tiling.tile_k * size < 128 ? fitted.half_line_waste : 0;
  const std::int64_t nearest =
      std::min(std::abs(view.rows.back().stride), std::abs(view.columns.back().stride));
  if (!by_tma && !blocks && loader.lanes == 1)
    waste +=
        fitted.scattered_waste * static_cast<double>(std::clamp<std::int64_t>(nearest, 1, 32 / size) - 1);
  cost.tile_bytes += element_bytes * tiling.tile_k * mn /
                     std::ceil(mn / (operand == 0 ? tiling.tile_m : tiling.tile_n)) * (1 + waste);
  // TMA is slow to fill rows that do not exist.
  if (by_tma)
    cost.issue +=
        fitted.tma_missing_row_cycles * std::max((operand == 0 ? tiling.tile_m : tiling.tile_n) - mn, 0.0);
  constexpr double decoding_cycles = 0.03;  // About seven instructions a pair, on 128 lanes.
  if (blocks) cost.issue += decoding_cycles * tiling.tile_n * tiling.tile_k;
  if (by_tma || blocks) return;

  const int columns = along_k && loader.by_registers() ? 16 / size / loader.lanes : 1;
  cost.issue += loader.loads * cycles_a_load(fitted, loader, view, size, gemm.dtype() == DType::f32) +
                fitted.k_axis_cycles * columns * static_cast<double>(view.columns.size() - 1);
  cost.setup += fitted.setup_row_axis_cycles * loader.rows * static_cast<double>(view.rows.size() - 1);
}

double gemm_microseconds(const WgmmaCosts& fitted, const Contraction& gemm, const GemmWgmma& tiling,
                         const Features& features) {
  const WgmmaShape shape(gemm, tiling);
  const auto& [a, b] = shape.loaders;
  LoadCost load{.issue = fitted.k_tile_cycles, .setup = fitted.setup_cycles};
  add_load_cost(fitted, gemm, 0, a, tiling, load);
  add_load_cost(fitted, gemm, 1, b, tiling, load);

  const bool f32 = gemm.dtype() == DType::f32;
  const bool held = a.by_registers() || b.by_registers();
  const auto k_tiles = static_cast<double>(shape.split_tiles);
  const auto splits = static_cast<double>(shape.splits);
  const double work = static_cast<double>(shape.tiles) * splits;
  const double waves = std::ceil(work / features.compute_units);
  const double overlap = std::pow(std::min<double>(waves, tiling.residents), fitted.resident_overlap);
  const double n = tiling.tile_n;
  const double outputs = static_cast<double>(std::min<std::int64_t>(tiling.tile_m, gemm.m())) * n;
  const double size = size_of(gemm.result());

  const double multiply = (f32 ? 6 : 1) * tiling.tile_k / 32.0 * fitted.multiply_cycles *
                          soft_maximum(fitted.multiply_sharpness, {n, (n + fitted.multiply_a_columns) / 2});
  // A formula that is linked late works beside the next tile's products.
  const bool is_late = gemm.epilogue.linked_operands.has_value();
  constexpr double formula_cycles = 0.16;  // About 20 instructions a result, on 128 lanes.
  const double formula = is_late ? formula_cycles * outputs / splits : 0;
  const double epilogue = fitted.epilogue_cycles +
                          n * (shape.tma_stores || is_late ? fitted.tma_store_cycles * size
                                                           : fitted.plain_store_cycles / shape.output_lanes) +
                          fitted.output_byte_cycles * outputs * size;
  const double consumers =
      std::max(multiply * tiling.consumers(),
               (multiply + (f32 || multiplies_float8(gemm) ? fitted.add_f32_cycles : 0)) / overlap) *
      k_tiles;
  const double setups = load.setup * std::min<double>(tiling.producers, k_tiles);
  // A decoder loads one K tile ahead, so it waits only for its own instructions.
  const double latency = b.kind == Loader::Kind::decode ? 1.5 * load.issue
                         : held ? fitted.register_latency_cycles + fitted.register_latency_share * load.issue
                                : fitted.async_latency_share * load.issue;
  const double waiting =
      (latency * k_tiles + fitted.setup_latency_share * setups) / tiling.producers / overlap;
  const double pipeline =
      k_tiles * ((held ? 0 : fitted.async_stage_cycles) + multiply + fitted.stage_issue_share * load.issue) /
      tiling.stages / overlap;
  const double tile =
      soft_maximum(fitted.tile_sharpness,
                   {std::max(consumers, formula) + epilogue / splits / overlap, waiting, pipeline,
                    load.issue * k_tiles + setups, load.tile_bytes * k_tiles / fitted.l2_bytes_a_cycle});

  const double merge = splits > 1 ? fitted.merge_cycles + fitted.merge_sum_cycles * splits * outputs : 0;
  const double bytes =
      load.all_bytes +
      size * static_cast<double>(gemm.outputs() * (1 + gemm.epilogue.linked_operands.value_or(0))) +
      (splits > 1 ? 8 * work * outputs : 0);
  const double memory = bytes / (bytes > fitted.cached_bytes ? fitted.memory_rate : fitted.cached_rate);
  const bool tma_loads = a.kind == Loader::Kind::tma || b.kind == Loader::Kind::tma;
  const double start = fitted.launch_time + (tiling.tma != 0 ? fitted.tensor_maps_time : 0) +
                       (tma_loads ? fitted.tma_loads_time : 0);
  return start +
         (merge + formula * splits + fitted.first_tile_share * (latency + load.setup)) /
             fitted.cycles_a_microsecond +
         soft_maximum(
             fitted.launch_sharpness,
             {(waves * tile - std::max(formula - consumers, 0.0)) / fitted.cycles_a_microsecond, memory});
}

double packing_microseconds(const WgmmaCosts& fitted, const Contraction& gemm) {
  double bytes = 0;
  for (const Factor& factor : gemm.factors) {
    if (const std::optional<Layout>& source = factor.source; source && !factor.constant)
      bytes += static_cast<double>(length_of(source->rows) * packed_pitch(*source)) *
               (gemm.dtype() == DType::f32 ? 10 : 4);
  }
  return bytes == 0
             ? 0
             : fitted.pack_launch_time + bytes / (bytes > fitted.pack_cached_bytes ? fitted.pack_memory_rate
                                                                                   : fitted.pack_cached_rate);
}

}  // namespace

double estimated_time(std::span<const Contraction> gemms, const GemmWgmma& tiling, const Features& features,
                      const WgmmaCosts& fitted) {
  double total = 0;
  for (const Contraction& gemm : gemms)
    total += packing_microseconds(fitted, gemm) + gemm_microseconds(fitted, gemm, tiling, features);
  return total;
}

}  // namespace tensorop
