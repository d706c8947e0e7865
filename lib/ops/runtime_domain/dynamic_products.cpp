// Products of 8-bit integers whose results are floats.

#include "ops/operators.hpp"
#include "ops/quantized/quantized.hpp"
#include "ops/runtime_domain/operators.hpp"

namespace tensorop {
namespace {

std::vector<fusion::View> integer_to_float(Parts& parts) {
  for (const int input : {2, 3, 6}) {
    if (parts.has(input) && parts[input].info.dtype != DType::f32) throw parts.refusal(input, "f32");
  }
  return {
      scaled_integer_product(parts, {parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]})};
}

std::vector<fusion::View> dynamic_product(Parts& parts) {
  const std::vector<fusion::View> a =
      parts.graph.call_all("dynamic_quantize_linear", {parts[0]}, Json::object(), 3);
  return {scaled_integer_product(parts, {a[0], parts[1], a[1], parts[2], a[2], parts[3], parts[4]})};
}

// From [directions, terms, 4 * hidden] to floats as lstm takes them.
fusion::View lstm_weights(Parts& parts, std::size_t input, std::size_t scale) {
  const Shape shape = parts.shape_of(input, 3, "[directions, terms, 4 * hidden]");
  require_among(fmt::format("input '{}'", parts.schema.inputs[input].name), parts[input].info.dtype,
                byte_types());
  const Shape table = parts[scale].info.rank() == 1 ? Shape{shape[0]} : Shape{shape[0], shape[2]};
  parts.require(scale, {DType::f32, table});
  parts.require(scale + 1, {parts[input].info.dtype, table});
  const auto by_column = [&](std::size_t place) {
    return parts.graph.cast(parts[place].reshaped({shape[0], table.size() == 1 ? 1 : shape[2], 1}),
                            DType::f32);
  };
  const fusion::View codes = parts.graph.cast(parts.graph.transposed(parts[input], {0, 2, 1}), DType::f32);
  return parts.call("mul", {parts.call("sub", {codes, by_column(scale + 1)}), by_column(scale)});
}

std::vector<fusion::View> dynamic_lstm(Parts& parts) {
  constexpr std::size_t w_scale = 8;
  std::vector<fusion::View> inputs(parts.inputs.begin(), parts.inputs.begin() + w_scale);
  inputs[0] = parts.call("dequantize_linear",
                         parts.graph.call_all("dynamic_quantize_linear", {parts[0]}, Json::object(), 3));
  inputs[1] = lstm_weights(parts, 1, w_scale);
  inputs[2] = lstm_weights(parts, 2, w_scale + 2);
  Json params = parts.params_for("lstm");
  params.update({{"quantize_state", 1}, {"zero_defaults", 1}});
  return parts.graph.call_all("lstm", inputs, params, static_cast<int>(parts.outputs));
}

OperatorSchema dynamic_lstm_operator() {
  OperatorSchema schema = recurrent_operators().back();
  schema.name = "dynamic_quantize_lstm";
  schema.summary = "lstm with 8-bit weights, whose input and state are quantised before each product";
  schema.inputs[0].help = "[steps, batch, features]";
  schema.inputs[1].help = "i8 or u8 [directions, features, 4 * hidden]";
  schema.inputs[2].help = "i8 or u8 [directions, hidden, 4 * hidden]";
  schema.inputs.insert(schema.inputs.end(), {{"w_scale", "[directions], or [directions, 4 * hidden]"},
                                             {"w_zero_point", "Of w's type and that shape"},
                                             {"r_scale", "The same for r"},
                                             {"r_zero_point", "Of r's type and that shape"}});
  std::erase_if(schema.params, [](const ParamSchema& param) {
    return param.name == "layout" || param.name == "zero_defaults" || param.name == "quantize_state";
  });
  schema.types = {DType::f32};
  schema.example = {{"rand:{T}:5x2x3", "rand:i8:1x3x16", "rand:i8:1x4x16", "none", "none", "none", "none",
                     "none", "rand:f32:1:0.01..0.02", "rand:i8:1:0..0", "rand:f32:1:0.01..0.02",
                     "rand:i8:1:0..0"}};
  schema.define = composed(dynamic_lstm);
  return schema;
}

}  // namespace

fusion::View scaled_integer_product(Parts& parts, const std::array<fusion::View, 7>& operands) {
  const auto& [a, b, a_scale, b_scale, a_zero, b_zero, bias] = operands;
  const fusion::View sums = parts.call("mat_mul_integer", {a, b, a_zero, b_zero});
  const auto tidy = [](const fusion::View& scale) {
    return scale.info.elements() == 1 ? scale.reshaped({}) : scale;
  };
  const fusion::View scales = parts.call("mul", {tidy(a_scale), tidy(b_scale)});
  fusion::View y = parts.plus(parts.call("mul", {parts.graph.cast(sums, DType::f32), scales}), bias);
  if (y.shape() == sums.shape()) return y;
  throw bad_input("the scales and the bias broadcast to {}; wanted the product's shape, {}",
                  format_shape(y.shape()), format_shape(sums.shape()));
}

std::vector<OperatorSchema> dynamic_product_operators() {
  const TensorSchema a{"a", "[..., M, K]"};
  const TensorSchema b{"b", "i8 or u8 [..., K, N]"};
  const TensorSchema b_scale{"b_scale", "f32: one element, or one for each column"};
  const TensorSchema b_zero =
      optional_tensor("b_zero_point", "Of b's type: one element, or one for each column");
  const TensorSchema bias = optional_tensor("bias", "f32 [N]");
  const std::string scale = "rand:f32:3:0.01..0.02";
  return {{.name = "mat_mul_integer_to_float",
           .summary = "mat_mul_integer times the scales, plus a bias",
           .inputs = {a,
                      b,
                      {"a_scale", "f32, which broadcasts to the result"},
                      b_scale,
                      optional_tensor("a_zero_point", "One element of a's type"),
                      b_zero,
                      bias},
           .outputs = {{"y", "f32 [..., M, N]"}},
           .types = byte_types(),
           .example = {{"rand:{T}:4x6", "rand:i8:6x3", "rand:f32:1:0.01..0.02", scale, "rand:{T}:1"}},
           .define = composed(integer_to_float),
           .matrix_product = true},
          {.name = "dynamic_quantize_mat_mul",
           .summary = "The same, for an a that dynamic_quantize_linear quantises first",
           .inputs = {a, b, b_scale, b_zero, bias},
           .outputs = {{"y", "[..., M, N]"}},
           .types = {DType::f32},
           .example = {{"rand:{T}:4x6", "rand:i8:6x3", scale}},
           .define = composed(dynamic_product),
           .matrix_product = true},
          dynamic_lstm_operator()};
}

}  // namespace tensorop
