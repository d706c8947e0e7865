#pragma once

// gemm_wgmma multiplies 8-bit numbers as if each two along K were one of 16 bits.

#include "families/gemm/contraction.hpp"

namespace tensorop {

/// A single product of 8-bit matrices, with `stand_in` as its factors' type and half its depth. Both factors
/// are K-major there, with rows of whole chunks.
Contraction in_byte_pairs(Contraction gemm, DType stand_in);

/// Adds gemm_wgmma's launches for that, after the copies that it needs. The contraction is bound.
void emit_in_byte_pairs(Contraction gemm, DType stand_in, const Choice& choice, Destination& to);

}  // namespace tensorop
