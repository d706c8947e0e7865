#include "families/gemm/phases.hpp"

#include <algorithm>

#include "families/copy/problem.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

std::int64_t floor_divide(std::int64_t dividend, std::int64_t divisor) {
  return (dividend - modulo(dividend, divisor)) / divisor;
}

Range all_places(const WindowAxis& axis) {
  return phase_places(axis, {0, axis.stride});
}

std::vector<std::vector<PhaseGroup>> phase_sets(const ConvProblem& conv) {
  std::vector<std::vector<PhaseGroup>> lists;
  for (const WindowAxis& axis : conv.axes) lists.push_back(phase_groups(axis));
  return combinations(lists);
}

ConvProblem phase_convolution(ConvProblem conv, std::span<const PhaseGroup> set) {
  conv.transposed = false;
  for (std::size_t i = 0; i < set.size(); ++i) {
    WindowAxis& axis = conv.axes[i];
    const Range places = all_places(axis);
    axis = {axis.input, places.count,  set[i].taps,
            1,          axis.dilation, (set[i].taps - 1) * axis.dilation - places.first};
    conv.output_channels *= set[i].phases.count;
  }
  return conv;
}

CopyAxis whole_axis(std::int64_t extent, std::int64_t stride) {
  return {extent, stride, extent};
}

ValueId copied(const CopyProblem& copy, ValueId source, Destination& to) {
  std::int64_t bytes = copy.element_bytes;
  for (const CopyAxis& axis : copy.axes) bytes *= axis.extent;
  const ValueId target = to.plan.add_temporary({bytes});
  emit_part(copy, source, target, to);
  return target;
}

// The input, and the weights and bias as [groups, output channels, phases..., input channels, taps...].
std::vector<ValueId> phase_operands(const ConvProblem& conv, std::span<const PhaseGroup> set,
                                    Destination& to) {
  Shape shape{conv.groups, conv.input_channels, conv.output_channels};
  for (const WindowAxis& axis : conv.axes) shape.push_back(axis.kernel);
  const Shape strides = dense_strides(shape);
  CopyProblem weights{size_of(conv.dtype),
                      product(shape),
                      0,
                      {whole_axis(shape[0], strides[0]), whole_axis(shape[2], strides[2])}};
  std::int64_t phases = 1;
  for (std::size_t i = 0; i < set.size(); ++i) {
    weights.axes.push_back(whole_axis(set[i].phases.count, strides[3 + i]));
    weights.source_offset += set[i].last_weight * strides[3 + i];
    phases *= set[i].phases.count;
  }
  weights.axes.push_back(whole_axis(shape[1], strides[1]));
  for (std::size_t i = 0; i < set.size(); ++i)
    weights.axes.push_back(whole_axis(set[i].taps, -conv.axes[i].stride * strides[3 + i]));

  std::vector<ValueId> operands{to.reads[0], copied(weights, to.reads[1], to)};
  const std::int64_t channels = conv.groups * conv.output_channels;
  if (conv.has_bias)
    operands.push_back(
        copied({size_of(conv.dtype), channels, 0, {whole_axis(channels, 1), whole_axis(phases, 0)}},
               to.reads[2], to));
  return operands;
}

// The axes of an output, with `channels` for its channel axis.
template <typename Axes>
Axes in_layout(const ConvProblem& conv, typename Axes::value_type images, const Axes& channels,
               const Axes& pixels) {
  Axes axes{images};
  for (const Axes* part :
       {conv.channels_last ? &pixels : &channels, conv.channels_last ? &channels : &pixels})
    axes.insert(axes.end(), part->begin(), part->end());
  return axes;
}

