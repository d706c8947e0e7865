// Plans the products of a few rows with quantised weights, which are as quick as the weights can be read.

#include <cmath>

#include "families/gemm/block_product.hpp"
#include "families/gemm/split_k.hpp"
#include "families/reduce/row_lanes.hpp"
#include "plan/arithmetic.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

std::int64_t chunks_in_row(const Contraction& gemm) {
  return divide_up(gemm.k(), weights_in_chunk(gemm.factors[1].format.blocks.value()));
}

int rows_at_a_time(const Contraction& gemm) {
  return gemm.m() > 1 ? 4 : 1;
}

// A's rows are filled up with zeros to whole chunks of weights.
void add_row_launches(Contraction gemm, std::int64_t longest, LaunchBuilder& launch, std::int64_t groups,
                      std::int64_t scratch_words, int most_lanes, Destination& to, bool prefetches = false) {
  const Blocks blocks = gemm.factors[1].format.blocks.value();
  const int weights = weights_in_chunk(blocks);
  const SplitK split_k(gemm.k(), 1, weights, longest);
  align_lines(gemm.factors[0], gemm.batch, weights, to);
  launch.argument("chunks", chunks_in_row(gemm));
  launch.argument("pitch", gemm.factors[1].mn_stride() / weights);
  add_gemm_launches(gemm, split_k, output_lanes(gemm, split_k, most_lanes),
                    {chunk_type(16), chunk_type(weights * blocks.bits / 8)}, launch, groups, to,
                    scratch_words, prefetches);
}

// The pipeline's stages, and after them the warps' sums in the same place.
std::int64_t local_words(const Contraction& gemm, const BlockMma& kernel) {
  const Format& format = gemm.factors[1].format;
  const int slot =
      weights_in_chunk(format.blocks.value()) * format.blocks->bits / 32 + (format.zero_point ? 2 : 1);
  return std::max<std::int64_t>(
      kernel.group / 32 * round_up(gemm.m(), 8) * kernel.tile_n,
      std::int64_t{kernel.stages} * kernel.batch * kernel.tile_n / 8 * kernel.group * slot);
}

}  // namespace

std::vector<Choice> BlockGemv::choices(const Contraction& gemm, const Features& features) {
  constexpr std::int64_t most_rows = 64;
  if (gemm.m() > most_rows) return {};
  const int columns = rows_at_a_time(gemm) > 1 || features.few_registers ? 2 : 4;
  const LaunchSettings group = groups_of(features.gpu ? 128 : 16, features);
  const int sharing =
      features.gpu ? floor_power_of_two(std::min<std::int64_t>(chunks_in_row(gemm) / 2, 64)) : 1;
  const BlockGemv preferred{group, std::min(sharing, group.group), columns};
  std::vector<Choice> result;
  add_varied(result, preferred, &BlockGemv::columns, {6 - columns});
  for (const int threads : {1, 16, 32, 64, 128}) {
    if (threads <= group.group) result.emplace_back(with(preferred, &BlockGemv::row_threads, threads));
  }
  return result;
}

void BlockGemv::emit(const Contraction& gemm, Destination& to) const {
  const int rows = rows_at_a_time(gemm);
  const std::int64_t row_blocks = divide_up(gemm.m(), rows);
  LaunchBuilder launch(*this);
  define_row_lanes(launch, {group, row_threads}, "Real", to.features);
  launch.define_type("factor", gemm.dtype());
  launch.define("THREAD_M", rows);
  launch.define("THREAD_N", columns);
  launch.divisor("row_blocks", row_blocks);
  // llvmpipe ends a shader's loops after 65,535 rounds in all.
  const std::int64_t longest = to.features.gpu || to.features.serial_items ? 1 << 16 : 2048;
  add_row_launches(gemm, longest, launch,
                   divide_up(row_blocks * divide_up(gemm.n(), columns), group / row_threads), 0, columns, to);
}

std::vector<Choice> BlockMma::choices(const Contraction& gemm, const Features& features) {
  constexpr std::int64_t most_rows = 64;
  if (GemmMma::fit(gemm, features) == Fit::none || gemm.m() > most_rows) return {};
  const std::int64_t steps = divide_up(chunks_in_row(gemm), 4);
  // Wider tiles read A less often, but only narrow ones keep a device busy with few columns.
  const std::int64_t unit_columns = gemm.n() / features.compute_units;
  const int wanted_tile = gemm.m() > 8 && unit_columns >= 96   ? 64
                          : gemm.m() > 4 && unit_columns >= 48 ? 32
                                                               : 16;
  std::vector<std::pair<double, BlockMma>> ranked;
  for (const int tile_n : {16, 32, 64}) {
    for (const int warps : {1, 2, 4, 8, 16}) {
      for (const int batch : {1, 2, 4}) {
        const BlockMma kernel{{32 * warps}, tile_n, batch, batch == 1 ? 3 : 2};
        const std::int64_t registers = tile_n * (round_up(gemm.m(), 8) + 24) / 32 + 48;
        if (4 * local_words(gemm, kernel) > features.tensor_core_bytes ||
            (warps * batch > 1 && warps * batch >= 2 * steps) || registers > 200 ||
            registers * kernel.group > 1 << 15)
          continue;
        const auto apart = [](double one, double other) { return std::abs(std::log2(one / other)); };
        const auto all_warps = static_cast<double>(divide_up(gemm.n(), tile_n) * warps);
        const double idle = apart(static_cast<double>(round_up(steps, std::int64_t{warps} * batch)),
                                  static_cast<double>(steps));
        // Few warps leave the memory idle, and many in a group are done after a single batch.
        const double lacking = std::max(0.0, std::log2(12.0 * features.compute_units / all_warps));
        ranked.emplace_back(4 * apart(tile_n, wanted_tile) + lacking + apart(batch * tile_n, 32) / 2 +
                                apart(warps, 4) / 2 + 2 * idle,
                            kernel);
      }
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, BlockMma>::first);
  std::vector<Choice> result;
  for (const auto& [distance, kernel] : ranked) result.emplace_back(kernel);
  return result;
}

void BlockMma::emit(const Contraction& gemm, Destination& to) const {
  // Tensor cores truncate as they add.
  constexpr std::int64_t longest_run = 8192;
  LaunchBuilder launch(*this);
  launch.relies_on(FastPath::gemm_mma);
  launch.define_flag("BFLOAT", gemm.dtype() == DType::bf16);
  launch.define("TILE_M", round_up(gemm.m(), 8));
  launch.define("TILE_N", tile_n);
  launch.define("BATCH", batch);
  launch.define("STAGES", stages);
  launch.define("SETS", gemm.m() * batch <= 8 ? batch : 1);
  add_row_launches(gemm, longest_run * (group / 32), launch, divide_up(gemm.n(), tile_n),
                   local_words(gemm, *this), 2, to, to.features.wgmma && gemm.factors[1].constant);
}

}  // namespace tensorop
