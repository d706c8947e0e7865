#include "ops/elementwise/elementwise.hpp"

#include "families/map/problem.hpp"
#include "reference/elementwise.hpp"
#include "tensor/error.hpp"
#include "tensor/narrow_floats.hpp"

namespace tensorop {

static std::vector<reference::Element> constants_of(const MapCall& call) {
  std::vector<reference::Element> constants;
  for (const Constant& constant : call.constants) constants.push_back({constant.dtype, constant.bits});
  return constants;
}

reference::Answer MapCall::applied_to(std::span<const Tensor> operands) const {
  const std::int64_t count = operands.front().elements();
  return reference::elementwise(formula, operands, constants_of(*this), {output.dtype, {count}}, {0, count});
}

void define_map(Operation& operation, const MapCall& call, Accuracy accuracy) {
  set_output(operation, 0, call.output);
  std::int64_t bytes_read = 0;
  for (const TensorInfo& input : call.inputs) {
    if (__builtin_add_overflow(bytes_read, input.bytes(), &bytes_read) || bytes_read > INT64_MAX / 2)
      throw bad_input("the inputs together are beyond the limit of 2^62 bytes");
  }
  count_bytes(operation, bytes_read);
  operation.flops = call.output.elements();
  operation.sum_length = accuracy == Accuracy::exact ? 0 : 1;
  operation.reference = [call](std::span<const Tensor> inputs, int, Range range) {
    std::vector<Tensor> views;
    for (std::size_t i = 0; i < inputs.size(); ++i) views.push_back(inputs[i].reshaped(call.inputs[i].shape));
    return reference::elementwise(call.formula, views, constants_of(call), call.output, range);
  };
  lower_to(operation, call.problem());
  operation.map = std::make_shared<const MapCall>(call);
}

std::string cast_formula(DType from, DType to, bool wraps) {
  if (!wraps || !is_float(from) || !is_integer(to) || size_of(to) >= 4) return "cast";
  // ONNX Runtime rounds to the integers of less than a byte, and ONNX's goldens hold only whole numbers.
  return is_narrow(to) ? "wrap_nearest" : "wrap";
}

Constant saturation_limit(const Params& params, DType type) {
  return real_constant(DType::f32,
                       params.flag("saturate") ? to_double(type, format_of(type).greatest) : HUGE_VAL);
}

MapCall cast_call(const Params& params, const TensorInfo& input, DType to) {
  MapCall call{cast_formula(input.dtype, to, params.flag("wrap")), {input}, {to, input.shape}};
  if (!is_narrow_float(to) || to == input.dtype) return call;
  if (to == DType::f8e8m0) {
    const std::string mode = params.text("round_mode");
    const PowerRounding rounding = mode == "up"     ? PowerRounding::up
                                   : mode == "down" ? PowerRounding::down
                                                    : PowerRounding::nearest;
    call.formula = "cast_to_power";
    call.constants = {{DType::boolean, params.flag("saturate") ? 1U : 0U},
                      {DType::i32, static_cast<Bits>(rounding)}};
  } else if (params.flag("saturate")) {
    call.formula = "cast_within";
    call.constants = {saturation_limit(params, to)};
  }
  return call;
}

ParamSchema saturate_param() {
  return {
      "saturate", ParamKind::flag, "1",
      "Whether what is too large for an 8-bit float becomes its greatest number, and not NaN or infinite"};
}

std::vector<ParamSchema> cast_params() {
  return {{"wrap", ParamKind::flag, "0",
           "Whether a float wraps around in an integer of up to 16 bits, as it does in a model, and does not "
           "saturate. It is then rounded to an integer of 2 or 4 bits, and truncated to the others"},
          saturate_param(),
          {.name = "round_mode",
           .kind = ParamKind::choice,
           .default_value = "up",
           .help = "How a number becomes the power of two that f8e8m0 holds",
           .choices = {"up", "down", "nearest"}}};
}

Constant real_constant(DType data, double number) {
  const DType type = data == DType::f64 ? DType::f64 : DType::f32;
  return {type, float_bits(type, number)};
}

std::vector<DType> integer_types() {
  std::vector<DType> types = numeric_types();
  std::erase_if(types, is_float);
  return types;
}

std::vector<DType> signed_types() {
  std::vector<DType> types = numeric_types();
  std::erase_if(types, is_unsigned_integer);
  return types;
}

OperatorSchema unary(std::string name, std::string summary, std::vector<DType> types, Accuracy accuracy,
                     std::vector<ParamSchema> params) {
  const auto define = [accuracy, params](Params& given, Operation& operation) {
    const TensorInfo& input = operation.inputs[0];
    MapCall call{operation.name, operation.inputs, input};
    for (const ParamSchema& param : params)
      call.constants.push_back(real_constant(input.dtype, given.finite_real(param.name)));
    define_map(operation, call, accuracy);
  };
  return {.name = std::move(name),
          .group = "Unary",
          .summary = std::move(summary),
          .inputs = {{"x", "Any shape"}},
          .outputs = {{"y", "Of the same type and shape"}},
          .params = std::move(params),
          .types = std::move(types),
          .example = {.inputs = {"rand:{T}:4x6"}},
          .define = define};
}

OperatorSchema defined_by(void (*define)(Params&, Operation&), OperatorSchema schema) {
  schema.define = define;
  return schema;
}

}  // namespace tensorop
