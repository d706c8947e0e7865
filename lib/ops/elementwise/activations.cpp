#include <algorithm>
#include <cmath>

#include "ops/composer.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/operators.hpp"
#include "reference/elementwise.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

ParamSchema number(std::string name, std::string default_value, std::string help,
                   std::string pytorch_note = "") {
  return {.name = std::move(name),
          .kind = ParamKind::real,
          .default_value = std::move(default_value),
          .help = std::move(help),
          .pytorch_note = std::move(pytorch_note)};
}

OperatorSchema on_floats(std::string name, std::string summary, std::vector<ParamSchema> params = {}) {
  return unary(std::move(name), std::move(summary), float_types(), Accuracy::rounded, std::move(params));
}

void define_with(Operation& operation, std::vector<Constant> constants,
                 Accuracy accuracy = Accuracy::rounded) {
  define_map(operation, {operation.name, operation.inputs, operation.inputs[0], std::move(constants)},
             accuracy);
}

Constant constant_of(const Params& params, std::string_view name, const Operation& operation) {
  return real_constant(operation.inputs[0].dtype, params.finite_real(name));
}

/// One rounding of z moves e^z by |z| roundings, and this is the greatest |z| whose result is in range.
double greatest_exponent(const Operation& operation) {
  return operation.inputs[0].dtype == DType::f64 ? 745 : 104;
}

void define_prelu(Params& params, Operation& operation) {
  require_one_type(operation.inputs);
  const TensorInfo& input = operation.inputs[0];
  const Shape shape = broadcast_shape(operation.inputs);
  if (shape != input.shape && !params.flag("enlarge")) {
    throw bad_input("the slope is {}; wanted a shape that broadcasts to the input's, {}",
                    format_shape(operation.inputs[1].shape), format_shape(input.shape));
  }
  define_map(operation, {operation.name, operation.inputs, {input.dtype, shape}}, Accuracy::rounded);
}

OperatorSchema prelu() {
  OperatorSchema schema = unary("prelu", "x, or slope * x below 0", numeric_types());
  schema.inputs.push_back({"slope", "Of the same type. Broadcasts from the last axis: Cx1x1 for NCHW data"});
  schema.params.push_back(
      {"enlarge", ParamKind::flag, "0", "Whether the input may broadcast too, as in a model"});
  schema.example.inputs = {"rand:{T}:2x3x4x4", "rand:{T}:3x1x1"};
  return defined_by(define_prelu, std::move(schema));
}

void define_celu(Params& params, Operation& operation) {
  const DType type = operation.inputs[0].dtype;
  const Constant alpha = constant_of(params, "alpha", operation);
  const double value = to_double(alpha.dtype, alpha.bits);
  if (std::abs(value) < 1e-37 || std::abs(value) > 1e37)
    throw bad_input("parameter 'alpha' is {}; wanted a magnitude from 1e-37 to 1e37", params.real("alpha"));
  define_with(operation, {alpha, real_constant(type, 1 / value)});
  if (value < 0) operation.error.roundings = 2 * greatest_exponent(operation);
}

void define_gelu(Params& params, Operation& operation) {
  const bool by_tanh = params.text("approximate") == "tanh";
  define_map(operation, {by_tanh ? "gelu_tanh" : "gelu", operation.inputs, operation.inputs[0]},
             Accuracy::rounded);
  // Only f32 has a form that keeps the exponent's roundings out of the negative tail.
  if (by_tanh || operation.inputs[0].dtype == DType::f64)
    operation.error.roundings = 4 * greatest_exponent(operation);
}

void define_swish(Params& params, Operation& operation) {
  define_with(operation, {constant_of(params, "alpha", operation)});
  if (params.real("alpha") != 1) operation.error.roundings = greatest_exponent(operation);
}

void define_thresholded_relu(Params& params, Operation& operation) {
  const DType type = operation.inputs[0].dtype;
  const Constant alpha = constant_of(params, "alpha", operation);
  const double value = to_double(alpha.dtype, alpha.bits);
  // An element is above alpha just if it is above alpha rounded down to its type.
  Bits threshold = float_bits(type, value);
  if (to_double(type, threshold) > value) threshold = value > 0 ? threshold - 1 : threshold + 1;
  define_with(operation, {{type, threshold}}, Accuracy::exact);
}

// ONNX's attributes are f32, and so is the arithmetic where they are no values of the integer type.
void define_shrink_in_f32(const std::vector<Constant>& constants, Operation& operation) {
  const TensorInfo input = operation.inputs[0];
  const std::string back = cast_formula(DType::f32, input.dtype, true);
  define_with(operation, constants);
  Composer composer(operation);
  const Lowered real = composer.cast(composer.input(0), DType::f32);
  composer.give(0, composer.map(back, {composer.map("shrink", {real}, DType::f32, constants)}, input.dtype));
  composer.finish();
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    const auto apply = [&](std::string_view function, const Tensor& x,
                           const std::vector<reference::Element>& numbers, DType type) {
      return reference::elementwise(function, {&x, 1}, numbers, {type, {range.count}}, {0, range.count})
          .values;
    };
    const Tensor shrunk =
        apply("shrink", apply("cast", inputs[0].view(range), {}, DType::f32),
              {{DType::f32, constants[0].bits}, {DType::f32, constants[1].bits}}, DType::f32);
    return apply(back, shrunk, {}, input.dtype);
  };
}

