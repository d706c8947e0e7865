// A convolution is an implicit GEMM of its weights and its input's im2col matrix, which is never stored.

#include <algorithm>

#include "families/copy/problem.hpp"
#include "families/gemm/split_k.hpp"
#include "families/gemm/gemm_cpu.hpp"
#include "families/gemm/phases.hpp"
#include "families/gemm/problem.hpp"
#include "families/gemm/wgmma.hpp"
#include "families/reduce/problem.hpp"
#include "families/window/problem.hpp"
#include "families/window/window.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

struct Sizes {
  std::int64_t input_pixels = 1;  // In one image.
  std::int64_t output_pixels = 1;
  std::int64_t taps = 1;

  explicit Sizes(const ConvProblem& conv) {
    for (const WindowAxis& axis : conv.axes) {
      require_indexable(std::abs(axis.pad_before) + reach(axis, std::max(axis.input, axis.output)));
      input_pixels *= axis.input;
      output_pixels *= axis.output;
      taps *= axis.kernel;
    }
  }
};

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

// Whether the input is an operand as it stands: each output pixel is made of the same pixel of the input.
bool is_pointwise(const ConvProblem& conv, int lanes) {
  const bool same_pixels = std::ranges::all_of(conv.axes, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.input == axis.output;
  });
  // Smaller images would leave much of their last tile empty.
  constexpr std::int64_t min_pixels = 512;
  const std::int64_t pixels = Sizes(conv).input_pixels;
  return same_pixels && !conv.channels_last && pixels % lanes == 0 && pixels >= min_pixels;
}

// The output's innermost axis is the GEMM's N. `lanes` is what the channels are padded to.
Gemm gemm_of(const ConvProblem& conv, int lanes) {
  const Sizes sizes(conv);
  const std::int64_t channels = round_up(conv.input_channels, lanes);
  const std::int64_t own = conv.output_channels;
  const std::int64_t all = conv.groups * own;
  const std::int64_t pixels = sizes.output_pixels;
  Gemm gemm{conv.dtype, conv.result, {conv.groups}, own, conv.images * pixels, sizes.taps * channels};
  Operand weights{{}, {own * gemm.k}, gemm.k, 1};
  if (is_pointwise(conv, lanes)) {
    const std::int64_t group_elements = conv.input_channels * pixels;
    gemm.batch = {conv.images, conv.groups};
    gemm.n = pixels;
    gemm.k = conv.input_channels;
    weights.batch_strides.insert(weights.batch_strides.begin(), 0);
    gemm.operands = {weights, {{}, {conv.groups * group_elements, group_elements}, 1, pixels}};
    gemm.output = {{all * pixels, own * pixels}, pixels};
    gemm.c_placement = {{0, own}, 1, 0};
    return gemm;
  }

  const Operand im2col{{}, {channels}, conv.groups * channels, 1, true};
  gemm.windows = conv.axes;
  gemm.channels = channels;
  gemm.transposed = conv.transposed;
  if (conv.channels_last) {
    std::swap(gemm.m, gemm.n);
    gemm.operands = {im2col, weights};
    gemm.output = {{own}, all};
    gemm.c_placement = {{own}, 0, 1};
  } else {
    gemm.operands = {weights, im2col};
    gemm.output = {{own * pixels}, pixels};
    gemm.image_columns = pixels;
    gemm.image_stride = all * pixels;
    gemm.c_placement = {{own}, 1, 0};
  }
  return gemm;
}

// A copy of `source` with these axes, the last of which is padded to whole chunks; or the source, if it is
// so.
ValueId packed(ValueId source, DType type, const Shape& extents, const Shape& strides, int lanes,
               Destination& to) {
  CopyProblem copy{.element_bytes = size_of(type), .source_elements = product(extents)};
  if (copy.source_elements == 0) return source;
  const Shape dense = dense_strides(extents);
  bool unchanged = extents.back() % lanes == 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    copy.axes.push_back({extents[axis], strides[axis], extents[axis]});
    unchanged = unchanged && (extents[axis] == 1 || strides[axis] == dense[axis]);
  }
  copy.axes.back().extent = round_up(extents.back(), lanes);
  const std::int64_t elements = copy.source_elements / extents.back() * copy.axes.back().extent;
  require_indexable(elements);
  if (unchanged) return source;
  const ValueId target = to.plan.add_temporary({elements * copy.element_bytes});
  emit_part(copy, source, target, to);
  return target;
}

