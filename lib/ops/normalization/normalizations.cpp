#include "reference/normalizations.hpp"

#include <algorithm>
#include <numeric>

#include "families/normalize/problem.hpp"
#include "families/reduce/problem.hpp"
#include "ops/common.hpp"
#include "ops/normalization/affine.hpp"
#include "ops/normalization/batch_statistics.hpp"
#include "ops/operators.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

using NormalizeKind = NormalizeProblem::Kind;

// A normalisation of the axes from `first` up to `end` of the input, seen under `shape`.
struct Form {
  NormalizeKind kind;
  reference::Normalization function;
  Shape shape;
  std::size_t first = 0;
  std::size_t end = 0;
  double epsilon = 0;
  Shape scale_shape;  // Under which the second and third inputs, if any, broadcast to `shape`.
  Shape bias_shape;

  [[nodiscard]] reference::Lines lines() const {
    std::vector<std::size_t> axes(end - first);
    std::iota(axes.begin(), axes.end(), first);
    return {shape, axes};
  }
};

double epsilon_of(const Params& params, const Operation& operation) {
  return params.real_beside("epsilon", operation.inputs[0].dtype);
}

void require_rank(const TensorInfo& input, int least) {
  if (input.rank() < least) {
    throw bad_input("the input is {}; wanted at least {} axes, of which the second is the channels",
                    describe(input), least);
  }
}

void require_channel_vectors(const Operation& operation, std::int64_t channels) {
  for (std::size_t i = 1; i < operation.inputs.size(); ++i) {
    if (operation.inputs[i].shape != Shape{channels}) {
      throw bad_input("input {} is {}; wanted one value for each of the {} channels", i + 1,
                      describe(operation.inputs[i]), channels);
    }
  }
}

// ONNX lets some parameters differ in type from the data. They are computed with as the data is.
void require_like_data(const TensorInfo& data, const TensorInfo& other) {
  if (!is_float(other.dtype) || (data.dtype == DType::f64) != (other.dtype == DType::f64)) {
    throw bad_input(
        "the data is {} and another input {}; wanted floats, and f64 only with f64 (`cast` converts)",
        name_of(data.dtype), name_of(other.dtype));
  }
}

void count_work(Operation& operation, std::int64_t terms) {
  count_bytes(operation, input_bytes(operation));
  operation.flops = saturating_product(operation.inputs[0].elements(), 5);
  operation.sum_length = std::max<std::int64_t>(terms, 1);
}

void define_form(const Form& form, DType result, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const AxisSplit split = split_at(form.shape, form.first, form.end);
  set_output(operation, 0, {result, input.shape});
  count_work(operation, split.length);
  const std::size_t count = operation.inputs.size();
  // The rounding of an argument near -100 is that many roundings in its exponential.
  operation.error.roundings = form.kind == NormalizeKind::softmax ? 256 : 0;

  NormalizeProblem problem{input.dtype,  result,      form.kind,   split.outer,
                           split.length, split.inner, form.epsilon};
  Lowering lowering;
  std::vector<ValueId> reads{ValueId::input(0)};
  if (count > 1 && product(form.shape) > 0) {
    std::vector<Shape> shapes{form.scale_shape, form.bias_shape};
    shapes.resize(count - 1);
    problem.affine = affine_over(form.shape, operation.inputs[1].dtype, shapes, lowering, reads);
  }
  lowering.steps.push_back({problem, reads, {ValueId::output(0)}});
  operation.lower = [lowering] { return lowering; };
  operation.reference = [form, result](std::span<const Tensor> inputs, int, Range range) {
    const reference::ScaleAndBias affine{inputs.size() > 1 ? &inputs[1] : nullptr, form.scale_shape,
                                         inputs.size() > 2 ? &inputs[2] : nullptr, form.bias_shape};
    return reference::normalize(form.function, inputs[0].reshaped(form.shape), form.lines(), affine, result,
                                range);
  };
}

