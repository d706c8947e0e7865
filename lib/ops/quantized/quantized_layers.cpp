// The operators that dequantise their inputs, apply a float operator in f32, and quantise its result.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "families/reduce/problem.hpp"
#include "ops/composer.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/operators.hpp"
#include "ops/pooling/overhang.hpp"
#include "ops/quantized/quantized.hpp"
#include "ops/registry.hpp"
#include "reference/quantized.hpp"

namespace tensorop {
namespace {

// Among an operator's inputs, a tensor is followed by its scale and its zero point.
struct QuantizedCall {
  std::string op;
  Json params;
  std::vector<int> data;
  int y_scale = 0;
  bool has_condition = false;  // Which comes first, and is passed as it is.
  Shape view;                  // If not empty, the shape under which the float operator sees its one input.
};

void check_quantization(const QuantizedCall& call, const Operation& operation) {
  const DType type = operation.data_type();
  std::vector<int> scales{call.y_scale};
  for (const int input : call.data) {
    require_among(fmt::format("input {}", input + 1), operation.inputs[input].dtype, {type});
    scales.push_back(input + 1);
  }
  for (const int scale : scales) {
    if (!operation.has_input(scale)) throw bad_input("input {} is missing; wanted a scale", scale + 1);
    require_scalar(fmt::format("input {}, a scale,", scale + 1), operation, scale, {DType::f32});
    require_scalar(fmt::format("input {}, a zero point,", scale + 2), operation, scale + 1, {type});
  }
}

// The inputs, and after them those of the float operator.
std::vector<Tensor> with_real_inputs(const QuantizedCall& call, const Operation& inner,
                                     std::span<const Tensor> inputs) {
  std::vector<Tensor> all(inputs.begin(), inputs.end());
  if (call.has_condition) all.push_back(inputs[0]);
  for (const int input : call.data) {
    all.push_back(reference::dequantized(inputs[input], given_or_absent(inputs, input + 2), inputs[input + 1],
                                         DType::f32)
                      .reshaped(inner.inputs[all.size() - inputs.size()].shape));
  }
  return all;
}

reference::Answer quantized_answer(const QuantizedCall& call, const Operation& inner,
                                   std::span<const Tensor> all, Range range) {
  const std::span<const Tensor> reals = all.last(inner.inputs.size());
  const std::span<const Tensor> inputs = all.first(all.size() - reals.size());
  const double y_scale = inputs[call.y_scale].value(0);
  double folded = 256;
  for (const int input : call.data) folded += 256 * std::abs(inputs[input + 1].value(0) / y_scale);
  const Tensor y_zero = given_or_absent(inputs, call.y_scale + 1);
  return reference::quantized(inner.reference(reals, 0, range), y_scale,
                              y_zero.info().absent ? 0 : y_zero.value(0), inputs[call.data[0]].dtype(),
                              folded);
}

// The formulas round a float operator, whose values between them are in f32. A device may flush those where
// the scales are tiny, so all scales are then lifted alike, which changes no quotient.
class QuantizedSteps {
 public:
  QuantizedSteps(const QuantizedCall& call, Operation& operation)
      : call_(call), operation_(operation), composer_(operation) {}

  void lower(const Operation& inner) {
    std::vector<Expr> reals;
    if (call_.has_condition) reals.push_back(read(composer_.input(0)));
    Expr y_scale = scalar(call_.y_scale);
    const Expr given_scale = y_scale;
    const bool multiplies = call_.op == "mul";
    const bool is_exponential = call_.op == "sigmoid" || call_.op == "softmax";
    Expr least = number(0x1p-149);
    const auto lift_results = [&](const Expr& beside) {
      y_scale = lifted(y_scale, beside, INFINITY);
      least = lifted(least, beside);
    };
    if (!multiplies) lift_results(given_scale);
    for (const int input : call_.data) {
      Expr scale = scalar(input + 1);
      if (multiplies) lift_results(scale);
      if (!is_exponential) scale = lifted(scale, multiplies ? scale : given_scale);
      const std::string_view formula =
          operation_.has_input(input + 2) ? "dequantize_from_zero_point" : "dequantize";
      reals.push_back(with_zero_point(formula, {read(composer_.input(input)), scale}, input + 2, DType::f32));
    }
    const Expr result =
        is_exponential ? lifted_exponential(inner, reals[0], given_scale) : applied(inner, reals);
    const DType type = operation_.inputs[call_.data[0]].dtype;
    composer_.give(
        0, stored(with_zero_point("quantize_in_f32", {real("zero_below_half_of", {result, least}), y_scale},
                                  call_.y_scale + 1, type)));
    composer_.finish();
  }

