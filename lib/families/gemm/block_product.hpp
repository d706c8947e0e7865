#pragma once

// Products whose weights are quantised in blocks, as ONNX Runtime's MatMulNBits has them.

#include "families/copy/named_inputs.hpp"
#include "families/gemm/kernels.hpp"

namespace tensorop {

enum class ZeroPoints { none, packed, real };

/// a transpose(weights) + bias. A weight is (code - zero point) * scale, which a kernel may round to `dtype`.
/// Reads: a, [m, k]; the codes, [n, whole blocks]; the scales, [n, blocks]; then those that it has of the
/// zero points and the bias. Writes: output.
struct BlockProductProblem {
  DType dtype = DType::f32;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  Blocks blocks;
  ZeroPoints zero_points = ZeroPoints::none;
  bool has_bias = false;
  GemmHints hints;
};

/// A few rows of A times all the weights, on any device.
struct BlockGemv : LaunchSettings {
  int row_threads = 1;  ///< Work items that share a sum.
  int columns = 4;      ///< Of a work item.
  KERNEL_SETTINGS("block_gemv", row_threads, columns)

  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// The same on NVIDIA's tensor cores, for up to 64 rows. A group's warps share out K.
struct BlockMma : LaunchSettings {
  int tile_n = 16;
  int batch = 4;  ///< Chunks of each column that a work item loads at a time.
  int stages = 2;
  KERNEL_SETTINGS("block_mma", tile_n, batch, stages)

  static std::vector<Choice> choices(const Contraction& gemm, const Features& features);
  void emit(const Contraction& gemm, Destination& to) const;
};

/// The weights in one load of up to 16 bytes, which all have one scale.
int weights_in_chunk(const Blocks& blocks);

/// Gives a launch what block_weights.inc expects of B, and returns the buffers that it must still be given.
std::vector<NamedInput> describe_blocks(const Contraction& gemm, LaunchBuilder& launch);

std::vector<Choice> choices(const BlockProductProblem& problem, const Features& features);
void emit(const BlockProductProblem& problem, const Choice& choice, Destination& to);
void add_stages(const BlockProductProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop
