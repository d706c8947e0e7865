#pragma once

// A Contraction as gemm_wgmma takes it: with no patches, since each factor is a strided view of its tensor or
// of a packed copy.

#include "families/gemm/contraction.hpp"

namespace tensorop {

/// What gemm_pack makes of a factor before the GEMM.
enum class Packing {
  none,
  matrix,         ///< The whole factor, K-major.
  channels_last,  ///< A convolution's input; or its weights, to match.
};

using Packings = std::array<Packing, 2>;

/// The ways to pack that are worth trying; none where a layout cannot hold a convolution's windows.
std::vector<Packings> packings_for(const Contraction& gemm);

/// The GEMMs to launch in turn. Only a transposed convolution may have several.
std::vector<Contraction> strided_views(const Contraction& gemm, const Packings& packings);

/// The pitch of a packed copy, in elements.
std::int64_t packed_pitch(const Layout& source);
/// Packing splits f32 into three planes of bf16, this many elements apart. Otherwise 0.
std::int64_t plane_stride(const Factor& factor);
int stored_bytes(const Factor& factor);

/// Adds one launch that packs these matrices, and returns the copies.
std::vector<ValueId> emit_pack(std::span<const Layout> sources, DType type, Destination& to);

}  // namespace tensorop
