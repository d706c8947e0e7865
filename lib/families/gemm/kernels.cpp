#include "families/gemm/kernels.hpp"

#include <algorithm>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

template <typename... Kernels>
void add_choices(KernelTable<Kernels...> /*table*/, Fit wanted, const Contraction& gemm,
                 const Features& features, std::vector<Choice>& all) {
  const auto add = [&](auto fit, auto choices) {
    if (fit(gemm, features) == wanted) std::ranges::move(choices(gemm, features), std::back_inserter(all));
  };
  (add(Kernels::fit, Kernels::choices), ...);
}

}  // namespace

std::vector<Choice> gemm_choices(const Contraction& gemm, const Features& features) {
  std::vector<Choice> all;
  for (const Fit wanted : {Fit::good, Fit::fallback}) add_choices(GemmKernels(), wanted, gemm, features, all);
  // Many matrices this small would leave the tiles of matrix units nearly empty.
  if (features.gpu && std::max({gemm.m(), gemm.n(), gemm.k()}) <= 32 && product(gemm.batch) >= 1024)
    std::ranges::stable_partition(
        all, [](const Choice& choice) { return choice.is<Gemv>() || choice.is<GemmTiled>(); });
  if (all.empty()) throw unsupported("its groups and its local memory are too small for any tile");
  return all;
}

void emit_gemm(const Contraction& gemm, const Choice& choice, Destination& to) {
  GemmKernels::visit(choice, [&](const auto& kernel) { kernel.emit(gemm.bound(to.reads), to); });
}

}  // namespace tensorop
