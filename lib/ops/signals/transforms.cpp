#include <bit>

#include "families/fourier/problem.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "reference/signals.hpp"

namespace tensorop {
namespace {

constexpr Bounds transform_lengths{1, std::int64_t{1} << 30};

int parts_of(const TensorInfo& signal) {
  if (signal.rank() < 2 || signal.shape.back() < 1 || signal.shape.back() > 2) {
    throw bad_input(
        "the signal is {}; wanted a last axis of 1 for real values or 2 for complex ones, after at least one "
        "other",
        describe(signal));
  }
  return static_cast<int>(signal.shape.back());
}

void define_transform(const FourierProblem& problem, const Shape& shape, Operation& operation) {
  set_output(operation, 0, {problem.dtype, shape});
  count_bytes(operation, input_bytes(operation));
  const std::int64_t lines = operation.outputs[0].elements() / shape.back() / problem.bins;
  operation.flops =
      saturating_product(lines, 5 * problem.length * (std::bit_width<std::uint64_t>(problem.length) - 1));
  operation.sum_length = problem.length;
  operation.error.differs_by_element = true;
  lower_to(operation, problem);
  const reference::Fourier form{problem.samples, problem.inner,    problem.length, problem.bins,
                                problem.inverse, problem.mirrored, problem.frames, problem.hop};
  operation.reference = [form](std::span<const Tensor> inputs, int, Range range) {
    return reference::fourier_transform(form, inputs, range);
  };
}

void define_dft(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const int parts = parts_of(input);
  const std::size_t axis = resolve_axis(params, "axis", input);
  if (axis + 1 == input.shape.size())
    throw bad_input("parameter 'axis' is {}; wanted another than the last, which holds a value's parts",
                    params.integer("axis"));
  const AxisSplit split = split_at(input.shape, axis, axis + 1);
  FourierProblem problem{input.dtype, split.outer, split.length, split.inner / parts, parts};
  problem.inverse = params.flag("inverse");
  problem.mirrored = problem.inverse && params.flag("onesided");
  const bool halves = params.flag("onesided") && !problem.inverse;
  if (halves && parts == 2)
    throw bad_input("the signal is {}, which is complex; wanted a real one for onesided=1", describe(input));
  problem.length = problem.mirrored ? 2 * (split.length - 1) : split.length;
  if (params.has("dft_length")) problem.length = params.integer("dft_length", transform_lengths);
  if (problem.length < 1 || problem.length > transform_lengths.most)
    throw bad_input("the signal is {}, which makes the length {}; wanted 1 to {}", describe(input),
                    problem.length, transform_lengths.most);
  problem.bins = halves ? problem.length / 2 + 1 : problem.length;
  Shape shape = input.shape;
  shape[axis] = problem.bins;
  shape.back() = problem.mirrored ? 1 : 2;
  define_transform(problem, shape, operation);
}

void define_stft(Params& params, Operation& operation) {
  const TensorInfo& signal = operation.inputs[0];
  require_one_type(operation.inputs);
  if (signal.rank() != 2 && signal.rank() != 3)
    throw bad_input("the signal is {}; wanted [batch, samples] or [batch, samples, 1 or 2]",
                    describe(signal));
  FourierProblem problem{signal.dtype, signal.shape[0], signal.shape[1], 1,
                         signal.rank() == 2 ? 1 : parts_of(signal)};
  problem.has_window = operation.has_input(1);
  problem.length = problem.has_window ? operation.inputs[1].elements() : problem.samples;
  if (params.has("frame_length")) problem.length = params.integer("frame_length", transform_lengths);
  if (problem.has_window && operation.inputs[1].shape != Shape{problem.length})
    throw bad_input("the window is {}; wanted one axis, as long as a frame of {}",
                    describe(operation.inputs[1]), problem.length);
  if (problem.length < 1 || problem.length > std::min(problem.samples, transform_lengths.most))
    throw bad_input("a frame has {} samples; wanted at least 1, and no more than the signal's {}",
                    problem.length, problem.samples);
  if (params.flag("onesided") && problem.parts == 2)
    throw bad_input("the signal is {}, which is complex; wanted onesided=0 for that", describe(signal));
  problem.hop = params.integer("frame_step", {1, max_span});
  problem.frames = (problem.samples - problem.length) / problem.hop + 1;
  problem.bins = params.flag("onesided") ? problem.length / 2 + 1 : problem.length;
  define_transform(problem, {problem.outer, problem.frames, problem.bins, 2}, operation);
  operation.reference = [transform = operation.reference,
                         shape = Shape{problem.outer, problem.samples, problem.parts}](
                            std::span<const Tensor> inputs, int output, Range range) {
    std::vector<Tensor> views(inputs.begin(), inputs.end());
    views[0] = views[0].reshaped(shape);
    return transform(views, output, range);
  };
}

}  // namespace

std::vector<OperatorSchema> transform_operators() {
  return {
      {.name = "dft",
       .group = "Signals",
       .summary = "The discrete Fourier transform along an axis, in n log n steps at every length",
       .inputs = {{"input", "[..., 1] of real values, or [..., 2] of complex ones"}},
       .outputs = {{"output", "[..., 2]; or [..., 1] from a one-sided inverse"}},
       .params = {input_param(1, {"dft_length", ParamKind::integer, "",
                                  "The signal is cut to this, or padded with zeros; by default its extent n, "
                                  "or 2 (n - 1) for a one-sided inverse"}),
                  input_param(2, {"axis", ParamKind::integer, "-2", "The axis to transform along"}),
                  {"inverse", ParamKind::flag, "0", "Whether it is the inverse, which divides by the length"},
                  {"onesided", ParamKind::flag, "0",
                   "Whether the signal is real, and its spectrum only the first length / 2 + 1 bins"}},
       .types = float_types(),
       .example = {{"rand:{T}:3x12x2"}},
       .define = define_dft},
      {.name = "stft",
       .group = "Signals",
       .summary = "The Fourier transforms of a signal's frames, which are not padded or centred",
       .inputs = {{"signal",
                   "[batch, samples] or [batch, samples, 1] of real values, or [batch, samples, 2] of "
                   "complex ones"},
                  {"window", "[frame_length]", true}},
       .outputs = {{"output", "[batch, frames, bins, 2]"}},
       .params = {input_param(
                      1, {"frame_step", ParamKind::integer, "", "Samples from one frame to the next", true}),
                  input_param(3, {"frame_length", ParamKind::integer, "",
                                  "By default the window's, or else the signal's"}),
                  {"onesided", ParamKind::flag, "1",
                   "Whether only the first frame_length / 2 + 1 bins are given"}},
       .types = float_types(),
       .example = {{"rand:{T}:2x40x1", "rand:{T}:16"}, {"frame_step=8"}},
       .define = define_stft},
  };
}

}  // namespace tensorop
