// A convolution as an implicit GEMM of views: pixels times channels, summed over input channels and taps.
// A transposed one goes by the sub-pixel phases of phases.hpp.

#include <algorithm>

#include "families/gemm/contraction.hpp"
#include "families/gemm/phases.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// One spatial axis of one GEMM.
struct GemmWindow {
  std::int64_t places = 1;
  WindowBounds input;
  WindowBounds output;  // Its taps are the phases.
  std::int64_t first_weight = 0;
  std::int64_t weight_step = 1;
};

std::vector<GemmWindow> windows_of(const WindowAxis& axis, bool transposed) {
  if (!transposed)
    return {{axis.output,
             {axis.kernel, axis.dilation, axis.stride, axis.pad_before, axis.input},
             {.limit = axis.output}}};
  std::vector<GemmWindow> windows;
  for (const auto& [phases, taps, last_weight] : phase_groups(axis)) {
    const Range places = phase_places(axis, phases);
    if (places.count <= 0) continue;
    windows.push_back({places.count,
                       {taps, axis.dilation, 1, (taps - 1) * axis.dilation - places.first, axis.input},
                       {phases.count, 1, axis.stride,
                        axis.pad_before - phases.first - axis.stride * places.first, axis.output},
                       last_weight,
                       -axis.stride});
  }
  return windows;
}

// Windows over a tensor's spatial axes, as the axes of their corners and of their taps.
struct SlidingAxes {
  Side corners;
  Side taps;
  std::int64_t start = 0;

  SlidingAxes(std::span<const GemmWindow> windows, WindowBounds GemmWindow::*which,
              std::int64_t pixel_stride) {
    int bit = 0;
    for (std::size_t axis = windows.size(); axis-- > 0;) {
      const WindowBounds& bounds = windows[axis].*which;
      LayoutAxis corner{windows[axis].places, bounds.step * pixel_stride};
      LayoutAxis tap{bounds.taps, bounds.dilation * pixel_stride};
      if (bounds.crossed_by(corner.extent)) {
        corner = {corner.extent, corner.stride, LayoutAxis::Role::corner, bit, bounds};
        tap = {tap.extent, tap.stride, LayoutAxis::Role::tap, bit};
        bit += static_cast<int>(bounds.taps);
      }
      corners.insert(corners.begin(), corner);
      taps.insert(taps.begin(), tap);
      start -= bounds.pad * pixel_stride;
      pixel_stride *= bounds.limit;
    }
  }
};

Side joined(Side outer, const Side& inner) {
  outer.insert(outer.end(), inner.begin(), inner.end());
  return outer;
}

// Element strides of a convolution's input or output.
struct ImageStrides {
  std::int64_t image;
  std::int64_t group;
  std::int64_t channel;
  std::int64_t pixel;
};

ImageStrides image_strides(const ConvProblem& conv, std::int64_t channels, std::int64_t pixels) {
  const std::int64_t all = conv.groups * channels;
  return conv.channels_last ? ImageStrides{pixels * all, channels, 1, all}
                            : ImageStrides{pixels * all, channels * pixels, pixels, 1};
}

std::int64_t product_over_axes(const ConvProblem& conv, std::int64_t WindowAxis::*field) {
  std::int64_t result = 1;
  for (const WindowAxis& axis : conv.axes) result *= axis.*field;
  return result;
}

// The output's innermost axis is to be the GEMM's N.
int input_operand(const ConvProblem& conv) {
  return conv.channels_last ? 0 : 1;
}

// Whether the input can be read in whole chunks of channels as it stands.
bool has_aligned_channels(const ConvProblem& conv) {
  return conv.channels_last && conv.input_channels % 8 == 0;
}

void view_input(const ConvProblem& conv, std::span<const GemmWindow> windows, Packing packing,
                bool taps_first, Contraction& gemm) {
  const int operand = input_operand(conv);
  const std::int64_t pixels = product_over_axes(conv, &WindowAxis::input);
  std::int64_t channels = conv.input_channels;
  ImageStrides strides = image_strides(conv, channels, pixels);
  if (packing == Packing::channels_last) {
    const Layout& source = gemm.sources[operand].emplace(
        Layout{.slot = ValueId::input(0),
               .rows = {{conv.groups, strides.group}, {conv.images, strides.image}, {pixels, strides.pixel}},
               .columns = {{channels, strides.channel}}});
    channels = packed_pitch(source);
    strides = {pixels * channels, conv.images * pixels * channels, 1, channels};
  }
  const SlidingAxes axes(windows, &GemmWindow::input, strides.pixel);
  const Side channel{{channels, strides.channel}};
  gemm.operands[operand] = {ValueId::input(0),
                            axes.start,
                            {conv.groups > 1 ? strides.group : 0},
                            joined({{conv.images, strides.image}}, axes.corners),
                            taps_first ? joined(axes.taps, channel) : joined(channel, axes.taps)};
  if (packing == Packing::matrix) gemm.pack(operand);
}

// The side of the output channels and the phases, in the order of the output.
Side channel_side(const ConvProblem& conv, std::int64_t channel_stride, const Side& phases) {
  const Side channel{{conv.output_channels, channel_stride}};
  return conv.channels_last ? joined(phases, channel) : joined(channel, phases);
}

