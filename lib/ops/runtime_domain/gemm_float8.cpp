#include "families/gemm/scaled_product.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/index_kernels.hpp"
#include "ops/quantized/quantized.hpp"
#include "ops/registry.hpp"
#include "ops/runtime_domain/operators.hpp"
#include "reference/products.hpp"

namespace tensorop {
namespace {

enum Float8Input { float8_a, float8_b, float8_c, a_scale_input, b_scale_input, y_scale_input };

std::vector<DType> float8_and_wider() {
  return {DType::f16,        DType::bf16,   DType::f32,       DType::f8e4m3fn,
          DType::f8e4m3fnuz, DType::f8e5m2, DType::f8e5m2fnuz};
}

// Whatever one product cannot do, as steps round one that can.
std::vector<fusion::View> finished_float8_product(Parts& parts) {
  const DType result = parts.params.type("dtype");
  const bool is_direct = !is_narrow(result) && !parts.has(y_scale_input) &&
                         (!parts.has(float8_c) || parts[float8_c].info.dtype == result);
  const DType sums = is_direct ? result : DType::f32;
  std::vector<fusion::View> operands(parts.inputs.begin(), parts.inputs.begin() + y_scale_input);
  if (parts.has(float8_c)) operands[float8_c] = parts.graph.cast(parts[float8_c], sums);
  if (parts.has(a_scale_input) != parts.has(b_scale_input))
    operands[parts.has(a_scale_input) ? b_scale_input : a_scale_input] =
        parts.graph.filled({DType::f32, {}}, 1);
  Json params = parts.params_for("gemm");
  params["dtype"] = name_of(sums);
  fusion::View y = parts.call("gemm_float8", operands, params);
  const std::string activation = parts.params.text("activation");
  if (activation == "RELU") y = parts.call("relu", {y});
  if (activation == "GELU") y = parts.call("gelu", {y}, {{"approximate", "tanh"}});
  if (parts.has(y_scale_input)) y = parts.call("mul", {y, parts[y_scale_input].reshaped({})});
  return {parts.graph.cast(y, result)};
}

// Within a K tile, the 8-bit tensor cores cut each term to 14 bits of the largest sum so far.
reference::Answer with_truncation(const reference::Answer& answer, const reference::MatrixProduct& form,
                                  const Tensor& a, const Tensor& b, Range range) {
  return {answer.values, [=](const reference::Roundoffs& roundoffs) {
            std::vector<double> bounds = answer.bounds(roundoffs);
            const reference::PanelReader reader = reference::matrix_of(b, form.b, form.transpose_b);
            const std::vector<double> sums = sums_of_terms(form, a, reader, reference::Terms::plain, range);
            const std::vector<double> squares =
                sums_of_terms(form, a, reader, reference::Terms::squares, range);
            for (std::size_t i = 0; i < bounds.size(); ++i) {
              const double lost =
                  std::abs(form.alpha) * (0x1p-8 * std::abs(sums[i]) + 0x1p-8 * std::sqrt(squares[i]));
              if (std::isfinite(lost)) bounds[i] += lost;
            }
            return bounds;
          }};
}

void define_gemm_float8(Params& params, Operation& operation) {
  const std::vector<TensorInfo>& inputs = operation.inputs;
  const DType result = require_among("parameter 'dtype'", params.type("dtype"), float8_and_wider());
  require_among("input 'b'", inputs[float8_b].dtype, float8_and_wider());
  if (operation.has_input(float8_c)) require_among("input 'c'", inputs[float8_c].dtype, model_float_types());
  for (const int scale : {a_scale_input, b_scale_input, y_scale_input})
    require_scalar("a scale", operation, scale, {DType::f32});
  const bool has_scales = operation.has_input(a_scale_input);
  if (is_narrow(result) || params.text("activation") != "NONE" || operation.has_input(y_scale_input) ||
      has_scales != operation.has_input(b_scale_input) ||
      (operation.has_input(float8_c) && inputs[float8_c].dtype != result))
    return compose(finished_float8_product, params, operation);

  // gemm checks the shapes.
  std::vector<TensorInfo> twin_inputs;
  for (int i = 0; i <= float8_c && operation.has_input(i); ++i)
    twin_inputs.push_back({result, inputs[i].shape});
  Json twin_params = *params.filled();
  twin_params.erase("dtype");
  twin_params.erase("activation");
  const Operation twin = configure(find_operator("gemm"), twin_params, twin_inputs);
  const MatMulProblem product = *twin.lower().steps.front().problem.as<MatMulProblem>();
  const ScaledProductProblem problem{product, {inputs[float8_a].dtype, inputs[float8_b].dtype}, has_scales};
  set_output(operation, 0, twin.outputs[0]);
  count_bytes(operation, input_bytes(operation));
  count_products(operation, twin.sum_length);
  Step step = step_on(problem, product.c ? 3 : 2, 1);
  if (has_scales)
    step.reads.insert(step.reads.end(), {ValueId::input(a_scale_input), ValueId::input(b_scale_input)});
  lower_to_steps(operation, {{step}});
  operation.reference = [=](std::span<const Tensor> tensors, int, Range range) {
    const double scale = has_scales ? tensors[a_scale_input].value(0) * tensors[b_scale_input].value(0) : 1;
    const reference::MatrixProduct form{
        product.a,    product.b, {}, product.transpose_a, product.transpose_b, product.alpha * scale,
        product.beta, result};
    const reference::Answer answer =
        multiply(form, tensors[float8_a], tensors[float8_b], product.c ? &tensors[float8_c] : nullptr, range);
    return problem.suits_float8_cores()
               ? with_truncation(answer, form, tensors[float8_a], tensors[float8_b], range)
               : answer;
  };
}

}  // namespace

std::vector<OperatorSchema> float8_operators() {
  return {{.name = "gemm_float8",
           .summary = "activation(alpha * a_scale * b_scale * a b + beta * c) * y_scale, for 8-bit floats",
           .inputs = {{"a", "[M, K]"},
                      {"b", "[K, N], of any of a's types"},
                      optional_tensor("c", "f16, bf16 or f32, which broadcasts to [M, N]"),
                      optional_tensor("a_scale", "One f32, as are the next two"),
                      optional_tensor("b_scale", "By default 1"),
                      optional_tensor("y_scale", "By default 1")},
           .outputs = {{"y", "[M, N]; an 8-bit float saturates"}},
           .params = {{"alpha", ParamKind::real, "1", "The weight of the product"},
                      {"beta", ParamKind::real, "0", "The weight of c, which is not read if this is 0"},
                      {"transA", ParamKind::flag, "0", "Whether a is stored as [K, M]"},
                      {"transB", ParamKind::flag, "0", "Whether b is stored as [N, K], which is quicker"},
                      {"dtype", ParamKind::type, "f32", "The result's type"},
                      {"activation",
                       ParamKind::choice,
                       "NONE",
                       "GELU is the form with tanh",
                       false,
                       {"NONE", "RELU", "GELU"}}},
           .types = float8_and_wider(),
           .example = {{"rand:{T}:4x16", "rand:{T}:3x16"}, {"transB=1", "dtype=bf16"}},
           .define = define_gemm_float8,
           .matrix_product = true}};
}

}  // namespace tensorop
