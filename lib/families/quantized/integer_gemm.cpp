#include <algorithm>

#include "families/gemm/byte_pairs.hpp"
#include "families/gemm/kernels.hpp"
#include "families/gemm/tiles.hpp"
#include "families/quantized/integer_launches.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// The portable kernel's tile has so many columns, and its K tile so many terms.
constexpr int integer_tile_side = 64;

// A factor in lines of whole chunks, each of so many bytes.
NamedInput in_chunks(const char* name, const Factor& factor, std::int64_t lines, std::int64_t bytes,
                     Destination& to) {
  const Layout stored{factor.layout.slot, 0, {}, {{lines, bytes}}, {{bytes, 1}}};
  return {name, in_whole_chunks(stored, factor.format.dtype, 16, to), factor.format.dtype,
          lines * round_up(bytes, 16)};
}

// Gives a launch what integer_operands.inc expects but for the splits, and returns the operands.
std::vector<NamedInput> describe_operands(const Contraction& gemm, LaunchBuilder& launch, Destination& to) {
  const auto& [a, b] = gemm.factors;
  const std::int64_t a_matrices = matrices_in(a.layout, gemm.batch);
  const std::int64_t b_matrices = b.patches ? product(gemm.batch) : matrices_in(b.layout, gemm.batch);
  const bool b_k_major = !b.patches && b.k_major();
  const std::int64_t b_lines = b_matrices * (b_k_major ? gemm.n() : gemm.k());
  const std::int64_t b_bytes = b_k_major ? gemm.k() : gemm.n();
  launch.define("B_K_MAJOR", b_k_major ? 1 : 0);
  launch.argument("k", gemm.k());
  launch.divisor("a_matrices", a_matrices);
  launch.divisor("b_matrices", b_matrices);
  launch.argument("a_pitch", divide_up(gemm.k(), 16));
  launch.argument("b_pitch", divide_up(b_bytes, 16));
  const NamedInput first = in_chunks("a", a, a_matrices * gemm.m(), gemm.k(), to);
  if (!b.patches || b.patches->are_pixels() || gemm.k() == 0)
    return {first, in_chunks("b", b, b_lines, b_bytes, to)};
  return {first, {"b", emit_im2col(gemm, to), b.format.dtype, b_lines * round_up(b_bytes, 16)}};
}

// Completes a launch with the tile, the operands and the epilogue, and adds the merge if K is split.
void add_integer_launches(const Contraction& gemm, const TileShape& tile, int split_k, LaunchBuilder launch,
                          Destination& to) {
  launch.define("TILE_M", tile.m);
  launch.define("TILE_N", tile.n);
  // llvmpipe ends a shader's loops after 65,535 rounds in all.
  const std::int64_t longest = to.features.gpu || to.features.serial_items ? 1 << 16 : 2048;
  const std::int64_t length =
      round_up(std::clamp<std::int64_t>(divide_up(gemm.k(), split_k), 1, longest), tile.k);
  const std::int64_t splits = std::max<std::int64_t>(divide_up(gemm.k(), length), 1);
  const std::int64_t strip_rows = even_piece(divide_up(gemm.m(), tile.m), swizzle_rows);
  const std::int64_t strips = divide_up(gemm.m(), tile.m * strip_rows);
  const std::int64_t n_tiles = divide_up(gemm.n(), tile.n);
  launch.argument("split_length", length);
  launch.divisor("splits", splits);
  launch.divisor("strip_rows", strip_rows);
  launch.divisor("strips", strips);
  launch.divisor("n_tiles", n_tiles);

  const std::int64_t sums = splits * gemm.outputs();
  require_indexable(sums);
  const ValueId target = splits > 1 ? to.plan.add_temporary({4 * sums}) : to.writes[0];
  describe_epilogue(gemm, {.the_rest = splits == 1}, target, describe_operands(gemm, launch, to), launch, to);
  to.plan.launches.push_back(launch.for_groups(product(gemm.batch) * splits * strips * strip_rows * n_tiles,
                                               tile.local_elements() / 4));
  if (splits == 1) return;
  LaunchBuilder merge("integer_merge", groups_of(128, to.features));
  merge.argument("splits", splits);
  describe_epilogue(gemm, {.zero_points = false}, to.writes[0], {{"partials", target, DType::i32, sums}},
                    merge, to);
  add_by_fours(gemm, merge, to.plan);
}