void view_weights(const ConvProblem& conv, std::span<const GemmWindow> windows, Packing packing,
                  bool taps_first, Contraction& gemm) {
  const int operand = 1 - input_operand(conv);
  Side phases;
  Side taps;
  std::int64_t start = 0;
  std::int64_t stride = 1;
  for (std::size_t axis = windows.size(); axis-- > 0;) {
    phases.insert(phases.begin(), {windows[axis].output.taps, stride});
    taps.insert(taps.begin(), {windows[axis].input.taps, windows[axis].weight_step * stride});
    start += windows[axis].first_weight * stride;
    stride *= conv.axes[axis].kernel;
  }
  const std::int64_t in = conv.input_channels;
  const std::int64_t out = conv.output_channels;
  const Side channel{{in, conv.transposed ? out * stride : stride}};
  gemm.operands[operand] = {ValueId::input(1),
                            start,
                            {conv.groups > 1 ? in * out * stride : 0},
                            channel_side(conv, conv.transposed ? stride : in * stride, phases),
                            taps_first ? joined(taps, channel) : joined(channel, taps)};
  if (packing != Packing::none) gemm.pack(operand, taps_first ? taps.size() : 0);
}

void view_output(const ConvProblem& conv, std::span<const GemmWindow> windows, Contraction& gemm) {
  const ImageStrides strides =
      image_strides(conv, conv.output_channels, product_over_axes(conv, &WindowAxis::output));
  const SlidingAxes axes(windows, &GemmWindow::output, strides.pixel);
  const auto view = [&](std::int64_t start, std::int64_t group_stride, Side channels, Side pixels) {
    if (conv.channels_last) std::swap(channels, pixels);
    return Layout{ValueId::input(2), start, {conv.groups > 1 ? group_stride : 0}, channels, pixels};
  };
  const Side pixels = joined({{conv.images, strides.image}}, axes.corners);
  gemm.output = view(axes.start, strides.group, channel_side(conv, strides.channel, axes.taps), pixels);
  if (conv.has_bias)
    gemm.c = view(0, conv.output_channels, channel_side(conv, 1, {{length_of(axes.taps), 0}}),
                  {{length_of(pixels), 0}});
}

std::vector<Contraction> conv_contractions(const ConvProblem& conv, const Packings& packings) {
  std::vector<std::vector<GemmWindow>> lists;
  for (const WindowAxis& axis : conv.axes) lists.push_back(windows_of(axis, conv.transposed));
  const Packing of_input = packings[input_operand(conv)];
  const Packing of_weights = packings[1 - input_operand(conv)];
  const bool taps_first = of_input == Packing::channels_last || has_aligned_channels(conv);
  std::vector<Contraction> result;
  for (const std::vector<GemmWindow>& windows : combinations(lists)) {
    Contraction& gemm = result.emplace_back(Contraction{conv.dtype, conv.result, {conv.groups}});
    view_input(conv, windows, of_input, taps_first, gemm);
    view_weights(conv, windows, of_weights, taps_first, gemm);
    view_output(conv, windows, gemm);
    gemm.merge_axes();
  }
  return result;
}

// Whether every phase has a tap, and the layouts have bits enough. If so, that holds for any shard too.
bool fits_layouts(const ConvProblem& conv) {
  std::int64_t taps = 0;
  std::int64_t phases = 0;
  for (const WindowAxis& axis : conv.axes) {
    if (!conv.transposed) {
      taps += windows_of(axis, false).front().input.crossed_by(axis.output) ? axis.kernel : 0;
      continue;
    }
    taps += divide_up(axis.kernel, axis.stride);
    phases += axis.stride;
  }
  return (!conv.transposed || has_phases(conv)) && std::max(taps, phases) <= max_checked_taps;
}

}  // namespace

Contractions contractions_of(const ConvProblem& conv) {
  Contractions all{.with = std::bind_front(conv_contractions, conv)};
  if (conv.input_channels == 0 || product_over_axes(conv, &WindowAxis::input) == 0 || !fits_layouts(conv))
    return all;
  const auto add = [&](Packing input, Packing weights) {
    all.packings.push_back(conv.channels_last ? Packings{input, weights} : Packings{weights, input});
  };
  const std::int64_t taps = product_over_axes(conv, &WindowAxis::kernel);
  const std::int64_t input_elements = conv.input_channels * product_over_axes(conv, &WindowAxis::input);
  // Packing also splits f32, once for all the tiles that read it.
  const bool is_split = conv.dtype == DType::f32;
  const bool weights_suit = !is_split && !conv.transposed &&
                            (has_aligned_channels(conv) ? taps == 1 : conv.input_channels * taps % 8 == 0);
  add(Packing::none, Packing::none);
  if (!weights_suit) add(Packing::none, Packing::matrix);
  if (has_aligned_channels(conv) && !is_split) return all;
  // The im2col matrix is stored only where that is no larger than the input.
  if (!conv.transposed &&
      conv.input_channels * taps * product_over_axes(conv, &WindowAxis::output) <= input_elements) {
    add(Packing::matrix, weights_suit ? Packing::none : Packing::matrix);
  } else {
    add(Packing::channels_last, Packing::channels_last);
  }
  return all;
}

}  // namespace tensorop
