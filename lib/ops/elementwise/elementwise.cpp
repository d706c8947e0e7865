#include "ops/elementwise/elementwise.hpp"

#include "families/map/problem.hpp"
#include "reference/elementwise.hpp"
#include "tensor/error.hpp"

namespace tensorop {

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
    std::vector<reference::Element> constants;
    for (const Constant& constant : call.constants) constants.push_back({constant.dtype, constant.bits});
    return reference::elementwise(call.formula, views, constants, call.output, range);
  };
  lower_to(operation, call.problem());
  operation.map = std::make_shared<const MapCall>(call);
}

std::string cast_formula(DType from, DType to, bool wraps) {
  return wraps && is_float(from) && is_integer(to) && size_of(to) < 4 ? "wrap" : "cast";
}

ParamSchema wrap_param() {
  return {"wrap", ParamKind::flag, "0",
          "Whether a float wraps around in an integer of 8 or 16 bits, as it does in a model, and does not "
          "saturate"};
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