// From channels of [output channels, phases...] to pixels of q and r, and from those to the output's own.
void interleave(const ConvProblem& conv, const Shape& shape, ValueId phased, Destination& to) {
  const int size = size_of(conv.result);
  const std::size_t count = conv.axes.size();
  const std::size_t channel = conv.channels_last ? 1 + count : 1;
  const std::size_t first_place = conv.channels_last ? 1 : 2 + count;
  const Shape strides = dense_strides(shape);
  std::vector<CopyAxis> pixels;
  Shape uncropped;
  Shape outputs;
  Shape cropped_before;
  for (std::size_t i = 0; i < count; ++i) {
    const WindowAxis& axis = conv.axes[i];
    for (const std::size_t from : {first_place + i, channel + 1 + i})
      pixels.push_back(whole_axis(shape[from], strides[from]));
    uncropped.push_back(all_places(axis).count * axis.stride);
    outputs.push_back(axis.output);
    cropped_before.push_back(axis.pad_before - all_places(axis).first * axis.stride);
  }
  const CopyProblem shuffle{size, product(shape), 0,
                            in_layout(conv, whole_axis(shape[0], strides[0]),
                                      {whole_axis(shape[channel], strides[channel])}, pixels)};
  if (uncropped == outputs) return emit_part(shuffle, phased, to.writes[0], to);

  const Shape extents = in_layout(conv, conv.images, {shape[channel]}, outputs);
  const Shape firsts = in_layout(conv, 0, {0}, cropped_before);
  const Shape shuffled_strides = dense_strides(in_layout(conv, conv.images, {shape[channel]}, uncropped));
  CopyProblem crop{size, product(shape)};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    crop.axes.push_back(whole_axis(extents[axis], shuffled_strides[axis]));
    crop.source_offset += firsts[axis] * shuffled_strides[axis];
  }
  emit_part(crop, copied(shuffle, phased, to), to.writes[0], to);
}

}  // namespace

std::vector<PhaseGroup> phase_groups(const WindowAxis& axis) {
  const std::int64_t longer = axis.kernel % axis.stride;
  std::vector<PhaseGroup> groups;
  for (const Range phases : {Range{0, longer}, Range{longer, axis.stride - longer}}) {
    const std::int64_t taps = divide_up(axis.kernel - phases.first, axis.stride);
    if (phases.count > 0) groups.push_back({phases, taps, phases.first + axis.stride * (taps - 1)});
  }
  return groups;
}

Range phase_places(const WindowAxis& axis, Range phases) {
  const std::int64_t pad = axis.pad_before - phases.first;
  const std::int64_t first = floor_divide(pad - phases.count + axis.stride, axis.stride);
  return {first, floor_divide(axis.output - 1 + pad, axis.stride) + 1 - first};
}

bool has_phases(const Patches& patches) {
  return patches.transposed && std::ranges::all_of(patches.axes, [](const WindowAxis& axis) {
           return axis.stride == 1 || (axis.dilation == 1 && axis.kernel >= axis.stride);
         });
}

ConvProblem first_phase_convolution(const ConvProblem& conv) {
  return phase_convolution(conv, phase_sets(conv).front());
}

void emit_by_phases(const ConvProblem& conv, const Choice& choice, Destination& to) {
  const int size = size_of(conv.result);
  Shape places;
  Shape all_channels{conv.groups * conv.output_channels};
  for (const WindowAxis& axis : conv.axes) {
    places.push_back(all_places(axis).count);
    all_channels.push_back(axis.stride);
  }
  const Shape shape = in_layout(conv, conv.images, all_channels, places);
  const ValueId phased = to.plan.add_temporary({product(shape) * size});
  for (const std::vector<PhaseGroup>& set : phase_sets(conv)) {
    Shape channels{all_channels.front()};
    Shape firsts{0};
    for (const PhaseGroup& group : set) {
      channels.push_back(group.phases.count);
      firsts.push_back(group.phases.first);
    }
    const PasteProblem paste{size, in_layout(conv, conv.images, channels, places), shape,
                             in_layout(conv, 0, firsts, Shape(places.size()))};
    const ValueId own =
        paste.source == shape ? phased : to.plan.add_temporary({product(paste.source) * size});
    Destination part{to.features, to.plan, phase_operands(conv, set, to), {own}};
    emit(phase_convolution(conv, set), choice, part);
    if (own != phased) emit_part(paste, own, phased, to);
  }
  interleave(conv, shape, phased, to);
}

}  // namespace tensorop
