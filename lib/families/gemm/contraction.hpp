#pragma once

// A GEMM whose matrices are views of tensors: how gemm_wgmma sees products and convolutions.

#include <functional>
#include <optional>

#include "families/gemm/split_k.hpp"
#include "families/gemm/layout.hpp"
#include "families/gemm/problem.hpp"

namespace tensorop {

/// What gemm_pack makes of an operand before the GEMM.
enum class Packing {
  none,
  matrix,         ///< The whole operand, K-major.
  channels_last,  ///< A convolution's input; or its weights, to match.
};

using Packings = std::array<Packing, 2>;

/// output = alpha * A transpose(B) + beta * C. The slots are places in the problem's reads.
struct Contraction {
  DType dtype = DType::f32;
  DType result = DType::f32;
  Shape batch;                     ///< At least one axis.
  std::array<Layout, 2> operands;  ///< The columns of both are K. One may have more, which are zeros.
  /// For an operand that is packed: the matrix whose dense copy, with aligned rows, it is a view of.
  std::array<std::optional<Layout>, 2> sources;
  Layout output;
  std::optional<Layout> c;
  double alpha = 1;
  double beta = 1;

  [[nodiscard]] std::int64_t m() const { return length_of(output.rows); }
  [[nodiscard]] std::int64_t n() const { return length_of(output.columns); }
  [[nodiscard]] std::int64_t k() const {
    return std::min(length_of(operands[0].columns), length_of(operands[1].columns));
  }

  /// Packing splits f32 into three planes of bf16, this many elements apart. Otherwise 0.
  [[nodiscard]] std::int64_t plane_stride(int operand) const;
  [[nodiscard]] int stored_bytes(int operand) const { return sources[operand] ? 2 : size_of(dtype); }

  /// Has an operand packed. Its first `outer_axes` of K become the copy's rows too, and the rest are padded.
  void pack(int operand, std::size_t outer_axes = 0);
  void merge_axes();
  bool operator==(const Contraction&) const = default;
};

/// The pitch of a packed copy, in elements.
std::int64_t packed_pitch(const Layout& source);

/// A problem as GEMMs that are launched in turn, for each way to pack its operands.
struct Contractions {
  std::vector<Packings> packings;  ///< Those worth trying; none where gemm_wgmma cannot take the problem.
  std::function<std::vector<Contraction>(const Packings&)> with;
};

Contractions contractions_of(const Gemm& gemm);
Contractions contractions_of(const ConvProblem& conv);

/// Adds one launch that packs these matrices, and returns the copies.
std::vector<ValueId> emit_pack(std::span<const Layout> sources, DType type, Destination& to);

}  // namespace tensorop
