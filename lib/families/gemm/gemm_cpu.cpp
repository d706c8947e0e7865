#include "families/gemm/gemm_cpu.hpp"

#include <algorithm>
#include <cmath>

#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// A work item's panels of B and its totals then take about 300 KiB, of its stack and of the L2 cache.
constexpr int cpu_tile_m = 288;
constexpr int cpu_tile_n_bytes = 512;
constexpr int cpu_tile_k = 256;

// Packing a row of A or a column of B costs as much as so many multiply-adds of vectors, at each k.
constexpr double row_packing_cost = 0.5;
constexpr double column_packing_cost = 1;

std::int64_t k_tile_length(const Gemm& gemm) {
  return gemm.has_long_sums() ? cpu_tile_k / 2 : cpu_tile_k;
}

// The error of adding up K tiles in turn grows with their number, so many are taken in runs.
std::int64_t run_length(const Gemm& gemm) {
  return (gemm.has_long_sums() ? 32 : 128) * k_tile_length(gemm);
}

// What a convolution's B has beyond a Gemm's.
struct Images {
  std::int64_t stride = 0;
  std::int64_t elements = 0;
};

struct CpuTile {
  std::int64_t m = 0;
  std::int64_t n = 0;
};

// Large tiles pack less, and small ones keep more cores busy.
CpuTile quickest_tile(const Gemm& gemm, CpuTile step, CpuTile most, int lanes, const Limits& limits) {
  CpuTile best;
  double least = HUGE_VAL;
  for (std::int64_t m = step.m; m <= most.m; m += step.m) {
    for (std::int64_t n = step.n; n <= most.n; n += step.n) {
      const std::int64_t tiles = product(gemm.batch) * divide_up(gemm.m, m) * divide_up(gemm.n, n);
      const auto turns = static_cast<double>(divide_up(tiles, std::max(limits.compute_units, 1)));
      const auto rows = static_cast<double>(m);
      const auto columns = static_cast<double>(n);
      const double time =
          turns * (rows * columns / lanes + rows * row_packing_cost + columns * column_packing_cost);
      if (time >= least) continue;
      least = time;
      best = {m, n};
    }
  }
  return best;
}

void describe_images(const Gemm& gemm, const Images& images, LaunchBuilder& launch) {
  const auto each = [&](std::int64_t WindowAxis::*field) {
    Shape values;
    for (const WindowAxis& axis : gemm.windows) values.push_back(axis.*field);
    return values;
  };
  launch.define("AXES", std::ssize(gemm.windows));
  launch.define("TRANSPOSED", gemm.transposed ? 1 : 0);
  launch.argument("b_elements", images.elements);
  launch.divisor("all_taps", product(each(&WindowAxis::kernel)));
  if (gemm.windows.empty()) return;
  launch.argument("input_stride", images.stride);
  launch.arguments("input", each(&WindowAxis::input));
  launch.divisors("output", each(&WindowAxis::output));
  launch.divisors("taps", each(&WindowAxis::kernel));
  launch.divisors("stride", each(&WindowAxis::stride));
  launch.arguments("dilation", each(&WindowAxis::dilation));
  launch.arguments("pad", each(&WindowAxis::pad_before));
}

