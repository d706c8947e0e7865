#include "families/gemm/wgmma_instruction.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tensorop {

void define_wgmma(std::string_view name, const WgmmaInstruction& instruction, LaunchBuilder& launch) {
  std::vector<std::string> sums;
  std::vector<std::string> constraints;
  int operands = 0;
  const auto next = [&] { return fmt::format("%{}", operands++); };
  while (operands < instruction.n / 2) {
    constraints.push_back(fmt::format(R"("+f"(sums[{}]))", operands));
    sums.push_back(next());
  }
  std::string a = next();
  if (instruction.a_in_registers)
    a = fmt::format("{{{}}}", fmt::join(std::array{a, next(), next(), next()}, ","));
  const std::string b = next();
  const char* a_order = instruction.a_in_registers ? "" : instruction.a_k_major ? "0, " : "1, ";
  launch.define(
      name,
      fmt::format(
          R"("wgmma.mma_async.sync.aligned.m64n{0}k16.f32.{1}.{1} {{{2}}}, {3}, {4}, p, 1, 1, {5}{6:d}")",
          instruction.n, instruction.bfloat ? "bf16" : "f16", fmt::join(sums, ","), a, b, a_order,
          !instruction.b_k_major));
  launch.define(fmt::format("{}_ADDS", name), fmt::format(R"("{}")", next()));
  launch.define(fmt::format("{}_SUMS(sums)", name), fmt::format("{}", fmt::join(constraints, ",")));
}

}  // namespace tensorop
