#include <algorithm>

#include "families/copy/problem.hpp"
#include "families/quantized/integer_launches.hpp"
#include "plan/arithmetic.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

constexpr const char* integer_mma_kernel = "gemm_integer_mma";
constexpr const char* direct_convolution_kernel = "conv_integer_direct";

struct IntegerTiling {
  int m;
  int n;
  int k;
  int warp_m;
  int warp_n;
  int stages;
  double speed;  // Measured on an H200, on a large product.
};

constexpr std::array integer_tilings{
    IntegerTiling{128, 128, 64, 64, 64, 4, 1},   IntegerTiling{128, 256, 64, 64, 64, 4, 0.95},
    IntegerTiling{64, 128, 64, 64, 32, 3, 0.89}, IntegerTiling{128, 128, 64, 64, 32, 4, 0.87},
    IntegerTiling{64, 64, 128, 32, 32, 3, 0.78}, IntegerTiling{32, 128, 64, 32, 32, 4, 0.71},
    IntegerTiling{32, 128, 128, 32, 32, 4, 0.7}, IntegerTiling{16, 128, 128, 16, 32, 4, 0.45},
};

std::int64_t integer_tiles(const IntegerGemmProblem& problem, int rows, int columns) {
  return problem.matrices * divide_up(problem.m, rows) * divide_up(problem.n, columns);
}

std::int64_t integer_splits(const IntegerGemmProblem& problem, int rows, int columns, const Limits& limits) {
  constexpr std::int64_t shortest = 512;
  const std::int64_t to_fill = 2 * units_to_fill(limits) / integer_tiles(problem, rows, columns);
  return std::max<std::int64_t>(std::min(to_fill, problem.k / shortest), 1);
}

void add_integer_tensor_core_choices(const IntegerGemmProblem& problem, const Limits& limits,
                                     std::vector<Choice>& choices) {
  auto tilings = integer_tilings;
  std::ranges::stable_sort(tilings, {}, [&](const IntegerTiling& tiling) {
    constexpr double tile_cost = 192;
    const std::int64_t splits = integer_splits(problem, tiling.m, tiling.n, limits);
    const std::int64_t turns =
        divide_up(integer_tiles(problem, tiling.m, tiling.n) * splits, units_to_fill(limits));
    return static_cast<double>(turns) * tiling.m * tiling.n *
           (static_cast<double>(divide_up(problem.k, splits)) + tile_cost) / tiling.speed;
  });
  for (const IntegerTiling& tiling : tilings) {
    // The sums for zero points would not fit the registers beside the largest warp tile.
    const bool too_many_registers =
        tiling.warp_m * tiling.warp_n > 2048 && (problem.a_zero || problem.b_zero);
    if (too_many_registers || tiling.stages * tiling.k * (tiling.m + tiling.n) > limits.tensor_core_bytes)
      continue;
    choices.push_back(
        make_choice(integer_mma_kernel, limits, 32 * tiling.m * tiling.n / tiling.warp_m / tiling.warp_n)
            .with("tile_m", tiling.m)
            .with("tile_n", tiling.n)
            .with("tile_k", tiling.k)
            .with("warp_m", tiling.warp_m)
            .with("warp_n", tiling.warp_n)
            .with("stages", tiling.stages)
            .with("split_k", integer_splits(problem, tiling.m, tiling.n, limits)));
  }
}

void add_portable_integer_choices(const IntegerGemmProblem& problem, const Limits& limits,
                                  std::vector<Choice>& choices) {
  std::array shapes{std::pair{128, 8}, std::pair{128, 4}, std::pair{64, 4}};
  std::ranges::stable_sort(shapes, {}, [&](const auto& shape) {
    const int rows = shape.first / 16 * shape.second;
    return rows >= 2 * problem.m ? rows : 0;
  });
  for (const auto& [group, thread_m] : shapes) {
    if (group > limits.max_group_size) continue;
    const int rows = group / 16 * thread_m;
    choices.push_back(make_choice("gemm_integer", limits, group)
                          .with("tile_m", rows)
                          .with("split_k", integer_splits(problem, rows, 64, limits)));
  }
}

// An operand of rows with so many bytes, or a copy in which they are whole chunks.
ValueId in_whole_chunks(ValueId operand, std::int64_t rows, std::int64_t bytes, Destination& to) {
  if (bytes % 16 == 0 || rows == 0) return operand;
  const ValueId copy = to.plan.add_temporary({rows * round_up(bytes, 16)});
  emit_part(CopyProblem{1, rows * bytes, 0, {{rows, bytes, rows}, {round_up(bytes, 16), 1, bytes}}}, operand,
            copy, to);
  return copy;
}

