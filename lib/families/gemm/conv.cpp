// A convolution is an implicit GEMM of its weights and its input's im2col matrix, which is never stored.

#include <algorithm>

#include "families/gemm/kernels.hpp"
#include "families/gemm/phases.hpp"
#include "families/gemm/split_k.hpp"
#include "families/reduce/problem.hpp"
#include "families/window/problem.hpp"
#include "families/window/window.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// With one channel in each group there is nothing to sum but the window.
std::optional<Window> as_depthwise(const ConvProblem& conv) {
  if (conv.input_channels != 1 || conv.output_channels != 1 || conv.transposed || conv.result != conv.dtype) {
    return std::nullopt;
  }
  // The window kernels need a pixel to read.
  if (std::ranges::count(conv.axes, 0, &WindowAxis::input) > 0) return std::nullopt;
  const std::int64_t filters = conv.channels_last ? 1 : conv.groups;
  return Window({conv.dtype, {Reducer::Kind::sum}, conv.images * filters, conv.axes, conv.groups / filters},
                Filters{filters, conv.has_bias});
}

// Without phases, a transposed convolution multiplies by the zeros between its inputs too. With them it takes
// more launches, which pay where they save enough.
void add_phase_choices(const ConvProblem& conv, const Features& features, std::vector<Choice>& choices) {
  const Contraction whole = contraction_of(conv);
  const Patches& patches = *whole.images()->patches;
  double phases = 1;
  for (const WindowAxis& axis : conv.axes) phases *= static_cast<double>(axis.stride);
  if (!has_phases(patches) || phases == 1 || whole.k() == 0 || patches.total(&WindowAxis::input) == 0) return;
  const double saved =
      static_cast<double>(whole.outputs()) * static_cast<double>(whole.k()) * (1 - 1 / phases);
  const bool pays = whole.k() >= 128 && saved >= (features.gpu ? 2e9 : 2e7);
  // gemm_wgmma has phases of its own, and keeps its place in front.
  Features without_wgmma = features;
  without_wgmma.wgmma = false;
  std::vector<Choice> by_phases = gemm_choices(contraction_of(first_phase_convolution(conv)), without_wgmma);
  for (Choice& choice : by_phases) {
    PhasedKernels::visit(choice, [&](auto kernel) {
      kernel.phases = 1;
      choice = for_any_shape(kernel);
    });
  }
  const auto after_wgmma = std::ranges::find_if_not(choices, &Choice::is<GemmWgmma>);
  choices.insert(pays ? after_wgmma : choices.end(), by_phases.begin(), by_phases.end());
}

}  // namespace

std::vector<Choice> choices(const ConvProblem& problem, const Features& features) {
  if (const auto depthwise = as_depthwise(problem)) {
    require_indexable(*depthwise);
    std::vector<Choice> result = patch_choices(*depthwise, features);
    if (!result.empty()) {
      add_launch_variations(result, Choice(result.front()), features);
      return result;
    }
  }
  for (const WindowAxis& axis : problem.axes)
    require_indexable(std::abs(axis.pad_before) + reach(axis, std::max(axis.input, axis.output)));
  std::vector<Choice> result = gemm_choices(contraction_of(problem), features);
  add_phase_choices(problem, features, result);
  return result;
}

void emit(const ConvProblem& problem, const Choice& choice, Destination& to) {
  if (!GemmKernels::has(choice))
    return emit_window(as_depthwise(problem).value(), choice.as<WindowPatch>(), to);
  bool by_phases = false;
  if (PhasedKernels::has(choice))
    PhasedKernels::visit(choice, [&](const auto& kernel) { by_phases = kernel.phases == 1; });
  if (problem.transposed && by_phases) return emit_by_phases(problem, choice, to);
  const Contraction gemm = contraction_of(problem);
  for (const Factor& factor : gemm.factors) require_indexable(factor.layout.span(gemm.batch));
  emit_gemm(gemm, choice, to);
}

}  // namespace tensorop
