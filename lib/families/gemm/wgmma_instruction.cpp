#include "families/gemm/wgmma_instruction.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tensorop {

static std::string_view ptx_name(DType type) {
  return type == DType::i8 ? "s8" : type == DType::u8 ? "u8" : type == DType::f8e5m2 ? "e5m2" : "e4m3";
}

void define_wgmma(std::string_view name, const WgmmaInstruction& instruction, LaunchBuilder& launch) {
  std::vector<std::string> sums;
  std::vector<std::string> constraints;
  const bool in_integers = instruction.bytes && is_integer(instruction.bytes->front());
  int operands = 0;
  const auto next = [&] { return fmt::format("%{}", operands++); };
  while (operands < instruction.n / 2) {
    constraints.push_back(fmt::format(R"("+{}"(sums[{}]))", in_integers ? 'r' : 'f', operands));
    sums.push_back(next());
  }
  std::string a = next();
  if (instruction.a_in_registers)
    a = fmt::format("{{{}}}", fmt::join(std::array{a, next(), next(), next()}, ","));
  const std::string b = next();
  const char* a_order = instruction.a_in_registers ? "" : instruction.a_k_major ? "0, " : "1, ";
  std::string form = fmt::format("k16.f32.{0}.{0}", instruction.bfloat ? "bf16" : "f16");
  std::string modifiers = fmt::format(", 1, 1, {}{:d}", a_order, !instruction.b_k_major);
  if (const auto& types = instruction.bytes) {
    form = fmt::format("k32.{}.{}.{}", in_integers ? "s32" : "f32", ptx_name((*types)[0]),
                       ptx_name((*types)[1]));
    modifiers = in_integers ? "" : ", 1, 1";
  }
  launch.define(name, fmt::format(R"("wgmma.mma_async.sync.aligned.m64n{}{} {{{}}}, {}, {}, p{}")",
                                  instruction.n, form, fmt::join(sums, ","), a, b, modifiers));
  launch.define(fmt::format("{}_ADDS", name), fmt::format(R"("{}")", next()));
  launch.define(fmt::format("{}_SUMS(sums)", name), fmt::format("{}", fmt::join(constraints, ",")));
}

}  // namespace tensorop