 private:
  static Expr number(double value) { return Expr::constant(real_constant(DType::f32, value)); }
  static Expr real(std::string_view formula, std::vector<Expr> operands) {
    return Expr::apply(formula, std::move(operands), DType::f32);
  }

  // Beside a tiny y_scale, a scale above the limit saturates as it is.
  static Expr lifted(const Expr& scale, const Expr& beside, double limit = 0x1p20) {
    return real("lifted_scale", {scale, beside, number(limit)});
  }

  Expr read(const Lowered& value) {
    values_.push_back(value);
    return Expr::input(static_cast<int>(values_.size()) - 1, value.info.dtype);
  }

  Expr scalar(int input) { return read(composer_.input(input).reshaped({})); }

  Expr with_zero_point(std::string_view formula, std::vector<Expr> operands, int zero_point, DType result) {
    if (operation_.has_input(zero_point)) operands.push_back(scalar(zero_point));
    return Expr::apply(formula, std::move(operands), result);
  }

  Lowered stored(const Expr& expr) {
    std::vector<Expr> renumbered(values_.size(), expr);
    std::vector<Lowered> reads;
    std::vector<TensorInfo> infos;
    for (const int input : expr.inputs()) {
      renumbered[input] = Expr::input(static_cast<int>(reads.size()), values_[input].info.dtype);
      reads.push_back(values_[input]);
      infos.push_back(values_[input].info);
    }
    const TensorInfo output{expr.type(), broadcast_shape(infos)};
    return composer_.solve(MapProblem{expr.substituted(renumbered), infos, output}, reads, output);
  }

  // An element-wise operator joins the formulas round it.
  Expr applied(const Operation& inner, const std::vector<Expr>& reals) {
    const Lowering lowering = inner.lower();
    const auto* map = lowering.steps.size() == 1 ? lowering.steps[0].problem.as<MapProblem>() : nullptr;
    if (map != nullptr && call_.op != "concat" && map->inputs == inner.inputs)
      return map->expr.substituted(reals);
    std::vector<Lowered> operands;
    for (const Expr& operand : reals)
      operands.push_back(stored(operand).reshaped(inner.inputs[operands.size()].shape));
    return read(composer_.call(inner, operands));
  }

  // These do not follow their input's scale, so their result is lifted through its logarithm. Where a sigmoid
  // is tiny, that is its input.
  Expr lifted_exponential(const Operation& inner, const Expr& x, const Expr& y_scale) {
    const Expr gain = lifted(number(1), y_scale);
    const auto raised = [&](const Expr& logarithm) {
      return real("exp", {real("add", {logarithm, real("log", {gain})})});
    };
    if (call_.op == "softmax")
      return raised(applied(configure(find_operator("log_softmax"), call_.params, inner.inputs), {x}));
    return real("where",
                {Expr::apply("less", {number(1), gain}, DType::boolean), raised(x), applied(inner, {x})});
  }

