#pragma once

// What the launches of an integer product share.

#include "families/copy/named_inputs.hpp"
#include "families/gemm/tiles.hpp"
#include "families/quantized/problem.hpp"

namespace tensorop {

/// For NVIDIA's tensor cores.
struct IntegerMma : WarpTileSettings {
  KERNEL_SETTINGS("gemm_integer_mma", tile_m, tile_n, tile_k, warp_m, warp_n, stages, split_k)

  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// For any device.
struct IntegerTiled : LaunchSettings {
  int tile_m = 0;
  int split_k = 1;
  KERNEL_SETTINGS("gemm_integer", tile_m, split_k)

  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// A convolution with no tiles, for groups of few filters.
struct IntegerDirect : LaunchSettings {
  KERNEL_SETTINGS("conv_integer_direct")

  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

using IntegerKernels = KernelTable<IntegerMma, IntegerTiled, IntegerDirect>;

/// Which of the problem's tables a launch applies.
struct EpilogueParts {
  bool zero_points = true;
  bool the_rest = true;  ///< Without it, the results are the i32 sums.
};

/// Gives a launch what integer_epilogue.inc expects, `target` to write, and `operands` to read.
void describe_epilogue(const Contraction& gemm, EpilogueParts parts, ValueId target,
                       std::vector<NamedInput> operands, LaunchBuilder& launch, const Destination& to);

/// Adds a launch whose work items each give four columns.
void add_by_fours(const Contraction& gemm, LaunchBuilder launch, Plan& plan);

/// How many matrices a layout has. Matrix i of the output takes number i % this.
std::int64_t matrices_in(const Layout& layout, const Shape& batch);

/// A factor as the input of that name, as it lies.
NamedInput named_factor(const char* name, const Factor& factor, const Shape& batch);

/// Stores a convolution's B, in rows of whole chunks.
ValueId emit_im2col(const Contraction& gemm, Destination& to);

}  // namespace tensorop