void define_along_axis(NormalizeKind kind, const reference::Normalization& function, Params& params,
                       Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const std::size_t axis = resolve_axis(params, "axis", input);
  define_form({kind, function, input.shape, axis, axis + 1}, input.dtype, operation);
}

void define_lp(Params& params, Operation& operation) {
  const auto p = static_cast<int>(params.integer("p", {1, 2}));
  define_along_axis(p == 1 ? NormalizeKind::l1 : NormalizeKind::l2, reference::lp_normalization(p), params,
                    operation);
}

Form trailing_axes(NormalizeKind kind, const reference::Normalization& function, const Params& params,
                   const Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  if (broadcast_shape(operation.inputs) != input.shape) {
    throw bad_input("the scale or bias is larger than the data, {}; wanted shapes that broadcast to it",
                    describe(input));
  }
  return {kind,
          function,
          input.shape,
          resolve_axis(params, "axis", input),
          input.shape.size(),
          epsilon_of(params, operation),
          operation.inputs[1].shape,
          operation.inputs.size() > 2 ? operation.inputs[2].shape : Shape()};
}

DType stash_type(const Params& params) {
  const DType type = params.type("stash_type");
  if (!is_float(type)) throw bad_input("parameter 'stash_type' is {}; wanted a float type", name_of(type));
  return type;
}

// The outputs Mean and InvStdDev, which are reductions of their own.
void add_statistics(const Form& form, DType type, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const AxisSplit split = split_at(form.shape, form.first, form.end);
  if (type == DType::f64 && input.dtype != DType::f64) {
    throw bad_input("parameter 'stash_type' is f64, for {} data; wanted f64 only with f64",
                    name_of(input.dtype));
  }
  Shape shape = input.shape;
  std::fill(shape.begin() + static_cast<std::ptrdiff_t>(form.first), shape.end(), 1);
  std::vector<Step> steps;
  for (int output = 1; output < std::ssize(operation.outputs); ++output) {
    set_output(operation, output, {type, shape});
    operation.bytes += operation.outputs[output].bytes();
    const Reducer reducer{.kind = output == 1 ? Reducer::Kind::mean : Reducer::Kind::inverse_deviation,
                          .epsilon = form.epsilon,
                          .result = type};
    const Problem problem = split.length == 0
                                ? Problem(constant_copy({type, shape}, float_bits(type, NAN)))
                                : ReduceProblem{input.dtype, reducer, split.outer, split.length};
    steps.push_back({problem, {ValueId::input(0)}, {ValueId::output(output)}});
  }
  operation.lower = [steps, first = operation.lower] {
    Lowering lowering = first();
    lowering.steps.insert(lowering.steps.end(), steps.begin(), steps.end());
    return lowering;
  };
  operation.reference = [form, type, first = operation.reference](std::span<const Tensor> inputs, int output,
                                                                  Range range) {
    if (output == 0) return first(inputs, output, range);
    if (output == 1) return reference::line_means(inputs[0], form.lines(), type, range);
    return reference::inverse_deviations(inputs[0], form.lines(), form.epsilon, type, range);
  };
}

void define_layer(Params& params, Operation& operation) {
  require_one_type(operation.inputs);
  const Form form =
      trailing_axes(NormalizeKind::standardize,
                    reference::standardization(epsilon_of(params, operation), operation.inputs[0].dtype),
                    params, operation);
  const DType stash = stash_type(params);
  for (TensorInfo& output : operation.outputs) output.shape = {0};
  define_form(form, operation.inputs[0].dtype, operation);
  if (operation.outputs.size() > 1) add_statistics(form, stash, operation);
}

void define_rms(Params& params, Operation& operation) {
  require_like_data(operation.inputs[0], operation.inputs[1]);
  stash_type(params);
  define_form(trailing_axes(NormalizeKind::root_mean_square,
                            reference::rms_normalization(epsilon_of(params, operation)), params, operation),
              operation.inputs[1].dtype, operation);
}