void define_shrink(Params& params, Operation& operation) {
  const DType type = operation.inputs[0].dtype;
  const std::vector reals{constant_of(params, "lambd", operation), constant_of(params, "bias", operation)};
  if (is_float(type)) return define_with(operation, reals);
  const double lambd = std::floor(params.real("lambd"));
  const double bias = params.real("bias");
  const double beyond = static_cast<double>(highest_of(type)) + 1;
  const bool are_integers = lambd >= 0 && lambd < beyond && bias == std::trunc(bias) &&
                            bias >= static_cast<double>(lowest_of(type)) && bias < beyond &&
                            (std::abs(bias) < 0x1p53 || params.is_written_whole("bias"));
  if (!are_integers) return define_shrink_in_f32(reals, operation);
  define_with(operation, {{type, static_cast<Bits>(lambd)}, {type, params.element("bias", type)}});
}

void define_swiglu(Params& params, Operation& operation) {
  if (operation.inputs[0] != operation.inputs[1]) {
    throw bad_input("a is {} and b is {}; wanted one type and shape", describe(operation.inputs[0]),
                    describe(operation.inputs[1]));
  }
  define_swish(params, operation);
}

OperatorSchema swiglu() {
  OperatorSchema schema =
      on_floats("swiglu", "swish(a) * b", {number("alpha", "1", "The steepness of the gate")});
  schema.inputs = {{"a", "The gate, of any shape"}, {"b", "Of the same type and shape"}};
  schema.example.inputs = {"rand:{T}:4x6", "rand:{T}:4x6"};
  return defined_by(define_swiglu, std::move(schema));
}

void define_clip(Params& params, Operation& operation) {
  const DType type = operation.inputs[0].dtype;
  const auto bound = [&](const char* name, double unbounded, Bits extreme) -> Constant {
    if (!params.has(name)) return {type, is_float(type) ? float_bits(type, unbounded) : extreme};
    if (std::isnan(params.real(name))) throw bad_input("parameter '{}' is nan; wanted a number", name);
    return {type, params.element(name, type)};
  };
  const Bits lowest = is_signed_integer(type) ? highest_of(type) + 1 : 0;
  define_with(operation, {bound("min", -HUGE_VAL, lowest), bound("max", HUGE_VAL, highest_of(type))},
              Accuracy::exact);
}

OperatorSchema clip() {
  OperatorSchema schema =
      unary("clip", "min(max(x, min), max); NaN stays", numeric_types(), Accuracy::exact,
            {ParamSchema{"min", ParamKind::element, "", "The lower bound; none by default"}.from_input(1),
             ParamSchema{"max", ParamKind::element, "", "The upper bound, which wins if it is the lower"}
                 .from_input(2)});
  schema.example.params = {"min=0", "max=6"};
  return defined_by(define_clip, std::move(schema));
}

}  // namespace

std::vector<OperatorSchema> activation_operators() {
  const ParamSchema approximate{.name = "approximate",
                                .kind = ParamKind::choice,
                                .default_value = "none",
                                .help = "tanh: x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2",
                                .choices = {"none", "tanh"}};
  std::vector<OperatorSchema> operators{
      unary("relu", "max(x, 0); NaN stays", signed_types(), Accuracy::exact),
      on_floats("leaky_relu", "x, or alpha * x below 0", {number("alpha", "0.01", "The slope below 0")}),
      prelu(),
      on_floats("elu", "x, or alpha (e^x - 1) below 0",
                {number("alpha", "1", "The depth of the negative side")}),
      on_floats("selu", "gamma * elu(x)",
                {number("alpha", "1.6732631921768188", "The depth of the negative side"),
                 number("gamma", "1.0507010221481323", "The scale")}),
      defined_by(define_celu, on_floats("celu", "x, or alpha (e^(x / alpha) - 1) below 0",
                                        {number("alpha", "1", "The depth of the negative side; not 0")})),
      on_floats("sigmoid", "1 / (1 + e^-x)"),
      on_floats("hard_sigmoid", "alpha * x + beta, clipped to between 0 and 1",
                {number("alpha", "0.2", "The slope", "PyTorch's slope is 1/6"),
                 number("beta", "0.5", "The value at 0")}),
      on_floats("hard_swish", "x * clip(x / 6 + 1 / 2, 0, 1)"),
      defined_by(define_gelu,
                 on_floats("gelu", "x times the normal distribution function of x", {approximate})),
      on_floats("softplus", "log(1 + e^x)"),
      on_floats("softsign", "x / (1 + |x|)"),
      on_floats("mish", "x * tanh(softplus(x))"),
      defined_by(define_swish, on_floats("swish", "x * sigmoid(alpha * x), also called SiLU",
                                         {number("alpha", "1", "The steepness")})),
      swiglu(),
      defined_by(define_thresholded_relu, on_floats("thresholded_relu", "x above alpha, and otherwise 0",
                                                    {number("alpha", "1", "The threshold")})),
      defined_by(
          define_shrink,
          unary("shrink", "x + bias below -lambd, x - bias above lambd, and otherwise 0", numeric_types(),
                Accuracy::rounded,
                {number("bias", "0", "How far x moves towards 0; integer data is truncated after that"),
                 number("lambd", "0.5", "The threshold")})),
      clip(),
  };
  for (OperatorSchema& schema : operators) schema.group = "Activations";
  return operators;
}

}  // namespace tensorop