// One matrix by another, with no zero point, scale or bias.
bool is_plain_product(Contraction gemm) {
  return gemm.images() == nullptr && gemm.batch == Shape{1} && gemm.k() > 0 && gemm.tables().empty();
}

}  // namespace

std::vector<Choice> IntegerMma::choices(const Contraction& gemm, const Features& features) {
  const bool has_zero_points = gemm.factors[0].format.zero_point || gemm.factors[1].format.zero_point;
  std::vector<Choice> result;
  for (const TileShape& tile : ranked_tiles(MainLoop::integer_mma, gemm, features)) {
    // The sums for zero points would not fit the registers beside the largest warp tile.
    const bool spills = tile.sub_m * tile.sub_n > 2048 && has_zero_points;
    if (spills || tile.local_elements() > features.tensor_core_bytes) continue;
    result.push_back(for_any_shape(
        settings_for<IntegerMma>(tile, groups_of(32 * tile.sub_tiles(), features), gemm, features)));
  }
  return result;
}

void IntegerMma::emit(const Contraction& gemm, Destination& to) const {
  LaunchBuilder launch(*this);
  launch.relies_on(FastPath::gemm_integer_mma);
  launch.define("BFLOAT", 0);
  launch.define("TILE_K", tile_k);
  launch.define("WARP_M", warp_m);
  launch.define("WARP_N", warp_n);
  launch.define("STAGES", stages);
  add_integer_launches(gemm, {.m = tile_m, .n = tile_n, .k = tile_k, .stages = stages}, split_k, launch, to);
}

std::vector<Choice> IntegerTiled::choices(const Contraction& gemm, const Features& features) {
  std::array listed{IntegerTiled{{128}, 64}, IntegerTiled{{128}, 32}, IntegerTiled{{64}, 16}};
  // A tile that is more than half empty is wasted.
  std::ranges::stable_sort(
      listed, {}, [&](const IntegerTiled& one) { return one.tile_m >= 2 * gemm.m() ? one.tile_m : 0; });
  std::vector<Choice> result;
  for (const IntegerTiled& one : listed) {
    if (one.group > features.max_group_size) continue;
    const std::int64_t splits = default_split_k(gemm, one.tile_m, integer_tile_side, features);
    result.push_back(for_any_shape(with(one, &IntegerTiled::split_k, splits)));
  }
  return result;
}

void IntegerTiled::emit(const Contraction& gemm, Destination& to) const {
  LaunchBuilder launch(*this);
  launch.define("THREAD_M", 16 * tile_m / group);
  add_integer_launches(gemm, {.m = tile_m, .n = integer_tile_side, .k = integer_tile_side, .stages = 1},
                       split_k, launch, to);
}

std::vector<Choice> choices(const QuantizedProblem& problem, const Features& features) {
  const Contraction& gemm = problem.gemm;
  std::vector<Choice> result = IntegerMma::choices(gemm, features);
  std::ranges::move(IntegerTiled::choices(gemm, features), std::back_inserter(result));
  if (result.empty()) throw unsupported("its groups are too small for any tile");
  KernelTable<IntegerMma, IntegerTiled>::visit(Choice(result.front()), [&](auto first) {
    for (const int splits : {first.split_k / 2, 2 * first.split_k}) {
      first.split_k = splits;
      if (splits > 0 && 64 * splits < gemm.k() + 64) result.push_back(for_any_shape(first));
    }
  });
  const std::vector<Choice> direct = IntegerDirect::choices(gemm, features);
  result.insert(gemm.m() < 8 ? result.begin() : result.end(), direct.begin(), direct.end());
  if (features.wgmma && is_plain_product(gemm)) {
    // A B that is not K-major is transposed first, which only many rows repay.
    constexpr std::int64_t fewest_rows = 1024;
    const std::vector<Choice> on_wgmma = GemmWgmma::choices(in_byte_pairs(gemm, DType::f16), features);
    const bool pays = gemm.m() >= (gemm.factors[1].k_major() ? 32 : fewest_rows) && gemm.k() >= 128;
    result.insert(pays ? result.begin() : result.end(), on_wgmma.begin(), on_wgmma.end());
  }
  return result;
}

void emit(const QuantizedProblem& problem, const Choice& choice, Destination& to) {
  if (choice.is<GemmWgmma>()) return emit_in_byte_pairs(problem.gemm.bound(to.reads), DType::f16, choice, to);
  IntegerKernels::visit(choice, [&](const auto& kernel) { kernel.emit(problem.gemm.bound(to.reads), to); });
}

}  // namespace tensorop
