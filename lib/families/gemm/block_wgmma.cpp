// Plans the products of many rows with quantised weights on Hopper's tensor cores.

#include "families/gemm/block_product.hpp"
#include "families/gemm/split_k.hpp"
#include "families/gemm/wgmma_instruction.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

struct BlockTiling {
  static constexpr std::int64_t tile_k = 128;
  static constexpr std::int64_t local_limit = 227 << 10;
  static constexpr std::int64_t spare_bytes = 1024 + 256;  // For aligning the tiles, and for the mbarriers.
  static constexpr std::int64_t longest_run = 16384;       // Tensor cores truncate as they add.

  int tile_n;
  SplitK split_k;
  std::int64_t groups;
  std::int64_t stage_bytes;
  std::int64_t stages;

  BlockTiling(const Contraction& gemm, const BlockWgmma& kernel)
      : tile_n(kernel.group / 2 - 64),
        split_k(gemm.k(), kernel.split_k, tile_k, longest_run),
        groups(divide_up(gemm.m(), kernel.tile_m) * divide_up(gemm.n(), tile_n) * split_k.splits),
        stage_bytes(2 * tile_k * kernel.tile_m + 4 * tile_k * tile_n * slot_words(gemm) /
                                                     weights_in_chunk(gemm.factors[1].format.blocks.value())),
        stages(std::min<std::int64_t>((local_limit - spare_bytes) / stage_bytes, 6)) {}
};

// A K tile takes as long as the slowest of multiplying, decoding and loading.
double estimated_cycles(const Contraction& gemm, const BlockWgmma& kernel, const Features& features) {
  constexpr double group_cycles = 4000;
  constexpr double reduction_cycles = 5000;
  const BlockTiling tiling(gemm, kernel);
  const double outputs = kernel.tile_m * tiling.tile_n;
  const double k_tile =
      std::max({outputs / 16, 300 + 2.0 * tiling.tile_n, static_cast<double>(tiling.stage_bytes) / 36});
  const auto k_tiles =
      static_cast<double>(tiling.split_k.length * tiling.split_k.launches) / BlockTiling::tile_k;
  const auto waves = static_cast<double>(divide_up(tiling.groups, features.compute_units));
  const double partial_sums = static_cast<double>(tiling.split_k.splits * gemm.outputs());
  return waves * (group_cycles + outputs / 8 + k_tiles * k_tile) +
         (tiling.split_k.splits > 1 ? reduction_cycles + partial_sums / 250 : 0);
}

}  // namespace

std::vector<Choice> BlockWgmma::choices(const Contraction& gemm, const Features& features) {
  if (!features.wgmma || size_of(gemm.dtype()) != 2) return {};
  std::vector<BlockWgmma> kernels;
  for (const int tile_m : {32, 64, 128, 192, 256}) {
    for (const int consumers : {2, 1, 3}) {
      for (const int splits : {1, 2, 3, 4, 8}) {
        const BlockWgmma kernel{{128 * (consumers + 1)}, tile_m, splits};
        const BlockTiling tiling(gemm, kernel);
        const bool spills = consumers == 3 && tile_m > 128;
        if (!spills && tiling.stages >= 3 && tiling.split_k.splits == splits &&
            (tile_m == 32 || tile_m < 2 * gemm.m()))
          kernels.push_back(kernel);
      }
    }
  }
  std::ranges::stable_sort(
      kernels, {}, [&](const BlockWgmma& kernel) { return estimated_cycles(gemm, kernel, features); });
  std::erase_if(kernels, [&, rank = 0](const BlockWgmma& kernel) mutable {
    return ++rank > 6 && (kernel.group != 384 || kernel.split_k > 2);
  });
  return {kernels.begin(), kernels.end()};
}

void BlockWgmma::emit(const Contraction& gemm, Destination& to) const {
  const BlockTiling tiling(gemm, *this);
  const bool bfloat = gemm.dtype() == DType::bf16;
  LaunchBuilder launch(*this);
  launch.relies_on(FastPath::gemm_wgmma);
  define_wgmma("WGMMA", {.n = tile_m, .bfloat = bfloat, .a_in_registers = true}, launch);
  launch.define_flag("BFLOAT", bfloat);
  launch.define("TILE_M", tile_m);
  launch.define("TILE_N", tiling.tile_n);
  launch.define("STAGES", tiling.stages);
  if (tiling.tile_n == 128 && tile_m > 128) {
    launch.define("PRODUCER_REGISTERS", 56);
    launch.define("CONSUMER_REGISTERS", 224);
  }
  launch.divisor("row_tiles", divide_up(gemm.m(), tile_m));
  launch.divisor("splits", tiling.split_k.splits);
  add_chunked_launches(gemm, tiling.split_k, launch, tiling.groups,
                       (BlockTiling::spare_bytes + tiling.stages * tiling.stage_bytes) / 4, 2, to);
}

}  // namespace tensorop
