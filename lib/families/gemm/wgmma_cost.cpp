// The cost model of gemm_wgmma. A tile takes as long as the slowest of what works on it side by side: the
// consumers, the producers, the pipeline's depth and the L2 cache. The constants are least-squares fits to
// times on an H100; docs/gemm.md says how near they come.

#include <algorithm>
#include <cmath>

#include "families/gemm/wgmma.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

constexpr double cycles_a_microsecond = 1700;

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

double elements_spanned(const Layout& view, const Shape& batch) {
  std::int64_t span = 1;
  for (const Side* side : {&view.rows, &view.columns}) {
    for (const LayoutAxis& axis : *side) span += (axis.extent - 1) * std::abs(axis.stride);
  }
  for (std::size_t axis = 0; axis < batch.size(); ++axis)
    span += (batch[axis] - 1) * view.batch_strides[axis];
  return static_cast<double>(span);
}

double cycles_a_load(const Loader& loader, const Layout& view, int size, bool f32) {
  const auto mn_bytes = static_cast<double>(std::abs(view.rows.back().stride) * size);
  const auto k_bytes = static_cast<double>(std::abs(view.columns.back().stride) * size);
  if (loader.by_cp_async) {
    const bool straddles_lines = std::fmod(loader.k_major ? mn_bytes : k_bytes, 128) != 0;
    return (f32 ? 3 : 1) *
           (19.7 + (loader.lanes < 8 ? 4.2 : 0) + (loader.reused ? 25.9 : 0) + (straddles_lines ? 11.6 : 0));
  }
  const double splitting = f32 ? 14.9 * loader.lanes : 0;
  if (loader.lanes > 1) return 27.4 + splitting;
  const bool gathers = loader.kind == Loader::Kind::gather;
  const double lines = std::min(gathers ? mn_bytes / 4 : k_bytes / 2, 32.0);
  return (gathers ? 12.5 : 30) + 0.55 * lines + splitting;
}

void add_load_cost(const Contraction& gemm, int operand, const Loader& loader, const WgmmaTiling& tiling,
                   LoadCost& cost) {
  const Layout& view = gemm.operands[operand];
  const int size = gemm.stored_bytes(operand);
  const double element_bytes = gemm.plane_stride(operand) > 0 ? 6 : size;
  const auto mn = static_cast<double>(operand == 0 ? gemm.m() : gemm.n());
  // Narrow tiles across rows read little of each page of memory.
  const double narrow = view.rows.back().stride == 1 ? 0.8 / (operand == 0 ? tiling.m : tiling.n) : 0;
  cost.all_bytes +=
      element_bytes * (1 + narrow) *
      std::min(elements_spanned(view, gemm.batch), mn * static_cast<double>(product(gemm.batch) * gemm.k()));

  const bool by_tma = loader.kind == Loader::Kind::tma;
  const bool along_k = loader.kind == Loader::Kind::along_k;
  // Half lines and scattered elements take more of the cache than they have bytes.
  double waste = (by_tma || along_k) && tiling.k * size < 128 ? 0.59 : 0;
  const std::int64_t nearest =
      std::min(std::abs(view.rows.back().stride), std::abs(view.columns.back().stride));
  if (!by_tma && loader.lanes == 1)
    waste += 1.06 * static_cast<double>(std::clamp<std::int64_t>(nearest, 1, 32 / size) - 1);
  cost.tile_bytes +=
      element_bytes * tiling.k * mn / std::ceil(mn / (operand == 0 ? tiling.m : tiling.n)) * (1 + waste);
  // TMA is slow to fill rows that do not exist.
  if (by_tma) cost.issue += 8 * std::max((operand == 0 ? tiling.m : tiling.n) - mn, 0.0);
  if (by_tma) return;

  const int columns = along_k && loader.by_registers() ? 16 / size / loader.lanes : 1;
  cost.issue += loader.loads * cycles_a_load(loader, view, size, gemm.dtype == DType::f32) +
                16.0 * columns * static_cast<double>(view.columns.size() - 1);
  cost.setup += 20.5 * loader.rows * static_cast<double>(view.rows.size() - 1);
}