  const QuantizedCall& call_;
  const Operation& operation_;
  Composer composer_;
  std::vector<Lowered> values_;  // The formulas' inputs.
};

void define_quantized(const QuantizedCall& call, Operation& operation) {
  check_quantization(call, operation);
  const DType type = operation.inputs[call.data[0]].dtype;
  std::vector<TensorInfo> infos;
  if (call.has_condition) infos.push_back(operation.inputs[0]);
  for (const int input : call.data)
    infos.push_back({DType::f32, call.view.empty() ? operation.inputs[input].shape : call.view});
  const Operation inner = configure(find_operator(call.op), call.params, infos);
  QuantizedSteps(call, operation).lower(inner);

  set_output(operation, 0, {type, call.view.empty() ? inner.outputs[0].shape : operation.inputs[0].shape});
  count_bytes(operation, input_bytes(operation));
  operation.flops = inner.flops;
  operation.sum_length = std::max<std::int64_t>(inner.sum_length, 1);
  operation.error.near_ties = true;
  operation.reference_inputs = std::bind_front(with_real_inputs, call, inner);
  operation.reference = [call, inner](std::span<const Tensor> inputs, int, Range range) {
    return quantized_answer(call, inner, inputs, range);
  };
}

// Passes the parameters on, with channels_last as the layout.
void define_plainly(const std::string& op, int tensors, Params& params, Operation& operation) {
  QuantizedCall call{op, *params.filled(), {}, 3 * tensors, op == "where"};
  const int first = call.has_condition ? 1 : 0;
  for (int i = 0; i < tensors; ++i) call.data.push_back(first + 3 * i);
  call.y_scale += first;
  if (!operation.has_input(call.data.back()))
    throw bad_input("input {} is missing; wanted a tensor", call.data.back() + 1);
  if (call.params.contains("channels_last"))
    call.params["layout"] = params.flag("channels_last") ? "nhwc" : "nchw";
  call.params.erase("channels_last");
  if (op == "average_pool" && params.flag("count_include_pad")) {
    const std::array real{TensorInfo{DType::f32, operation.inputs[0].shape}};
    call.params = with_overhang_as_padding(configure(find_operator(op), call.params, real));
  }
  define_quantized(call, operation);
}

void define_quantized_softmax(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const std::size_t axis = resolve_axis(params, "axis", input);
  const AxisSplit split =
      split_at(input.shape, axis, params.integer("opset") < 13 ? input.shape.size() : axis + 1);
  define_quantized({"softmax", {{"axis", 1}}, {0}, 3, false, {split.outer, split.length, split.inner}},
                   operation);
}

void define_quantized_concat(Params& params, Operation& operation) {
  if (operation.inputs.size() % 3 != 2)
    throw bad_input("there are {} inputs; wanted y's scale and zero point, and then three for each tensor",
                    operation.inputs.size());
  QuantizedCall call{"concat", *params.filled()};
  for (int input = 2; input < std::ssize(operation.inputs); input += 3) call.data.push_back(input);
  define_quantized(call, operation);
}

void define_dynamic_quantization(Params& /*params*/, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const std::array<TensorInfo, 3> outputs{
      TensorInfo{DType::u8, input.shape}, {DType::f32, {}}, {DType::u8, {}}};
  for (int i = 0; i < std::ssize(operation.outputs); ++i) set_output(operation, i, outputs.at(i));
  count_bytes(operation, input.bytes());
  operation.flops = input.elements();
  operation.sum_length = 1;

  Composer composer(operation);
  const Lowered x = composer.input(0);
  const ReduceProblem span{DType::f32, {.kind = Reducer::Kind::span, .partial = true}, 1, input.elements()};
  const TensorInfo pair{DType::f32, {2}};
  const Lowered ends = input.elements() > 0 ? composer.solve(span, {x}, pair) : composer.filled(pair, 0);
  const Lowered least = composer.strided(ends, {}, {});
  Lowered scale = composer.map("dynamic_scale", {least, composer.strided(ends, {}, {}, 1)}, DType::f32);
  if (operation.outputs.size() > 1) scale = composer.give(1, scale);
  Lowered zero_point = composer.map("dynamic_zero_point", {least, scale}, DType::u8);
  if (operation.outputs.size() > 2) zero_point = composer.give(2, zero_point);
  composer.give(0, composer.call("quantize_linear", {x, scale, zero_point}));
  composer.finish();
  operation.whole_reference = [](std::span<const Tensor> inputs) {
    return reference::dynamically_quantized(inputs[0]);
  };
}

OperatorSchema quantized_layer(const std::string& op, const std::vector<std::string>& tensors,
                               std::vector<ParamSchema> params = {},
                               std::vector<std::string> example_params = {}) {
  OperatorSchema schema{.name = "qlinear_" + op,
                        .group = "Quantised",
                        .summary = op + " of quantised tensors, in f32; of the domain com.microsoft",
                        .outputs = {{"y", "Of the data's type"}},
                        .params = std::move(params),
                        .types = byte_types(),
                        .example = {{}, std::move(example_params)},
                        .define = std::bind_front(define_plainly, op, static_cast<int>(tensors.size()))};
  const auto add_quantization = [&](const std::string& name) {
    schema.inputs.push_back({name + "_scale", "One f32"});
    schema.inputs.push_back({name + "_zero_point", "One element of the data's type", true});
    schema.example.inputs.insert(schema.example.inputs.end(), {"rand:f32:1:0.01..0.02", "rand:{T}:1:0..99"});
  };
  for (const std::string& name : tensors) {
    schema.inputs.push_back({name, "As " + op + " takes it"});
    schema.example.inputs.emplace_back("rand:{T}:1x2x4x6");
    add_quantization(name);
  }
  add_quantization("y");
  return schema;
}

std::vector<ParamSchema> params_of(const std::vector<OperatorSchema>& operators, std::string_view name) {
  std::vector<ParamSchema> params = std::ranges::find(operators, name, &OperatorSchema::name)->params;
  for (ParamSchema& param : params) {
    param.onnx_input = -1;
    if (param.name == "layout") param = {"channels_last", ParamKind::flag, "0", "Whether the layout is nhwc"};
  }
  return params;
}

}  // namespace

std::vector<OperatorSchema> quantized_layer_operators() {
  const std::vector<OperatorSchema> pools = pool_operators();
  OperatorSchema softmax =
      quantized_layer("softmax", {"x"},
                      {{"axis", ParamKind::integer, "-1", "The axis to normalise along"},
                       {"opset", ParamKind::integer, "13",
                        "ONNX's operator set; below 13, all later axes are normalised along too"}});
  softmax.define = define_quantized_softmax;

  OperatorSchema where = quantized_layer("where", {"a", "b"});
  where.inputs.insert(where.inputs.begin(), {"condition", "bool; the types listed are those of a and b"});
  where.example.inputs.insert(where.example.inputs.begin(), "rand:bool:4x1");
  where.data_input = 1;

  OperatorSchema concat = quantized_layer(
      "concat", {"x"}, {{"axis", ParamKind::integer, "", "The axis to join along", true}}, {"axis=1"});
  concat.inputs = {{"y_scale", "One f32; the types listed are those of the data"},
                   {"y_zero_point", "One element of the data's type"},
                   {"x", "For each tensor: itself, its scale and its zero point", false, true}};
  std::ranges::rotate(concat.example.inputs, concat.example.inputs.begin() + 3);
  concat.data_input = 2;
  concat.define = define_quantized_concat;

  return {{.name = "dynamic_quantize_linear",
           .group = "Quantised",
           .summary = "Quantises to u8, with the scale and zero point that span the data and 0",
           .inputs = {{"x", "Any shape"}},
           .outputs = {{"y", "u8, of the same shape"},
                       {"y_scale", "One f32; 1 where the span is 0 or below 2^-118, and NaN if x holds one",
                        true},
                       {"y_zero_point", "One u8", true}},
           .types = {DType::f32},
           .example = {{"rand:{T}:4x6"}},
           .define = define_dynamic_quantization},
          quantized_layer("add", {"a", "b"}),
          quantized_layer("mul", {"a", "b"}),
          quantized_layer("sigmoid", {"x"}),
          quantized_layer("leaky_relu", {"x"}, params_of(activation_operators(), "leaky_relu")),
          quantized_layer("average_pool", {"x"}, params_of(pools, "average_pool"), {"kernel_shape=2"}),
          quantized_layer("global_average_pool", {"x"}, params_of(pools, "global_average_pool")),
          quantized_layer("reduce_mean", {"x"}, params_of(reduction_operators(), "reduce_mean"), {"axes=1"}),
          softmax,
          concat,
          where};
}

}  // namespace tensorop