void add_cpu_launch(const Gemm& gemm, const Images& images, const Choice& choice, Destination& to) {
  const auto& [a, b] = gemm.operands;
  const int real_bytes = size_of(computed_type(gemm.dtype));
  const int lanes = choice["simd_bytes"] / real_bytes;
  const CpuTile thread{choice["thread_m"], std::int64_t{choice["thread_vectors"]} * lanes};
  const CpuTile most{cpu_tile_m / thread.m * thread.m, cpu_tile_n_bytes / real_bytes / thread.n * thread.n};
  const CpuTile tile = quickest_tile(gemm, thread, most, lanes, to.limits);
  const std::int64_t m_tiles = divide_up(gemm.m, tile.m);
  const std::int64_t n_tiles = divide_up(gemm.n, tile.n);
  require_indexable(std::max({gemm.m + most.m, gemm.n + most.n, gemm.k + cpu_tile_k}));

  LaunchBuilder launch(choice.kernel, choice);
  launch.define("TILE_M", most.m);
  launch.define("TILE_N", most.n);
  launch.define("TILE_K", k_tile_length(gemm));
  launch.define("THREAD_M", thread.m);
  launch.define("THREAD_N", thread.n);
  launch.define("LANES", lanes);
  launch.define("BFLOAT", gemm.dtype == DType::bf16 ? 1 : 0);
  launch.define("COLUMN_MAJOR", gemm.output.column_stride == 1 ? 0 : 1);
  launch.define_list("K_MAJOR", Shape{a.k_major() && !gemm.transposed ? 1 : 0, b.k_major() ? 1 : 0});
  launch.arguments("mn_stride", Shape{a.mn_stride, b.mn_stride});
  launch.arguments("k_stride", Shape{a.k_stride, b.k_stride});
  launch.argument("column_stride", gemm.output.column_stride);
  launch.define("LONG_K", gemm.k > run_length(gemm) ? 1 : 0);
  launch.argument("run_length", run_length(gemm));
  launch.argument("tile_m", tile.m);
  launch.argument("tile_n", tile.n);
  launch.divisor("m_tiles", m_tiles);
  launch.divisor("n_tiles", n_tiles);
  describe_images(gemm, images, launch);
  const SplitK whole(gemm.k, 1, 1, max_index);
  add_gemm_launches(gemm, whole, 1, {"uint", "uint"}, launch, product(gemm.batch) * m_tiles * n_tiles, to);
}

}  // namespace

std::vector<Choice> with_cpu_choices(std::vector<Choice> others, const Limits& limits) {
  if (!limits.serial_items || limits.simd_bytes == 0) return others;
  const auto shaped = [&](int simd_bytes, int thread_m, int thread_vectors) {
    Choice choice = make_choice(cpu_gemm_kernel, limits, 1)
                        .with("simd_bytes", simd_bytes)
                        .with("thread_m", thread_m)
                        .with("thread_vectors", thread_vectors);
    choice.any_shape = true;
    return choice;
  };
  // Twelve sums leave room for the operands in 16 registers; AVX-512 has 32.
  const int native = limits.simd_bytes;
  others.insert(others.begin(),
                {shaped(native, native == 64 ? 8 : 6, 2), shaped(native, 12, 2), shaped(native, 6, 4),
                 shaped(native, 4, 2), shaped(32, 6, 2), shaped(16, 6, 2)});
  return others;
}

void emit_cpu(const Gemm& gemm, const Choice& choice, Destination& to) {
  const Operand& b = gemm.operands[1];
  std::int64_t last = (gemm.n - 1) * b.mn_stride + (gemm.k - 1) * b.k_stride;
  for (std::size_t axis = 0; axis < gemm.batch.size(); ++axis)
    last += (gemm.batch[axis] - 1) * b.batch_strides[axis];
  add_cpu_launch(gemm, {.elements = last + 1}, choice, to);
}

// M is the output channels and N the pixels, in both layouts.
void emit_cpu(const ConvProblem& conv, const Choice& choice, Destination& to) {
  std::int64_t input_pixels = 1;
  std::int64_t pixels = 1;
  std::int64_t taps = 1;
  for (const WindowAxis& axis : conv.axes) {
    input_pixels *= axis.input;
    pixels *= axis.output;
    taps *= axis.kernel;
  }
  const std::int64_t in = conv.input_channels;
  const std::int64_t out = conv.output_channels;
  Gemm gemm{conv.dtype, conv.result, {conv.groups}, out, conv.images * pixels, in * taps};
  require_indexable(conv.groups * gemm.m * gemm.k);
  gemm.windows = conv.axes;
  gemm.transposed = conv.transposed;
  gemm.operands[0] = {
      to.reads[1], {gemm.m * gemm.k}, conv.transposed ? taps : gemm.k, conv.transposed ? out * taps : 1};
  if (conv.channels_last) {
    gemm.operands[1] = {to.reads[0], {in}, conv.groups * in, 1};
    gemm.output = {{out}, 1, conv.groups * out};
  } else {
    gemm.operands[1] = {to.reads[0], {in * input_pixels}, 1, input_pixels};
    gemm.output = {{out * pixels}, pixels};
    gemm.image_columns = pixels;
    gemm.image_stride = conv.groups * out * pixels;
  }
  if (conv.has_bias) gemm.c = to.reads[2];
  gemm.c_placement = {{out}, 1, 0};
  const std::int64_t image_elements = conv.groups * in * input_pixels;
  add_cpu_launch(gemm, {image_elements, conv.images * image_elements}, choice, to);
}

}  // namespace tensorop