void define_groups(bool one_channel_each, Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  require_one_type(operation.inputs);
  require_rank(input, 2);
  const AxisSplit split = split_at(input.shape, 1, 2);
  require_channel_vectors(operation, split.length);
  if (!one_channel_each) stash_type(params);
  const std::int64_t groups = one_channel_each ? std::max<std::int64_t>(split.length, 1)
                                               : params.integer("num_groups", {1, max_span});
  if (split.length % groups != 0) {
    throw bad_input("parameter 'num_groups' is {}; wanted a divisor of the {} channels", groups,
                    split.length);
  }
  const Shape channels{groups, split.length / groups, 1};
  define_form({NormalizeKind::standardize,
               reference::standardization(epsilon_of(params, operation), operation.inputs[0].dtype),
               {split.outer, groups, channels[1], split.inner},
               2,
               4,
               epsilon_of(params, operation),
               channels,
               channels},
              input.dtype, operation);
}

void define_batch(Params& params, Operation& operation) {
  const std::span inputs(operation.inputs);
  const TensorInfo& input = inputs[0];
  if (input.rank() == 0) require_rank(input, 1);
  const AxisSplit split = input.rank() == 1 ? AxisSplit{input.shape[0]} : split_at(input.shape, 1, 2);
  require_channel_vectors(operation, split.length);
  for (const std::size_t first : {1, 3}) {
    require_like_data(input, inputs[first]);
    require_one_type(inputs.subspan(first, 2));
  }
  set_output(operation, 0, input);
  count_work(operation, 2);
  const double epsilon = epsilon_of(params, operation);
  if (params.flag("training_mode"))
    return define_by_batch_statistics(split, epsilon, params.real_beside("momentum", input.dtype), operation);
  if (operation.outputs.size() > 1)
    throw bad_input("gives the running mean and variance only with training_mode");
  NormalizeProblem problem{
      input.dtype, input.dtype, NormalizeKind::standardize, split.outer * split.length, split.inner,
      1,           epsilon};
  problem.affine = Affine{inputs[1].dtype, split.length, split.inner, true};
  problem.moments = GivenMoments{inputs[3].dtype, split.length};
  operation.lower = [problem] { return Lowering{{step_on(problem, 5, 1)}}; };
  operation.reference = [=](std::span<const Tensor> data, int, Range range) {
    return reference::batch_normalization(data, epsilon, range);
  };
}

void define_lrn(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  require_rank(input, 2);
  const reference::LocalResponse response{
      params.integer("size", {1, max_span}), params.real_beside("alpha", input.dtype, 0),
      params.real_beside("beta", input.dtype), params.real_beside("bias", input.dtype, 0)};
  const AxisSplit split = split_at(input.shape, 1, 2);
  set_output(operation, 0, input);
  count_work(operation, std::min(response.size, split.length));
  operation.flops = saturating_product(input.elements(), 2 * operation.sum_length + 3);
  operation.error.roundings = 32 * std::max(1.0, std::abs(response.beta));
  NormalizeProblem problem{input.dtype,  input.dtype,  NormalizeKind::local_response,
                           split.outer,  split.length, split.inner,
                           response.bias};
  problem.window = response.size;
  problem.alpha = response.alpha;
  problem.beta = response.beta;
  lower_to(operation, problem);
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::local_response_normalization(inputs[0], response, range);
  };
}

OperatorSchema normalization(std::string name, std::string summary, std::vector<TensorSchema> more_inputs,
                             std::vector<ParamSchema> params, Example example,
                             std::function<void(Params&, Operation&)> define) {
  more_inputs.insert(more_inputs.begin(), {"x", "The data"});
  return {std::move(name),
          "Normalisation",
          std::move(summary),
          std::move(more_inputs),
          {{"y", "Of the same shape"}},
          std::move(params),
          float_types(),
          std::move(example),
          std::move(define)};
}

}  // namespace

