#include "families/gemm/byte_pairs.hpp"

#include "families/gemm/kernels.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {

Contraction in_byte_pairs(Contraction gemm, DType stand_in) {
  const std::int64_t pairs = round_up(gemm.k(), 16) / 2;
  for (Factor& factor : gemm.factors) {
    factor.layout = {factor.layout.slot, 0, {0}, {{length_of(factor.layout.rows), pairs}}, {{pairs, 1}}};
    factor.format.pairs_of = std::exchange(factor.format.dtype, stand_in);
  }
  return gemm;
}

void emit_in_byte_pairs(Contraction gemm, DType stand_in, const Choice& choice, Destination& to) {
  for (Factor& factor : gemm.factors) factor.layout.slot = in_whole_chunks(factor.layout, DType::u8, 16, to);
  choice.as<GemmWgmma>().emit(in_byte_pairs(gemm, stand_in), to);
}

}  // namespace tensorop
