#pragma once

// What matrix products and convolutions both come down to: a batch of GEMMs, [M, K] times [K, N].

#include "families/window/problem.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {

/// A or B. `mn` counts the rows of A or the columns of B. Strides count elements.
struct Operand {
  ValueId slot;
  Shape batch_strides;
  std::int64_t mn_stride = 0;
  std::int64_t k_stride = 0;
  /// For an implicit GEMM: each mn is a window's patch of channels-last images, with pixels mn_stride apart.
  bool im2col = false;

  /// Whether it is K-major: neighbours along K are neighbours in memory.
  [[nodiscard]] bool k_major() const { return k_stride == 1; }
};

/// Where the output's elements lie, or those of C.
struct Placement {
  Shape batch_strides;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;
};

struct Gemm {
  DType dtype = DType::f32;
  DType result = DType::f32;
  Shape batch;  ///< At least one axis.
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  std::array<Operand, 2> operands;

  Placement output;  ///< Fills a dense tensor, and its columns are neighbours.
  /// If not 0, only so many columns are neighbours, and the next begin image_stride further on.
  std::int64_t image_columns = 0;
  std::int64_t image_stride = 0;
  double alpha = 1;
  std::optional<ValueId> c;  ///< Or a convolution's bias.
  Placement c_placement;
  double beta = 1;

  /// For an im2col operand, whose K is the taps times `channels`.
  std::vector<WindowAxis> windows;
  std::int64_t channels = 0;
  bool transposed = false;

  [[nodiscard]] std::int64_t outputs() const { return product(batch) * m * n; }
  /// Equal terms all round the same way. From here on, that shows in a run of 256 of them.
  [[nodiscard]] bool has_long_sums() const { return dtype == DType::f32 && k > (1 << 17); }
};

/// The tiled kernels' choices, the best guess first.
std::vector<Choice> tiled_choices(const Gemm& gemm, const Limits& limits);

/// How many elements a tiled kernel reads at once. Every row in memory begins at a multiple of it, and
/// those of a K-major operand are filled up to one with zeros.
int operand_lanes(const Choice& choice);

void emit_tiled(const Gemm& gemm, const Choice& choice, Destination& to);

/// GEMV: each row of A times the whole of B, at any alignment.
std::vector<Choice> gemv_choices(const Gemm& gemm, const Limits& limits);
void emit_gemv(const Gemm& gemm, const Choice& choice, Destination& to);

/// Split-K: a launch sums `splits` ranges of `length` side by side, and the next adds to those.
struct SplitK {
  std::int64_t splits = 1;
  std::int64_t length = 1;
  std::int64_t launches = 1;

  /// Into about `wanted_splits`, each a multiple of `step`, and none longer than `longest`.
  SplitK(std::int64_t k, std::int64_t wanted_splits, std::int64_t step, std::int64_t longest);
};

/// The most columns that one aligned store can hold, up to `most`.
int output_lanes(const Gemm& gemm, const SplitK& split_k, int most);

/// What the buffers of A and B are arrays of.
using OperandTypes = std::array<std::string_view, 2>;

/// Gives a launch what gemm_epilogue.inc expects, and adds it to the plan as often as K needs.
void add_gemm_launches(const Gemm& gemm, const SplitK& split_k, int lanes, OperandTypes operand_types,
                       LaunchBuilder launch, std::int64_t groups, Destination& to);

}  // namespace tensorop