double gemm_microseconds(const Contraction& gemm, const WgmmaTiling& tiling, const Limits& limits) {
  const WgmmaShape shape(gemm, tiling);
  const auto& [a, b] = shape.loaders;
  LoadCost load{.issue = 105, .setup = 80};
  add_load_cost(gemm, 0, a, tiling, load);
  add_load_cost(gemm, 1, b, tiling, load);

  const bool f32 = gemm.dtype == DType::f32;
  const bool held = a.by_registers() || b.by_registers();
  const auto k_tiles = static_cast<double>(shape.split_tiles);
  const auto splits = static_cast<double>(shape.splits);
  const double work = static_cast<double>(shape.tiles) * splits;
  const double turns = std::ceil(work / limits.compute_units);
  // Groups on one multiprocessor hide a little of each other's waiting.
  const double overlap = std::pow(std::min<double>(turns, tiling.residents), 0.27);
  const double n = tiling.n;
  const double outputs = static_cast<double>(std::min<std::int64_t>(tiling.m, gemm.m())) * n;
  const double size = size_of(gemm.result);

  const double multiply = (f32 ? 6 : 1) * tiling.k / 32.0 * 1.06 * soft_maximum(4.5, {n, (n + 102) / 2});
  const double epilogue =
      400 + n * (shape.tma_stores ? 0.69 * size : 13.5 / shape.output_lanes) + 0.048 * outputs * size;
  const double consumers =
      std::max(multiply * tiling.consumers(), (multiply + (f32 ? 54 : 0)) / overlap) * k_tiles +
      epilogue / splits / overlap;
  const double setups = load.setup * std::min<double>(tiling.producers, k_tiles);
  const double latency = held ? 300 + 0.46 * load.issue : 0.11 * load.issue;
  const double waiting = (latency * k_tiles + 0.11 * setups) / tiling.producers / overlap;
  const double pipeline =
      k_tiles * ((held ? 0 : 108) + multiply + 0.71 * load.issue) / tiling.stages / overlap;
  const double tile = soft_maximum(
      3, {consumers, waiting, pipeline, load.issue * k_tiles + setups, load.tile_bytes * k_tiles / 73.5});

  const double merge = splits > 1 ? 2000 + 0.142 * splits * outputs : 0;
  const double bytes = load.all_bytes +
                       size * static_cast<double>(product(gemm.batch) * gemm.m() * gemm.n()) +
                       (splits > 1 ? 8 * work * outputs : 0);
  const double memory = bytes / (bytes > 36e6 ? 2.91e6 : 4.3e6);
  const bool tma_loads = a.kind == Loader::Kind::tma || b.kind == Loader::Kind::tma;
  const double start = 4.35 + (tiling.tma ? 0.23 : 0) + (tma_loads ? 0.22 : 0);
  return start + (merge + 1.45 * (latency + load.setup)) / cycles_a_microsecond +
         soft_maximum(4, {turns * tile / cycles_a_microsecond, memory});
}

double packing_microseconds(const Contraction& gemm) {
  double bytes = 0;
  for (const std::optional<Layout>& source : gemm.sources) {
    if (source)
      bytes += static_cast<double>(length_of(source->rows) * packed_pitch(*source)) *
               (gemm.dtype == DType::f32 ? 10 : 4);
  }
  return bytes == 0 ? 0 : 5.2 + bytes / (bytes > 24e6 ? 2.92e6 : 5.1e6);
}

}  // namespace

double estimated_time(std::span<const Contraction> gemms, const WgmmaTiling& tiling, const Limits& limits) {
  double total = 0;
  for (const Contraction& gemm : gemms)
    total += packing_microseconds(gemm) + gemm_microseconds(gemm, tiling, limits);
  return total;
}

}  // namespace tensorop