// Gives a launch what integer_operands.inc expects but for the splits, and returns the operands.
std::vector<NamedInput> describe_operands(const IntegerGemmProblem& problem, LaunchBuilder& launch,
                                          Destination& to) {
  const std::int64_t a_rows = problem.a_matrices * problem.m;
  const std::int64_t b_rows = problem.b_matrices * (problem.transpose_b ? problem.n : problem.k);
  const std::int64_t b_bytes = problem.transpose_b ? problem.k : problem.n;
  launch.define("B_K_MAJOR", problem.transpose_b ? 1 : 0);
  launch.argument("k", problem.k);
  launch.divisor("a_matrices", problem.a_matrices);
  launch.divisor("b_matrices", problem.b_matrices);
  launch.argument("a_pitch", divide_up(problem.k, 16));
  launch.argument("b_pitch", divide_up(b_bytes, 16));
  const bool stands = is_pointwise(problem) || problem.k == 0;
  return {
      {"a", in_whole_chunks(to.reads[0], a_rows, problem.k, to), problem.a, a_rows * round_up(problem.k, 16)},
      {"b", stands ? in_whole_chunks(to.reads[1], b_rows, b_bytes, to) : emit_im2col(problem, to), problem.b,
       b_rows * round_up(b_bytes, 16)}};
}

}  // namespace

std::vector<Choice> choices(const IntegerGemmProblem& problem, const Limits& limits) {
  std::vector<Choice> result;
  add_integer_tensor_core_choices(problem, limits, result);
  add_portable_integer_choices(problem, limits, result);
  if (result.empty()) throw unsupported("its groups are too small for any tile");
  for (Choice& choice : result) choice.any_shape = true;
  const Choice usual = result.front();
  for (const int splits : {usual["split_k"] / 2, 2 * usual["split_k"]}) {
    if (splits > 0 && 64 * splits < problem.k + 64) result.push_back(usual.with("split_k", splits));
  }
  if (!problem.windows.empty() && problem.k <= 1024)
    result.insert(problem.m < 8 ? result.begin() : result.end(),
                  make_choice(direct_convolution_kernel, limits, 128));
  return result;
}

void emit(const IntegerGemmProblem& problem, const Choice& choice, Destination& to) {
  if (choice.kernel == direct_convolution_kernel) return emit_direct_convolution(problem, choice, to);
  LaunchBuilder launch(choice.kernel, choice);
  const bool portable = choice.kernel != integer_mma_kernel;
  if (!portable) launch.relies_on(FastPath::gemm_integer_mma);
  const int tile_m = choice["tile_m"];
  const int tile_n = portable ? 64 : choice["tile_n"];
  const int tile_k = portable ? 64 : choice["tile_k"];
  const int local_words = (portable ? 1 : choice["stages"]) * tile_k * (tile_m + tile_n) / 4;
  launch.define("TILE_M", tile_m);
  launch.define("TILE_N", tile_n);
  if (portable) {
    launch.define("THREAD_M", 16 * tile_m / choice["group"]);
  } else {
    launch.define("BFLOAT", 0);
    launch.define("TILE_K", tile_k);
    launch.define("WARP_M", choice["warp_m"]);
    launch.define("WARP_N", choice["warp_n"]);
    launch.define("STAGES", choice["stages"]);
  }
  // llvmpipe ends a shader's loops after 65,535 rounds in all.
  const std::int64_t longest = to.limits.gpu || to.limits.serial_items ? 1 << 16 : 2048;
  const std::int64_t length =
      round_up(std::clamp<std::int64_t>(divide_up(problem.k, choice["split_k"]), 1, longest), tile_k);
  const std::int64_t splits = std::max<std::int64_t>(divide_up(problem.k, length), 1);
  const std::int64_t strip_rows = even_piece(divide_up(problem.m, tile_m), 8);
  const std::int64_t strips = divide_up(problem.m, tile_m * strip_rows);
  const std::int64_t n_tiles = divide_up(problem.n, tile_n);
  launch.argument("split_length", length);
  launch.divisor("splits", splits);
  launch.divisor("strip_rows", strip_rows);
  launch.divisor("strips", strips);
  launch.divisor("n_tiles", n_tiles);

  const std::int64_t sums = splits * problem.matrices * problem.m * problem.n;
  require_indexable(sums);
  const ValueId target = splits > 1 ? to.plan.add_temporary({4 * sums}) : to.writes[0];
  describe_epilogue(problem, {.the_rest = splits == 1}, target, describe_operands(problem, launch, to),
                    launch, to);
  to.plan.launches.push_back(
      launch.for_groups(problem.matrices * splits * strips * strip_rows * n_tiles, local_words));
  if (splits == 1) return;
  LaunchBuilder merge("integer_merge", make_choice("integer_merge", to.limits, 128));
  merge.argument("splits", splits);
  describe_epilogue(problem, {.zero_points = false}, to.writes[0], {{"partials", target, DType::i32, sums}},
                    merge, to);
  add_by_fours(problem, merge, to.plan);
}

}  // namespace tensorop