std::vector<OperatorSchema> normalization_operators() {
  const ParamSchema axis{"axis", ParamKind::integer, "-1", "The axis to normalise along"};
  const ParamSchema first_axis{"axis", ParamKind::integer, "-1",
                               "The first of the trailing axes to normalise over"};
  const ParamSchema epsilon{"epsilon", ParamKind::real, "1e-5", "Added under the square root"};
  const ParamSchema stash{
      "stash_type", ParamKind::type, "f32",
      "The type of statistics that are outputs; they are computed in f32, or f64 for f64 data"};
  const TensorSchema scale{"scale", "Broadcasts to the data"};
  const std::vector<TensorSchema> by_channel{{"scale", "One for each channel"},
                                             {"bias", "One for each channel"}};
  const Example rows{{"rand:{T}:4x6"}};
  const std::vector<std::string> image{"rand:{T}:2x4x3x3", "rand:{T}:4", "rand:{T}:4"};

  OperatorSchema layer =
      normalization("layer_normalization", "Zero mean and unit variance over the trailing axes",
                    {scale, {"bias", "Broadcasts to the data", true}}, {first_axis, epsilon, stash},
                    {{"rand:{T}:4x6", "rand:{T}:6", "rand:{T}:6"}}, define_layer);
  layer.outputs.push_back({"mean", "With extent 1 on the normalised axes", true});
  layer.outputs.push_back({"inv_std_dev", "1 / sqrt(variance + epsilon), of the same shape", true});
  OperatorSchema batch = normalization(
      "batch_normalization", "Standardises each channel by a given mean and variance",
      {by_channel[0], by_channel[1], {"mean", "One for each channel"}, {"variance", "One for each channel"}},
      {epsilon,
       {"momentum", ParamKind::real, "0.9",
        "In training_mode, the weight of the given mean and variance in the running ones"},
       {"training_mode", ParamKind::flag, "0", "Whether the batch's own statistics are used"}},
      {{image[0], image[1], image[1], image[1], "rand:{T}:4:0.5..2"}}, define_batch);
  batch.outputs.push_back({"running_mean", "In training_mode, the mean moved towards the batch's", true});
  batch.outputs.push_back(
      {"running_variance", "The same for the variance, which divides by the count", true});
  batch.outputs.push_back({"saved_mean", "In training_mode, the batch's own mean", true});
  batch.outputs.push_back(
      {"saved_inv_std", "In training_mode, 1 / sqrt(the batch's variance + epsilon)", true});
  return {
      normalization("softmax", "Exponentials that sum to 1 along an axis", {}, {axis}, rows,
                    std::bind_front(define_along_axis, NormalizeKind::softmax, reference::softmax(false))),
      normalization("log_softmax", "The logarithm of softmax", {}, {axis}, rows,
                    std::bind_front(define_along_axis, NormalizeKind::log_softmax, reference::softmax(true))),
      batch,
      layer,
      normalization("rms_normalization",
                    "Unit root mean square over the trailing axes; the result has the scale's type", {scale},
                    {first_axis, epsilon, stash}, {{"rand:{T}:4x6", "rand:{T}:6"}}, define_rms),
      normalization("instance_normalization", "Zero mean and unit variance in each channel of each image",
                    by_channel, {epsilon}, {image}, std::bind_front(define_groups, true)),
      normalization("group_normalization",
                    "Zero mean and unit variance in each group of channels of each image", by_channel,
                    {{"num_groups", ParamKind::integer, "", "A divisor of the number of channels", true},
                     epsilon,
                     stash},
                    {image, {"num_groups=2"}}, std::bind_front(define_groups, false)),
      normalization("lp_normalization", "Unit norm along an axis; zeros stay zeros", {},
                    {axis, {"p", ParamKind::integer, "2", "The order of the norm: 1 or 2"}}, rows, define_lp),
      normalization("lrn", "x / (bias + alpha * the mean square of nearby channels) ^ beta", {},
                    {{"size", ParamKind::integer, "", "How many channels a mean is over", true},
                     {"alpha", ParamKind::real, "0.0001", "The weight of the mean square"},
                     {"beta", ParamKind::real, "0.75", "The exponent"},
                     {"bias", ParamKind::real, "1", "Added before the power is taken"}},
                    {{image[0]}, {"size=3"}}, define_lrn),
  };
}

}  // namespace tensorop