// As [groups, output channels, taps, input channels].
ValueId packed_weights(const ConvProblem& conv, int lanes, Destination& to) {
  const std::int64_t taps = Sizes(conv).taps;
  const std::int64_t in = conv.input_channels;
  const std::int64_t out = conv.output_channels;
  const Shape strides{out * in * taps, conv.transposed ? taps : in * taps, 1,
                      conv.transposed ? out * taps : taps};
  return packed(to.reads[1], conv.dtype, {conv.groups, out, taps, in}, strides, lanes, to);
}

// As [images, pixels, groups, channels].
ValueId packed_input(const ConvProblem& conv, int lanes, Destination& to) {
  const std::int64_t pixels = Sizes(conv).input_pixels;
  const std::int64_t in = conv.input_channels;
  const Shape extents{conv.images, pixels, conv.groups, in};
  const Shape planar{conv.groups * in * pixels, 1, in * pixels, pixels};
  return packed(to.reads[0], conv.dtype, extents, conv.channels_last ? dense_strides(extents) : planar, lanes,
                to);
}

// Without phases, a transposed convolution multiplies by the zeros between its inputs too. With them it takes
// more launches, which pay where they save enough.
void add_phase_choices(const ConvProblem& conv, const Limits& limits, std::vector<Choice>& choices) {
  const Gemm whole = gemm_of(conv, 1);
  double phases = 1;
  for (const WindowAxis& axis : conv.axes) phases *= static_cast<double>(axis.stride);
  if (!has_phases(conv) || phases == 1 || whole.k == 0 || Sizes(conv).input_pixels == 0) return;
  const double saved = static_cast<double>(whole.outputs()) * static_cast<double>(whole.k) * (1 - 1 / phases);
  const bool pays = whole.k >= 128 && saved >= (limits.gpu ? 2e9 : 2e7);
  std::vector<Choice> by_phases =
      with_cpu_choices(tiled_choices(gemm_of(first_phase_convolution(conv), 4), limits), limits);
  for (Choice& choice : by_phases) choice = choice.with("phases", 1);
  choices.insert(pays ? choices.begin() : choices.end(), by_phases.begin(), by_phases.end());
}

}  // namespace

std::vector<Choice> choices(const ConvProblem& problem, const Limits& limits) {
  if (const auto depthwise = as_depthwise(problem)) {
    require_indexable(*depthwise);
    std::vector<Choice> result = patch_choices(*depthwise, limits);
    if (!result.empty()) {
      add_launch_variations(result, Choice(result.front()), limits);
      return result;
    }
  }
  std::vector<Choice> tiled = with_cpu_choices(tiled_choices(gemm_of(problem, 4), limits), limits);
  add_phase_choices(problem, limits, tiled);
  return with_wgmma_choices(tiled, contractions_of(problem), limits);
}

void emit(const ConvProblem& problem, const Choice& choice, Destination& to) {
  if (choice.is<WindowPatch>())
    return emit_window(as_depthwise(problem).value(), choice.as<WindowPatch>(), to);
  if (problem.transposed && choice.settings.contains("phases")) return emit_by_phases(problem, choice, to);
  if (choice.kernel == cpu_gemm_kernel) return emit_cpu(problem, choice, to);
  const Sizes sizes(problem);
  require_indexable(problem.images * problem.groups * problem.input_channels * sizes.input_pixels);
  if (choice.kernel == wgmma_kernel) return emit_wgmma(contractions_of(problem), choice, to);
  const int lanes = operand_lanes(choice);
  Gemm gemm = gemm_of(problem, lanes);
  gemm.operands[problem.channels_last ? 1 : 0].slot = packed_weights(problem, lanes, to);
  gemm.operands[problem.channels_last ? 0 : 1].slot =
      gemm.windows.empty() ? to.reads[0] : packed_input(problem, lanes, to);
  if (problem.has_bias) gemm.c = to.reads[2];
  emit_tiled(gemm, choice, to);
}

}  // namespace tensorop
